"""The differences between two builds. In each pair, None means that the build does not have the thing."""

from dataclasses import dataclass
from typing import Any, Literal

Change = Literal["added", "removed", "changed"]
GrossShift = Literal["gone", "null", "zero", "scale"]


@dataclass(frozen=True)
class FileDiff:
    source: str
    file: str
    change: Change


@dataclass(frozen=True)
class CountDiff:
    source: str
    unit: str
    """`document`, `passage` or `edge`."""
    before: int
    after: int


@dataclass(frozen=True)
class ColumnState:
    type: str
    nulls: int
    summary: str = ""
    """Its quartiles, or the shares of the values that moved most. It is set only where the distribution shifted."""


@dataclass(frozen=True)
class ColumnDiff:
    name: str
    change: Change
    before: ColumnState | None
    after: ColumnState | None
    changed_rows: int = 0
    """In how many of its table's `matched_rows` it has another value."""
    distance: float = 0.0
    """From 0 to 1: the Kolmogorov-Smirnov distance of numbers and times, or the total variation of categories."""
    factor: float | None = None
    """What its values were multiplied by, where that is a gross shift."""
    gross: GrossShift | None = None


@dataclass(frozen=True)
class TableDiff:
    id: str
    change: Change
    rows_before: int | None
    rows_after: int | None
    columns: tuple[ColumnDiff, ...] = ()
    """Those that differ, in a table that both builds have."""
    matched_rows: int = 0
    """How many rows were compared by primary key. In a large table they are a sample."""


@dataclass(frozen=True)
class MetricDiff:
    name: str
    change: Change
    before: Any
    """Its total over all rows."""
    after: Any
    redefined: bool = False


@dataclass(frozen=True)
class AnswerDiff:
    question: str
    before: tuple[str, ...]
    """The facts and documents that answer it, as derived from that build."""
    after: tuple[str, ...]
    recall_before: float
    """The share of them that `ask` finds."""
    recall_after: float
    missing: tuple[str, ...]
    """What `ask` does not find in the later build."""
    problem: str = ""
    """Why the later build cannot give the answer."""


@dataclass(frozen=True)
class BuildDiff:
    pack: str
    before: str
    """A build's id."""
    after: str
    files: tuple[FileDiff, ...] = ()
    counts: tuple[CountDiff, ...] = ()
    tables: tuple[TableDiff, ...] = ()
    metrics: tuple[MetricDiff, ...] = ()
    answers: tuple[AnswerDiff, ...] = ()
    notes: tuple[str, ...] = ()
    """What could not be compared."""
