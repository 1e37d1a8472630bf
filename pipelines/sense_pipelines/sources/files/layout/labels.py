"""Recognizes the labels of totals, such as `Subtotal`, `North total` and `Average`, in several languages."""

import re
from enum import Enum, auto
from functools import cache, lru_cache

from sense_pipelines.sources.files.layout.rows import Row
from sense_pipelines.sources.word_lists import word_list

MAX_LABEL_CHARS = 100


class Label(Enum):
    TOTAL = auto()
    """`Total` or `Subtotal`."""
    LIKE_TOTAL = auto()
    """`North total` or `Overall`, but also `Total Gym`."""
    AVERAGE = auto()
    STATISTIC = auto()
    """`Count` or `Max`, which may be a name."""
    OTHER = auto()
    NONE = auto()


@cache
def total_words() -> str:
    """A pattern that Python and Polars both read."""
    return "|".join(sorted((*word_list("totals"), *word_list("maybeTotals")), key=len, reverse=True))


@cache
def _affix() -> re.Pattern[str]:
    # Chinese, Japanese and Korean need no space beside the word.
    words, letter = total_words(), r"[\u3000-\ud7ff]"
    return re.compile(rf"^(?:{words})(?:\b|(?<={letter}))|(?:\b|(?={letter}))(?:{words})\)?$")


@cache
def _label_words() -> re.Pattern[str]:
    """Found in any text that has a label in it, once its spaces are gone. That rules out most rows at once."""
    return re.compile("|".join([total_words(), *word_list("averages"), *word_list("statistics")]).replace(" ", ""))


def label_of(cell: str) -> Label | None:
    return _label_of(cell) if 0 < len(cell) <= MAX_LABEL_CHARS else None


@lru_cache(maxsize=65_536)
def _label_of(cell: str) -> Label | None:
    text = cell.casefold().strip(" :*=-")
    if text in word_list("totals") or "".join(text.split()) in word_list("totals"):
        return Label.TOTAL
    if text in word_list("averages"):
        return Label.AVERAGE
    if text in word_list("statistics"):
        return Label.STATISTIC
    return Label.LIKE_TOTAL if _affix().search(text) else None


def label_column(row: Row) -> int | None:
    """The position of the first cell that reads like the label of a total."""
    if not _label_words().search("".join("".join(row.cells).casefold().split())):
        return None
    return next((at for at in row.columns if label_of(row.cells[at])), None)


def group_name(label: str) -> str:
    """`north` for `North total`."""
    return _affix().sub("", label.casefold()).strip(" :-(")
