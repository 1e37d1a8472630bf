"""Writes the `chunks` artifact."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from sense_pipelines.progress import Advance
from sense_pipelines.sources.base import Document, Fetched
from sense_pipelines.sources.registry import read
from sense_pipelines.steps.chunks.cutting import Cutter
from sense_pipelines.steps.chunks.links import resolve_links
from sense_pipelines.steps.chunks.outline import Outline, outline
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import write_arrow
from sense_runtime.artifacts.documents import locate
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.embedding.base import Embedder
from sense_runtime.pack.model import Chunking
from sense_runtime.text.budget import clip

_ID_DIGITS = 12
# With the default of 200 tokens of text, this much context still fits a window of 256.
_CONTEXT_TOKENS = 48


def build_chunks(
    sources: Sequence[Fetched], chunking: Chunking, embedder: Embedder, out: Path, report: LoadReport, advance: Advance
) -> None:
    writer = _Writer(chunking, embedder, report)
    for source in sources:
        writer.add_source(source, advance)
    write_arrow(out / layout.DOCUMENTS_FILE, pa.Table.from_pylist(writer.documents, layout.DOCUMENTS))
    write_arrow(out / layout.PASSAGES_FILE, pa.Table.from_pylist(writer.passages, layout.PASSAGES))
    write_arrow(out / layout.LINKS_FILE, pa.Table.from_pylist(writer.links, layout.LINKS))
    window = embedder.identity.window
    if writer.passages and window and chunking.tokens > window:
        report.notes.append(
            f"chunking.tokens is {chunking.tokens}, but the model reads {window} tokens: "
            "the rest of a longer passage is found by keyword only."
        )


class _Writer:
    def __init__(self, chunking: Chunking, embedder: Embedder, report: LoadReport) -> None:
        self.documents: list[dict[str, Any]] = []
        self.passages: list[dict[str, Any]] = []
        self.links: list[dict[str, int]] = []
        self._chunking = chunking
        self._embedder = embedder
        self._report = report
        self._uses: Counter[str] = Counter()

    def add_source(self, source: Fetched, advance: Advance) -> None:
        rows: dict[str, int] = {}
        links: dict[str, Sequence[str]] = {}
        for document in read(source, self._report):
            structure = outline(document)
            if self._add_document(source.name, document, structure):
                rows[document.id], links[document.id] = len(self.documents) - 1, structure.links
            else:
                self._report.skip(source.name, document.id, "it holds no text")
            advance(1)
        self.links += [{"origin": a, "target": b} for a, b in resolve_links(source.name, rows, links, self._report)]

    def _add_document(self, source: str, document: Document, structure: Outline) -> bool:
        title = document.title or structure.title or ("" if document.place else PurePosixPath(document.file).stem)
        passages = list(self._passages(source, document, structure, title))
        if passages:
            self.passages += passages
            stored = {name: getattr(document, name) for name in ("id", "file", "place", "text", "importance")}
            metadata = json.dumps(dict(document.metadata), ensure_ascii=False)
            self.documents.append(stored | {"source": source, "title": title, "metadata": metadata})
        return bool(passages)

    def _passages(self, source: str, document: Document, structure: Outline, title: str) -> Iterator[dict[str, Any]]:
        line, counted_to = 1, 0
        for cut in Cutter(document.text, self._chunking, self._embedder.count_tokens).cut(structure.root):
            text = document.text[cut.start : cut.end]
            line += document.text.count("\n", counted_to, cut.start)
            counted_to = cut.start
            section = " > ".join(filter(None, cut.path[1:] if cut.path[:1] == (title,) else cut.path))
            subtitle = "" if structure.subtitle in text else structure.subtitle
            yield {
                "id": self._new_id(source, document.id, text),
                "source": source,
                "document": document.id,
                "document_row": len(self.documents),
                "title": title,
                "section": section,
                "context": clip(" > ".join(filter(None, [title, subtitle, section])), _CONTEXT_TOKENS),
                "text": text,
                "location": locate(document.file, document.place, line, line + text.count("\n")),
                "start": cut.start,
                "end": cut.end,
            }

    def _new_id(self, *identity: str) -> str:
        """The same for the same text in the same document, so that it survives rebuilds."""
        digest = hashlib.sha256("\0".join(identity).encode()).hexdigest()[:_ID_DIGITS]
        self._uses[digest] += 1
        return digest if self._uses[digest] == 1 else f"{digest}-{self._uses[digest]}"
