"""Finds a table's header, and gives each column one name from all the lines that stand over it."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from sense_pipelines.sources.documents.pdf.lines import Cell, Line
from sense_pipelines.sources.documents.pdf.model import Rule
from sense_pipelines.sources.documents.pdf.paragraphs import unwrapped

_MAX_LINES = 10


class Column(NamedTuple):
    left: float
    right: float

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2


def nearest_column(columns: Sequence[Column], cell: Cell) -> int:
    """The column that it overlaps most, or misses by least."""
    after = bisect_left(columns, (cell.centre,))
    nearby = range(max(0, after - 2), min(len(columns), after + 1))
    return max(nearby, key=lambda n: min(columns[n].right, cell.right) - max(columns[n].left, cell.left))


def header_length(lines: Sequence[Line]) -> int:
    """How many lines stand above the data: those before the first figures, or in bold, or that span columns."""
    top = lines[: _MAX_LINES + 1]
    bold = next((n for n, line in enumerate(top) if not all(word.style.bold for word in line.words)), 0)
    figures = next((n for n, line in enumerate(top) if any(cell.is_figure for cell in line.cells[1:])), None)
    widest = max(len(line.cells) for line in lines)
    full = next(n for n, line in enumerate(lines) if len(line.cells) == widest)
    if figures is None:
        length = bold or (full + 1 if 0 < full < 3 and lines[0].left > lines[-1].cells[0].right else 0)
    elif figures == 0:
        length = bold if bold == 1 and len(lines) > 2 and not lines[-1].words[-1].style.bold else 0
    else:
        length = figures
        # Rows of words can stand above the first figure. They have a label, and as many cells as the line above.
        for number, (above, line) in enumerate(pairwise(lines[:figures]), 1):
            is_row = len(above.cells) == len(line.cells) == widest and above.left < lines[figures].cells[0].right
            if (
                is_row
                and number >= bold
                and line.left < above.cells[0].right
                and _is_apart(above, line, lines, figures)
            ):
                length = number
                break
    # A label with no values opens the first group of rows.
    while length and len(lines[length - 1].cells) == 1 and _is_label(lines[length - 1], lines[length:]):
        length -= 1
    return length if length < len(lines) else 0


def _is_apart(above: Line, line: Line, lines: Sequence[Line], figures: int) -> bool:
    """Whether two lines are as far apart as the rows below, and the second does not read as the rest of the first."""
    pitch = lines[figures - 1].baseline - lines[figures].baseline
    return above.baseline - line.baseline > 0.95 * pitch and line.text[0] != "(" and not line.text[-1].isdigit()


def _is_label(line: Line, body: Sequence[Line]) -> bool:
    return line.left < min((row.cells[1].left for row in body if row.cells[1:]), default=0) - 4 * line.size


def column_names(lines: Sequence[Line], columns: Sequence[Column], rules: Sequence[Rule]) -> list[str]:
    names = [""] * len(columns)
    slots = list(columns)
    for line in reversed(lines):
        cells = [part for cell in line.cells for part in _split(cell, columns, not any(names[1:]))]
        parts = [""] * len(columns)
        if _gives_units(line, columns):
            names[0] = unwrapped(line.text, names[0])
            continue
        for cell, covered in zip(cells, _covered(line, cells, slots, rules, ["", *names[1:]]), strict=True):
            for number in covered:
                parts[number] = unwrapped(parts[number], cell.text)
            if len(covered) == 1:
                slots[covered[0]] = _widened(slots, covered[0], cell)
        names = [unwrapped(part, name) for part, name in zip(parts, names, strict=True)]
    return names


def _gives_units(line: Line, columns: Sequence[Column]) -> bool:
    """Whether it is a remark in brackets under the middle of the names, and so is meant for them all."""
    is_remark = len(line.cells) == 1 and line.text[0] == "(" and line.text[-1] == ")" and " " in line.text
    middles = ((columns[1].left + last.right) / 2 for last in columns[2:][-2:])
    return is_remark and any(abs(line.cells[0].centre - middle) < 3 * line.size for middle in middles)


def _widened(slots: Sequence[Column], number: int, cell: Cell) -> Column:
    """A column with the room that its name takes, which says better than its figures do where its middle is."""
    left, right = min(slots[number].left, cell.left), max(slots[number].right, cell.right)
    left = max(left, slots[number - 1].right) if number else left
    return Column(left, min(right, slots[number + 1].left) if slots[number + 1 :] else right)


def _split(cell: Cell, columns: Sequence[Column], is_last: bool) -> Iterator[Cell]:
    """Names that nearly touch came as one cell, and part at a gap that is wider than a space."""
    start = 0
    for number, (last, word) in enumerate(pairwise(cell.words), 1):
        if word.left - last.right > (0.35 if is_last else 0.45) * word.size:
            before, after = Cell(cell.words[start:number]), Cell([word])
            if nearest_column(columns, before) != nearest_column(columns, after):
                yield before
                start = number
    yield Cell(cell.words[start:])


def _covered(
    line: Line, cells: Sequence[Cell], columns: Sequence[Column], rules: Sequence[Rule], below: Sequence[str]
) -> Iterator[Sequence[int]]:
    """The columns that each cell names: those over the rule that is drawn under it, or those it is centred on."""
    under = rules[bisect_left(rules, (line.baseline - line.size,)) : bisect_left(rules, (line.baseline,))]
    own = [nearest_column(columns, cell) for cell in cells]
    values = [cell for cell, number in zip(cells, own, strict=True) if number]
    groups = _repeated_groups(below, len(values))
    for place, (cell, number) in enumerate(zip(cells, own, strict=True)):
        rule = next((one for one in under if [c for c in cells if one.left < c.centre < one.right] == [cell]), None)
        ruled = [n for n, column in enumerate(columns) if n and rule and rule.left < column.centre < rule.right]
        if not number and (cell.left < columns[0].centre or len(cells) > 1 or not any(below)):
            yield [0]
        elif groups and number and number in groups[values.index(cell)]:
            yield groups[values.index(cell)]
        elif ruled and (any(below) or len(values) < len(columns) - 1):
            yield ruled
        elif len(values) >= len(columns) - 1 or not any(below):
            yield [number]
        else:
            start = own[place - 1] + 1 if place else 1
            yield _centred_on(cell, columns, range(start, [*own, len(columns)][place + 1]), line.size) or [number]


def _repeated_groups(names: Sequence[str], count: int) -> list[range]:
    """Where the names below repeat as many times as there are cells, each cell stands over one repetition."""
    for width in range(2, (len(names) - 1) // count + 1) if count > 1 else ():
        start = len(names) - count * width
        if all(names[start:]) and list(names[start:]) == list(names[start : start + width]) * count:
            return [range(first, first + width) for first in range(start, len(names), width)]
    return []


def _centred_on(cell: Cell, columns: Sequence[Column], free: range, size: float) -> Sequence[int]:
    overlapped = [n for n in free if columns[n].left < cell.right and cell.left < columns[n].right]
    if len(overlapped) == 1 and columns[overlapped[0]].left - size < cell.left:
        is_inside = cell.right < columns[overlapped[0]].right + size
        if is_inside and abs(cell.centre - (columns[free[0]].left + columns[free[-1]].right) / 2) > size:
            return overlapped

    def misfit(run: range) -> float:
        return abs((columns[run[0]].left + columns[run[-1]].right) / 2 - cell.centre) - size * len(run) / 2

    runs = (range(first, last + 1) for first in free for last in range(first, free.stop))
    return min(
        (run for run in runs if not overlapped or (overlapped[0] in run and overlapped[-1] in run)),
        key=misfit,
        default=(),
    )
