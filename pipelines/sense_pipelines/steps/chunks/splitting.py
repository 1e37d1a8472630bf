"""Reads a source's documents and splits them into passages, in the isolated worker process if the reader needs it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from sense_pipelines.sources.base import Fetched, Reader
from sense_pipelines.sources.isolation import quota, worker
from sense_pipelines.sources.loading import ReadFunction, is_isolated, read, read_isolated
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.indexing.passages import ChunkedDocument, PassageTableBuilder
from sense_runtime.pack.model import Chunking

# However short a record is, chunking it takes as long as reading this many bytes.
_BYTES_PER_DOCUMENT = 200


def chunk_documents(
    reader: Reader, source: Fetched, tables: PassageTableBuilder, report: LoadReport
) -> Iterator[ChunkedDocument]:
    if not is_isolated(source.spec):
        return _chunk(read, tables.chunking, tables.count_tokens, source, report)
    # The embedder stays in this process, and the worker asks it for counts of tokens.
    in_worker = partial(_chunk, reader.read, tables.chunking, worker.ask)
    return read_isolated(in_worker, source, report, answer=tables.count_tokens)


def _chunk(
    documents: ReadFunction,
    chunking: Chunking,
    count_tokens: Callable[[Sequence[str]], list[int]],
    source: Fetched,
    report: LoadReport,
) -> Iterator[ChunkedDocument]:
    # Text of fewer bytes than a passage has tokens is one passage with any tokenizer, so the embedder is not asked.
    counting, by_bytes = PassageTableBuilder(chunking, count_tokens), PassageTableBuilder(chunking, _count_bytes)
    for document in documents(source, report):
        quota.credit(_BYTES_PER_DOCUMENT)
        is_short = document.syntax == "text" and _count_bytes([document.text[: chunking.tokens]])[0] < chunking.tokens
        if chunked := (by_bytes if is_short else counting).chunk(document):
            yield chunked
        else:
            report.skip(source.name, document.id, "it holds no text")


def _count_bytes(texts: Sequence[str]) -> list[int]:
    return [len(text.encode()) for text in texts]
