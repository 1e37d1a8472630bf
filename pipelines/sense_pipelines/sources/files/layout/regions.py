"""Cuts a sheet into its tables, at empty columns and at rows where another header begins (a recursive XY cut)."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile

from sense_pipelines.sources.files.layout.headers import SAMPLE_ROWS, find_header, holds_names
from sense_pipelines.sources.files.layout.labels import label_column
from sense_pipelines.sources.files.layout.rows import VALUES, Kind, Row, column_kind, column_letters, column_position

_CONTEXT_ROWS = 12
_MIN_TEXT_TABLE_ROWS = 3
_RANGE = re.compile(r"([A-Z]+)(\d+):([A-Z]+)(\d*)")

OnDoubt = Callable[[str], None]


@dataclass(frozen=True)
class Region:
    rows: Sequence[Row]
    left: int = 0
    """The position of its first column in the grid."""
    right: int | None = None
    """The position after its last, or None if it has the whole of each row."""
    preamble: Sequence[Row] = ()
    """Lines of `Label:, value` above it."""

    def columns(self, start: int, stop: int) -> "Region":
        rows = [row.sliced(start, stop) for row in self.rows]
        return Region(rows, self.left + start, self.left + stop, self.preamble if start == 0 else ())


def declared_region(rows: Sequence[Row], cells: str) -> Region:
    """`cells` is a range such as `A7:D20`, or `A7:D` for all rows from the seventh."""
    match = _RANGE.fullmatch(cells.upper())
    assert match is not None  # The pack's model has checked it.
    first, last = int(match[2]), int(match[4]) if match[4] else None
    inside = [row for row in rows if first <= row.line <= (last or row.line)]
    if rows and first <= rows[-1].line:  # The outline may omit the rows at its ends.
        inside = [Row(first, [])] * (not inside or inside[0].line > first) + inside
        inside += [Row(last, [])] if last and inside[-1].line < last else []
    left = column_position(match[1])
    widest = max((len(row.cells) for row in inside), default=0)
    return Region(inside).columns(left, max(left, min(column_position(match[3]) + 1, widest)))


def find_regions(region: Region, unit: str, doubt: OnDoubt) -> Iterator[Region]:
    parts = _side_by_side(region, doubt)
    if len(parts) == 1:
        parts = list(_stacked(region, unit, doubt))
    if len(parts) == 1:
        yield parts[0]
        return
    for part in parts:
        yield from find_regions(part, unit, doubt)


def _side_by_side(region: Region, doubt: OnDoubt) -> list[Region]:
    widest = max((row.filled for row in region.rows[:SAMPLE_ROWS]), default=0)
    if widest and all(len(row.cells) <= widest for row in region.rows):
        return [region]
    used = sorted({at for row in region.rows if row.filled > 1 for at in row.columns})
    edges = [0, *(after for before, after in pairwise(used) if after > before + 1), max(used, default=0) + 1]
    cuts = [0]
    for start, stop in pairwise(edges[1:]):
        is_separate = _is_beside(region.columns(cuts[-1], start).rows, region.columns(start, stop).rows)
        if is_separate:
            cuts.append(start)
        elif is_separate is None:
            letters = column_letters(region.left + start)
            doubt(f"another table may begin in column {letters}, after an empty one, but the two are read as one")
    width = max((len(row.cells) for row in region.rows), default=0)
    return [region.columns(*ends) for ends in pairwise([*cuts, width])] if len(cuts) > 1 else [region]


def _is_beside(left: Sequence[Row], right: Sequence[Row]) -> bool | None:
    """Whether the cells after an empty column are another table. None if that cannot be told."""
    ours, theirs = ([row for row in side if row.filled > 1] for side in (left, right))
    if len(ours) < 2 or len(theirs) < 2:
        return False
    pairs = [(a, b) for a, b in zip(left, right, strict=True) if ours[0].line <= a.line and label_column(a) is None]
    if ours[0].first == theirs[0].first or sum(b.filled > 1 and not a.filled for a, b in pairs) > 1:
        return True
    body = theirs[1:_CONTEXT_ROWS]
    if not any(column_kind(body, at) in (Kind.TEXT, Kind.DATE) for at in theirs[0].columns):
        return False  # More numbers for the same rows, after a spacer.
    alone = [a.line for a, b in pairs if (a.filled > 1 and not b.filled) or (b.filled > 1 and not a.filled)]
    if ours[0].line != theirs[0].line or (alone and alone[0] > min(ours[-1].line, theirs[-1].line)):
        return True
    return (_has_labels_and_numbers(ours) and _has_labels_and_numbers(theirs)) or None


def _has_labels_and_numbers(rows: Sequence[Row]) -> bool:
    (first, *others), body = rows[0].columns, rows[1:SAMPLE_ROWS]
    is_labelled = column_kind(body, first) is Kind.TEXT and len({row.cell(first) for row in body}) == len(body)
    return is_labelled and any(column_kind(body, at) is Kind.NUMBER for at in others)


def _stacked(region: Region, unit: str, doubt: OnDoubt) -> Iterator[Region]:
    rows, start, preamble = region.rows, 0, region.preamble
    wide: list[Row] = []
    header: Sequence[Row] = ()
    for at, row in enumerate(rows):
        if row.filled < 2:
            continue
        if len(wide) > 1 and (below := _rows_under_names(rows, at)):
            if not header and _is_preamble(wide, row):
                preamble, start, wide = [*preamble, *rows[start : (cut := _cut(rows, at))]], cut, []
            elif header := header or _header_rows(rows[start:at]):
                above = [
                    one for one in wide[-_CONTEXT_ROWS:] if one.line > header[-1].line and not _repeats(one, header)
                ]
                is_new = bool(above) and not _repeats(row, header) and _is_new_header(header, above, row, below)
                if is_new:
                    yield replace(region, rows=rows[start : (cut := _cut(rows, at))], preamble=preamble)
                    start, preamble, wide, header = cut, (), [], ()
                elif is_new is None:
                    doubt(f"{unit} {row.line} may be the header of another table, but is read as data")
        wide.append(row)
    yield replace(region, rows=rows[start:], preamble=preamble)


def _rows_under_names(rows: Sequence[Row], at: int) -> list[Row]:
    """If a row is set apart from those above it and could be a header, the first rows that would be its data."""
    row, before = rows[at], rows[at - 1]
    is_apart = before.filled < 2 or row.stands_out_from(before) or (not row.has(*VALUES) and _is_total(before))
    if not is_apart or row.follows_omission or not holds_names(row) or row.kind(row.columns[0]) is Kind.EMPTY:
        return []
    below = [one for one in takewhile(lambda one: one.filled, rows[at + 1 : at + _CONTEXT_ROWS]) if one.filled > 1]
    is_values = any(one.having(*VALUES) == row.having(*VALUES) != [] and holds_names(one) for one in below[:1])
    return [] if is_values else below


def _is_total(row: Row) -> bool:
    return label_column(row) is not None and row.has(Kind.NUMBER)


def _header_rows(rows: Sequence[Row]) -> Sequence[Row]:
    """For a table without a header, an empty row that stands for one."""
    header = find_header(rows)
    assert header is not None
    return rows[header.start : header.end] or [Row(rows[header.start].line - 1, header.names)]


def _repeats(row: Row, header: Sequence[Row]) -> bool:
    return any(row.wording == one.wording for one in header)


def _is_preamble(block: Sequence[Row], next_header: Row) -> bool:
    """Whether the first rows are pairs of a label and a value, as reports have above their table."""
    if any(row.filled > 2 for row in block):
        return False
    if all(row.first.endswith(":") for row in block):
        return True
    first, *body = block
    is_over_numbers = any(column_kind(body, at) is Kind.NUMBER for at in first.having(Kind.TEXT))
    is_table = first.stands_out_from(body[0]) or (len(body) > 1 and is_over_numbers)
    return next_header.filled > 2 and not is_table


def _is_new_header(header: Sequence[Row], above: Sequence[Row], row: Row, below: Sequence[Row]) -> bool | None:
    """Whether a row of words begins another table. None if that cannot be told."""
    if row.stands_out_from(below[0]) and header[-1].stands_out_from(above[0]) and not _is_total(row):
        return True
    words = row.having(Kind.TEXT)
    if row.having(*VALUES):  # Years or dates, which are names unless the rows above have the like.
        return not any(one.having(*VALUES) and holds_names(one) for one in above) and not _is_total(row)
    if len({row.cells[at] for at in words}) < 2:
        return False
    was, will_be = ({at: column_kind(side, at) for at in words} for side in (above, below))
    recurs = sum(any(one.cell(at) == row.cells[at] for one in (*above, *below)) for at in words)
    changes = sum(was[at] in VALUES or (will_be[at] in VALUES and was[at] is Kind.TEXT) for at in words)
    if changes or recurs:
        return changes > recurs
    ours, theirs = ({at for one in side for at in one.columns} for side in ([*header, *above], [row, *below]))
    always = [at for at in ours if all(one.cell(at) for one in above)]
    is_wider = not ours.issuperset(row.columns) and not ours.issuperset(below[0].columns)
    if is_wider or len(row.cells) == len(below[0].cells) != len(header[-1].cells):
        return True
    if len(below) > 1 and not theirs.issuperset(always):
        return True
    is_text = not any(one.having(*VALUES) for one in above)
    return None if is_text and min(len(above), len(below)) + 1 >= _MIN_TEXT_TABLE_ROWS else False


def _cut(rows: Sequence[Row], header: int) -> int:
    """Where a table's own rows begin: its titles go with it, and lines that touch the one above stay with that."""
    start = header
    while start and rows[start - 1].filled < 2:
        start -= 1
    return next((at for at in range(start, header) if not rows[at].filled), start)
