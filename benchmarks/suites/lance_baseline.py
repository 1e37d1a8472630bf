"""LanceDB's own hybrid search, over the same passages and vectors as a build."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import lancedb
import pyarrow as pa

from benchmarks.metrics.ranking import DEPTH, Ranker, distinct
from sense_pipelines.steps.embeddings.build import read_embeddings
from sense_runtime import Engine
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.documents import searched_texts
from sense_runtime.engine.pack import leased_build


@contextmanager
def lance_search(engine: Engine, column: str) -> Iterator[Ranker]:
    """Rank a column's values with its defaults: exact vector search, stemmed full text, and reciprocal rank fusion."""
    with leased_build(engine) as build, TemporaryDirectory() as folder:
        passages = read_embeddings(build.stores.folder(layout.EMBEDDINGS))
        rows = passages.select([column, "vector"]).append_column("text", pa.array(searched_texts(passages)))
        table = lancedb.connect(folder).create_table("peer", rows)
        table.create_index("text", config=lancedb.index.FTS())

        def rank(question: str) -> list[str]:
            vector = build.stores.embedder.embed_queries([question])[0]
            # Quotation marks would make it a phrase query.
            query = table.search(query_type="hybrid").vector(vector).text(re.sub(r"[\"']", " ", question))
            return distinct(query.limit(DEPTH).to_arrow()[column].to_pylist())

        yield rank
