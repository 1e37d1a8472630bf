"""Sorts the rows under a header into data, and rows that are not: titles, notes, totals and repeated headers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from sense_pipelines.sources.files.layout.headers import SAMPLE_ROWS, Header
from sense_pipelines.sources.files.layout.labels import label_column
from sense_pipelines.sources.files.layout.rows import VALUES, Kind, Row, column_kind
from sense_pipelines.sources.files.layout.totals import find_totals
from sense_pipelines.sources.word_lists import word_list
from sense_runtime.pack.sources import TableSpec

TOTAL, TITLE, NOTE = "a row of totals", "a section title", "a note"
_HEADER_AGAIN = "the header again"
_MAX_FOOTER_LINES = 10
_SENTENCE_WORDS = 5
_FOOTNOTE = re.compile(r"[*†‡※¹²³]+\s?\w.*\s|(\(\w\)|\[\w\]|\d\))\s\w+\s")


@dataclass
class Body:
    left_out: dict[Row, str] = field(default_factory=dict)
    """What each row is that is not data."""
    sections: list[tuple[int, Row]] = field(default_factory=list)
    """The line from which each section title holds."""
    grouped_by: int | None = None
    """The column whose labels are written only in the first row of each group."""
    doubtful_totals: list[Row] = field(default_factory=list)
    doubtful_titles: list[Row] = field(default_factory=list)


def sort_rows(rows: Sequence[Row], header: Header, spec: TableSpec) -> Body:
    body, under = Body(), rows[header.end :]
    named = len(header.names) - header.names.count("") or len(header.names)
    is_list = named < 2 and all(row.filled < 2 for row in under)
    for row in under:
        if len(row.cells) != len(header.names) and row.filled == 1 and row.first.startswith("#"):
            body.left_out[row] = "a comment"
    if is_list:
        return body
    titles = [row for row in rows[: header.start] if row.filled == 1]
    _find_repeats(under, rows[header.start : header.end], body)
    data = [row for row in under if row.filled > 1 and row not in body.left_out][:SAMPLE_ROWS]
    if spec.titles != "keep":
        _find_footer(under, data, named, body)
        _find_titles(under, data, header, titles, spec, body)
    if spec.totals != "keep":
        _find_totals(under, header, spec, body)
    return body


def _find_repeats(rows: Sequence[Row], header: Sequence[Row], body: Body) -> None:
    wordings, firsts = {row.wording for row in header}, {row.first[:1].casefold() for row in header}
    for row in rows:
        is_repeat = row.first[:1].casefold() in firsts and row.wording in wordings
        if is_repeat and row.filled and (row.filled > 1 or len(header) > 1):
            body.left_out[row] = _HEADER_AGAIN


def _find_footer(rows: Sequence[Row], data: Sequence[Row], named: int, body: Body) -> None:
    """The closing lines are the last rows that all read as such, apart from any totals among them."""
    tail = [at for at, row in enumerate(rows) if row.filled][-_MAX_FOOTER_LINES:]
    for start in range(len(tail)):
        closing, is_apart = [], False
        for at in tail[start:]:
            is_apart |= at > 0 and not rows[at - 1].filled
            if _is_summary(rows[at]):
                is_apart |= rows[at].first.casefold().rstrip(":") in word_list("totals")
            elif _may_be_footer(rows[at], named, is_apart) or _is_note(rows[at], data):
                closing.append(rows[at])
            elif rows[at] not in body.left_out:
                break
        else:
            body.left_out |= {row: "a closing line" for row in closing if row not in body.left_out}
            return


def _is_summary(row: Row) -> bool:
    return row.filled > 1 and label_column(row) is not None and row.has(Kind.NUMBER)


def _may_be_footer(row: Row, named: int, is_apart: bool) -> bool:
    if (filled := row.filled) > 2:
        return False
    first = row.first.lower()
    words = re.findall(r"[^\W\d]+", first)
    is_worded = bool(re.search(r"[ :]", first)) and any(word in word_list("closings") for word in words)
    if filled == 2:
        is_label = is_apart and first.endswith(":")
        return (is_label and (is_worded or named > 2)) or (
            named > 2 and is_worded and (is_apart or len(row.cells) < named)
        )
    return is_worded or (len(row.cells) == 1 and (is_apart or not first.isalnum())) or (is_apart and " " in first)


def _is_note(row: Row, data: Sequence[Row]) -> bool:
    """Whether a lone cell is a remark: it says so, or it is a sentence where the column has none."""
    if row.filled != 1 or row.kind(column := row.columns[0]) is not Kind.TEXT:
        return False
    text = row.first.casefold()
    opening = re.match(r"([^\W\d]+)(?: ?\d* ?[:\uff1a]\s*\S| \d+ (?:of|/) \d)", text)
    longest = max((len(one.cell(column).split()) for one in data), default=_SENTENCE_WORDS)
    is_sentence = bool(data) and len(text.split()) >= max(_SENTENCE_WORDS, 2 * longest + 1)
    return is_sentence or bool(_FOOTNOTE.match(text)) or bool(opening and opening[1] in word_list("closings"))


def _find_titles(
    rows: Sequence[Row], data: Sequence[Row], header: Header, above: Sequence[Row], spec: TableSpec, body: Body
) -> None:
    """Decides about each row that has a single cell, which may be a title, a note, or data with its values missing."""
    lone = [at for at, row in enumerate(rows) if row.filled == 1 and row not in body.left_out]
    if not lone or not data:
        return
    left, page_titles = min(row.columns[0] for row in data), {row.first for row in above}
    kinds = {column: column_kind(data, column) for column in {rows[at].columns[0] for at in lone}}
    is_spaced = _is_double_spaced(rows)
    unsettled = []
    for at in lone:
        row, column = rows[at], rows[at].columns[0]
        following = next((one for one in rows[at + 1 : at + 6] if one.filled > 1), None)
        is_misplaced = row.kind(column) is Kind.TEXT and kinds[column] in VALUES and column > left
        is_outside = any(header.names) and column > left and not "".join(header.names[column:])
        if row.first in page_titles or _is_note(row, data) or (following and is_misplaced) or is_outside:
            body.left_out[row] = NOTE
        elif following and column <= left and label_column(row) is None:
            is_apart = at > 0 and not is_spaced and (not rows[at - 1].filled or _is_summary(rows[at - 1]))
            is_foreign = kinds[column] is not None and (row.kind(column) in VALUES) != (kinds[column] in VALUES)
            is_styled = row.stands_out_from(following) or row.first.endswith(":")
            if spec.titles == "drop" or is_styled or is_foreign or body.left_out.get(following) == _HEADER_AGAIN:
                body.left_out[row] = TITLE
            elif not _is_like(row.first, following.cell(column)):
                unsettled.append((at, is_apart))
    has_titles = TITLE in body.left_out.values()
    first = next(at for at, row in enumerate(rows) if row.filled)
    opens_sections = bool(unsettled) and (unsettled[0][0] == first or body.left_out.get(rows[first]) == TITLE)
    is_regular = opens_sections and _are_sections(rows, [at for at, _ in unsettled], data, left, has_titles)
    for at, is_apart in unsettled:
        if is_regular or (is_apart and (opens_sections or has_titles or _is_complete(data, left))):
            body.left_out[rows[at]] = TITLE
        elif opens_sections or _is_complete(data, left):
            body.doubtful_titles.append(rows[at])
    body.sections = [(row.line, row) for row in rows if body.left_out.get(row) == TITLE]
    # Where each title stands above a header, the first one is above the table's own.
    if above and body.sections and _HEADER_AGAIN in body.left_out.values() and body.sections[0][1] is not rows[first]:
        body.sections.insert(0, (0, above[-1]))


def _is_double_spaced(rows: Sequence[Row]) -> bool:
    """Whether blank rows are so common that one sets nothing apart."""
    pairs = list(pairwise(rows[:SAMPLE_ROWS]))
    return len(pairs) > 1 and not any(row.filled and after.filled for row, after in pairs)


def _is_like(cell: str, other: str) -> bool:
    """Whether two cells are codes or values of one form, as `P137` and `P138` are."""
    return any(map(str.isdigit, cell)) and re.sub(r"\d+", "0", cell) == re.sub(r"\d+", "0", other)


def _is_complete(data: Sequence[Row], left: int) -> bool:
    """Whether the data always fills two more columns, so that a row with neither is unlike it."""
    plain = [row for row in data if label_column(row) is None] or data
    return sum(all(row.cell(at) for row in plain) for at in plain[0].columns if at > left) > 1


def _are_sections(rows: Sequence[Row], lone: Sequence[int], data: Sequence[Row], left: int, has_titles: bool) -> bool:
    """Whether lone cells, the first of which opens the table, divide it into sections."""
    if len(lone) + has_titles < 2:
        return False
    if any(not rows[at - 1].filled or _is_summary(rows[at - 1]) for at in lone[1:]):
        return True
    in_capitals = all(rows[at].first.isupper() for at in lone) and not all(row.first.isupper() for row in data)
    return in_capitals or (_is_complete(data, left) and all(after > before + 1 for before, after in pairwise(lone)))


def _find_totals(rows: Sequence[Row], header: Header, spec: TableSpec, body: Body) -> None:
    width = max((at for at, name in enumerate(header.names, 1) if name), default=len(header.names))
    kept: list[Row] = []
    breaks, is_spaced = set(), _is_double_spaced(rows)
    for row in rows:
        if row.filled and row not in body.left_out:
            kept.append(row)
        elif row.filled or not is_spaced:
            breaks.add(len(kept))
    # A remark beside the table says nothing of the row that it is next to.
    inside = {row.sliced(0, width) if any(row.cells[width:]) else row: row for row in kept}
    totals = find_totals(list(inside), breaks, {row.first.casefold().rstrip(":") for _, row in body.sections})
    dropped = totals.certain + (totals.doubtful if spec.totals == "drop" else [])
    body.left_out |= {inside[row]: TOTAL for row in dropped}
    body.doubtful_totals = [] if spec.totals == "drop" else [inside[row] for row in totals.doubtful]
    body.sections = body.sections or [
        (row.line, row) for row in totals.headings if row.kind(row.columns[0]) is Kind.TEXT
    ]
    if len(totals.certain) > 1:
        body.grouped_by = _group_column(kept, body)


def _group_column(rows: Sequence[Row], body: Body) -> int | None:
    """The first column, if only the first row after each subtotal fills it, as in a pivot table."""
    column, is_first, omitted = min(row.columns[0] for row in rows), True, 0
    for row in rows:
        if row in body.left_out:
            is_first = True
        elif bool(row.cell(column)) != is_first and not row.follows_omission:
            return None
        else:
            is_first, omitted = False, omitted + (not row.cell(column))
    return column if omitted else None
