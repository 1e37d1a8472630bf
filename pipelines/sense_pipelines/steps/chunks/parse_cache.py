"""Chunks each file of a `documents` source and each record of any other, unless an earlier build or a shard did."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from sense_pipelines.progress import Advance
from sense_pipelines.sources.base import Fetched, SourceFile
from sense_pipelines.sources.credentials.allowlist import keeps_file
from sense_pipelines.sources.isolation.messages import ReadAborted
from sense_pipelines.sources.loading import reader_for
from sense_pipelines.steps.chunks.parts import PARTS, Parts
from sense_pipelines.steps.chunks.splitting import chunk_documents, chunk_records
from sense_pipelines.steps.memo import Memo, take_rows
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.concurrency.parallel import usable_cores
from sense_runtime.hashing import hash_value
from sense_runtime.indexing.passages import ChunkedDocument, PassageTableBuilder
from sense_runtime.limits import Limit
from sense_runtime.models.embedding.base import Embedder
from sense_runtime.pack.model import Chunking
from sense_runtime.pack.sources import DocumentsSource

# A worker process takes as long to start as this many short files take to parse.
_FILES_PER_WORKER = 200
_MAX_WORKERS = 8

_Parsed = tuple[list[ChunkedDocument], LoadReport]


def is_read_by_file(source: Fetched) -> bool:
    """Whether each file can be parsed and cached alone. Other readers may join files, or depend on their options."""
    return isinstance(source.spec, DocumentsSource)


def parse_memo(folder: Path, chunking: Chunking, embedder: Embedder) -> Memo:
    identity = embedder.identity
    return Memo(folder, [chunking.model_dump(), identity.provider, identity.digest, Limit.DOCUMENT_MB.get()])


def unparsed_files(sources: Sequence[Fetched], memo: Memo) -> dict[str, list[SourceFile]]:
    """For each source, the files that the memo lacks and that `parse_shard` can add to it."""
    known = {key for table in memo.tables() for key in table["key"].to_pylist()}
    return {
        source.name: [file for file in source.files if _key(source, file) not in known]
        for source in filter(is_read_by_file, sources)
    }


def parse_shard(source: Fetched, tables: PassageTableBuilder, memo: Memo) -> None:
    """Add these files to the memo. Many processes can do so at once."""
    parts = Parts()
    for file, result in _parse(source, source.files, tables, workers=1):
        if not isinstance(result, ReadAborted):  # The step itself tries it again, and reports it.
            parts.add(_key(source, file), source.name, *result)
    memo.add(parts.table())


class ParseCache:
    def __init__(self, tables: PassageTableBuilder, memo: Memo) -> None:
        self._tables, self.memo = tables, memo
        self._stored = [PARTS.empty_table(), *memo.tables()]
        known = pa.concat_tables(self._stored)
        self._count = len(known)
        self._rows = {key: row for row, key in enumerate(known["key"].to_pylist())}
        self._reports = dict(zip(*known.select(["key", "report"]).drop_null().to_pydict().values(), strict=True))
        self._new = Parts()
        self._used: list[int] = []
        self.parsed = 0
        self.aborted: list[str] = []

    def add_files(self, source: Fetched, report: LoadReport, advance: Advance) -> int:
        """Returns how many rows the source has in what `save` gives."""
        keys, before = [_key(source, file) for file in source.files], len(self._used)
        new = [file for file, key in zip(source.files, keys, strict=True) if key not in self._rows]
        workers = min(len(new) // _FILES_PER_WORKER, usable_cores(), _MAX_WORKERS)
        with closing(_parse(source, new, self._tables, workers)) as results:
            for file, key in zip(source.files, keys, strict=True):
                if key not in self._rows:
                    self.parsed += 1
                    if isinstance(result := next(results)[1], ReadAborted):  # Not memoized, as another try may succeed.
                        self.aborted.append(key)
                        report.skip(source.name, file.name, result.reason)
                        continue
                    self._add(key, source, *result)
                    report.extend(result[1])
                elif written := self._reports.get(key):
                    report.extend(LoadReport.model_validate_json(written))
                self._used.append(self._rows[key])
                advance(1)
        return len(self._used) - before

    def add_records(self, source: Fetched, report: LoadReport, advance: Advance) -> tuple[list[str], list[str]]:
        """Returns the records' ids and places, which their rows in what `save` gives are without."""
        ids, places = [], []
        for name, place, key, chunked in chunk_records(
            reader_for(source.spec), source, self._tables, report, {*self._rows}
        ):
            if chunked and key not in self._rows:
                self._add(key, source, [chunked])
            self._used.append(self._rows[key])
            ids.append(name)
            places.append(place)
            advance(1)
        return ids, places

    def _add(
        self, key: str, source: Fetched, documents: list[ChunkedDocument], report: LoadReport | None = None
    ) -> None:
        self._new.add(key, source.name, documents, report)
        self._rows[key], self._count = self._count, self._count + 1

    def save(self, *, finished: bool) -> pa.Table:
        """Save and return the parsed files. A finished run has only those of its sources, in their order."""
        self._stored.append(self._new.table())
        self._new = Parts()
        parts = take_rows(self._stored, np.array(self._used if finished else list(self._rows.values()), np.int64))
        self.memo.save(parts)
        return parts


def _key(source: Fetched, file: SourceFile) -> str:
    """A file's key in the memo. It covers the names too, since they are in the title, the locations and the report."""
    return hash_value([source.name, file.name, file.sha256, file.encoding, keeps_file(source, file.name)])


def _parse(
    source: Fetched, files: Sequence[SourceFile], tables: PassageTableBuilder, workers: int
) -> Generator[tuple[SourceFile, _Parsed | ReadAborted], None, None]:
    """The files in order. Each thread only waits for a worker process of its own."""
    reader = reader_for(source.spec)  # Once, since finding it takes longer than reading a file.

    def parse(file: SourceFile) -> tuple[SourceFile, _Parsed | ReadAborted]:
        report = LoadReport()
        try:
            return file, (list(chunk_documents(reader, replace(source, files=(file,)), tables, report)), report)
        except ReadAborted as error:
            return file, error

    if workers < 2:
        yield from map(parse, files)
        return
    pool = ThreadPoolExecutor(workers)
    try:
        yield from pool.map(parse, files)
    finally:
        pool.shutdown(cancel_futures=True)
