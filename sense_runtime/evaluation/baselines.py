"""Baseline retrievers: dense top-k, reranking, Rocchio feedback, hybrid and BM25, on Sense's data and embedder."""

from collections import Counter

import numpy as np

from sense_runtime.artifacts.documents import Passage
from sense_runtime.kernels.arrays import Scores
from sense_runtime.kernels.top_k import top_rows
from sense_runtime.models.embedding.base import Embedder, normalize
from sense_runtime.retrieval.bm25 import Keywords, fuse
from sense_runtime.retrieval.corpus import Corpus

BASELINES = ("naive", "reranked", "iterative", "hybrid")

_RERANKED_POOL = 100
# Rocchio's feedback, with its textbook weight.
_FEEDBACK_HITS = 3
_FEEDBACK_WEIGHT = 0.75


class Baselines:
    def __init__(self, corpus: Corpus, embedder: Embedder) -> None:
        self._corpus = corpus
        self._embedder = embedder

    def top(self, system: str, question: str, k: int) -> list[Passage]:
        """`system` is the name of one of the rankers below."""
        return [self._corpus.passage(row) for row in getattr(self, system)(question, k)]

    def naive(self, question: str, k: int) -> list[int]:
        """Cosine top-k."""
        return _best(self._cosines(question), k)

    def reranked(self, question: str, k: int) -> list[int]:
        """The nearest hundred, reordered by cosine plus the share of the question's words that they hold."""
        terms = self._corpus.analyzer.terms
        cosines, asked = self._cosines(question), set(terms(question))
        pool = _best(cosines, max(k, _RERANKED_POOL))
        # Overlap runs from 0 to 1, and is scaled to the pool's cosines, whose range differs between models.
        spread = float(cosines[pool[0]] - cosines[pool[-1]]) if pool else 0

        def score(row: int) -> float:
            overlap = len(asked.intersection(terms(self._corpus.passage(row).searched_text))) / max(len(asked), 1)
            return float(cosines[row]) + spread * overlap

        return sorted(pool, key=score, reverse=True)[:k]

    def iterative(self, question: str, k: int) -> list[int]:
        """A second search, with the query moved towards its first hits."""
        query = self._embedder.embed_queries([question])[0]
        if not (first := _best(self._corpus.cosines(query), _FEEDBACK_HITS)):
            return []
        refined = normalize(query + np.float32(_FEEDBACK_WEIGHT) * self._corpus.vectors(first).mean(axis=0))
        return _best(self._corpus.cosines(refined), k)

    def hybrid(self, question: str, k: int) -> list[int]:
        """Sense's own fusion of keywords and vectors."""
        return _best(fuse(Keywords.of(self._corpus, question).bm25(), self._cosines(question)), k)

    def bm25(self, question: str, k: int) -> list[int]:
        return _best(Keywords.of(self._corpus, question).bm25(), k)

    def blind(self, question: str, k: int) -> list[int]:
        """A control that ignores the question: the start of each table and document in turn."""
        seen: Counter[tuple[str, str]] = Counter()
        turns = []
        for segment in self._corpus.segments:
            passages = segment.documents.passages
            for key in zip(passages["document"].to_pylist(), passages["title"].to_pylist(), strict=True):
                turns.append(seen[key])
                seen[key] += 1
        return _best(-np.array(turns, np.float32), k)

    def _cosines(self, question: str) -> Scores:
        return self._corpus.cosines(self._embedder.embed_queries([question])[0])


def _best(scores: Scores, k: int) -> list[int]:
    return list(top_rows(scores, k).tolist())
