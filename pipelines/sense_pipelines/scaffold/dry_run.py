"""Reads a drafted pack's sources as a build would, to find what does not load and to take samples."""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from sense_pipelines.build.cache import combined_report
from sense_pipelines.build.locks import cache_read_lock
from sense_pipelines.build.step import fetch_source
from sense_pipelines.build.step_table import STEPS
from sense_pipelines.build.workspace import Workspace, private_workspace, source_step
from sense_pipelines.progress import Progress
from sense_pipelines.scaffold.draft import Draft
from sense_pipelines.scaffold.patterns import file_pattern
from sense_pipelines.scaffold.starter_semantics import starter_semantics
from sense_pipelines.sources.base import Fetched, SourceTable, Triple
from sense_pipelines.sources.files.records.reader import REPEATED_ID
from sense_pipelines.sources.isolation.messages import ReadAborted
from sense_pipelines.sources.loading import read, reader_for
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.catalog import Catalog
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.chunking.document import Document
from sense_runtime.errors import SenseError
from sense_runtime.pack.loading import PACK_FILE, PackFile
from sense_runtime.pack.model import Pack
from sense_runtime.pack.sources import TablesSource
from sense_runtime.sql.sandbox import Sandbox

_SAMPLE_SIZE = 30
# Enough to tell the language and to draw questions from, where a long PDF takes seconds to read.
_SAMPLE_BYTES = 1_000_000
_READ_FROM_ROWS = ("records", "triples")


@dataclass
class Samples:
    catalog: Catalog
    documents: list[tuple[str, Document]] = field(default_factory=list)
    """Pairs of a source's name and one of its documents."""
    triples: list[Triple] = field(default_factory=list)
    semantics: dict[str, Any] = field(default_factory=dict)
    report: LoadReport = field(default_factory=LoadReport)
    """Covers all the tables, and the documents and triples that were sampled."""


def dry_run(name: str, draft: Draft, progress: Progress) -> Samples:
    """Load the draft's sources and return samples of them, excluding a folder's table files that do not load.

    The first build reuses the loaded tables.
    """
    with cache_read_lock(), _environment(draft.secrets):
        try:
            return _samples(name, draft, progress)
        except SenseError:
            mended = [mend(name, draft, progress) for mend in (_drop_ids, _retry_as_tables, _exclude_unreadable)]
            if not any(mended):
                raise
        return _samples(name, draft, progress)


def _samples(name: str, draft: Draft, progress: Progress) -> Samples:
    with _workspace(name, draft, progress) as work:
        sources = [_fetch(work, source) for source in draft.sources]
        read_whole = LoadReport()
        for source in sources:
            if source.spec.type in _READ_FROM_ROWS and (problem := _load_error(source, read_whole)):
                raise SenseError(problem)
        with progress.step("tables"):
            tables = STEPS[layout.TABLES].run(work)
        report = combined_report([*(work.output(source_step(source)) for source in draft.sources), tables])
        catalog = Catalog.model_validate_json((tables.folder / layout.CATALOG_FILE).read_bytes())
        with closing(Sandbox(tables.folder / layout.DATABASE_FILE)) as database:
            # A drafted definition would outrank an imported one.
            semantics = {"import": draft.imports} if draft.imports else starter_semantics(catalog, database)
    samples = Samples(catalog, semantics=semantics, report=report)
    report.extend(read_whole)
    for source in sources:
        provides = reader_for(source.spec).provides
        some = replace(source, files=source.files[:: max(1, len(source.files) // _SAMPLE_SIZE)])
        if provides == "documents":
            samples.documents += [(source.name, one) for one in _documents(some, samples.report, draft.notes)]
        elif provides == "triples":
            samples.triples += islice(
                (one for one in read(source, LoadReport()) if isinstance(one, Triple)), _SAMPLE_SIZE
            )
    return samples


def _documents(source: Fetched, report: LoadReport, notes: list[str]) -> list[Document]:
    documents: list[Document] = []
    found = LoadReport()
    files, size = sorted(source.files, key=lambda file: file.size), 0
    each = max(1, _SAMPLE_SIZE // len(files))
    for file in files:
        size += file.size if source.spec.type == "documents" else 0
        if documents and size > _SAMPLE_BYTES:
            break
        try:
            documents += islice(read(replace(source, files=(file,)), found), each)
        except ReadAborted as error:
            found.skip(source.name, file.name, error.reason)
    notes += [f"A build will skip {one.source}:{one.file}: {one.reason}." for one in found.skipped]
    report.extend(found)
    return documents


def _drop_ids(name: str, draft: Draft, progress: Progress) -> bool:
    """Stops identifying records by a field that repeats, where it was a guess or each file numbers its own."""
    changed = False
    with _workspace(name, draft, progress) as work:
        for key, written in draft.sources.items():
            fields = written.get("fields", {})
            is_guess = "id" in fields or "include" in written or "." in fields.get("text", "")
            if written["type"] == "records" and is_guess and REPEATED_ID in _load_error(_fetch(work, key)):
                written["fields"], changed = fields | {"id": ""}, True
    return changed


def _retry_as_tables(name: str, draft: Draft, progress: Progress) -> bool:
    """Makes a `tables` source of each file that does not load as records or triples."""
    changed = False
    with _workspace(name, draft, progress) as work:
        for key, written in list(draft.sources.items()):
            is_lone_file = written["type"] in _READ_FROM_ROWS and "include" not in written
            if not is_lone_file or not _load_error(source := _fetch(work, key)):
                continue
            as_table = {"type": "tables", "path": written["path"]}
            if not (problem := _load_error(replace(source, spec=TablesSource(**as_table)))):
                draft.sources[key] = as_table
            elif len(draft.sources) > 1:
                draft.notes.append(f"Left out a file that does not load. {problem}")
                del draft.sources[key]
            else:
                continue
            changed = True
    return changed


def _exclude_unreadable(name: str, draft: Draft, progress: Progress) -> bool:
    folders = {key: source for key, source in draft.sources.items() if "include" in source}
    excluded = False
    with _workspace(name, draft, progress) as work:
        for key, written in folders.items():
            if not _load_error(source := _fetch(work, key)):
                continue
            tried = {file.name: _load_error(replace(source, files=(file,))) for file in source.files}
            problems = {file: problem for file, problem in tried.items() if problem}
            if len(problems) == len(source.files) and len(draft.sources) == 1:
                return False
            draft.notes += [f"Left out a file that does not load. {problem}" for problem in problems.values()]
            excluded |= bool(problems)
            if len(problems) == len(source.files):
                del draft.sources[key]
            elif problems:
                written["exclude"] = [*written.get("exclude", []), *map(file_pattern, problems)]
    return excluded


def _load_error(source: Fetched, report: LoadReport | None = None) -> str:
    try:
        for item in read(source, report or LoadReport()):
            for _ in item.rows if isinstance(item, SourceTable) else ():
                pass
    except SenseError as error:
        return str(error)
    return ""


def _fetch(work: Workspace, name: str) -> Fetched:
    with work.progress.step(f"sources/{name}"):
        fetch_source(work, name)
    return work.fetched(name)


def _workspace(name: str, draft: Draft, progress: Progress) -> AbstractContextManager[Workspace]:
    pack = Pack.model_validate({"name": name, "sources": draft.sources, "semantics": {"import": draft.imports}})
    return private_workspace(PackFile(draft.folder / PACK_FILE, pack), progress)


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)
