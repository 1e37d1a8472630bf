"""The protocol between the pool and its workers: the limits sent at start-up, and one line of JSON per message."""

import json
from dataclasses import dataclass
from typing import IO, Any

from sense_runtime.errors import LimitError
from sense_runtime.limits import Limit

# A worker gets this much beyond DuckDB's own limit, for thread stacks and the allocator's unused reserves.
_OVERHEAD_MB = 512


@dataclass(frozen=True)
class WorkerLimits:
    """The limits of a worker, which cannot read them from its empty environment."""

    seconds: int
    memory_mb: int
    rows: int
    cell_chars: int

    @classmethod
    def from_environment(cls) -> "WorkerLimits":
        return cls(Limit.SQL_SECONDS.get(), Limit.SQL_MEMORY_MB.get(), Limit.SQL_ROWS.get(), Limit.SQL_CELL_CHARS.get())

    @property
    def process_bytes(self) -> int:
        """The memory limit of the whole worker process."""
        return (self.memory_mb + _OVERHEAD_MB) * 2**20

    def timeout_error(self, seconds: float) -> LimitError:
        return LimitError(
            f"The statement was stopped after {seconds:,} s. "
            f"Filter earlier and check the join conditions, or raise {Limit.SQL_SECONDS.setting}."
        )

    def memory_error(self) -> LimitError:
        return LimitError(
            f"The statement needs more than {self.memory_mb:,} MB of memory. "
            f"Select fewer rows or columns, or raise {Limit.SQL_MEMORY_MB.setting}."
        )


def send(pipe: IO[bytes], message: Any) -> None:
    pipe.write(json.dumps(message, allow_nan=False).encode() + b"\n")
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    """Read the next message. Raises `EOFError` if the other side has exited, even in the middle of a message."""
    line = pipe.readline()
    if not line.endswith(b"\n"):
        raise EOFError
    return json.loads(line)
