"""Finds the rows that sum up other rows, from their formulas, their labels and their arithmetic."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, lru_cache

from sense_pipelines.sources.files.layout.rows import Kind, Mark, Row
from sense_pipelines.sources.word_lists import word_list

MAX_LABEL_CHARS = 100
_LEVELS_TRIED = 200
_SAMPLE_ROWS = 200
# Small numbers add up by chance, as 1, 2 and 3 do.
_MIN_UNLABELLED_SUM = 10


class _Label(Enum):
    TOTAL = auto()
    """`Total` or `Subtotal`."""
    AFFIXED = auto()
    """`North total`, but also `Total Gym`."""
    STATISTIC = auto()
    """`Average`, but also `Max`."""
    OTHER = auto()
    NONE = auto()


@dataclass
class _Candidate:
    at: int
    row: Row
    label: _Label
    is_apart: bool
    """Whether it is emphasized, or leaves out text that the other rows have."""
    names_group: bool
    """Whether its label repeats a value or a title from the rows beside it."""
    summed: int = 0
    """The number of rows that add up to it."""
    is_checked: bool = True


@dataclass(frozen=True)
class Totals:
    certain: list[Row]
    doubtful: list[Row]


@cache
def total_words() -> str:
    return "|".join(map(re.escape, sorted(word_list("totals"), key=len, reverse=True))).replace("\\ ", " ")


@lru_cache(maxsize=65_536)
def _label_of(cell: str) -> _Label | None:
    text = cell.casefold().strip(" :*=-")
    if text in word_list("totals") or "".join(text.split()) in word_list("totals"):
        return _Label.TOTAL
    if text in word_list("statistics"):
        return _Label.STATISTIC
    return _Label.AFFIXED if _affix().search(text) else None


@cache
def _affix() -> re.Pattern[str]:
    # Chinese, Japanese and Korean need no space beside the word.
    return re.compile(
        rf"^(?:{total_words()})(?:\b|(?<=[\u3000-\ud7ff]))|(?:\b|(?=[\u3000-\ud7ff]))(?:{total_words()})\)?$"
    )


def label_column(row: Row) -> int | None:
    """The position of the first cell that reads like the label of a total."""
    cells = enumerate(row.cells)
    return next((at for at, cell in cells if 0 < len(cell) <= MAX_LABEL_CHARS and _label_of(cell)), None)


def find_totals(rows: Sequence[Row], breaks: Collection[int], titles: Collection[str]) -> Totals:
    """`breaks` are the positions of the rows that come after a blank row or one of the section `titles`."""
    formulas = {at for at, row in enumerate(rows) if any(Mark.AGGREGATE in mark for mark in row.marks.values())}
    if len(formulas) * 4 > len(rows) * 3:  # Each row is worked out from those above it.
        formulas = set()
    counts = Counter(at for row in rows[:_SAMPLE_ROWS] for at in row.having(Kind.TEXT, Kind.DATE))
    usual = [at for at, count in counts.items() if count * 2 >= len(rows[:_SAMPLE_ROWS])] or [0]
    found = (_candidate(rows, at, usual, titles) for at in range(len(rows)) if at not in formulas)
    candidates = {one.at: one for one in found if one}
    if candidates:
        _check_sums(rows, range(len(rows)), candidates, formulas, breaks)
        _check_sums(rows, range(len(rows) - 1, -1, -1), candidates, formulas, {at - 1 for at in breaks})
    alike = defaultdict(list)
    for one in candidates.values():
        alike[one.label].append(one)
    certain, doubtful = set(formulas), set()
    for group in alike.values():
        checked, summing = sum(one.is_checked for one in group), sum(one.summed > 1 for one in group)
        is_pattern = summing > 1 and sum(one.summed > 0 for one in group) * 3 >= checked * 2
        is_chance = checked > 3 and sum(one.summed > 0 for one in group) * 3 < checked
        for one in group:
            is_closing = all(at in candidates or at in formulas for at in range(one.at, len(rows)))
            is_after_data = one.at in breaks or one.at - 1 in certain
            verdict = _is_total(one, is_pattern, is_chance, is_closing, is_after_data)
            if verdict is not False:
                (certain if verdict else doubtful).add(one.at)
    if len(certain) == len(rows):  # A table of nothing but totals is about them.
        certain = set()
    return Totals([rows[at] for at in sorted(certain)], [rows[at] for at in sorted(doubtful)])


def _candidate(rows: Sequence[Row], at: int, usual: Sequence[int], titles: Collection[str]) -> _Candidate | None:
    row, beside = rows[at], [*rows[max(0, at - 1) : at], *rows[at + 1 : at + 2]]
    column = label_column(row)
    is_apart = not all(map(row.cell, usual)) or any(map(row.stands_out_from, beside))
    if not beside or (column is None and not (is_apart and row.having(Kind.NUMBER))):
        return None
    words = row.having(Kind.TEXT, Kind.DATE)
    if column is None:
        label = _Label.OTHER if words else _Label.NONE
    else:
        label = _label_of(row.cells[column]) or _Label.OTHER
        # The row of a company called Total has words of its own, where a subtotal repeats those of its group.
        own = (one for one in words if label_column(row.sliced(one, one + 1)) is None)
        own = (one for one in own if row.kind(one) is Kind.DATE or re.search(r"[^\W\d]{4}", row.cells[one]))
        if not is_apart and any(all(other.cell(one) != row.cells[one] for other in beside) for one in own):
            return None
    name = _affix().sub("", row.cell(words[0] if column is None and words else column or 0).casefold()).strip(" :-(")
    near = (cell.casefold() for other in rows[max(0, at - 3) : at + 2] if other is not row for cell in other.cells)
    return _Candidate(at, row, label, is_apart, bool(name) and (name in titles or name in near))


def _is_total(one: _Candidate, is_pattern: bool, is_chance: bool, is_closing: bool, is_after_data: bool) -> bool | None:
    """None where the evidence does not settle it."""
    adds_up = one.summed > 1 and not is_chance
    match one.label:
        case _Label.TOTAL:
            is_last = is_closing and not is_chance
            return True if adds_up or is_pattern or is_last or one.is_apart or (one.summed and not is_chance) else None
        case _Label.AFFIXED:
            if adds_up or (one.is_apart and (one.names_group or is_pattern or (is_closing and is_after_data))):
                return True
            if is_pattern and (one.summed or one.names_group or not one.is_checked):
                return True
            return None if one.is_apart or (not is_chance and one.row.having(Kind.NUMBER)) else False
        case _Label.STATISTIC:
            is_mean = one.summed > 1 and is_closing
            return is_mean or (is_closing and is_after_data) or (one.is_apart and is_closing and None)
        case _:
            if is_pattern and one.summed:
                return True
            is_plain = one.label is _Label.NONE or one.names_group or bool(one.row.marks) or one.summed > 2
            if one.summed > 1 and is_closing and is_plain:
                return True
            return None if adds_up else False


def _check_sums(
    rows: Sequence[Row], order: range, candidates: dict[int, _Candidate], formulas: set[int], breaks: Collection[int]
) -> None:
    """Compares each candidate with the sum of the rows before it in this order, back to each earlier break or total."""
    sums, starts = _RunningSums(), [0]
    is_whole = True
    for at in order:
        if rows[at].follows_omission:
            sums, starts, is_whole = _RunningSums(), [0], False
        if at in breaks:
            starts.append(len(sums.rows))
        if (one := candidates.get(at)) and not one.summed:
            one.is_checked &= is_whole
            tried = dict.fromkeys([*reversed(starts[-_LEVELS_TRIED:]), 0])
            one.summed = next((len(sums.rows) - start for start in tried if sums.add_up_to(one, start)), 0)
        if at in formulas or (one and (one.summed or (one.label is _Label.TOTAL and one.is_apart))):
            starts.append(len(sums.rows))
        else:
            sums.rows.append(rows[at])


class _RunningSums:
    def __init__(self) -> None:
        self.rows: list[Row] = []
        self._sums: dict[tuple[int, str], list[float]] = {}

    def add_up_to(self, total: _Candidate, start: int) -> bool:
        """A labelled total may have rates and averages beside its sums. Any other row must mostly be sums."""
        is_labelled = total.label not in (_Label.OTHER, _Label.NONE)
        columns = [at for at in total.row.having(Kind.NUMBER) if _number(total.row.cells[at], ".")]
        if start == len(self.rows) or not columns:
            return False
        if len(self.rows) - start == 1:
            return all(self.rows[-1].cell(at) == total.row.cells[at] for at in columns)
        equal = [at for at in columns if any(self._equals(total, at, point, start) for point in ".,")]
        if is_labelled:
            return bool(equal)
        is_large = any(abs(_number(total.row.cells[at], ".")) >= _MIN_UNLABELLED_SUM for at in equal)
        return is_large and len(equal) * 2 > len(columns)

    def _equals(self, total: _Candidate, column: int, point: str, start: int) -> bool:
        sums = self._sums.setdefault((column, point), [0.0])
        for row in self.rows[len(sums) - 1 :]:
            sums.append(sums[-1] + (_number(row.cells[column], point) if row.kind(column) is Kind.NUMBER else 0))
        written, count = total.row.cells[column], len(self.rows) - start
        found, expected = sums[-1] - sums[start], _number(written, point)
        last_digit = 10.0 ** -len(re.sub(r"\D", "", written.partition(point)[2]))
        if total.label is _Label.STATISTIC:
            return abs(found / count - expected) <= min(last_digit / 2, abs(expected) / 100) + abs(expected) * 1e-9
        # The figures of a report are rounded one by one.
        rounding = min(last_digit * count**0.5, abs(expected) / 500) if total.label is _Label.TOTAL else 0
        return abs(found - expected) <= max(rounding, abs(expected) * 1e-9)


def _number(cell: str, point: str) -> float:
    """Its value if `point` is the decimal mark, or 0."""
    digits = re.sub(rf"[^\d{point}]", "", cell).replace(",", ".")
    if "e" in cell.lower() or digits.count(".") > 1:
        return 0
    return float(digits) * (-1 if re.search("[-(\u2212]", cell) else 1)
