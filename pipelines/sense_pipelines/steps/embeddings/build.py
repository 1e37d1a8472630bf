"""Embeds the texts that the vector store lacks, and writes the `embeddings` artifact.

The artifact is a LanceDB table of this build's passages and vectors alone, so that a build can be moved or pushed.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sense_pipelines.progress import Progress
from sense_pipelines.steps.embeddings.store import VectorStore, store_folder, text_keys
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import as_numpy, map_arrow, vector_column, whole
from sense_runtime.artifacts.documents import searched_texts
from sense_runtime.kernels.arrays import Vectors
from sense_runtime.models.embedding.base import Embedder

# Each batch is committed as soon as it is embedded, so an interrupted run loses at most this many texts.
_BATCH_TEXTS = 256


def build_embeddings(chunks: Path, embedder: Embedder, out: Path, progress: Progress) -> int:
    """Returns how many texts were embedded, as opposed to found in the store."""
    if not (passages := _passages(chunks)):
        return 0
    import lancedb  # It takes a second, which a pack without documents is spared.

    vectors, embedded = embed_once(searched_texts(passages, embedder.identity.passage_prefix), embedder, progress)
    table = passages.append_column("vector", vector_column(vectors))
    lancedb.connect(out).create_table(layout.LANCE_TABLE, table, schema=table.schema)
    return embedded


def read_embeddings(folder: Path, columns: list[str] | None = None) -> pa.Table:
    import lancedb

    query = lancedb.connect(folder).open_table(layout.LANCE_TABLE).search().limit(None)
    return (query.select(columns) if columns else query).to_arrow()


def read_vectors(folder: Path, dimension: int) -> Vectors:
    if not any(folder.iterdir()):
        return np.empty((0, dimension), np.float32)
    return as_numpy(whole(read_embeddings(folder, ["vector"])["vector"]))


def embed_once(
    texts: Sequence[str], embedder: Embedder, progress: Progress, *, expect_new: bool = False
) -> tuple[Vectors, int]:
    """A vector for each text, which must carry its prefix, and how many texts the store lacked.

    With `expect_new`, the store is searched only if these same texts were asked for before.
    """
    store, keys = VectorStore(store_folder(embedder.identity)), text_keys(texts)
    vectors = np.zeros((len(texts), embedder.identity.dimension), np.float32)
    first = as_numpy(pc.index_in(keys, keys))
    is_first = first == np.arange(len(texts))
    is_retry = store.record_use(keys)
    new = np.flatnonzero(is_first if expect_new and not is_retry else is_first & ~store.read_into(vectors, keys))
    if len(new):
        with progress.task("embedding", len(new), "texts") as advance:
            for start in range(0, len(new), _BATCH_TEXTS):
                rows = new[start : start + _BATCH_TEXTS]
                vectors[rows] = embedder.embed([texts[row] for row in rows])
                store.add(pa.record_batch({"key": keys.take(rows), "vector": vector_column(vectors[rows])}))
                advance(len(rows))
    vectors[~is_first] = vectors[first[~is_first]]
    return vectors, len(new)


def unembedded_rows(chunks: Path, embedder: Embedder) -> list[int]:
    """The first passage with each text that the store lacks."""
    keys = text_keys(searched_texts(_passages(chunks), embedder.identity.passage_prefix))
    is_stored = pc.is_in(keys, VectorStore(store_folder(embedder.identity)).keys())
    return list(pc.index_in(keys, keys).filter(pc.invert(is_stored)).unique().to_pylist())


def embed_shard(chunks: Path, rows: Sequence[int], embedder: Embedder, progress: Progress) -> None:
    """Add some of the `unembedded_rows` to the store. Many processes can do so at once.

    The batches are those of an unsharded build, since a model's rounding depends on the other texts in a batch.
    """
    embed_once(
        searched_texts(_passages(chunks).take(rows), embedder.identity.passage_prefix),
        embedder,
        progress,
        expect_new=True,
    )


def _passages(chunks: Path) -> pa.Table:
    return pa.table(map_arrow(chunks / layout.PASSAGES_FILE))
