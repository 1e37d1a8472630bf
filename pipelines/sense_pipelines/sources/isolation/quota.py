"""Sets the CPU time and memory that reading a file may take: a base amount, plus more for a larger file."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from sense_pipelines.sources.isolation.messages import Quota
from sense_runtime.limits import Limit

# Each of these earns `Limit.READ_SECONDS` again. The densest real files take a third of what that comes to.
_BYTES_PER_GRANT = 400_000
# What a file yields counts up to this many times its size, or one that yields without end would never be stopped.
_MAX_GROWTH = 30
# Parsed XML takes ten times its size in memory, and Office files pack it to a twentieth.
_MEMORY_PER_BYTE = 200
_REPORTED_EVERY_BYTES = 20_000


@dataclass
class Meter:
    """Tracks the file that a worker is reading. In any other process it has no listener, and so no effect."""

    listener: Callable[[Quota], None] = lambda limits: None
    where: str = "A source"
    size: int = 0
    started: float = 0
    granted: int = 0
    granted_memory: int = 0
    yielded: int = 0
    reported: int = 0

    def report(self, *, is_new_file: bool) -> None:
        self.reported = self.yielded
        content = self.size + self.granted + min(self.yielded, _MAX_GROWTH * self.size)
        seconds = Limit.READ_SECONDS.get() * (1 + content / _BYTES_PER_GRANT)
        memory = Limit.READ_MEMORY_MB.get() * 10**6 + _MEMORY_PER_BYTE * self.size + self.granted_memory
        self.listener(Quota(self.where, self.started + seconds, memory, is_new_file))


METER = Meter()


def begin(where: str, size: int) -> None:
    """From here on, costs and failures belong to the file called `where`, which has `size` bytes."""
    METER.where, METER.size, METER.started = where, size, time.process_time()
    METER.granted = METER.granted_memory = METER.yielded = 0
    METER.report(is_new_file=True)


def grant(size: int, *, memory: int = 0) -> None:
    """Adds time as for this many more bytes, for work that another limit already bounds, and the memory it needs."""
    METER.granted += size
    METER.granted_memory = max(METER.granted_memory, memory)
    METER.report(is_new_file=False)


def credit(size: int) -> None:
    """Adds time for this many bytes of output, since a compressed file's size says little about the work."""
    METER.yielded += size
    if METER.yielded - METER.reported >= _REPORTED_EVERY_BYTES:
        METER.report(is_new_file=False)
