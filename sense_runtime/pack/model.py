"""The model of pack.json. docs/pack.schema.json is generated from it."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from sense_runtime.pack.base import Spec, check_format_version
from sense_runtime.pack.embedder import EmbedderSpec
from sense_runtime.pack.semantics import Semantics
from sense_runtime.pack.sources import AnySource

PACK_FORMAT = 1
_DEFAULT_OVERLAP = 20
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"

# A source becomes a schema in DuckDB, which has its own use for these names.
RESERVED_SOURCES = frozenset({"temp", "system", "information_schema", "pg_catalog"})
INGESTED = "ingested"
"""The source of the items that agents add."""
DEFAULT_KEEP_BUILDS = 3
NON_BUILD_KEYS = {
    "expectations",
    "gate",
    "max_loss",
    "may_shift",
    "benchmark",
    "schedule",
    "max_age_hours",
    "keep_builds",
}
"""The keys of pack.json that no build step reads."""


def check_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise ValueError(f"'{name}' must be up to 64 letters, digits, '-' or '_', and start with a letter or digit")
    return name


class License(Spec):
    name: str
    """The data's licence, such as `MIT`."""
    credit: str = ""
    """Who made the data."""
    redistributable: bool = True
    """If false, `sense push` gives a warning before it sends a build."""


class GraphSettings(Spec):
    relation_cues: dict[str, list[str]] = Field(default_factory=dict)
    """Words that mean a relation. A key of `~RELATION` gives the words for following it backwards."""
    type_labels: dict[str, list[str]] = Field(default_factory=dict)
    """Other words for a node type."""


class Chunking(Spec):
    tokens: int = Field(default=200, ge=16)
    """The longest passage, in the embedder's tokens."""
    overlap: int = Field(default=_DEFAULT_OVERLAP, ge=0)
    """The most tokens repeated where a paragraph has to be cut."""

    @model_validator(mode="after")
    def _overlap_fits(self) -> Self:
        # The default passes even where it is explicit, as in a manifest. Overlap is capped at half a passage.
        if self.overlap >= self.tokens and self.overlap != _DEFAULT_OVERLAP:
            raise ValueError("'overlap' must be less than 'tokens'")
        return self


class RoutingSettings(Spec):
    confidence_floor: float = Field(default=2, ge=0)
    """The points that a clear leader needs to run alone."""
    lexicon_max_points: float = Field(default=2, ge=0)
    """The most points that a tool can earn from its lexicon."""


class Expectation(Spec):
    type: str
    """A Great Expectations name, such as `expect_column_values_to_not_be_null`."""
    kwargs: dict[str, Any] = Field(default_factory=dict)
    """The expectation's arguments, such as `column`."""

    @property
    def columns(self) -> list[Any]:
        values = [self.kwargs[key] for key in ("column", "column_A", "column_B", "column_list") if key in self.kwargs]
        return [name for value in values for name in (value if isinstance(value, list) else [value])]


class Gate(Spec):
    set: str = "gold"
    """The set in gold.json to score."""
    min_evidence_recall: float = Field(ge=0, le=1)
    """A build that scores under this is not released."""
    budget: int = Field(default=2_000, ge=1)
    """The tokens that each question gets."""


class Benchmark(Spec):
    set: str = "gold"
    """The set in gold.json that the `benchmark` and `sweep` assets score."""
    budget: int = Field(default=2_000, ge=1)
    """The tokens that each system gets for each question."""
    schedule: str | None = "0 4 * * 1"
    """A cron expression, in UTC, on which Dagster runs both; null for never."""


class Settings(Spec):
    """The part of a pack that serving needs, which is copied into each build."""

    name: Annotated[str, AfterValidator(check_name), Field(json_schema_extra={"pattern": NAME_PATTERN})]
    """Up to 64 letters, digits, `-` and `_`. Builds are kept under it, so it belongs to one pack."""
    description: str = ""
    """What the pack holds, in a sentence that agents are shown."""
    license: License | None = None
    """The terms on which the data may be used."""
    chunking: Chunking = Chunking()
    """How documents are split into passages."""
    graph: GraphSettings = GraphSettings()
    """Your own words for the graph's relations and node types."""
    routing: RoutingSettings = RoutingSettings()
    """How `ask` chooses among the tools."""
    tools: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Plug-in tools to enable, each with its own options."""


class Pack(Settings):
    """A pack: the databases, documents and graphs that Sense builds and serves together."""

    schema_: str | None = Field(default=None, alias="$schema")
    """The path or URL of pack.schema.json, for completion in an editor."""
    format: int = Field(default=PACK_FORMAT, ge=1)
    """The version of this file's format."""
    extends: str | None = None
    """The folder or file of another pack, whose keys this one [inherits](../guides/audiences.md#what-is-inherited)."""
    sources: dict[str, AnySource]
    """The data, by a name of your choice other than `ingested`. In SQL, a source is a schema."""
    embedder: EmbedderSpec = EmbedderSpec()
    """The embedding model. The default is `ibm-granite/granite-embedding-30m-english`."""
    expectations: dict[str, list[Expectation]] = Field(default_factory=dict)
    """Great Expectations by table. A build that fails one is not released."""
    gate: Gate | None = None
    """The score on gold.json that a build must reach to be released."""
    max_loss: float = Field(default=0.5, ge=0, le=1)
    """The share of a table's rows, or of a source's documents, passages or edges, that may go in one release."""
    may_shift: list[str] = Field(default_factory=list)
    """Patterns, such as `sales.month_to_date`, for columns that may vanish, empty or change tenfold in one release."""
    benchmark: Benchmark = Benchmark()
    """What `sense bench` and `sense sweep` score by default, and when Dagster runs them."""
    semantics: Semantics = Semantics()
    """What the business's words mean: metrics, segments, synonyms and verified queries."""
    schedule: str | None = None
    """A cron expression, in UTC, on which Dagster rebuilds the pack."""
    max_age_hours: float | None = Field(default=None, ge=0.1, le=1_000_000)
    """Dagster shows an older release as overdue. By default it is twice the longest gap in the `schedule`."""
    keep_builds: int = Field(default=DEFAULT_KEEP_BUILDS, ge=0, le=100)
    """How many builds besides the live one stay after `sense gc`, and after a release by a schedule or a sensor."""

    @model_validator(mode="before")
    @classmethod
    def _readable_format(cls, data: Any) -> Any:
        return check_format_version(data, PACK_FORMAT)

    @field_validator("sources")
    @classmethod
    def _plain_source_names(cls, sources: dict[str, AnySource]) -> dict[str, AnySource]:
        seen: dict[str, str] = {}
        for name in sources:
            check_name(name)
            if name.lower() in RESERVED_SOURCES:
                raise ValueError(f"'{name}' is reserved in SQL; give the source another name")
            if name.lower() == INGESTED:
                raise ValueError(f"'{name}' is reserved for the items that agents add; give the source another name")
            if (other := seen.setdefault(name.lower().replace("-", "_"), name)) != name:
                where = "SQL" if other.lower() == name.lower() else "Dagster"
                raise ValueError(f"'{other}' and '{name}' are the same name in {where}; rename one")
        return sources

    def settings(self) -> Settings:
        return Settings.model_validate(self.model_dump(include=set(Settings.model_fields)))
