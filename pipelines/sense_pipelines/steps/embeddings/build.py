"""Writes the `embeddings` artifact: a LanceDB table of passages and their vectors."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from sense_pipelines.progress import Progress
from sense_pipelines.steps.embeddings.cache import EmbeddingCache
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import map_arrow, vector_column
from sense_runtime.artifacts.documents import searched_texts
from sense_runtime.models.embedding.base import Embedder


def build_embeddings(chunks: Path, embedder: Embedder, out: Path, progress: Progress) -> int:
    """Returns how many texts were embedded, as opposed to found in the cache."""
    import lancedb  # It takes seconds, which a build that changes nothing is spared.

    passages = pa.table(map_arrow(chunks / layout.PASSAGES_FILE))
    vectors, embedded = EmbeddingCache(embedder).embed(_texts(passages, embedder), progress)
    table = passages.append_column("vector", vector_column(vectors))
    lancedb.connect(out).create_table(layout.LANCE_TABLE, table, schema=table.schema)
    return embedded


def unembedded_rows(chunks: Path, embedder: Embedder) -> list[int]:
    """One passage for each text that the cache lacks."""
    return EmbeddingCache(embedder).lacking(_texts(pa.table(map_arrow(chunks / layout.PASSAGES_FILE)), embedder))


def embed_ahead(chunks: Path, rows: Sequence[int], embedder: Embedder, progress: Progress) -> None:
    """Add these passages to the cache. Many processes can do so at once."""
    passages = pa.table(map_arrow(chunks / layout.PASSAGES_FILE).take(rows))
    EmbeddingCache(embedder).fill(_texts(passages, embedder), progress)


def read_embeddings(folder: Path) -> pa.Table:
    import lancedb

    return lancedb.connect(folder).open_table(layout.LANCE_TABLE).to_arrow()


def _texts(passages: pa.Table, embedder: Embedder) -> list[str]:
    return [embedder.identity.passage_prefix + text for text in searched_texts(passages)]
