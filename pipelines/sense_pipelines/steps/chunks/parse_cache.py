"""Parses and chunks each file of a `documents` source, unless an earlier build or a shard did so for its bytes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
from pydantic import BaseModel

from sense_pipelines.sources.base import Fetched, Reader, SourceFile
from sense_pipelines.sources.credentials.allowlist import keeps_file
from sense_pipelines.sources.isolation.messages import ReadAborted
from sense_pipelines.sources.loading import reader_for
from sense_pipelines.steps.chunks.splitting import chunk_documents
from sense_pipelines.steps.memo import Memo
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.hashing import hash_value
from sense_runtime.indexing.passages import ChunkedDocument, PassageTableBuilder
from sense_runtime.limits import Limit
from sense_runtime.models.embedding.base import Embedder
from sense_runtime.pack.model import Chunking
from sense_runtime.pack.sources import DocumentsSource

_SCHEMA = pa.schema([("key", pa.string()), ("result", pa.large_string())])


class _ParsedFile(BaseModel):
    documents: list[ChunkedDocument]
    report: LoadReport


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
    reader = reader_for(source.spec)
    results = {}
    for file in source.files:
        with suppress(ReadAborted):  # The step itself tries it again, and reports it.
            results[_key(source, file)] = _read(reader, source, file, tables).model_dump_json()
    memo.add(_table(results))


class ParseCache:
    def __init__(self, tables: PassageTableBuilder, memo: Memo) -> None:
        self._tables, self._memo = tables, memo
        self._known: dict[str, str] = {}
        for stored in memo.tables():
            self._known.update(zip(*stored.to_pydict().values(), strict=True))
        self._used: dict[str, str] = {}
        self.parsed = 0
        self.aborted: list[str] = []

    def documents(self, source: Fetched, report: LoadReport) -> Iterator[ChunkedDocument]:
        reader = reader_for(source.spec)  # Once, since finding it takes longer than reading a file.
        for file in source.files:
            if (key := _key(source, file)) in self._known:
                result = _ParsedFile.model_validate_json(self._known[key])
            else:
                self.parsed += 1
                try:
                    result = _read(reader, source, file, self._tables)
                except ReadAborted as error:  # It is not memoized, since another try may succeed.
                    self.aborted.append(key)
                    report.skip(source.name, file.name, error.reason)
                    continue
                self._known[key] = result.model_dump_json()
            self._used[key] = self._known[key]
            report.extend(result.report)
            yield from result.documents

    def save(self, *, finished: bool) -> None:
        """Save the parsed files. A finished run drops those that are no longer in any source."""
        self._memo.save(_table(self._used if finished else self._known))


def _key(source: Fetched, file: SourceFile) -> str:
    """A file's key in the memo. It covers the names too, since they are in the title, the locations and the report."""
    return hash_value([source.name, file.name, file.sha256, file.encoding, keeps_file(source, file.name)])


def _read(reader: Reader, source: Fetched, file: SourceFile, tables: PassageTableBuilder) -> _ParsedFile:
    result = _ParsedFile(documents=[], report=LoadReport())
    result.documents += chunk_documents(reader, replace(source, files=(file,)), tables, result.report)
    return result


def _table(results: dict[str, str]) -> pa.Table:
    return pa.table([list(results), list(results.values())], schema=_SCHEMA)
