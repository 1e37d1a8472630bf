"""Reads and cuts the files of a `documents` source, unless an earlier build did so for the same bytes."""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
from pydantic import BaseModel

from sense_pipelines.sources.base import Fetched, Reader
from sense_pipelines.sources.registry import reader_for
from sense_pipelines.steps.memo import Memo
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.chunking.tables import CutDocument, PassageTables
from sense_runtime.hashing import hash_value

_SCHEMA = pa.schema([("key", pa.string()), ("result", pa.large_string())])


class _Result(BaseModel):
    documents: list[CutDocument]
    report: LoadReport


def cut_documents(reader: Reader, source: Fetched, tables: PassageTables, report: LoadReport) -> Iterator[CutDocument]:
    for document in reader.read(source, report):
        if cut := tables.cut(document):
            yield cut
        else:
            report.skip(source.name, document.id, "it holds no text")


class CutFiles:
    def __init__(self, tables: PassageTables, memo: Memo) -> None:
        self._tables, self._memo = tables, memo
        stored = memo.load()
        self._known: dict[str, str] = {} if stored is None else dict(zip(*stored.to_pydict().values(), strict=True))
        self._used: dict[str, str] = {}
        self.parsed = 0

    def of(self, source: Fetched, report: LoadReport) -> Iterator[CutDocument]:
        reader = reader_for(source.spec)  # Once, since finding it takes longer than reading a file.
        for file in source.files:
            # The names count too, since they are in the title, the locations and the report.
            key = hash_value([source.name, file.name, file.sha256])
            if key in self._known:
                result = _Result.model_validate_json(self._known[key])
            else:
                result = _Result(documents=[], report=LoadReport())
                result.documents += cut_documents(reader, replace(source, files=(file,)), self._tables, result.report)
                self._known[key] = result.model_dump_json()
                self.parsed += 1
            self._used[key] = self._known[key]
            report.extend(result.report)
            yield from result.documents

    def save(self, *, finished: bool) -> None:
        """A finished run forgets the files that it did not meet."""
        kept = self._used if finished else self._known
        self._memo.save(pa.table([list(kept), list(kept.values())], schema=_SCHEMA))
