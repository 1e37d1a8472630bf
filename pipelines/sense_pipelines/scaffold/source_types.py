"""Detects which source type suits a file, from its extension and its first bytes or records."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from statistics import fmean

from sense_pipelines.sources.base import Fetched, SourceFile
from sense_pipelines.sources.files.json.parser import Record, single_record
from sense_pipelines.sources.files.record_stream import stream_records
from sense_pipelines.sources.isolation.messages import ReadAborted
from sense_pipelines.sources.isolation.process import isolated
from sense_pipelines.sources.loading import reader_for
from sense_pipelines.sources.signatures import is_duckdb, is_sqlite
from sense_runtime.errors import SenseError
from sense_runtime.pack.sources import Source

_SAMPLED_RECORDS = 20
# Longer text than this is better searched by meaning than kept in a cell alone.
_PROSE_CHARS = 120
_TEXT_FIELDS = ("text", "body", "content")
_TITLE_FIELDS = ("title", "subject", "name")


@dataclass(frozen=True)
class FileKind:
    type: str
    fields: dict[str, str] = field(default_factory=dict)
    """For records: the fields whose names are not the defaults."""
    flat_keys: frozenset[str] | None = None
    """The keys of a JSON file that is one flat object, as settings are."""
    problem: str = ""
    """Why it cannot be read, where finding that out again would take as long."""


@cache
def suffixes_of(kind: str) -> frozenset[str]:
    return reader_for(Source(type=kind, path=".")).suffixes


def detect_kind(path: Path) -> FileKind | None:
    if path.suffix.lower() in suffixes_of("tables"):
        try:
            [kind] = isolated(_kind_of_rows, path)
        except ReadAborted as error:
            return FileKind("tables", problem=f"{path} was not read: {error.reason}.")
        return kind
    if path.suffix.lower() in suffixes_of("documents"):
        return FileKind("documents")
    if is_sqlite(path):
        return FileKind("sqlite")
    return FileKind("duckdb") if is_duckdb(path) else None


def _kind_of_rows(path: Path) -> list[FileKind]:
    """Runs in a worker process, whose results are a sequence."""
    records: list[Record] = []
    source = Fetched("data", Source(type="records", path="."), ())
    # A file that cannot be read counts as a table, whose loading then names the cause.
    with suppress(SenseError):
        found = stream_records(source, SourceFile(path.name, "", path), [], ())
        records = [record for _, record in islice(found, _SAMPLED_RECORDS)]
    names = {name.strip().lower(): name for record in records for name in record}
    if {"subject", "relation", "object"} <= names.keys():
        return [FileKind("triples")]
    for text in (names[name] for name in _TEXT_FIELDS if name in names):
        if fmean(len(value) if isinstance(value := one.get(text), str) else 0 for one in records) >= _PROSE_CHARS:
            title = next((names[name] for name in _TITLE_FIELDS if name in names), "title")
            parts = {"text": text, "title": title}
            return [FileKind("records", {part: name for part, name in parts.items() if name.lower() != part})]
    is_lone = path.suffix.lower() == ".json" and len(records) == 1 and _is_flat_object(path)
    return [FileKind("tables", flat_keys=frozenset(names) if is_lone else None)]


def _is_flat_object(path: Path) -> bool:
    """Whether the file is one JSON object with no list of records in it."""
    record = single_record(SourceFile(path.name, "", path), path.name, [])
    lists = [value for value in (record or {}).values() if isinstance(value, list)]
    return record is not None and not any(isinstance(item, dict) for items in lists for item in items)
