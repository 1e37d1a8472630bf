"""Finds a table's header below any title, and merges a header of several rows into names."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from sense_pipelines.sources.files.layout.rows import VALUES, Kind, Row, column_kind
from sense_pipelines.sources.word_lists import word_list

ABOVE = "above the header"
SAMPLE_ROWS = 200
_FIRST_ROW_WITH_A_NOTE = 3
_MAX_HEADER_ROWS = 4
_VALUE = re.compile(r"[-+]?\d+([.,]\d+)*|\d{4}-\d\d-\d\d([ T][\d:.]+Z?)?|\d\d?/\d\d?/\d{4}")
_BRACKETED = re.compile(r"[(\[]\D.*[)\]]")
_PERIOD = re.compile(r"(1[89]|2[01])\d\d|.*\d[-/]\d.*")


@dataclass
class Header:
    names: list[str]
    """As written, so they may be blank or repeated. All are blank if the table has no header."""
    start: int
    """The position of its first row, after any titles."""
    end: int
    """The position of the first row under it."""
    extra: dict[Row, str] = field(default_factory=dict)
    """Its rows other than that of the names, and what each is."""
    comments: dict[int, str] = field(default_factory=dict)
    """What those rows say of each column."""


def find_header(rows: Sequence[Row], declared: int | None = None) -> Header | None:
    """`declared` is the number of rows that the pack says the header has."""
    top = next((at for at, row in enumerate(rows) if row.filled), None)
    if top is None:
        return None
    head = list(rows[top : top + SAMPLE_ROWS])
    start = _header_position(head)
    first, below = head[start], head[start + 1 :]
    start += top
    if declared:
        return Header(_merged(rows[start : start + declared]), start, start + declared)
    groups = _group_rows([first, *below]) if declared is None else 0
    if declared == 0 or (not groups and _is_data(first, below)):
        return Header([""] * len(first.cells), start, start)
    header = Header(_merged([first, *below[:groups]]), start, start + groups + 1)
    for row in [first, *below][:groups]:
        header.extra[row] = ABOVE
        spans: Iterable[str] = accumulate(row.cells, lambda span, cell: cell or span)
        header.comments |= {at: f"Under {span}." for at, span in enumerate(spans) if span not in header.names[at]}
    for at in range(groups, min(len(below), _MAX_HEADER_ROWS)):
        is_units = _has_units_row(below[at:])
        if not (is_units or _is_further_header(below[at], below[at + 1 :])):
            break
        header.extra[below[at]] = "a row of units" if is_units else "a further header row"
        said = {column: below[at].cells[column] for column in below[at].columns if below[at].cells[column] != "-"}
        header.comments |= {column: f"In {text.strip('()[]')}." if is_units else text for column, text in said.items()}
        header.end += 1
    return header


def holds_names(row: Row) -> bool:
    """Whether a row could be a header: it has no values, apart from a run of years or dates."""
    values = [row.cells[at] for at in row.having(*VALUES)]
    if len(values) == 1 or not all(map(_PERIOD.fullmatch, values)):
        return False
    return all(abs(int(a) - int(b)) == 1 for a, b in pairwise(dict.fromkeys(filter(str.isdecimal, values))))


def _header_position(head: list[Row]) -> int:
    filled = [(at, row) for at, row in enumerate(head) if row.filled]
    width = Counter(len(row.cells) for _, row in reversed(filled)).most_common(1)[0][0]
    max_filled = _max_filled([row.filled for _, row in filled])
    left = min(row.cells.index(row.first) for _, row in filled)
    for at, row in filled[:-1]:
        # A block of `Label:, value` lines ends in a blank one, and is narrower than the table.
        gap = next((end for end in range(at, len(head)) if not head[end].filled), None)
        is_preamble = gap is not None and gap < filled[-1][0] and all(r.filled < max_filled for r in head[at:gap])
        is_title = row.filled == 1 and max_filled > 1 and bool(row.cells[left : left + 1] == [row.first])
        is_remark = row.first.startswith("#") and (len(row.cells) != width or row.filled < max_filled - 1)
        is_label = row.filled == 2 and max_filled > 2 and (is_preamble or row.first.endswith(":"))
        if not (is_title or is_remark or is_label or (is_preamble and len(row.cells) != width)):
            return at
    return filled[-1][0] if filled[-1][1].filled > 1 else filled[0][0]


def _max_filled(counts: list[int]) -> int:
    """The most cells filled in a row, apart from one row well down that has a note beside it."""
    at = counts.index(max(counts))
    return max(counts[:at] + counts[at + 1 :]) if at >= _FIRST_ROW_WITH_A_NOTE else counts[at]


def _group_rows(head: list[Row]) -> int:
    """How many rows of group names there are above the names of the columns."""
    for count in range(1, min(_MAX_HEADER_ROWS, len(head) - 1)):
        if not _spans(head[count - 1], head[count]):
            break
        if _is_last_of_header(head[: count + 1], head[count + 1 :]):
            return count
    return 0


def _spans(groups: Row, names: Row) -> bool:
    """Whether a row holds cells that are merged, or written again, over the names in the next one."""
    if len(names.cells) != len(groups.cells) or not names.filled or not holds_names(names):
        return False
    is_merged = any(not groups.cells[at] for at in names.columns if at > groups.columns[0])
    return is_merged or any(a and a == b for a, b in pairwise(groups.cells))


def _is_last_of_header(header: list[Row], below: list[Row]) -> bool:
    names, data = header[-1], [row for row in below if row.filled > 1][:2]
    if not data or not all(any(row.cell(at) for row in header) for at in data[0].columns if at):
        return False
    if names.stands_out_from(data[0]):
        return True
    if data[0].having(*VALUES) and holds_names(data[0]) and _spans(names, data[0]):
        return False
    over_values = [at for at in names.having(Kind.TEXT) if not _is_unit(names.cells[at])]
    if (periods := names.having(*VALUES)) and not any(_PERIOD.fullmatch(data[0].cell(at)) for at in periods):
        over_values += [at for at in periods if data[0].kind(at) is Kind.NUMBER]
    return any(all(row.kind(at) in VALUES for row in data) for at in over_values)


def _merged(header: Sequence[Row]) -> list[str]:
    """A repeated name gets its group's in front, and a group without names is the name."""
    width = max(len(row.cells) for row in header)
    names = [header[-1].cell(at) for at in range(width)]
    for row in reversed(header[:-1]):
        counts, span = Counter(names), ""
        for at, name in enumerate(names):
            span = row.cell(at) or span
            is_vague = name and (counts[name] > 1 or _PERIOD.fullmatch(name)) and span != name
            names[at] = f"{span} {name}".strip() if is_vague else name or row.cell(at)
    return names


