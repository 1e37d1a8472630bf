"""The interfaces that tools implement: `Tool` for any MCP tool, and `DataTool` for plug-ins that `ask` routes to."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Annotated, Any, ClassVar, Generic, TypeVar

from pydantic import AfterValidator, BaseModel

from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError
from sense_runtime.limits import Limit
from sense_runtime.routing.evidence import Evidence, Finding, Renderer, Signal

ParamsT = TypeVar("ParamsT", bound=BaseModel)
FoundT = TypeVar("FoundT")


def _check_question(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    Limit.QUESTION_CHARS.check(len(text), f"A question of {len(text):,} characters")
    return text.strip()


Question = Annotated[str, AfterValidator(_check_question)]


class Tool(ABC, Generic[ParamsT]):
    """Anything that can be called over MCP. The engine adds the arguments `budget` and `pack`."""

    name: ClassVar[str]
    description: ClassVar[str]
    params: type[ParamsT]

    @abstractmethod
    def execute(self, stores: Stores, params: ParamsT) -> Renderer:
        """Do the call's work once, and return a function that renders the result within any budget."""

    def data_of(self, evidence: Evidence) -> Mapping[str, Any]:
        return evidence.data


class DataTool(Tool[ParamsT], Generic[ParamsT, FoundT]):
    """A tool that `ask` can route a question to. Its methods are called from several threads at once."""

    signals: ClassVar[tuple[Signal, ...]] = ()
    lexicon_weight: ClassVar[float] = 1.0
    """Points for each word of a question that its lexicon explains."""
    needs_own_words: ClassVar[bool] = False
    """Whether it can only answer a question that is mostly in the words of its lexicon and signals."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        """Take the tool's entry under `tools` in pack.json. Raise `SenseError` or `ValueError` to refuse it."""
        if options:
            raise SenseError(f"it takes no options, but was given {', '.join(options)}")

    def available(self, stores: Stores) -> bool:
        """Whether the pack holds anything for this tool. Asked once, at build time."""
        return True

    @abstractmethod
    def bootstrap(self, stores: Stores) -> Iterable[str]:
        """The words and names that should draw a question to this tool. Runs at build time."""

    @abstractmethod
    def to_params(self, question: str) -> ParamsT: ...

    @abstractmethod
    def run(self, stores: Stores, params: ParamsT) -> Finding[FoundT]: ...

    @abstractmethod
    def curate(self, found: FoundT, budget: int) -> Evidence:
        """Shorten what was found to `budget` tokens, the strongest evidence first. May be called more than once."""

    def execute(self, stores: Stores, params: ParamsT) -> Renderer:
        return partial(self.curate, self.run(stores, params).found)
