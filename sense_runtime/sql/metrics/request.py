"""The arguments of the `metrics` tool. This module imports no engine, so that a server lists its tools at once."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from sense_runtime.pack.base import Strict

_MAX_NAMES = 20
_MAX_LIMIT = 10**9

Names = Annotated[
    list[str], Field(max_length=_MAX_NAMES), BeforeValidator(lambda names: [names] if isinstance(names, str) else names)
]


class MetricsRequest(Strict):
    metrics: Names = Field(default_factory=list)
    by: Names = Field(default_factory=list)
    """table.column, day, week, month, quarter or year."""
    filter: dict[str, Any] | None = None
    """table.column or time, to a value, a list, or {gte, lte, prefix}."""
    segments: Names = Field(default_factory=list)
    """Declared filters, by name."""
    order: str | None = None
    """A column to sort by; a leading - sorts descending."""
    limit: int | None = Field(default=None, ge=1, le=_MAX_LIMIT)
    compare: Literal["previous", "year_ago", "share", "running"] | None = None
    """Adds an earlier period, share of total, or running total."""
