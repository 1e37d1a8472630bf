"""Lets a reader of tables pass over a file or a table that the last build loaded, and that has not changed."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from sense_pipelines.sources.base import Fetched, Part, SourceTable
from sense_pipelines.sources.names import NameSelection
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.hashing import hash_value


def as_part(
    source: Fetched,
    report: LoadReport,
    key: Callable[[], Any],
    tables: Iterable[SourceTable],
    selection: NameSelection | None = None,
) -> Iterator[SourceTable | Part]:
    """Yields the lazy `tables` and then their `Part`, or only the part if the source knows it.

    `key` gives a JSON value that decides the tables and what they add to the report, besides the source's settings.
    A reader that uses this must use it for all of its tables.
    """
    if source.known_parts is None:
        yield from tables
        return
    if part := source.known_parts.get(version := hash_value(key())):
        report.extend(part.report)
        if selection:
            selection.mark_matched(part.matched)
    else:
        lengths = {name: len(entries) for name, entries in report}
        if selection:
            selection.recently_matched.clear()
        yield from tables
        added = LoadReport(**{name: entries[lengths[name] :] for name, entries in report})
        part = Part(version=version, report=added, matched=sorted(selection.recently_matched if selection else ()))
    yield part


def digest_of(blocks: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for block in blocks:
        digest.update(block)
    return digest.hexdigest()
