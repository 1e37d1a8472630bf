"""Reads a source's documents and splits them into passages, in the isolated worker process if the reader needs it."""

import hashlib
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from sense_pipelines.sources.base import Fetched, Reader
from sense_pipelines.sources.isolation import quota, worker
from sense_pipelines.sources.loading import ReadFunction, is_isolated, read, read_isolated
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.chunking.document import Document
from sense_runtime.indexing.passages import ChunkedDocument, PassageTableBuilder
from sense_runtime.pack.model import Chunking

# However short a record is, chunking it takes as long as reading this many bytes.
_BYTES_PER_DOCUMENT = 200
_KEY_DIGITS = 32
_NO_TEXT = "it holds no text"

Record = tuple[str, str, str, ChunkedDocument | None]
"""A record's id and place, a hash of the rest of it, and that rest chunked, unless the hash was known."""

_Split = Callable[[Document], ChunkedDocument | None]
_CountTokens = Callable[[Sequence[str]], list[int]]


def chunk_documents(
    reader: Reader, source: Fetched, tables: PassageTableBuilder, report: LoadReport
) -> Iterator[ChunkedDocument]:
    return _run(_documents, reader, source, tables, report)


def chunk_records(
    reader: Reader, source: Fetched, tables: PassageTableBuilder, report: LoadReport, known: Container[str]
) -> Iterator[Record]:
    """Records are chunked without their ids and places, since one that comes or goes changes those of all after it."""
    return _run(partial(_records, known), reader, source, tables, report)


def _run(
    chunk: Callable[..., Iterator[Any]],
    reader: Reader,
    source: Fetched,
    tables: PassageTableBuilder,
    report: LoadReport,
) -> Iterator[Any]:
    if not is_isolated(source.spec):
        return chunk(read, _splitter(tables.chunking, tables.count_tokens), source, report)
    # The embedder stays in this process, and the worker asks it for counts of tokens.
    in_worker = partial(chunk, reader.read, _splitter(tables.chunking, worker.ask))
    return read_isolated(in_worker, source, report, answer=tables.count_tokens)


def _documents(
    documents: ReadFunction, split: _Split, source: Fetched, report: LoadReport
) -> Iterator[ChunkedDocument]:
    for document in documents(source, report):
        quota.credit(_BYTES_PER_DOCUMENT)
        if chunked := split(document):
            yield chunked
        else:
            report.skip(source.name, document.id, _NO_TEXT)


def _records(
    known: Container[str], documents: ReadFunction, split: _Split, source: Fetched, report: LoadReport
) -> Iterator[Record]:
    for document in documents(source, report):
        quota.credit(_BYTES_PER_DOCUMENT)
        rest = replace(document, id="", place=document.place and "-", metadata=dict(document.metadata))
        key = hashlib.sha256(repr((source.name, *vars(rest).values())).encode()).hexdigest()[:_KEY_DIGITS]
        if (chunked := None if key in known else split(rest)) or key in known:
            yield document.id, document.place, key, chunked
        else:
            report.skip(source.name, document.id, _NO_TEXT)


def _splitter(chunking: Chunking, count_tokens: _CountTokens) -> _Split:
    return partial(_split, PassageTableBuilder(chunking, count_tokens), PassageTableBuilder(chunking, _count_bytes))


def _split(counting: PassageTableBuilder, by_bytes: PassageTableBuilder, document: Document) -> ChunkedDocument | None:
    # Text of fewer bytes than a passage has tokens is one passage with any tokenizer, so the embedder is not asked.
    limit = counting.chunking.tokens
    is_short = document.syntax == "text" and _count_bytes([document.text[:limit]])[0] < limit
    return (by_bytes if is_short else counting).chunk(document)


def _count_bytes(texts: Sequence[str]) -> list[int]:
    return [len(text.encode()) for text in texts]
