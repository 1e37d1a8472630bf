"""What passes between a database and its workers, each as one line of JSON."""

import json
from dataclasses import dataclass
from typing import IO, Any

from sense_runtime.errors import LimitError
from sense_runtime.limits import Limit

# Beyond DuckDB's own limit, for thread stacks and what the allocator reserves without using.
_SLACK_MB = 512


@dataclass(frozen=True)
class Bounds:
    """The limits of a worker, which cannot read them from its empty environment."""

    seconds: int
    memory_mb: int
    rows: int
    cell_chars: int

    @classmethod
    def from_limits(cls) -> "Bounds":
        return cls(Limit.SQL_SECONDS.get(), Limit.SQL_MEMORY_MB.get(), Limit.SQL_ROWS.get(), Limit.SQL_CELL_CHARS.get())

    @property
    def process_bytes(self) -> int:
        """What the whole worker may take."""
        return (self.memory_mb + _SLACK_MB) * 2**20

    def out_of_time(self) -> LimitError:
        return LimitError(
            f"The statement was stopped after {self.seconds:,} s. "
            f"Filter earlier and check the join conditions, or raise {Limit.SQL_SECONDS.setting}."
        )

    def out_of_memory(self) -> LimitError:
        return LimitError(
            f"The statement needs more than {self.memory_mb:,} MB of memory. "
            f"Select fewer rows or columns, or raise {Limit.SQL_MEMORY_MB.setting}."
        )


def send(pipe: IO[bytes], message: Any) -> None:
    pipe.write(json.dumps(message, allow_nan=False).encode() + b"\n")
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    """The next message. Raises `EOFError` once the other side has gone, even in the middle of one."""
    line = pipe.readline()
    if not line.endswith(b"\n"):
        raise EOFError
    return json.loads(line)
