"""The `semantics` of a pack: what its owner declares that the business's words mean."""

from typing import Self

from pydantic import ConfigDict, Field, model_validator

from sense_runtime.pack.base import Spec


class Described(Spec):
    synonyms: list[str] = Field(default_factory=list)
    """Other words and phrases for it."""
    description: str = ""
    """What it means, in a sentence that agents are shown."""


class TableSemantics(Described):
    time: str | None = None
    """The date column that places a row in time."""
    columns: dict[str, Described] = Field(default_factory=dict)
    """Synonyms and descriptions, by column."""


class MetricSpec(Described):
    table: str | None = None
    """The table whose rows `sql` aggregates."""
    sql: str | None = None
    """An aggregate, such as `sum(price * quantity)`. It may name the tables that the keys of `table` lead to."""
    where: str | None = None
    """The condition that a row must meet to count."""
    formula: str | None = None
    """In place of `table` and `sql`: arithmetic on other metrics, such as `revenue / order_count`."""

    @model_validator(mode="after")
    def _has_one_definition(self) -> Self:
        if bool(self.formula) == bool(self.table or self.sql or self.where) or bool(self.table) != bool(self.sql):
            raise ValueError("give either 'table' and 'sql', or 'formula'")
        return self

    @property
    def text(self) -> str:
        return self.formula or f"{self.sql} of {self.table}" + (f" where {self.where}" if self.where else "")


class SegmentSpec(Described):
    table: str
    """The table of which it is some rows."""
    where: str
    """The condition that those rows meet."""

    @property
    def text(self) -> str:
        return f"{self.table} where {self.where}"


class VerifiedQuery(Spec):
    questions: list[str] = Field(min_length=1)
    """Ways to ask it. `{name}` stands for a parameter."""
    sql: str
    """The statement that answers them. `$name` stands for a parameter."""


class Semantics(Spec):
    model_config = ConfigDict(validate_by_name=True)

    imports: list[str] = Field(default_factory=list, alias="import")
    """Files of definitions: dbt's `semantic_manifest.json` and `manifest.json`, and Ossie or Snowflake models."""
    tables: dict[str, TableSemantics] = Field(default_factory=dict)
    """Each table's time, synonyms and descriptions."""
    metrics: dict[str, MetricSpec] = Field(default_factory=dict)
    """Figures, by name."""
    segments: dict[str, SegmentSpec] = Field(default_factory=dict)
    """Sets of rows, by name."""
    queries: list[VerifiedQuery] = Field(default_factory=list)
    """Statements that the owner has checked. A question that means the same as one of theirs runs it."""
