"""The interface for querying a build's DuckDB file, and a query's result. `sql.sandbox` implements it."""

from dataclasses import dataclass, field
from typing import Any, Protocol


@dataclass(frozen=True)
class QueryResult:
    columns: list[str]
    """Names may repeat."""
    rows: list[list[Any]]
    """JSON values. What JSON cannot hold exactly, such as NaN, a date or a long decimal, is text."""
    truncated: bool = False
    """Whether a limit cut off rows or clipped a value."""
    notes: list[str] = field(default_factory=list)
    """A sentence for each limit that was reached."""
    tables: list[str] = field(default_factory=list)
    """The tables that the statement reads, as it names them."""
    cut_rows: int | None = 0
    """How many rows a limit cut off. None where they could not be counted in time."""

    @property
    def total(self) -> int | None:
        """How many rows the statement gives, where that is known."""
        return None if self.cut_rows is None else len(self.rows) + self.cut_rows


class Database(Protocol):
    def start(self) -> None:
        """Get ready for a statement in the background, while the caller does other work."""

    def query(self, sql: str, timeout: float = ...) -> QueryResult:
        """Run one read-only statement, for at most `timeout` seconds. Anything else raises `SenseError`."""
