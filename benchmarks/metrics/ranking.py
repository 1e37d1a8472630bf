"""Recall, precision and nDCG at k, and each system's ranked list of documents. "@k" counts distinct documents."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

from sense_runtime import Engine
from sense_runtime.evaluation.baselines import BASELINES, Baselines
from sense_runtime.evaluation.systems import SENSE

# A question to its documents' ids, best first.
Ranker = Callable[[str], list[str]]

# Passages asked for, so that ten distinct documents remain where documents have several.
DEPTH = 40


def distinct(documents: Iterable[str]) -> list[str]:
    """Each document at the rank of its best passage."""
    return list(dict.fromkeys(documents))


def sense_ranker(engine: Engine) -> dict[str, Ranker]:
    def rank(question: str) -> list[str]:
        hits = engine.call("vector_search", {"query": question, "k": DEPTH}).data["hits"]
        return distinct(hit["document"] for hit in hits)

    return {SENSE: rank}


def baseline_rankers(baselines: Baselines, names: Sequence[str] = BASELINES, depth: int = DEPTH) -> dict[str, Ranker]:
    def rank(name: str, question: str) -> list[str]:
        return distinct(passage.document for passage in baselines.top(name, question, depth))

    return {name: partial(rank, name) for name in names}


def recall_at(k: int, ranked: Sequence[str], relevant: Collection[str]) -> float:
    return sum(document in relevant for document in ranked[:k]) / len(relevant)


def precision_at(k: int, ranked: Sequence[str], relevant: Collection[str]) -> float:
    return sum(document in relevant for document in ranked[:k]) / k


def ndcg_at(k: int, ranked: Sequence[str], relevant: Collection[str]) -> float:
    gain = sum(1 / math.log2(rank + 2) for rank, document in enumerate(ranked[:k]) if document in relevant)
    return gain / sum(1 / math.log2(rank + 2) for rank in range(min(k, len(relevant))))
