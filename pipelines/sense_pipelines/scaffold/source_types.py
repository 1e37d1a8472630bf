"""Detects which source type suits a file, from its extension and its first bytes or records."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path, PurePosixPath
from statistics import fmean

from sense_pipelines.scaffold.prose import Prose, find_prose
from sense_pipelines.sources.base import Fetched, SourceFile
from sense_pipelines.sources.files.graphs import neo4j, rdf
from sense_pipelines.sources.files.json.containers import KEY, PROSE_CHARS, Record, is_keyed_text
from sense_pipelines.sources.files.json.parser import single_record
from sense_pipelines.sources.files.record_stream import stream_records
from sense_pipelines.sources.isolation.messages import ReadAborted
from sense_pipelines.sources.isolation.process import isolated
from sense_pipelines.sources.loading import reader_for
from sense_pipelines.sources.signatures import is_duckdb, is_sqlite
from sense_runtime.errors import SenseError
from sense_runtime.pack.sources import Source

_SAMPLED_RECORDS = 100
# An object with fewer long values than this may as well be settings.
_MIN_KEYED_TEXTS = 3


@dataclass(frozen=True)
class FileKind:
    type: str
    prose: Prose | None = None
    """The field that holds text, if any is named so. Its text may be too short to make the file's type `records`."""
    flat_keys: frozenset[str] | None = None
    """The keys of a JSON file that is one flat object, as settings are."""
    problem: str = ""
    """Why it cannot be read, where finding that out again would take as long."""

    @property
    def fields(self) -> dict[str, str]:
        """For records: the fields whose names are not the defaults."""
        if self.type != "records" or self.prose is None:
            return {}
        parts = {"id": self.prose.id, "title": self.prose.title, "text": self.prose.text}
        return {part: name for part, name in parts.items() if name and name.lower() != part}


@cache
def suffixes_of(kind: str) -> frozenset[str]:
    return reader_for(Source(type=kind, path=".")).suffixes


def detect_kind(name: str, path: Path) -> FileKind | None:
    """`name` gives the extension, which a file that was unpacked into the cache lacks."""
    file = SourceFile(PurePosixPath(name).name, "", path)
    if rdf.rdf_format(file) and file.suffix not in suffixes_of("documents") - {".xml", ".json"}:
        return FileKind("triples")
    if file.suffix in suffixes_of("tables"):
        try:
            [kind] = isolated(_kind_of_rows, file)
        except ReadAborted as error:
            return FileKind("tables", problem=f"{path.with_name(file.name)} was not read: {error.reason}.")
        return kind
    if file.suffix in suffixes_of("documents"):
        return FileKind("documents")
    if is_sqlite(path):
        return FileKind("sqlite")
    return FileKind("duckdb") if is_duckdb(path) else None


def detect_kinds(files: Mapping[str, Path]) -> dict[str, FileKind]:
    """The files of one folder that have their text in the same field are judged together, since a few are short."""
    kinds = {name: kind for name, path in sorted(files.items()) if (kind := detect_kind(name, path))}
    exports = [name for name, kind in kinds.items() if kind.type == "triples"]
    kinds |= {name: FileKind("triples") for name in kinds if neo4j.header_file(name, exports)}
    alike: dict[tuple[PurePosixPath, str], dict[str, Prose]] = defaultdict(dict)
    for name, kind in kinds.items():
        if kind.prose:
            alike[PurePosixPath(name).parent, kind.prose.text][name] = kind.prose
    for group in alike.values():
        records = [kinds[name] for name in group if kinds[name].type == "records"]
        if len(records) * 3 >= len(group) and fmean(one.chars for one in group.values()) >= PROSE_CHARS:
            prose = [one.prose for one in records if one.prose]
            shared = replace(
                prose[0],
                id=prose[0].id if len({one.id for one in prose}) == 1 else "",
                title=next(filter(None, (one.title for one in prose)), ""),
                has_other_lists=any(one.has_other_lists for one in prose),
            )
            kinds |= dict.fromkeys(group, FileKind("records", shared))
    return kinds


def _kind_of_rows(file: SourceFile) -> list[FileKind]:
    """Runs in a worker process, whose results are a sequence."""
    records: list[Record] = []
    source = Fetched("data", Source(type="records", path="."), ())
    if neo4j.neo4j_files(replace(source, files=(file,))):
        return [FileKind("triples")]
    # A file that cannot be read counts as a table, whose loading then names the cause.
    with suppress(SenseError):
        records = [record for _, record in islice(stream_records(source, file, [], ()), _SAMPLED_RECORDS)]
    names = frozenset(name.strip().lower() for record in records for name in record)
    if {"subject", "relation", "object"} <= names:
        return [FileKind("triples")]
    lone = _flat_object(file) if file.suffix == ".json" and len(records) == 1 else None
    if lone and is_keyed_text(lone):
        prose: Prose | None = Prose("text", KEY, "", fmean(map(len, lone.values())))
        is_prose = len(lone) >= _MIN_KEYED_TEXTS
    else:
        prose = find_prose(records) if records else None
        is_prose = prose is not None and prose.chars >= PROSE_CHARS
    return [FileKind("records", prose) if is_prose else FileKind("tables", prose, None if lone is None else names)]


def _flat_object(file: SourceFile) -> Record | None:
    """The file's value, if that is one JSON object with no list of records in it."""
    record = single_record(file, file.name, [])
    lists = [value for value in (record or {}).values() if isinstance(value, list)]
    return None if any(isinstance(item, dict) for items in lists for item in items) else record
