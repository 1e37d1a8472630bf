"""Finds the table in a CSV file or a sheet: its header below any title, and its rows above any footer."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, count, dropwhile, islice

from sense_pipelines.sources.base import SourceFile
from sense_pipelines.sources.credentials.scanner import mask_value
from sense_pipelines.sources.decoding import read_lines
from sense_pipelines.sources.files.delimited.tokenizer import SAMPLE_ROWS, Row, split
from sense_pipelines.sources.word_lists import word_list
from sense_runtime.errors import SenseError
from sense_runtime.text.budget import clip, counted

_FIRST_ROW_WITH_A_NOTE = 3
_MAX_FOOTER_LINES = 10
_QUOTED_TOKENS = 20
_VALUE = re.compile(r"[-+]?\d+([.,]\d+)*|\d{4}-\d\d-\d\d([ T][\d:.]+Z?)?|\d\d?/\d\d?/\d{4}")
_BRACKETED = re.compile(r"[(\[]\D.*[)\]]")
_PERIOD = re.compile(r"(1[89]|2[01])\d\d|.*\d[-/]\d.*")

OnSkip = Callable[[Row, str], None]


@dataclass(frozen=True)
class TextTable:
    header: list[str]
    """The names as written, which may be blank or repeated."""
    rows: Iterator[Row]
    """Each row is as wide as the header."""
    header_line: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    """How many lines of each kind are not among the rows. Complete once those have been read."""
    decimal_point: bool = False
    """Whether `1.234` has a fraction unless other numbers say otherwise."""
    fractional: frozenset[int] = frozenset()
    """The columns in which a workbook has fractions, which are written with a point."""


def read_delimited(file: SourceFile, where: str, notes: list[str], *, quote_lines: bool = True) -> TextTable:
    """Read a CSV or the like. Without `quote_lines`, notes omit skipped lines, which may hold excluded values."""
    lines = read_lines(file.path, file.encoding, lambda message: notes.append(f"{where}: {message}."))
    separator, rows = split(lines, where)
    return replace(find_table(rows, where, notes, quote_lines=quote_lines), decimal_point=separator == ",")


def find_table(
    rows: Iterator[Row], where: str, notes: list[str], *, quote_lines: bool, unit: str = "line"
) -> TextTable:
    counts: Counter[str] = Counter()

    def left_out(row: Row, kind: str) -> None:
        counts[kind] += 1
        if counts[kind] <= _MAX_FOOTER_LINES:
            shown = f" ('{clip(mask_value(row.first), _QUOTED_TOKENS)}')" if quote_lines else ""
            notes.append(f"{where}: left out {unit} {row.line}{shown}, which is {kind}.")

    rows = dropwhile(lambda row: not row.filled, rows)
    head = list(islice(rows, SAMPLE_ROWS))
    start = _header_position(head)
    if start is None:
        return TextTable([], iter(()))
    header = head[start].cells
    if _is_group_header(head[start], head[start + 1 :]):
        start += 1
        header = _merge_headers(header, head[start].cells)
    for row in head[:start]:
        if row.filled:
            left_out(row, "above the header")
    line = head[start].line
    if _is_data(head[start], head[start + 1 :]):
        notes.append(
            f"{where}: {unit} {line} holds values, not names, so the columns are called column_1 and so on. "
            f"Add a header {unit} to name them."
        )
        header, start, line = [""] * len(header), start - 1, line - 1
    elif _has_units_row(head[start + 1 :]):
        start += 1
        left_out(head[start], "a row of units")
    subtotals = count(1)

    def kept_total(row: Row) -> None:
        if next(subtotals) <= _MAX_FOOTER_LINES:
            notes.append(f"{where}: {unit} {row.line} looks like a subtotal, but is loaded, so sums will count it.")

    body = _without_footer(chain(head[start + 1 :], rows), header, left_out, kept_total)
    return TextTable(header, _check_widths(body, header, where, left_out), line, counts)


def _header_position(head: list[Row]) -> int | None:
    filled = [(at, row) for at, row in enumerate(head) if row.filled]
    if not filled:
        return None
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


def _is_group_header(row: Row, below: list[Row]) -> bool:
    """Whether a row holds merged cells that span the names in the next one."""
    if len(below) < 2 or len(names := below[0].cells) != len(row.cells) or any(map(_VALUE.fullmatch, names)):
        return False
    first = row.cells.index(row.first)
    spans = any(name and not group for group, name in zip(row.cells[first:], names[first:], strict=True))
    is_named = all(
        group or name or not value for group, name, value in zip(row.cells, names, below[1].cells, strict=False)
    )
    numeric = (
        all(at < len(one.cells) and _VALUE.fullmatch(one.cells[at]) for one in below[1:3])
        for at, name in enumerate(names)
        if name and name.lower() not in word_list("nulls") and not _is_unit(name)
    )
    return spans and is_named and any(numeric)


def _merge_headers(groups: list[str], names: list[str]) -> list[str]:
    """Merges two header rows. A repeated name gets its group's in front, and a group without names is the name."""
    spanning = [next(filter(None, groups[at::-1]), "") for at in range(len(groups))]
    return [
        f"{span} {name}".strip() if name and names.count(name) > 1 else name or group
        for group, span, name in zip(groups, spanning, names, strict=True)
    ]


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


def _without_footer(
    rows: Iterator[Row], header: list[str], left_out: OnSkip, kept_total: Callable[[Row], None]
) -> Iterator[Row]:
    """Holds back rows that may be a footer until a later row shows that they are not."""
    pending: list[Row] = []
    after_gap = False
    named = len(header) - header.count("") or len(header)
    for row in rows:
        if not any(row.cells):
            after_gap = True
        elif named > 1 and _may_be_footer(row, named, after_gap):
            pending.append(row)
            if len(pending) > _MAX_FOOTER_LINES:
                yield pending.pop(0)
        else:
            for total in filter(_is_total, pending):
                kept_total(total)
            yield from pending
            yield row
            pending.clear()
            after_gap = False
    for row in pending:
        left_out(row, "a row of totals" if _is_total(row) else "a closing line")


def _is_total(row: Row) -> bool:
    return row.first.lower().rstrip(":") in word_list("totals")


def _may_be_footer(row: Row, named: int, after_gap: bool) -> bool:
    if _is_total(row):
        return all(not re.search(r"[^\W\d]{4}", cell) for cell in row.cells if cell != row.first)
    if (filled := row.filled) >= named or filled > 2:
        return False
    first = row.first.lower()
    words = re.findall(r"[^\W\d]+", first)
    is_worded = bool(re.search(r"[ :]", first)) and any(word in word_list("closings") for word in words)
    if filled == 2:
        return is_worded and (after_gap or len(row.cells) < named)
    return is_worded or (len(row.cells) == 1 and (after_gap or not first.isalnum())) or (after_gap and " " in first)


def _check_widths(rows: Iterator[Row], header: list[str], where: str, left_out: OnSkip) -> Iterator[Row]:
    width = len(header)
    needed = max((at for at, name in enumerate(header, 1) if name), default=width)
    for row in rows:
        if len(row.cells) != width:
            if row.first.startswith("#") and row.filled == 1:
                left_out(row, "a comment")
                continue
            if len(row.cells) < needed or any(row.cells[width:]):
                raise SenseError(
                    f"{where}, line {row.line}: the row has {counted(len(row.cells), 'field')} but the header has "
                    f"{width}. Give it {width}, and put quotes around any value that holds the separator."
                )
            row.cells = (row.cells + [""] * width)[:width]
        if row.cells == header and needed > 1:
            left_out(row, "the header again")
        else:
            yield row
