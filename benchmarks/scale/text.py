"""Times the work that starts from text: a whole search, and embedding in a build."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.environment import settings
from benchmarks.scale import names
from benchmarks.scale.library_baseline import library_model, library_searches, library_tables
from benchmarks.scale.timing import Sample, interleaved
from sense_pipelines.progress import LoggedProgress
from sense_pipelines.steps.embeddings.build import embed_once
from sense_runtime.artifacts.documents import searched_texts
from sense_runtime.engine.pack import leased_build, open_build
from sense_runtime.kernels.arrays import Vectors

_HITS = 10
_QUESTIONS = 400
_TURN = 10
_BATCHES = 3
_TEXTS_IN_A_BATCH = 768


def prepare_peers(folder: Path) -> None:
    with open_build(folder) as engine, leased_build(engine) as build:
        library_tables(build.stores, build.header.id)


def searches(folder: Path, questions: Sequence[str]) -> list[Sample]:
    with open_build(folder) as engine, leased_build(engine) as build:
        peers = library_searches(build.stores, build.header.id, _HITS)
        systems = {names.SENSE: lambda question: engine.search(question, k=_HITS), **peers}
        seconds = interleaved(systems, questions[:_QUESTIONS], _TURN)[0]
        return [Sample(names.TEXT_TO_HITS, len(build.stores.index), name, seconds[name]) for name in systems]


def embedding(folder: Path) -> list[Sample]:
    """Sense goes through the build's own step, with an empty cache to which it writes each shard."""
    with open_build(folder) as engine, leased_build(engine) as build:
        embedder = build.stores.embedder
        texts = searched_texts(build.stores.documents.passages[: _BATCHES * _TEXTS_IN_A_BATCH])

        def in_a_build(batch: Sequence[str]) -> Vectors:
            with TemporaryDirectory() as home, settings(SENSE_HOME=home):
                return embed_once(batch, embedder, LoggedProgress(lambda line: None))[0]

        systems = {names.SENSE: in_a_build, names.LIBRARY: library_model(build.stores, texts[:32]).encode}
        batches = [texts[start::_BATCHES] for start in range(_BATCHES)]
        seconds, vectors = interleaved(systems, batches, 1, warm_with=texts[:64])
        least = min(float((ours * theirs).sum(axis=1).min()) for ours, theirs in zip(*vectors.values(), strict=True))
        return [Sample(names.EMBEDDING, len(batches[0]), name, seconds[name], least) for name in systems]
