"""Finds the rows that sum up other rows, from their formulas, their labels and their arithmetic."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from sense_pipelines.sources.files.layout.labels import Label, group_name, label_column, label_of
from sense_pipelines.sources.files.layout.rows import Kind, Mark, Row
from sense_pipelines.sources.files.layout.sums import RunningSums

_SAMPLE_ROWS = 200
# How many groups back a total's rows may begin, unless they begin at the top.
_GROUPS_TRIED = 30
_WORD = re.compile(r"[^\W\d]{4}")


@dataclass
class _Candidate:
    row: Row
    label: Label
    is_apart: bool = False
    """Whether it is emphasized, or leaves out text that the other rows have."""
    names_group: bool = False
    """Whether its label repeats a value or a title from the rows beside it."""
    has_own_words: bool = False
    """As the row of a company called Total has, where a subtotal repeats the words of its group."""
    summed: int = 0
    """The number of rows that add up to it."""
    is_leading: bool = False
    """Whether those rows are under it."""
    is_checked: bool = True


@dataclass(frozen=True)
class _Context:
    is_pattern: bool
    """Most rows with its kind of label add up."""
    is_chance: bool
    """Few of them do."""
    is_closing: bool
    """No plain row comes after it."""
    is_after_data: bool
    """A blank row or a total comes before it."""


@dataclass(frozen=True)
class Totals:
    certain: list[Row]
    doubtful: list[Row]
    headings: list[Row]
    """The certain ones that stand above their rows and name them, as in a pivot table."""


def find_totals(rows: Sequence[Row], breaks: Collection[int], titles: Collection[str]) -> Totals:
    """`breaks` are the positions of the rows that come after a blank row or one of the section `titles`."""
    formulas = {at for at, row in enumerate(rows) if any(Mark.AGGREGATE in mark for mark in row.marks.values())}
    if len(formulas) * 4 > len(rows) * 3:  # Each row is worked out from those above it.
        formulas = set()
    counts = Counter(at for row in rows[:_SAMPLE_ROWS] for at in row.having(Kind.TEXT, Kind.DATE))
    usual = [at for at, count in counts.items() if count * 2 >= len(rows[:_SAMPLE_ROWS])] or [0]
    candidates = {at: one for at in range(len(rows)) if (one := _candidate(rows, at, usual, titles))}
    if not candidates and not formulas:
        return Totals([], [], [])
    _check_sums(rows, candidates, formulas, breaks, is_leading=False)
    _check_sums(rows, candidates, formulas, breaks, is_leading=True)
    certain, doubtful = _verdicts(len(rows), candidates, formulas, breaks)
    if (last := len(rows) - 1) in certain and last in candidates and not candidates[last].summed:
        unmarked = _unmarked_subtotals(rows, certain, candidates[last], breaks)
        candidates, certain = candidates | unmarked, certain | unmarked.keys()
    if len(certain) == len(rows):  # A table of nothing but totals is about them.
        certain = set()
    leading = {
        at for at, one in candidates.items() if one.is_leading and one.label is Label.OTHER and not one.names_group
    }
    return Totals(*([rows[at] for at in sorted(part)] for part in (certain, doubtful - certain, certain & leading)))


def _candidate(rows: Sequence[Row], at: int, usual: Sequence[int], titles: Collection[str]) -> _Candidate | None:
    row, beside = rows[at], [*rows[max(0, at - 1) : at], *rows[at + 1 : at + 2]]
    column = label_column(row)
    is_apart = not all(map(row.cell, usual)) or any(map(row.stands_out_from, beside))
    if not beside or (column is None and not (is_apart and row.has(Kind.NUMBER))):
        return None
    words = row.having(Kind.TEXT, Kind.DATE)
    near = {cell.casefold() for other in rows[max(0, at - 3) : at + 2] if other is not row for cell in other.cells}
    if column is None:
        name = row.cells[words[0]].casefold() if words else None
        return _Candidate(row, Label.OTHER if words else Label.NONE, is_apart, name in near or name in titles)
    name = group_name(row.cells[column])
    others = (row.cells[one] for one in words if not label_of(row.cells[one]))
    has_own_words = any(_WORD.search(cell) and not cell[0].isdigit() and cell.casefold() not in near for cell in others)
    names_group = bool(name) and (name in near or name in titles)
    return _Candidate(row, label_of(row.cells[column]) or Label.OTHER, is_apart, names_group, has_own_words)


def _check_sums(
    rows: Sequence[Row],
    candidates: Mapping[int, _Candidate],
    known: Collection[int],
    breaks: Collection[int],
    *,
    is_leading: bool,
) -> None:
    """Compares each candidate with the sum of the rows above or else under it, as far as each break or other total."""
    sums, starts, is_whole = RunningSums(), [0], True
    for at in reversed(range(len(rows))) if is_leading else range(len(rows)):
        if any(row.follows_omission for row in rows[at + is_leading : at + is_leading + 1]):
            sums, starts, is_whole = RunningSums(), [0], False
        if at + is_leading in breaks:
            starts.append(len(sums.rows))
        if (one := candidates.get(at)) and not one.summed:
            one.is_checked &= is_whole or is_leading
            tried = dict.fromkeys([*reversed(starts[-_GROUPS_TRIED:]), 0])
            one.summed = next(
                (len(sums.rows) - first for first in tried if sums.add_up_to(one.row, one.label, first)), 0
            )
            one.is_leading = is_leading and one.summed > 0
        is_plainly_total = one and one.label is Label.TOTAL and one.is_apart and not one.has_own_words
        if at in known or is_plainly_total or (one and one.summed):
            starts.append(len(sums.rows))
        else:
            sums.rows.append(rows[at])


def _verdicts(
    count: int, candidates: Mapping[int, _Candidate], formulas: set[int], breaks: Collection[int]
) -> tuple[set[int], set[int]]:
    """The positions of the rows that are totals, and of those that may be."""
    alike: dict[tuple[Label, bool], list[_Candidate]] = defaultdict(list)
    for one in candidates.values():
        alike[one.label, one.has_own_words].append(one)
    trends = {}
    for kind, group in alike.items():
        checked, summing = sum(one.is_checked for one in group), sum(one.summed > 0 for one in group)
        is_pattern = sum(one.summed > 1 for one in group) > 1 and summing * 3 >= checked * 2
        trends[kind] = is_pattern, checked > 3 and summing * 3 < checked
    last_plain = max((at for at in range(count) if at not in candidates and at not in formulas), default=-1)
    certain, doubtful = set(formulas), set[int]()
    for at, one in candidates.items():
        context = _Context(*trends[one.label, one.has_own_words], at > last_plain, at in breaks or at - 1 in certain)
        if (verdict := _is_total(one, context)) is not False:
            (certain if verdict else doubtful).add(at)
    return certain, doubtful


def _is_total(one: _Candidate, context: _Context) -> bool | None:
    """None where the evidence does not settle it."""
    adds_up = one.summed > 1 and not context.is_chance
    is_under_data = context.is_closing and context.is_after_data
    if one.label in (Label.AVERAGE, Label.STATISTIC):
        is_mean = one.label is Label.AVERAGE and adds_up and context.is_closing
        is_summary = is_mean or is_under_data or (one.is_apart and context.is_closing and None)
        return not one.has_own_words and is_summary
    if context.is_pattern and one.summed:
        return True
    if one.label in (Label.OTHER, Label.NONE) or one.has_own_words:
        is_telling = one.summed > 2 or one.label is Label.NONE or one.names_group or bool(one.row.marks)
        is_at_an_end = context.is_closing or (one.is_leading and one.names_group)
        return adds_up and ((is_at_an_end and is_telling) or None)
    if one.label is Label.TOTAL:
        is_likely = (context.is_closing or one.summed > 0) and not context.is_chance
        return is_likely or context.is_pattern or one.is_apart or None
    if adds_up or (context.is_pattern and (one.is_apart or one.names_group or not one.is_checked)):
        return True
    if one.is_apart:
        return one.names_group or is_under_data or None
    return False if context.is_chance or not one.row.having(Kind.NUMBER) else None


def _unmarked_subtotals(
    rows: Sequence[Row], known: set[int], total: _Candidate, breaks: Collection[int]
) -> dict[int, _Candidate]:
    """Subtotals that look just like data. They are believed only if the other rows then add up to the last total."""
    for is_leading in () if any(row.follows_omission for row in rows) else (True, False):
        found = {at: _Candidate(row, Label.OTHER) for at, row in enumerate(rows) if at not in known}
        _check_sums(rows, found, known, breaks, is_leading=is_leading)
        sums = RunningSums()
        sums.rows += [one.row for one in found.values() if not one.summed]
        if sums.add_up_to(total.row, total.label, 0):
            return {at: one for at, one in found.items() if one.summed}
    return {}
