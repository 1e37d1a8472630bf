"""Measures how much of the exact top ten a walk over the HNSW graph finds."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from sense_pipelines.progress import Progress
from sense_pipelines.steps.embeddings.build import embed_once
from sense_runtime.kernels.arrays import Hnsw, Scores, Vectors
from sense_runtime.models.embedding.base import Embedder
from sense_runtime.retrieval.cone import WIDEST_DEGREES, Cone
from sense_runtime.retrieval.corpus import Corpus, Segment
from sense_runtime.retrieval.knn import NEAREST, KnnSearch

DEPTH = 10
_QUERIES = 200
_QUERY_WORDS = 8
_WANTED_RECALL = 0.99
_WIDTHS = (128, 192, 256, 384, 512, 768, 1024, 1536, 2048)
_TIE = 1e-6


def trial_queries(corpus: Corpus, embedder: Embedder, progress: Progress, seed: int) -> Vectors:
    """A few words from the middle of passages. Like questions, and unlike whole passages, they lie off the graph."""
    rows = np.random.default_rng(seed).integers(len(corpus), size=_QUERIES).tolist()
    texts = [corpus.passage(row).text.split() for row in rows]
    parts = (words[max(len(words) - _QUERY_WORDS, 0) // 2 :][:_QUERY_WORDS] for words in texts)
    return embed_once([embedder.identity.query_prefix + " ".join(p) for p in parts], embedder, progress)[0]


def walked(corpus: Corpus, graph: Hnsw | None, width: int = 0) -> Corpus:
    """A build's space, searched through this graph or, with none, exactly."""
    index = copy(corpus.segments[0].index)
    index.hnsw, index.ef_search = graph, width
    return Corpus([Segment(corpus.segments[0].documents, index)])


def apexes_for(corpus: Corpus, queries: Vectors) -> Vectors:
    """As after a move: every other query looks from its own best passage, and the rest from an unrelated one."""
    best = np.array([KnnSearch(corpus, query).top_k(NEAREST, 1)[0][0] for query in queries])
    best[1::2] = np.roll(best[1::2], 1)
    places = corpus.vectors(best)
    apexes: Vectors = places - (places * queries).sum(axis=1, keepdims=True) * queries
    return apexes


class Trial:
    """Each query is asked for its nearest passages, and then as a cone from a passage."""

    def __init__(self, corpus: Corpus, queries: Vectors) -> None:
        exact = walked(corpus, None)
        self._queries = queries
        self._apexes = apexes_for(exact, queries)
        self._truth = self._ask(exact)

    def recalls(self, corpus: Corpus) -> dict[str, float]:
        return {kind: recall(found, self._truth[kind]) for kind, found in self._ask(corpus).items()}

    def _ask(self, corpus: Corpus) -> dict[str, list[Scores]]:
        aims = (KnnSearch(corpus, *both) for both in zip(self._queries, self._apexes, strict=True))
        return {
            "nearest passages": [KnnSearch(corpus, query).top_k(NEAREST, DEPTH)[1] for query in self._queries],
            "cones": [Cone(aim, corpus.everything, WIDEST_DEGREES).top_k(DEPTH)[1] for aim in aims],
        }


def recall(found: Sequence[Scores], truth: Sequence[Scores]) -> float:
    """By score, so that one of several equal passages is as good as another."""
    hits = sum(int((scores >= true[-1] - _TIE).sum()) for scores, true in zip(found, truth, strict=True) if len(true))
    return hits / total if (total := sum(map(len, truth))) else 1.0


def narrowest_walk(corpus: Corpus, graph: Hnsw, queries: Vectors) -> int:
    """The least width that reaches the wanted recall. 0 if none does: these vectors are better scanned."""
    trial = Trial(corpus, queries)
    return next((w for w in _WIDTHS if min(trial.recalls(walked(corpus, graph, w)).values()) >= _WANTED_RECALL), 0)
