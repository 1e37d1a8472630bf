"""Bounded scans in DuckDB, for the values and rows that a build's indexes leave out."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from sense_runtime.artifacts.database import Database
from sense_runtime.errors import SenseError
from sense_runtime.limits import Limit
from sense_runtime.text.language import particles
from sense_runtime.text.words import Word

Key = TypeVar("Key")

# A scan of this many values takes a fraction of a second, so any question may start one.
MAX_QUICK_SCAN_VALUES = 2_000_000
# A shorter number is as likely a year or an amount as an id.
MIN_ID_DIGITS = 5
_MAX_NAMES_SHOWN = 3


def run_scans(database: Database, statements: Mapping[Key, str]) -> dict[Key, list[list[Any]]]:
    """The rows of each statement that finishes untruncated. Together they get one statement's time limit to start."""
    deadline, found = time.monotonic() + Limit.SQL_SECONDS.get(), {}
    for key, sql in statements.items():
        with suppress(SenseError):
            if time.monotonic() < deadline and not (result := database.query(sql)).truncated:
                found[key] = result.rows
    return found


def surface_forms(text: str, word: Word) -> list[str]:
    """The word of `text` as written, folded and without a particle. Each is safe in a pattern and in SQL's quotes."""
    forms = [text[word.start : word.end].lower(), word.text, *particles().stripped_forms(word.text)]
    return [form for form in dict.fromkeys(forms) if form and all(c.isalnum() or not c.isascii() for c in form)]


def not_searched_note(names: Sequence[str], reason: str) -> tuple[str, ...]:
    """A note that lists the first few names, or no note if there are none."""
    more = f" and {len(names) - _MAX_NAMES_SHOWN:,} more" if len(names) > _MAX_NAMES_SHOWN else ""
    return (f"Not searched: {', '.join(names[:_MAX_NAMES_SHOWN])}{more}, {reason}",) if names else ()
