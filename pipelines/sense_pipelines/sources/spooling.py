"""Takes a snapshot for a plug-in that reads from a `dsn`: what it yields is kept in a file, and replayed to the steps.

So the server is read once in each build, and the steps run again only if it gave something else.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import pyarrow as pa

from sense_pipelines.sources.base import Fetched, Reader, SourceTable, Triple
from sense_pipelines.sources.names import FilePatterns, NameSelection
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.chunking.document import Document


def spooled(reader: Reader) -> Reader:
    return replace(reader, export=partial(_record, reader), read=_replay, selects_inside_files=True)


def _record(reader: Reader, source: Fetched, out: Path, report: LoadReport, advance: Callable[[int], None]) -> None:
    items = reader.read(source, report)
    with (out / "items").open("wb") as file:
        for item in items if reader.selects_inside_files else _selected(items, source, reader):
            if not isinstance(item, SourceTable):
                pickle.dump(item, file)
                advance(1)
                continue
            pickle.dump(replace(item, rows=item.rows.schema), file)
            for batch in item.rows:
                pickle.dump(batch.serialize().to_pybytes(), file)
                advance(batch.num_rows)
            pickle.dump(None, file)


def _replay(source: Fetched, report: LoadReport) -> Iterator[Any]:
    with source.files[0].path.open("rb") as file:
        messages = (pickle.load(file) for _ in iter(lambda: file.peek(1), b""))
        for item in messages:
            if not isinstance(item, SourceTable):
                yield item
                continue
            blocks = takewhile(lambda block: block is not None, messages)
            batches = map(partial(pa.ipc.read_record_batch, schema=item.rows), map(pa.py_buffer, blocks))
            yield replace(item, rows=pa.RecordBatchReader.from_batches(item.rows, batches))
            for _ in blocks:  # Drains what the caller left unread.
                pass


def _selected(items: Iterable[Any], source: Fetched, reader: Reader) -> Iterator[Any]:
    """Applies `include` and `exclude`, which have no files to choose among here."""
    names, included, excluded = (
        NameSelection(source),
        FilePatterns(source.include or ["*"]),
        FilePatterns(source.exclude),
    )
    for item in items:
        if isinstance(item, SourceTable):
            if kept := names.columns(item.name, item.rows.schema.names):
                yield _with_columns(item, list(kept))
        elif isinstance(item, Document):
            if included.match(item.file) and not excluded.match(item.file):
                yield item
        elif not isinstance(item, Triple) or names.keeps(item.relation):
            yield item
    if reader.provides != "documents":
        names.check_all_matched()


def _with_columns(table: SourceTable, positions: list[int]) -> SourceTable:
    schema = pa.schema(table.rows.schema.field(at) for at in positions)
    kept = set(schema.names)
    return replace(
        table,
        rows=pa.RecordBatchReader.from_batches(schema, (batch.select(positions) for batch in table.rows)),
        primary_key=table.primary_key if kept.issuperset(table.primary_key) else (),
        foreign_keys=tuple(key for key in table.foreign_keys if kept.issuperset(key.columns)),
    )
