"""Splits documents into passages, and collects both as the rows of a build's Arrow tables."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sense_runtime.artifacts.documents import format_location
from sense_runtime.chunking.document import Document
from sense_runtime.chunking.outline import outline
from sense_runtime.chunking.pages import page_label, page_starts
from sense_runtime.chunking.sections import MAX_HEADING_TOKENS, Outline
from sense_runtime.chunking.splitting import Splitter
from sense_runtime.pack.model import Chunking
from sense_runtime.text.budget import clip, heading_path

_ID_DIGITS = 12
# With the default of 200 tokens of text, this much context still fits a window of 256.
_CONTEXT_TOKENS = 48


@dataclass(frozen=True)
class ChunkedDocument:
    """All that one document adds, as plain values. It depends on no other document, so it can be cached."""

    row: dict[str, Any]
    passages: list[dict[str, Any]]
    links: list[str]


class PassageTableBuilder:
    def __init__(self, chunking: Chunking, count_tokens: Callable[[Sequence[str]], list[int]]) -> None:
        self.document_rows: list[dict[str, Any]] = []
        self.passage_rows: list[dict[str, Any]] = []
        self.chunking = chunking
        self.count_tokens = count_tokens

    def add(self, source: str, document: Document) -> None:
        if chunked := self.chunk(document):
            self.passage_rows += passage_rows(source, chunked, len(self.document_rows))
            self.document_rows.append(chunked.row | {"source": source})

    def chunk(self, document: Document) -> ChunkedDocument | None:
        """Split a document without adding it. Returns None if it holds no text."""
        structure = outline(document)
        title = document.title or structure.title or ("" if document.place else PurePosixPath(document.file).stem)
        title = clip(title, MAX_HEADING_TOKENS)
        if not (passages := list(self._passages(document, structure, title))):
            return None
        row = {name: getattr(document, name) for name in ("id", "file", "place", "text", "importance")}
        row |= {"title": title, "metadata": json.dumps(dict(document.metadata), ensure_ascii=False)}
        return ChunkedDocument(row, passages, [*structure.links, *document.links])

    def _passages(self, document: Document, structure: Outline, title: str) -> Iterator[dict[str, Any]]:
        line, counted_to = 1, 0
        pages = [] if document.place else page_starts(document.text)
        for span in Splitter(document.text, self.chunking, self.count_tokens).split(structure.root):
            text = document.text[span.start : span.end]
            line += document.text.count("\n", counted_to, span.start)
            counted_to = span.start
            place = page_label(pages, span.start, span.end) if pages else document.place
            headings = list(filter(None, span.path[1:] if span.path[:1] == (title,) else span.path))
            subtitle = "" if structure.subtitle in text else structure.subtitle
            yield {
                "section": " > ".join(headings),
                "context": heading_path(headings, _CONTEXT_TOKENS, list(filter(None, [title, subtitle]))),
                "text": span.header + text,
                "location": format_location(document.file, place, line, line + text.count("\n")),
                "start": span.start,
                "end": span.end,
            }


def passage_rows(source: str, chunked: ChunkedDocument, document_row: int) -> list[dict[str, Any]]:
    name = chunked.row["id"]
    shared = {"source": source, "document": name, "document_row": document_row, "title": chunked.row["title"]}
    return [passage | shared | {"id": passage_id(source, name, passage["text"])} for passage in chunked.passages]


def with_distinct_ids(passages: pa.Table) -> pa.Table:
    """Number the second and later passages with one id, such as a paragraph that its document repeats."""
    ids = passages["id"].combine_chunks()
    is_repeat = pc.not_equal(pc.index_in(ids, ids), pa.arange(0, len(ids)))
    uses, numbered = Counter[str](), []
    for repeated in ids.filter(is_repeat).to_pylist():
        uses[repeated] += 1
        numbered.append(f"{repeated}-{uses[repeated] + 1}")
    return passages.set_column(0, "id", pc.replace_with_mask(ids, is_repeat, pa.array(numbered, ids.type)))


def passage_id(*identity: str) -> str:
    """An id is a hash of the source, the document and the text, so it survives rebuilds."""
    return hashlib.sha256("\0".join(identity).encode()).hexdigest()[:_ID_DIGITS]
