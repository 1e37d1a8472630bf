"""A database's tables and views, as its catalog describes them."""

from dataclasses import dataclass, field

from sense_runtime.artifacts.catalog import quote

FullName = tuple[str, str]
"""A schema, and a name in it."""


@dataclass(frozen=True)
class Attribute:
    name: str
    type: str
    comment: str = ""
    generated: bool = False
    readable: bool = True


@dataclass(frozen=True)
class Reference:
    columns: tuple[str, ...]
    target: FullName
    references: tuple[str, ...]


@dataclass
class Relation:
    schema: str
    name: str
    comment: str = ""
    columns: list[Attribute] = field(default_factory=list)
    primary_key: tuple[str, ...] = ()
    foreign_keys: list[Reference] = field(default_factory=list)
    loadable: bool = True
    """False for what is not loaded in its own right, such as a partition. A view may still read it."""
    skip_reason: str = ""
    """Why it cannot be loaded."""
    reads: list[tuple[FullName, str | None]] = field(default_factory=list)
    """For a view, the columns that it reads. `None` stands for all of a relation's, and `""` for its rows alone."""
    calls: str = ""
    """For a view, a function that it calls and that could read anything."""
    opaque: str = ""
    """For a view, why there is no telling what else it reads."""
    query: str = ""
    """For one of the pack's `queries`, which is in no schema, its SELECT."""
    relatives: list[FullName] = field(default_factory=list)
    """The tables above and below it by partitioning or inheritance, which show the same values."""

    @property
    def full_name(self) -> FullName:
        return self.schema, self.name

    @property
    def from_clause(self) -> str:
        """The relation as `t`, for PostgreSQL and DuckDB."""
        if self.query:
            return f"({self.query}) AS t ({', '.join(quote(column.name) for column in self.columns)})"
        return f"{quote(self.schema, self.name)} AS t"
