"""Keeps ingested items searchable: catches up on the state store's log, into small segments held in memory."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sense_runtime.artifacts.documents import searched_texts
from sense_runtime.chunking.document import Document
from sense_runtime.chunking.tables import PassageTables
from sense_runtime.embedding.base import Vectors
from sense_runtime.hashing import hash_value
from sense_runtime.pack.model import INGESTED
from sense_runtime.search.space import Segment, Space, build_space
from sense_runtime.state.model import Entry, Item
from sense_runtime.stores import Stores


@dataclass(frozen=True)
class _Batch:
    entries: Sequence[tuple[Entry, bytes]]
    segment: Segment


class _Ingested:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._lock = threading.Lock()
        self._latest: dict[str, int] = {}
        self._seen = 0
        self._batches: list[_Batch] = []
        self._space = stores.derived(build_space)

    def caught_up(self) -> Space:
        # Outside the lock, or calls would wait for a slow store one after another.
        logged = self._stores.state.entries_after(self._seen)
        with self._lock:
            if entries := [(entry, stored) for entry, stored in logged if entry.number > self._seen]:
                self._add(entries)
            return self._space

    def _add(self, entries: list[tuple[Entry, bytes]]) -> None:
        latest, batches = self._latest | {entry.id: entry.number for entry, _ in entries}, list(self._batches)
        seen = entries[-1][0].number
        # A batch takes in those before it that are not much larger, so there are few and each item is indexed seldom.
        while batches and len(batches[-1].entries) <= 2 * len(entries):
            entries = [*batches.pop().entries, *entries]
        if live := [(entry, stored) for entry, stored in entries if entry.item and latest[entry.id] == entry.number]:
            batches.append(self._indexed(live))
        built = self._stores.derived(build_space)
        visible = [built.visible]
        for batch in batches:
            current = np.array([latest[entry.id] == entry.number for entry, _ in batch.entries])
            visible.append(current[batch.segment.documents.document_rows])
        self._space = Space([*built.segments, *(batch.segment for batch in batches)], np.concatenate(visible))
        self._latest, self._batches, self._seen = latest, batches, seen

    def _indexed(self, entries: Sequence[tuple[Entry, bytes]]) -> _Batch:
        prepared = [prepare(self._stores, entry.item, stored) for entry, stored in entries if entry.item]
        documents = pa.concat_tables(item.documents for item in prepared)
        passages = pa.concat_tables(item.passages for item in prepared)
        rows = np.repeat(np.arange(len(prepared), dtype=np.int32), [len(item.passages) for item in prepared])
        passages = passages.set_column(passages.schema.get_field_index("document_row"), "document_row", [rows])
        segment = Segment.in_memory(
            documents, passages, np.concatenate([item.vectors for item in prepared]), linked=True
        )
        return _Batch([(entry, item.stored) for (entry, _), item in zip(entries, prepared, strict=True)], segment)


@dataclass(frozen=True)
class Prepared:
    documents: pa.Table
    passages: pa.Table
    vectors: Vectors
    stored: bytes
    """The vectors for the state store, after a hash of the model and the texts that they belong to."""


def prepare(stores: Stores, item: Item, stored: bytes = b"") -> Prepared:
    """Cut an item into passages, and embed them unless `stored` holds their vectors from this very model."""
    embedder = stores.embedder
    tables = PassageTables(stores.settings.chunking, embedder.count_tokens)
    document = Document(
        item.id, item.text, INGESTED, item.title, item.id, importance=item.importance, metadata=item.metadata
    )
    tables.add(INGESTED, document)
    # So that the id which an agent gave or was given is also the id of the hit.
    for number, passage in enumerate(tables.passage_rows, 1):
        passage["id"] = item.id if number == 1 else f"{item.id}#{number}"
    passages = tables.passages()
    texts = [embedder.identity.passage_prefix + text for text in searched_texts(passages)]
    tag = hash_value([embedder.identity.digest, texts]).encode()
    if not stored.startswith(tag):
        stored = tag + embedder.embed(texts).astype("<f4").tobytes()
    vectors = np.frombuffer(stored, "<f4", offset=len(tag)).reshape(len(texts), embedder.identity.dimension)
    return Prepared(tables.documents(), passages, vectors, stored)


def built_ids(stores: Stores, ids: Sequence[str]) -> list[str]:
    """Those that the build's own documents or passages have. An item of such an id would hide them from `read`."""
    wanted = pa.array(ids, pa.string())
    columns = stores.documents.documents["id"], stores.documents.passages["id"]
    return [id_ for column in columns for id_ in column.filter(pc.is_in(column, wanted)).to_pylist()]


def ingested_documents(stores: Stores) -> list[dict[str, str]]:
    """The source, id and title of each item, the latest first."""
    space = current_space(stores)
    found: list[dict[str, str]] = []
    for segment, start in zip(space.segments[1:], space.starts[1:], strict=False):
        live = np.unique(segment.documents.document_rows[space.visible[start : start + len(segment.index)]])
        found += segment.documents.documents.select(["source", "id", "title"]).take(live).to_pylist()
    return found[::-1]


def current_space(stores: Stores) -> Space:
    """The build's passages and all that has been ingested, by any process, up to now."""
    return stores.derived(_Ingested).caught_up()
