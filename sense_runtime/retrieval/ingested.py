"""Keeps ingested items searchable: catches up on the state store's log, into segments held in memory.

The store keeps each indexed segment too, so that other processes and later ones need not index it again.
"""

import hashlib
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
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
from sense_runtime.indexing.passages import PassageTableBuilder
from sense_runtime.models.embedding.base import Vectors
from sense_runtime.pack.model import INGESTED
from sense_runtime.retrieval.corpus import Corpus, Segment, base_corpus, segment_tables
from sense_runtime.retrieval.segments import Logged, deserialize, is_worth_keeping, partition, serialize
from sense_runtime.state.model import Item, LogEntry


class _Ingested:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._lock = threading.Lock()
        self._logged: dict[str, Logged] = {}
        """By id, the latest last."""
        self._seen = 0
        self._segments: dict[str, Segment] = {}
        """By a hash of all that they are made from."""
        self._settings = hash_value([BUILD_FORMAT, stores.identity.digest, stores.settings.chunking.model_dump()])
        self._space = stores.derived(base_corpus)

    def caught_up(self) -> Corpus:
        # Outside the lock, or calls would wait for a slow store one after another.
        logged = self._stores.state.entries_after(self._seen)
        with self._lock:
            if entries := [(entry, stored) for entry, stored in logged if entry.number > self._seen]:
                self._add(entries)
            return self._space

    def _add(self, entries: list[tuple[LogEntry, bytes]]) -> None:
        for entry, stored in entries:
            self._logged.pop(entry.id, None)
            if entry.item:
                digest = hashlib.sha256(entry.item.model_dump_json().encode()).digest()
                self._logged[entry.id] = Logged(entry.item, stored, digest)
        runs = {self._name(run): run for run in partition(list(self._logged.values()))}
        # First, so that forgotten text goes even if the rest fails. A store that is read-only keeps what it has.
        with suppress(SenseError):
            self._stores.state.drop_segments_except(list(runs))
        self._segments = {name: self._segments.get(name) or self._open(name, run) for name, run in runs.items()}
        self._space = Corpus([*self._stores.derived(base_corpus).segments, *self._segments.values()])
        self._seen = entries[-1][0].number

    def _name(self, run: Sequence[Logged]) -> str:
        return hashlib.sha256(b"".join([self._settings.encode(), *(one.digest for one in run)])).hexdigest()

    def _open(self, name: str, run: Sequence[Logged]) -> Segment:
        if not is_worth_keeping(run):
            return Segment.of(self._indexed(run))
        if (tables := deserialize(self._stores.state.segment(name))) is None:
            tables = self._indexed(run)
            with suppress(SenseError):  # A store that cannot be written only makes the next start slower.
                self._stores.state.save_segment(name, serialize(tables))
        return Segment.of(tables)

    def _indexed(self, run: Sequence[Logged]) -> dict[str, pa.Table]:
        raise_if_cancelled()
        prepared = [prepare(self._stores, one.item, one.vectors) for one in run]
        documents = pa.Table.from_pylist([item.document for item in prepared], layout.DOCUMENTS)
        rows = [passage | {"document_row": row} for row, item in enumerate(prepared) for passage in item.passages]
        vectors = np.concatenate([item.vectors for item in prepared])
        return segment_tables(documents, pa.Table.from_pylist(rows, layout.PASSAGES), vectors, linked=True)


@dataclass(frozen=True)
class Prepared:
    document: dict[str, Any]
    passages: list[dict[str, Any]]
    vectors: Vectors
    stored: bytes
    """The vectors for the state store, after a hash of the model and the texts that they belong to."""


def prepare(stores: Stores, item: Item, stored: bytes = b"") -> Prepared:
    """Cut an item into passages, and embed them unless `stored` holds their vectors from this very model."""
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
    return Prepared(tables.document_rows[0], tables.passage_rows, vectors, stored)


def built_ids(stores: Stores, ids: Sequence[str]) -> list[str]:
    """Those that the build's own documents or passages have. An item of such an id would hide them from `read`."""
    wanted = pa.array(ids, pa.string())
    columns = stores.documents.documents["id"], stores.documents.passages["id"]
    return [id_ for column in columns for id_ in column.filter(pc.is_in(column, wanted)).to_pylist()]


def ingested_documents(stores: Stores) -> list[dict[str, str]]:
    """The source, id and title of each item, the latest first."""
    tables = (segment.documents.documents for segment in current_corpus(stores).segments[1:])
    return [row for table in tables for row in table.select(["source", "id", "title"]).to_pylist()][::-1]


def current_corpus(stores: Stores) -> Corpus:
    """The build's passages and all that has been ingested, by any process, up to now."""
    return stores.derived(_Ingested).caught_up()