def _is_further_header(row: Row, below: list[Row]) -> bool:
    """Whether a row under the header has other words for the columns, such as their codes or a translation."""
    data = [one for one in below if one.filled > 1 and one.having(*VALUES)]
    if row.filled < 2 or row.having(*VALUES) or not data or len(set(row.cells) - {""}) < row.filled:
        return False
    over_values = [at for at in row.having(Kind.TEXT) if column_kind(data, at) in VALUES]
    recurs = any(one.cell(at) == row.cells[at] for one in data for at in row.columns)
    return not recurs and (len(over_values) > 1 or row.stands_out_from(data[0]))


def _is_unit(cell: str) -> bool:
    return cell.lower() in word_list("units") or bool(_BRACKETED.fullmatch(cell))


def _has_units_row(body: list[Row]) -> bool:
    """Whether the first row has nothing but units, such as `kg` or `(mph)`, with numbers under one of them."""
    if len(body) < 2:
        return False
    pairs = [(unit, value) for unit, value in zip(body[0].cells, body[1].cells, strict=False) if unit]
    are_units = all(_is_unit(unit) for unit, _ in pairs)
    is_sparse = len(pairs) < body[1].filled
    return are_units and any((is_sparse or unit != "-") and _VALUE.fullmatch(value) for unit, value in pairs)


def _is_data(first: Row, rest: list[Row]) -> bool:
    """Whether the first row has a number where the others do. Years, dates and 1, 2, 3 can be the names of columns."""
    values = {at: cell for at, cell in enumerate(first.cells) if _VALUE.fullmatch(cell)}
    if all(_PERIOD.fullmatch(cell) for cell in values.values()) and 0 not in values:
        return False
    if len(values) > 2 and list(values.values()) in ([str(n + k) for n in range(len(values))] for k in (0, 1)):
        return False
    return any(_VALUE.fullmatch(row.cells[at]) for row in rest for at in values if at < len(row.cells))
