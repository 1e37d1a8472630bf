"""Makes ingested items searchable, by replaying the state store's log into in-memory index segments.

The store keeps each indexed segment too, so that other processes need not index it again.
"""

import hashlib
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.documents import searched_text
from sense_runtime.artifacts.manifest import BUILD_FORMAT
from sense_runtime.artifacts.stores import Stores
from sense_runtime.chunking.document import Document
from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.errors import SenseError
from sense_runtime.hashing import hash_value
from sense_runtime.indexing.terms import count_terms, mean_term_count
from sense_runtime.kernels.arrays import Vectors
from sense_runtime.pack.model import INGESTED
from sense_runtime.retrieval.corpus import Corpus, Segment, base_corpus, segment_tables
from sense_runtime.retrieval.segments import LoggedItem, deserialize, is_worth_storing, partition, serialize
from sense_runtime.state.model import Item, LogEntry

_LENGTH_SAMPLE = 200
# The terms in a passage, where the build has none to go by.
_USUAL_LENGTH = 60


class _IngestedIndex:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._lock = threading.Lock()
        self._logged: dict[str, LoggedItem] = {}
        """By id, the latest last."""
        self._last_entry = 0
        self._segments: dict[str, Segment] = {}
        """By a hash of all that they are made from."""
        self._corpus = stores.derived(base_corpus)

    @cached_property
    def _mean_length(self) -> float:
        """That of the build's passages, so that an item's BM25 does not depend on which others share its segment."""
        passages = self._stores.documents.passages
        sample = pa.table(passages.take(np.arange(0, len(passages), len(passages) // _LENGTH_SAMPLE + 1)))
        return mean_term_count(count_terms(sample, self._corpus.analyzer)) or _USUAL_LENGTH

    @cached_property
    def _settings(self) -> str:
        chunking, languages = self._stores.settings.chunking.model_dump(), self._corpus.analyzer.languages
        return hash_value([BUILD_FORMAT, self._stores.identity.digest, chunking, languages, self._mean_length])

    def refresh(self) -> Corpus:
        # Outside the lock, or calls would wait for a slow store one after another.
        logged = self._stores.state.entries_after(self._last_entry)
        with self._lock:
            if entries := [(entry, stored) for entry, stored in logged if entry.number > self._last_entry]:
                self._add(entries)
            return self._corpus

    def _add(self, entries: list[tuple[LogEntry, bytes]]) -> None:
        for entry, stored in entries:
            self._logged.pop(entry.id, None)
            if entry.item:
                digest = hashlib.sha256(entry.item.model_dump_json().encode()).digest()
                self._logged[entry.id] = LoggedItem(entry.item, stored, digest)
        runs = {self._name(run): run for run in partition(list(self._logged.values()))}
        # First, so that forgotten text goes even if the rest fails. A store that is read-only keeps what it has.
        with suppress(SenseError):
            self._stores.state.drop_segments_except(list(runs))
        self._segments = {name: self._segments.get(name) or self._open(name, run) for name, run in runs.items()}
        self._corpus = Corpus([*self._stores.derived(base_corpus).segments, *self._segments.values()])
        self._last_entry = entries[-1][0].number

    def _name(self, run: Sequence[LoggedItem]) -> str:
        return hashlib.sha256(b"".join([self._settings.encode(), *(one.digest for one in run)])).hexdigest()

    def _open(self, name: str, run: Sequence[LoggedItem]) -> Segment:
        if not is_worth_storing(run):
            return Segment.of(self._index(run))
        if (tables := deserialize(self._stores.state.segment(name))) is None:
            tables = self._index(run)
            with suppress(SenseError):  # A store that cannot be written only makes the next start slower.
                self._stores.state.save_segment(name, serialize(tables))
        return Segment.of(tables)

    def _index(self, run: Sequence[LoggedItem]) -> dict[str, pa.Table]:
        raise_if_cancelled()
        prepared = [prepare(self._stores, one.item, one.vectors) for one in run]
        documents = pa.Table.from_pylist([item.document for item in prepared], layout.DOCUMENTS)
        rows = [passage | {"document_row": row} for row, item in enumerate(prepared) for passage in item.passages]
        vectors = np.concatenate([item.vectors for item in prepared])
        passages, analyzer = pa.Table.from_pylist(rows, layout.PASSAGES), self._corpus.analyzer
        return segment_tables(documents, passages, vectors, analyzer, linked=True, mean_length=self._mean_length)


@dataclass(frozen=True)
class PreparedItem:
    document: dict[str, Any]
    passages: list[dict[str, Any]]
    vectors: Vectors
    stored: bytes
    """The vectors as the state store keeps them, prefixed by a hash of the model and the texts."""


def prepare(stores: Stores, item: Item, stored: bytes = b"") -> PreparedItem:
    """Chunk an item, and embed its passages unless `stored` holds their vectors from the same model."""
    from sense_runtime.indexing.passages import PassageTableBuilder  # Most searches need no Markdown parser.

    embedder = stores.embedder
    tables = PassageTableBuilder(stores.settings.chunking, embedder.count_tokens)
    document = Document(
        item.id, item.text, INGESTED, item.title, item.id, importance=item.importance, metadata=item.metadata
    )
    tables.add(INGESTED, document)
    # So that the id which an agent gave or was given is also the id of the hit.
    for number, passage in enumerate(tables.passage_rows, 1):
        passage["id"] = item.id if number == 1 else f"{item.id}#{number}"
    prefix = embedder.identity.passage_prefix
    texts = [prefix + searched_text(passage["context"], passage["text"]) for passage in tables.passage_rows]
    tag = hash_value([embedder.identity.digest, texts]).encode()
    if not stored.startswith(tag):
        stored = tag + embedder.embed(texts).astype("<f4").tobytes()
    vectors = np.frombuffer(stored, "<f4", offset=len(tag)).reshape(len(texts), embedder.identity.dimension)
    return PreparedItem(tables.document_rows[0], tables.passage_rows, vectors, stored)


def ingest(stores: Stores, given: Sequence[Item]) -> list[str]:
    """Embed and store all of the items or none, and return their distinct ids."""
    items = {item.id: item for item in given}
    if twice := [item.id for item in given if item != items[item.id]]:
        raise SenseError(f"Two different items have the id '{twice[0]}'. Nothing was added.")
    if taken := _built_ids(stores, list(items)):
        raise SenseError(
            f"'{taken[0]}' is the id of one of the pack's own documents or passages, which only a build can "
            "replace. Choose another id. Nothing was added."
        )
    vectors = {}
    for id_, item in items.items():
        vectors[id_] = prepare(stores, item).stored
        raise_if_cancelled()
    stores.state.ingest(list(items.values()), vectors)
    current_corpus(stores)  # So that the next search does not wait for them to be indexed.
    return list(items)


def _built_ids(stores: Stores, ids: Sequence[str]) -> list[str]:
    """Return the ids that the build's documents or passages have too. Such an item would hide them from `read`."""
    wanted = pa.array(ids, pa.string())
    columns = stores.documents.documents["id"], stores.documents.passages["id"]
    return [id_ for column in columns for id_ in column.filter(pc.is_in(column, wanted)).to_pylist()]


def ingested_documents(stores: Stores) -> list[dict[str, str]]:
    """The source, id and title of each item, the latest first."""
    tables = (segment.documents.documents for segment in current_corpus(stores).segments[1:])
    return [row for table in tables for row in table.select(["source", "id", "title"]).to_pylist()][::-1]


def current_corpus(stores: Stores) -> Corpus:
    """The build's passages and all that has been ingested, by any process, up to now."""
    return stores.derived(_IngestedIndex).refresh()
