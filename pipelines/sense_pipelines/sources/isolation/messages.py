"""The pickled messages between a build and its worker process."""

import pickle
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import IO, Any

from sense_runtime.errors import SenseError


@dataclass(frozen=True)
class Job:
    function: Callable[..., Iterable[Any]]
    arguments: tuple[Any, ...]
    settings: dict[str, str]
    """Sense's environment variables, which may have changed since the worker started."""


@dataclass(frozen=True)
class Quota:
    """What the worker may spend on the file that it is reading."""

    where: str
    cpu_deadline: float
    """On the worker's own CPU clock, which stands still while other programs have the processor."""
    memory_bytes: int
    """On top of what the worker was using when it began the file."""
    is_new_file: bool


@dataclass(frozen=True)
class Callback:
    """A value for the build process's `answer` function. The worker waits for the result."""

    value: Any


@dataclass(frozen=True)
class Yielded:
    value: Any


class ReadAborted(SenseError):
    """A file's reader overran its quota, crashed, or met a bug. Another attempt may end otherwise."""

    def __init__(self, where: str, reason: str) -> None:
        super().__init__(where, reason)
        self.where, self.reason = where, reason

    def __str__(self) -> str:
        return f"{self.where} was not read: {self.reason}."


def send(pipe: IO[bytes], message: Any) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    """The next message. Raises `EOFError` once the other side has gone, even in the middle of one."""
    try:
        return pickle.load(pipe)
    except pickle.UnpicklingError:
        raise EOFError from None
