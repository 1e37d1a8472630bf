"""Puts the cells of a table's lines in rows and columns, under a header of one row."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from sense_pipelines.sources.documents.pdf.header import Column, column_names, header_length, nearest_column
from sense_pipelines.sources.documents.pdf.lines import WIDE_SPACE, Cell, Line
from sense_pipelines.sources.documents.pdf.model import Rule
from sense_pipelines.sources.documents.pdf.paragraphs import unwrapped

# In font sizes.
_WRAP_SPACING = 1.45
_MAX_PADDING = 8
_MAX_COLUMNS = 100

_Cells = dict[int, Cell]


@dataclass(eq=False)
class Table:
    header: list[str]
    """Empty if the first row is data."""
    rows: list[list[str]]
    columns: list[Column]
    size: float
    is_header_marked: bool
    """Whether the header looks other than the rows do. If not, it may be a row of a table from the page before."""


def table_of(lines: Sequence[Line], rules: Sequence[Rule]) -> Table | None:
    length = header_length(lines)
    body = lines[length:]
    columns = _columns([line for line in body if len(line.cells) > 1] or body, lines[:length])
    if not 1 < len(columns) <= _MAX_COLUMNS:
        return None
    rows, size = _rows(body, columns, rules), lines[-1].size
    if length:
        return Table(column_names(lines[:length], columns, rules), rows, columns, size, True)
    if len(rows) < 2:
        return None
    if any(cell.is_figure for cell in lines[0].cells[1:]) or rows[0][0].endswith(":"):
        return Table([], rows, columns, size, False)
    return Table(rows[0], rows[1:], columns, size, _is_bold(lines[0]) and not _is_bold(lines[-1]))


def _is_bold(line: Line) -> bool:
    return bool(line.style and line.style.bold)


def _columns(body: Sequence[Line], header: Sequence[Line]) -> list[Column]:
    """The fullest rows set the columns. A cell of another widens the one that it overlaps, or adds one."""
    columns: list[Column] = []
    for line in sorted(body, key=lambda line: -len(line.cells)):
        for cell in line.cells if len(columns) <= _MAX_COLUMNS else ():
            if len(hit := _overlapped(columns, cell.left, cell.right)) < 2:
                spanned = [*columns[hit.start : hit.stop], Column(cell.left, cell.right)]
                columns[hit.start : hit.stop] = [Column(min(spanned).left, max(one.right for one in spanned))]
    columns = _without_slivers(columns, body)
    # A column may have a name and no values.
    for cell in header[-1].cells if header and len(header[-1].cells) > len(columns) else ():
        if not (hit := _overlapped(columns, cell.left, cell.right)):
            columns.insert(hit.start, Column(cell.left, cell.right))
    return columns


def _overlapped(columns: Sequence[Column], left: float, right: float) -> range:
    start = bisect_right(columns, left, key=lambda column: column.right)
    return range(start, max(start, bisect_left(columns, right, key=lambda column: column.left)))


def _without_slivers(columns: list[Column], body: Sequence[Line]) -> list[Column]:
    """Joins close neighbours that no row fills both of, as where a dash stands a little apart from the figures."""
    filled = [{nearest_column(columns, cell) for cell in line.cells} for line in body]
    for number in range(len(columns) - 1, 0, -1):
        is_close = columns[number].left - columns[number - 1].right < body[0].size
        if is_close and not any(number in row and number - 1 in row for row in filled):
            columns[number - 1 : number + 1] = [Column(columns[number - 1].left, columns[number].right)]
            filled = [{one - (one >= number) for one in row} for row in filled]
    return columns


def _placed(line: Line, columns: Sequence[Column]) -> _Cells:
    placed: _Cells = {}
    for cell in (part for whole in line.cells for part in _split(whole, columns, line.size)):
        hit = _overlapped(columns, cell.left, cell.right)
        number = hit.start if len(hit) > 1 and not cell.is_figure else nearest_column(columns, cell)
        number = 0 if len(line.cells) == 1 and not hit and hit.start == 1 and not cell.is_figure else number
        placed[number] = Cell([*placed[number].words, *cell.words]) if number in placed else cell
    return placed


def _split(cell: Cell, columns: Sequence[Column], size: float) -> Iterator[Cell]:
    """Cells that nearly touch came as one, and part where the other rows do."""
    start = 0
    if len(_overlapped(columns, cell.left, cell.right)) > 1:
        for number, (last, word) in enumerate(pairwise(cell.words), 1):
            before, after = Cell(cell.words[start:number]), Cell(cell.words[number:])
            is_wide = word.left - last.right > WIDE_SPACE * size or (before.is_figure and after.is_figure)
            if is_wide and nearest_column(columns, before) != nearest_column(columns, Cell([word])):
                yield before
                start = number
    yield Cell(cell.words[start:]) if start else cell


def _rows(lines: Sequence[Line], columns: Sequence[Column], rules: Sequence[Rule]) -> list[list[str]]:
    rows: list[list[str]] = []
    row: _Cells = {}
    for above, line in zip([None, *lines], lines, strict=False):
        cells = _placed(line, columns)
        if above is None or _is_ruled_off(above, line, rules) or not _wraps(row, cells, above, line, columns):
            rows.append([""] * len(columns))
            row = {}
        row |= cells
        for number, cell in cells.items():
            rows[-1][number] = unwrapped(rows[-1][number], cell.text)
    return rows


def _is_ruled_off(above: Line, line: Line, rules: Sequence[Rule]) -> bool:
    between = rules[bisect_left(rules, (line.baseline + line.size / 2,)) : bisect_left(rules, (above.baseline,))]
    return any(rule.left < line.left - 1 and rule.right > line.cells[0].right for rule in between)


def _wraps(row: _Cells, cells: _Cells, above: Line, line: Line, columns: Sequence[Column]) -> bool:
    """Whether a line goes on with the row above it. `row` has the last line so far of each of that row's cells."""
    drop = (above.baseline - line.baseline) / line.size
    shared = [number for number in cells if number in row]
    if drop > 1.25 * _WRAP_SPACING or any(row[number].is_figure and cells[number].is_figure for number in shared):
        return False
    if 0 in shared and len(row) > 1 and row[0].text.endswith(":"):
        return False
    if drop < 0.85:
        return True
    # Most programs finish a cell before they draw the next.
    drawn = {number: cell.words[0].order for number, cell in row.items()}
    if any(drawn[n] < cells[n].words[0].order == row[n].words[-1].order + 1 < max(drawn.values()) for n in shared):
        return True
    if drop > _WRAP_SPACING:
        return False
    if 0 not in cells:
        return (not any(cell.is_figure for cell in cells.values()) and len(shared) == len(cells)) or list(row) == [0]
    if 0 not in row or (len(row) > 1 and len(cells) == len(row)):
        return False
    label, following = row[0], cells[0]
    if following.text[0].islower() and not label.text.endswith(":"):
        return len(row) == 1 or not any(cell.is_figure for cell in cells.values())
    edge = max(columns[0].right, columns[1].left - _MAX_PADDING * line.size)
    had_room = edge - label.right > following.words[0].right - following.left
    is_long = len(label.words) > 3 and label.words[-1].style == following.words[0].style
    return len(row) == 1 and is_long and not had_room and not label.text.endswith(":")
