"""Recognizes a full disk in any library's error, and explains it to the user."""

from collections.abc import Iterator
from contextlib import contextmanager

from sense_runtime.errors import SenseError
from sense_runtime.home import sense_home

# DuckDB, Kùzu, LanceDB and SQLite raise their own errors, with the system's message but no errno.
_DISK_FULL_TEXTS = (
    "No space left on device",
    "not enough space on the disk",
    "Disk quota exceeded",
    "File too large",
    "database or disk is full",
    "disk I/O error",
    "Cannot write to file",  # Kùzu, after a short write.
)


def disk_full_message(error: str) -> str | None:
    """What to tell the user, if the text of an error says that the disk is full."""
    if sign := next((sign for sign in _DISK_FULL_TEXTS if sign in error), None):
        return f"Cannot write under {sense_home()} ({sign}). Free some space, as with `sense gc`, and build again."
    return None


@contextmanager
def explain_disk_full() -> Iterator[None]:
    try:
        yield
    except SenseError:
        raise
    except Exception as error:
        if message := disk_full_message(str(error)):
            raise SenseError(message) from None
        raise
