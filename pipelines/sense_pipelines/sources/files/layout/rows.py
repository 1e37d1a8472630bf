"""A row of cells, and what the layout rules ask of one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, Flag, auto
from functools import cached_property, lru_cache

from sense_pipelines.sources.word_lists import word_list

_NUMBER = re.compile(r"[-+(\u2212]?[$€£¥₹₩]? ?-?\d[\d.,'\s]*(?:[eE][-+]\d+)?\s?[$€£¥₹₩%]?[-)]?")
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}([ T].*)?|\d{4}-\d\d|\d\d?:\d\d(:\d\d)?")
_MAX_VALUE_CHARS = 40


class Kind(Enum):
    EMPTY = auto()
    NUMBER = auto()
    DATE = auto()
    TEXT = auto()


VALUES = frozenset({Kind.NUMBER, Kind.DATE})


class Mark(Flag):
    """What a workbook says of a cell besides its value."""

    NONE = 0
    EMPHASIS = auto()
    """It is bold, merged sideways, or in the header of a range that is formatted as a table."""
    AGGREGATE = auto()
    """Its formula sums up other cells of its own column."""


@dataclass(eq=False)
class Row:
    line: int
    cells: list[str]
    marks: Mapping[int, Mark] = field(default_factory=dict)
    follows_omission: bool = False
    """Whether the outline of a long file omits the rows just above it."""
    filled: int = field(init=False)

    def __post_init__(self) -> None:
        self.filled = len(self.cells) - self.cells.count("")

    @cached_property
    def columns(self) -> list[int]:
        """The positions of the cells that are filled."""
        return [at for at, cell in enumerate(self.cells) if cell]

    @property
    def first(self) -> str:
        return next(filter(None, self.cells), "")

    @property
    def wording(self) -> tuple[tuple[int, str], ...]:
        """Equal for rows that differ only in letter case and spacing."""
        return tuple((at, "".join(self.cells[at].casefold().split())) for at in self.columns)

    def cell(self, at: int) -> str:
        return self.cells[at] if at < len(self.cells) else ""

    def kind(self, at: int) -> Kind:
        return kind_of(self.cell(at)[: _MAX_VALUE_CHARS + 1])

    def having(self, *kinds: Kind) -> list[int]:
        return [at for at in self.columns if self.kind(at) in kinds]

    def has(self, *kinds: Kind) -> bool:
        return any(self.kind(at) in kinds for at, cell in enumerate(self.cells) if cell)

    def is_marked(self, at: int, mark: Mark) -> bool:
        return mark in self.marks.get(at, Mark.NONE)

    def stands_out_from(self, other: "Row") -> bool:
        """Whether all its cells are emphasized, and the other row's cells in those columns are not."""
        return (
            bool(self.marks)
            and all(self.is_marked(at, Mark.EMPHASIS) for at in self.columns)
            and not all(other.is_marked(at, Mark.EMPHASIS) for at in self.columns)
        )

    def sliced(self, start: int, stop: int) -> "Row":
        marks = {at - start: mark for at, mark in self.marks.items() if start <= at < stop}
        return Row(self.line, [self.cell(at) for at in range(start, stop)], marks, self.follows_omission)


@lru_cache(maxsize=65_536)
def kind_of(cell: str) -> Kind:
    if len(cell) > _MAX_VALUE_CHARS:
        return Kind.TEXT
    if cell.lower() in word_list("nulls"):
        return Kind.EMPTY
    return Kind.DATE if _DATE.fullmatch(cell) else Kind.NUMBER if _NUMBER.fullmatch(cell) else Kind.TEXT


def column_kind(rows: Sequence[Row], at: int) -> Kind | None:
    """The one kind of a column's filled cells, or None if they are of several."""
    kinds = {row.kind(at) for row in rows} - {Kind.EMPTY}
    return None if len(kinds) > 1 else next(iter(kinds), Kind.EMPTY)


def column_letters(at: int) -> str:
    letters, number = "", at + 1
    while number:
        number, letter = divmod(number - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return letters


def column_position(letters: str) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1
