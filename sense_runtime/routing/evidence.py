"""The types that pass between tools and the router: routing signals, findings, and rendered evidence."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Literal, Protocol, TypeVar

from sense_runtime.artifacts.stores import Stores

FoundT = TypeVar("FoundT")

Status = Literal["found", "partial", "not_found"]
# A finding this strong is an answer, and one weaker than `MIN_STRENGTH` is noise.
ANSWER_STRENGTH = 0.5
MIN_STRENGTH = 0.1


@dataclass(frozen=True)
class Signal:
    """Wording that suits a tool: a question form from the language files, the tool's own `phrases`, or both."""

    form: str
    points: float
    phrases: tuple[str, ...] = ()


@dataclass(frozen=True)
class Finding(Generic[FoundT]):
    """What a tool's `run` found, before it is fitted to a budget, and how well that answers the question."""

    found: FoundT
    strength: float
    """0 for nothing relevant, below 0.5 for related evidence that is not an answer, up to 1 for a sure answer."""
    whole: bool = True
    """False where the answer is cut or may lack parts, so that `ask` looks for a whole one too."""
    unsearched: tuple[str, ...] = ()
    """A note on each thing that could not be searched. `ask` gives these even if it shows nothing that was found."""
    status: Status | None = None
    """Whether it covers the question. By default, that follows from `strength`."""
    absent: tuple[str, ...] = ()
    """Notes on what the question names and the store lacks, which `ask` gives if nothing at all is shown."""


@dataclass(frozen=True)
class Citation:
    id: str
    location: str


@dataclass(frozen=True)
class Evidence:
    """A tool's result, rendered within a token budget."""

    text: str
    """For the model. It stays within the budget and says what was left out."""
    citations: tuple[Citation, ...] = ()
    data: Mapping[str, Any] = field(default_factory=dict)
    """The same evidence as JSON values."""
    notes: tuple[str, ...] = ()
    """Its caveats, such as a guess, a tie or a cut. Any that `text` does not hold word for word is added below it."""
    compact: "Evidence | None" = None
    """The same with less supporting data, for MCP where the whole JSON does not fit the budget."""
    parts: "tuple[tuple[str, Evidence], ...]" = ()
    """For `ask`: what it is made of, in order, each with the name of its tool."""


Renderer = Callable[[int], Evidence]
"""Renders a call's result within a budget. It has no side effects, and may be called for several budgets."""


class Routable(Protocol):
    """The part of `DataTool` that the router and the curator use."""

    name: ClassVar[str]
    signals: ClassVar[tuple[Signal, ...]]
    lexicon_weight: ClassVar[float]
    needs_own_words: ClassVar[bool]

    def to_params(self, question: str) -> Any: ...

    def run(self, stores: Stores, params: Any) -> Finding[Any]: ...

    def curate(self, found: Any, budget: int) -> Evidence: ...
