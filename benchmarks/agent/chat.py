"""A conversation in which a model calls tools, whichever API it is held through."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sense_runtime.errors import SenseError
from sense_runtime.models.http_client import ModelServer


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    schema: Mapping[str, Any]


@dataclass(frozen=True)
class Call:
    id: str
    tool: str
    arguments: dict[str, Any] | None
    """None where the model wrote something other than a JSON object."""


@dataclass(frozen=True)
class Outcome:
    call: Call
    text: str
    is_error: bool = False


@dataclass(frozen=True)
class Reply:
    calls: Sequence[Call]
    input_tokens: int
    output_tokens: int


class Chat(ABC):
    def __init__(self, service: ModelServer, model: str, instructions: str, tools: Sequence[ToolSpec]) -> None:
        self._service = service
        self._model = model
        self._instructions = instructions
        self._tools = tools
        self._messages: list[dict[str, Any]] = []

    def send(self, outcomes: Sequence[Outcome], text: str) -> Reply:
        """One turn: the outcome of each call of the last reply, and then `text`, if there is any."""
        self._add(outcomes, text)
        try:
            return self._ask()
        except (AttributeError, IndexError, KeyError, TypeError, ValueError):
            raise SenseError(
                f"{self._service.label} did not answer with a chat reply. Check its address, and --api."
            ) from None

    @abstractmethod
    def _add(self, outcomes: Sequence[Outcome], text: str) -> None: ...

    @abstractmethod
    def _ask(self) -> Reply:
        """Sends the messages, and adds the model's own to them."""
