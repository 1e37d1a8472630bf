"""The parts of a reading, sorted by what they do."""

from dataclasses import dataclass, field

from sense_runtime.sql.english.query import Condition, Field, Term
from sense_runtime.sql.english.symbols import Grouping, Ranking, Sorting, Take


class Refusal(Exception):
    """A reading makes no query. The message completes "The question got no query: …"."""


class BeyondScope(Refusal):
    """A reading makes sense but cannot be written, so a costlier one must not take its place."""


@dataclass
class Related:
    """Tables that are joined, in the order in which they are spoken of, and the conditions on them."""

    tables: list[str] = field(default_factory=list)
    keys: set[Field] = field(default_factory=set)
    """Those that the question names."""
    conditions: list[Condition] = field(default_factory=list)


@dataclass
class Clauses:
    present: Related = field(default_factory=Related)
    absent: Related | None = None
    """What follows "without" or "never". Its first table is the one whose rows lack the rest."""
    subjects: list[str] = field(default_factory=list)
    """The tables whose rows are spoken of. The first is what the question is about."""
    outputs: list[Term] = field(default_factory=list)
    groupings: list[Grouping] = field(default_factory=list)
    rankings: list[Ranking] = field(default_factory=list)
    sortings: list[Sorting] = field(default_factory=list)
    takes: list[Take] = field(default_factory=list)
    roles: set[str] = field(default_factory=set)
    wanted: str = ""
    """What "when" or "how much" still waits for."""
    computed: bool = False
    """An output's name opens like an aggregate."""


def require(condition: object, reason: str = "its words do not fit together as one query") -> None:
    if not condition:
        raise Refusal(reason)
