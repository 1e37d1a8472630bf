"""The search of `sense_path`: passages that lead from one concept to another."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.kernels.arrays import Mask
from sense_runtime.navigation.affinity import Affinity, among_documents, joint_affinity, resolve_affinity, term_weights
from sense_runtime.navigation.viewpoint import LookResult, Viewpoint
from sense_runtime.navigation.weights import WEIGHTS
from sense_runtime.retrieval.corpus import Corpus
from sense_runtime.retrieval.pipeline import Hit

_POOL_PER_HIT = 8


def find_path(
    view: Viewpoint, names: Sequence[str], allowed: Mask, steps: int, k: int, *, may_confine: bool
) -> LookResult:
    """The hits in order, each with its step as its reason.

    Reports of one kind use the same words, so a path whose ends are both in one long document stays inside it.
    """
    corpus, summary = view.corpus, ""
    ends = among_documents([resolve_affinity(view, name, allowed) for name in names])
    if may_confine and (rows := _shared_document(corpus, ends)) and np.count_nonzero(allowed) > len(rows):
        summary = (
            f"kept inside {corpus.passage(rows.start).document}, which has both ends; filter by document to choose"
        )
        allowed = allowed & (corpus.document_rows == corpus.document_rows[rows.start])
        ends = [resolve_affinity(view, name, allowed) for name in names]
    waypoints = _waypoints(corpus, ends, allowed, steps, k)
    hits = [replace(hit, reason=label) for label, group in waypoints.items() for hit in group]
    return LookResult(hits, term_weights(ends), summary, notes=(summary,) if summary else ())


def _shared_document(corpus: Corpus, ends: Sequence[Affinity]) -> range | None:
    """The rows of the long document that is likeliest to hold both ends, if one has a fair match for each."""
    start, end = (_best_by_document(corpus, affinity) for affinity in ends)
    both = {rows: start[rows] * end[rows] for rows in start if rows in end}
    best = max(both, key=both.__getitem__, default=None)
    return best if best and ends[0].parents.in_long_document[best.start] else None


def _waypoints(corpus: Corpus, ends: Sequence[Affinity], allowed: Mask, steps: int, k: int) -> dict[str, list[Hit]]:
    """Return the two ends and, between them, parents tied to both. A waypoint favours the end that is nearer."""
    parents, first = ends[0].parents, next(iter(ends[0].seeds))
    last = next((row for row in ends[1].seeds if row != first or not parents.in_long_document[row]), first)
    available, joint = allowed.copy(), joint_affinity(ends)
    ids = [corpus.passage(row).id for row in (first, last)]
    visited: Counter[str] = Counter()

    def title(row: int) -> str:
        return "" if parents.in_long_document[row] else corpus.passage(row).title

    def hit(row: int) -> Hit:
        own = parents.rows_of(row)
        # Where there is little else, the waypoints are inside the ends' own parents.
        available[own if len(own) < np.count_nonzero(allowed) / 3 else [row]] = False
        visited.update(filter(None, [title(row)]))
        via = tuple(id_ for id_, affinity in zip(ids, ends, strict=True) if affinity.links[row] >= WEIGHTS.in_view)
        return Hit(corpus.passage(row), float(joint[row]), via, analyzer=corpus.analyzer)

    start, end = ([replace(hit(row), score=1.0, via=())] for row in (first, last))
    fractions = 0.5 + WEIGHTS.path_bias * (np.linspace(-1, 1, steps) if steps > 1 else np.zeros(1))
    found: dict[int, list[Hit]] = {}
    # From the middle outwards, so that what suits both ends alike stands in the middle.
    for step in np.argsort(np.abs(fractions - 0.5), kind="stable").tolist():
        raise_if_cancelled()
        scores = np.where(available, joint_affinity(ends, [1 - fractions[step], fractions[step]]), np.float32(-np.inf))
        titles = {row: title(row) for row in parents.best(scores, _POOL_PER_HIT * k).tolist()}
        found[step] = []
        while titles and len(found[step]) < k:
            row = max(titles, key=lambda row: scores[row] * WEIGHTS.repeated_title ** visited[titles[row]])
            found[step].append(hit(row))
            del titles[row]
    between = filter(None, (found[step] for step in range(steps)))
    return {"start": start, **{f"step {number}": hits for number, hits in enumerate(between, 1)}, "end": end}


def _best_by_document(corpus: Corpus, affinity: Affinity) -> dict[range, float]:
    fair = [(row, weight) for row, weight in affinity.matches.items() if weight >= WEIGHTS.fair_match]
    return {corpus.rows_of_document(row): weight for row, weight in reversed(fair)}
