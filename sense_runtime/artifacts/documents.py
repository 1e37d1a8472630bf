"""Reads a build's documents and their passages from memory-mapped Arrow files."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import ArrowFiles, as_numpy, open_arrow, value_reader


@dataclass(frozen=True)
class StoredDocument:
    source: str
    id: str
    title: str
    file: str
    place: str
    text: str
    importance: float
    metadata: str


@dataclass(frozen=True)
class Passage:
    id: str
    source: str
    document: str
    document_row: int
    title: str
    section: str
    context: str
    text: str
    location: str
    start: int
    end: int

    @property
    def searched_text(self) -> str:
        return searched_text(self.context, self.text)


class Documents:
    def __init__(self, files: ArrowFiles) -> None:
        self.documents = open_arrow(files, layout.DOCUMENTS_FILE)
        self.passages = open_arrow(files, layout.PASSAGES_FILE)
        self.document_rows = as_numpy(self.passages["document_row"])
        self._passage_readers = [value_reader(column) for column in self.passages.columns]
        self.passage_title, self.passage_section, self.passage_text = (
            value_reader(self.passages[name]) for name in ("title", "section", "text")
        )

    def document(self, row: int) -> StoredDocument:
        return StoredDocument(**self.documents.slice(row, 1).to_pylist()[0])

    def passage(self, row: int) -> Passage:
        return Passage(*[read(row) for read in self._passage_readers])

    def rows_named(self, name: str) -> list[int]:
        """The documents with this id, or with this `source:id`."""
        source, colon, within = name.partition(":")
        matches = pc.equal(ids := self.documents["id"], name)
        if colon:
            matches = pc.or_(matches, pc.and_(pc.equal(self.documents["source"], source), pc.equal(ids, within)))
        return list(pc.indices_nonzero(matches).to_pylist())


def searched_text(context: str, text: str) -> str:
    """A passage as it is embedded and indexed."""
    return f"{context}\n{text}" if context else text


def searched_texts(passages: pa.Table, prefix: str = "") -> list[str]:
    return [prefix + text for text in map(searched_text, passages["context"].to_pylist(), passages["text"].to_pylist())]


def format_location(file: str, place: str, first_line: int, last_line: int) -> str:
    """A location for a citation: `guide.md:12-30`, `guide.pdf, page 3`, or `notes.jsonl, line 3`."""
    if place:
        return f"{file}, {place}"
    return f"{file}:{first_line}" if first_line == last_line else f"{file}:{first_line}-{last_line}"
