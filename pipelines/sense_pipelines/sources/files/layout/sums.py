"""Checks whether the numbers of a row are the sums of a run of other rows."""

import re
from functools import lru_cache

from sense_pipelines.sources.files.layout.labels import Label
from sense_pipelines.sources.files.layout.rows import Kind, Row

# Small numbers add up by chance, as 1, 2 and 3 do.
_MIN_TELLING_SUM = 10


class RunningSums:
    def __init__(self) -> None:
        self.rows: list[Row] = []
        self._sums: dict[tuple[int, str], list[float]] = {}

    def add_up_to(self, total: Row, label: Label, start: int) -> bool:
        """Of the rows from `start` on. A labelled total may have rates beside its sums; another must mostly be sums."""
        columns = [at for at in total.having(Kind.NUMBER) if _number(total.cells[at], ".")]
        if start == len(self.rows) or not columns:
            return False
        if len(self.rows) - start == 1:
            return all(self.rows[-1].cell(at) == total.cells[at] for at in columns)
        equal = [at for at in columns if any(self._equals(total, label, at, point, start) for point in ".,")]
        is_large = any(abs(_number(total.cells[at], ".")) >= _MIN_TELLING_SUM for at in equal)
        if label in (Label.OTHER, Label.NONE):
            return is_large and len(equal) * 2 > len(columns)
        return is_large or len(equal) == len(columns) or (label is Label.TOTAL and bool(equal))

    def _equals(self, total: Row, label: Label, column: int, point: str, start: int) -> bool:
        """`point` is the decimal mark."""
        sums = self._sums.setdefault((column, point), [0.0])
        for row in self.rows[len(sums) - 1 :]:
            sums.append(sums[-1] + (_number(row.cells[column], point) if row.kind(column) is Kind.NUMBER else 0))
        written, count = total.cells[column], len(self.rows) - start
        found, expected = sums[-1] - sums[start], _number(written, point)
        last_digit = 10.0 ** -len(re.sub(r"\D", "", written.partition(point)[2]))
        if label is Label.AVERAGE:
            found, rounding = found / count, min(last_digit / 2, abs(expected) / 100)
        else:  # The figures of a report are rounded one by one.
            is_labelled = label in (Label.TOTAL, Label.LIKE_TOTAL)
            rounding = min(last_digit * count**0.5, abs(expected) / 500) if is_labelled else 0
        return bool(expected) and abs(found - expected) <= rounding + abs(expected) * 1e-9


@lru_cache(maxsize=65_536)
def _number(cell: str, point: str) -> float:
    """Its value if `point` is the decimal mark, or 0."""
    digits = re.sub(rf"[^\d{point}]", "", cell).replace(",", ".")
    if "e" in cell.lower() or digits.count(".") > 1:
        return 0
    return float(digits) * (-1 if re.search("[-(\u2212]", cell) else 1)
