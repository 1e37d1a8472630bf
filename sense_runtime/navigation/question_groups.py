"""Groups questions that mean much the same, by average-linkage clustering of their embeddings."""

import threading
from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from sense_runtime.artifacts.stores import Stores
from sense_runtime.kernels.arrays import Vectors
from sense_runtime.text.language import UNRELATED_QUESTIONS

# As a share of the cosine distance between unrelated questions, which differs with the model.
_MAX_DISTANCE = 0.45


class _QuestionVectors:
    """Keeps the vectors of the last questions that were grouped, since the next call has mostly the same."""

    def __init__(self, stores: Stores) -> None:
        self._embedder = stores.embedder
        self._known: dict[str, Vectors] = {}
        self._lock = threading.Lock()
        unrelated = self._embedder.embed_queries(UNRELATED_QUESTIONS)
        self.unrelated_distance = 1 - float((unrelated @ unrelated.T)[np.triu_indices(len(unrelated), 1)].mean())

    def of(self, questions: Sequence[str]) -> Vectors:
        with self._lock:
            new = [question for question in questions if question not in self._known]
            known = self._known | dict(zip(new, self._embedder.embed_queries(new), strict=True))
            self._known = {question: known[question] for question in questions}
        return np.array([known[question] for question in questions])


def group_questions(stores: Stores, questions: Sequence[str]) -> list[list[int]]:
    """The indexes of each group's questions, in ascending order."""
    if len(questions) < 2:
        return [[0]] * len(questions)
    vectors = stores.derived(_QuestionVectors)
    tree = linkage(vectors.of(questions), "average", "cosine")
    numbers = fcluster(tree, _MAX_DISTANCE * vectors.unrelated_distance, "distance")
    return [np.flatnonzero(numbers == number).tolist() for number in np.unique(numbers)]
