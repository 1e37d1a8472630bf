"""The baseline for text search: sentence-transformers, and LanceDB's hybrid search over both of its indexes."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import lancedb
import pyarrow as pa

from benchmarks.scale.timing import interleaved
from sense_pipelines.steps.embeddings.build import read_embeddings
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.documents import searched_texts
from sense_runtime.artifacts.stores import Stores
from sense_runtime.home import make_folder, replacing_folder, sense_home
from sense_runtime.models.embedding.model_store import model_folder

_ROWS_IN_A_PARTITION = 200
_PROBES = 20
_TRIALS = 5


def library_model(stores: Stores, trial: str | list[str]) -> Any:
    """The build's own model files, as they are stored or in 32-bit floats, whichever embeds `trial` more quickly."""
    from sentence_transformers import SentenceTransformer

    folder = str(model_folder(stores.identity.details["files"]))
    models = [SentenceTransformer(folder, device="cpu"), SentenceTransformer(folder, device="cpu").float()]
    seconds = interleaved({number: model.encode for number, model in enumerate(models)}, [trial] * _TRIALS, 1)[0]
    return models[min(seconds, key=lambda number: min(seconds[number]))]


def library_tables(stores: Stores, build: str) -> dict[str, Any]:
    """A table for each of LanceDB's two quickest kinds of vector index. They are kept, since large ones take long."""
    partitions = len(stores.index) // _ROWS_IN_A_PARTITION + 1
    indexes = {
        "IvfSq": lancedb.index.IvfSq(distance_type="dot", num_partitions=partitions),
        "HnswSq": lancedb.index.HnswSq(distance_type="dot"),
    }
    if not (folder := make_folder(sense_home() / "benchmarks" / "scale") / f"lancedb-{build}").exists():
        passages = read_embeddings(stores.folder(layout.EMBEDDINGS))
        rows = passages.select(["id", "title", "location", "vector"])
        rows = rows.append_column("text", pa.array(searched_texts(passages)))
        with replacing_folder(folder) as unfinished:
            for name, config in indexes.items():
                table = lancedb.connect(unfinished).create_table(name, rows)
                table.create_index("text", config=lancedb.index.FTS())
                table.create_index("vector", config=config)
    return {name: lancedb.connect(folder).open_table(name) for name in indexes}


def library_searches(stores: Stores, build: str, k: int) -> dict[str, Callable[[str], Any]]:
    """From text to hits, in each of the `library_tables`."""
    model = library_model(stores, "Which of the two is the quicker on a question?")

    def search(table: Any, question: str) -> Any:
        # Quotation marks would make it a phrase query.
        query = table.search(query_type="hybrid").vector(model.encode(question)).text(re.sub(r"[\"']", " ", question))
        query = query.distance_type("dot").nprobes(_PROBES).select(["id", "title", "location", "text"])
        return query.limit(k).to_list()

    tables = library_tables(stores, build)
    return {f"sentence-transformers + LanceDB {name}": partial(search, table) for name, table in tables.items()}
