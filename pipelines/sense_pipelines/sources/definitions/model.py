"""A semantic model as another tool describes it, before it is matched with a pack's tables."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, model_validator

from sense_runtime.artifacts.catalog import Catalog, Table
from sense_runtime.errors import SenseError


class Foreign(BaseModel, coerce_numbers_to_str=True):
    """Part of another tool's file. Keys that Sense has no use for are passed over, and so are empty ones."""

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data


@dataclass(frozen=True)
class Element:
    """Something with a name and an SQL expression."""

    kind: Literal["column", "dimension", "time dimension", "fact", "filter", "metric"]
    name: str
    sql: str
    dialect: str = ""
    """As sqlglot names it. Its default is close to standard SQL."""
    description: str = ""
    synonyms: tuple[str, ...] = ()
    aggregation: str = ""
    """For a fact, the function that is usually applied to it."""
    is_date: bool = False
    """It is declared to have no time of day."""
    is_private: bool = False
    """It serves only to define others."""


@dataclass(frozen=True)
class LogicalTable:
    name: str
    relation: tuple[str, ...]
    """The parts of the physical table's name. There are none if it is a query."""
    description: str = ""
    synonyms: tuple[str, ...] = ()
    primary_key: tuple[str, ...] = ()
    elements: tuple[Element, ...] = ()

    def element(self, name: str) -> Element | None:
        return next((one for one in self.elements if one.name.lower() == name.lower()), None)

    def stored(self, catalog: Catalog) -> Table:
        """The pack's table of the same name, whichever database and schema the other tool had it in."""
        if not self.relation:
            raise SenseError("It is a query, and only tables can be imported.")
        qualified = self.relation[-2:]
        for name in (
            ".".join(qualified),
            "_".join(qualified),
            qualified[-1],
            qualified[-1].replace("_", ""),
            self.name,
        ):
            if catalog.named(name):
                return catalog.table(name)
        raise SenseError("The pack has no such table.")


@dataclass(frozen=True)
class Relationship:
    table: str
    columns: tuple[str, ...]
    parent: str
    references: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.table}({', '.join(self.columns)}) to {self.parent}"


@dataclass(frozen=True)
class StoredQuery:
    question: str
    sql: str
    dialect: str


@dataclass(frozen=True)
class Omission:
    kind: str
    name: str
    reason: str


@dataclass
class LogicalModel:
    file: str
    """As pack.json names it."""
    tables: list[LogicalTable] = field(default_factory=list)
    relationships: list[Relationship] = field(default_factory=list)
    metrics: list[Element] = field(default_factory=list)
    """Those that belong to no one table."""
    queries: list[StoredQuery] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)
    """What the file has that no pack could use."""
    semantic_manifest: dict[str, Any] | None = None
    """dbt's, whose metrics MetricFlow compiles."""
    dialect: str = "duckdb"
    """That of a dbt project's warehouse."""

    def table(self, name: str) -> LogicalTable | None:
        return next((one for one in self.tables if one.name.lower() == name.lower()), None)


def omission_notes(file: str, omissions: Iterable[Omission]) -> list[str]:
    """Lines for the load report. What is left out for the same reason shares one."""
    names: dict[tuple[str, str], dict[str, None]] = {}
    for one in omissions:
        # DuckDB goes on to list every signature of a function.
        reason = one.reason.partition("\n")[0].partition(" Candidate functions:")[0]
        names.setdefault((one.kind, reason), {})[f"'{one.name}'"] = None
    return [f"Not imported from {file}: {kind} {', '.join(own)}. {reason}" for (kind, reason), own in names.items()]
