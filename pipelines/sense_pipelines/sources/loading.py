"""Finds and runs the reader for a source. Built-in file readers run in a worker process."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import pyarrow as pa

from sense_pipelines.sources.base import Fetched, Part, Reader, SourceTable
from sense_pipelines.sources.batching import in_batches
from sense_pipelines.sources.isolation.process import isolated
from sense_pipelines.sources.spooling import spooled
from sense_runtime import plugins
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError
from sense_runtime.pack.sources import PluginSource, Source

ReadFunction = Callable[[Fetched, LoadReport], Iterable[Any]]

_ITEMS_PER_MESSAGE = 256


@dataclass(frozen=True)
class _TableStart:
    """Announces a table without its rows. They follow as batches, and then None."""

    table: SourceTable
    schema: pa.Schema


def reader_for(spec: Source) -> Reader:
    reader: Reader = plugins.load("sources", spec.type)
    return reader if reader.export or spec.path or spec.url else spooled(reader)


def read(source: Fetched, report: LoadReport) -> Iterator[Any]:
    reader = reader_for(source.spec)
    if is_isolated(source.spec) and reader.export is None:
        yield from read_isolated(reader.read, source, report, of_tables=reader.provides == "tables")
        return
    try:
        yield from reader.read(source, report)
    except Exception as error:
        if not isinstance(error, SenseError):
            error.add_note(f"The '{source.spec.type}' reader raised this while it read the source '{source.name}'.")
        raise


def read_tables(source: Fetched, report: LoadReport) -> Iterator[SourceTable | Part]:
    function = reader_for(source.spec).read_tables
    return read_isolated(function, source, report, of_tables=True) if function else read(source, report)


def is_isolated(spec: Source) -> bool:
    """A plug-in's reader runs in the build's own process, where it may keep state or wait for a server."""
    return not isinstance(spec, PluginSource)


def read_isolated(
    function: ReadFunction,
    source: Fetched,
    report: LoadReport,
    *,
    of_tables: bool = False,
    answer: Callable[[Any], Any] = lambda value: None,
) -> Iterator[Any]:
    """Runs `function(source, report)` in a worker process. The function must be picklable."""
    messages = isolated(_as_messages, function, source, of_tables, answer=answer)
    for message in messages:
        if isinstance(message, LoadReport):
            report.extend(message)
        elif isinstance(message, _TableStart):
            batches = takewhile(lambda batch: batch is not None, messages)
            yield replace(message.table, rows=pa.RecordBatchReader.from_batches(message.schema, batches))
            for _ in batches:  # Drains what the caller left unread.
                pass
        else:
            yield from message


def _as_messages(function: ReadFunction, source: Fetched, of_tables: bool) -> Iterator[Any]:
    items = function(source, report := LoadReport())
    if of_tables:
        for table in items:
            if isinstance(table, Part):
                yield [table]
                continue
            yield _TableStart(replace(table, rows=None), table.rows.schema)
            yield from table.rows
            yield None
    else:
        yield from in_batches(items, _ITEMS_PER_MESSAGE)
    yield report
