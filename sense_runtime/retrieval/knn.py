"""k-nearest-neighbour search: an exact scan of the quantized vectors, or an approximate search in a large pack."""

from collections.abc import Sequence

import numpy as np

from sense_runtime.artifacts.index import Index
from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.concurrency.parallel import parallel_map
from sense_runtime.kernels.arrays import Mask, Objective, Rows, Scores, Vectors
from sense_runtime.kernels.exact import dot_products, objective_scores, rescore, upper_bounds
from sense_runtime.kernels.hnsw_search import search_hnsw
from sense_runtime.kernels.quantized_dot import SLACK, estimate_dots, quantize_targets
from sense_runtime.kernels.sign_scan import scan_signs, search_signs
from sense_runtime.kernels.top_k import top_rows
from sense_runtime.lazy import lazy
from sense_runtime.retrieval.corpus import Corpus

NEAREST = Objective(cosine=1.0)

_EVERY_ROW = np.empty(0, np.int64)
_NO_SCORES = np.empty(0, np.float32)
# Waking a thread costs about a tenth of scanning this many rows.
_ROWS_PER_TASK = 32_768
# Raising HNSW's ef by one costs as much time as scanning this many rows.
_SCANNED_ROWS_PER_EF = 100
# And as scanning the signs of this many.
_SIGN_ROWS_PER_EF = 1_500
# With a filter that keeps less than this, gathering those rows is quicker than scanning all signs.
_MIN_SIGN_SCAN_SHARE = 0.03
# The k for which a build tunes its shortlist.
_TUNED_K = 10
# Gathering rows is slower than a sequential scan, so it pays only for a filter that keeps less than this.
_MAX_GATHER_SHARE = 0.25

# The estimated dot products with each target, and the slack that bounds their rounding error.
_Estimates = tuple[Scores, float]
TopK = tuple[Rows, Scores]


class KnnSearch:
    """Searches along one unit direction, from an apex or the zero vector. They share one scan of the codes."""

    def __init__(self, corpus: Corpus, direction: Vectors, apex: Vectors | None = None, repeats: bool = False) -> None:
        """With `repeats`, they share one scan of the signs too, which makes a single search a little slower."""
        self.corpus = corpus
        self.direction = direction
        self.apex = apex if apex is not None and apex.any() else None
        self.targets = np.array([direction] if self.apex is None else [direction, self.apex], np.float32)
        self._scans: dict[Index, _Estimates] = {}
        self._repeats = repeats
        self._sign_scans: dict[Index, Scores] = {}

    def top_k(self, objective: Objective, k: int, allowed: Mask | None = None, bonus: Scores | None = None) -> TopK:
        """The k best rows and their scores, best first. A row's `bonus` adds to its score."""
        raise_if_cancelled()
        corpus = self.corpus
        allowed = corpus.everything if allowed is None else allowed
        bonus = _NO_SCORES if bonus is None else bonus
        unfiltered = allowed is corpus.everything
        found = self._search_segment(corpus.segments[0].index, objective, k, allowed, bonus, unfiltered)
        if len(corpus.segments) == 1:
            return found
        parts = [found]
        for segment, start in corpus.with_starts[1:]:
            rows, scores = self._search_segment(segment.index, objective, k, allowed[start:], bonus[start:], False)
            parts.append((rows + start, scores))
        rows, scores = map(np.concatenate, zip(*parts, strict=True))
        order = top_rows(scores, k)
        return rows[order], scores[order]

    def scores(self, objective: Objective, rows: Rows) -> Scores:
        """Score the rows exactly. One outside the objective's cone gets -inf."""
        vectors = self.corpus.vectors(rows)
        vectors.flags.writeable = False  # Like the mapped ones, so that one compiled form serves both.
        products = dot_products(vectors, self.targets)
        return objective_scores(products, self.targets, objective, self.corpus.everything[rows])

    @lazy
    def products(self) -> Scores:
        """Every row's dot product with the direction and the apex. In a pack with HNSW, they are estimates."""
        parts = []
        for index in (segment.index for segment in self.corpus.segments):
            parts.append(self._scan(index)[0] if index.hnsw else dot_products(index.vectors, self.targets))
        return np.concatenate(parts, axis=1)

    def _search_segment(
        self, index: Index, objective: Objective, k: int, allowed: Mask, bonus: Scores, unfiltered: bool
    ) -> TopK:
        size = len(index)
        allowed, bonus = allowed[:size], bonus[:size]
        count = size if unfiltered else int(np.count_nonzero(allowed))
        if not count or not k:
            return _EVERY_ROW, _NO_SCORES
        # The better half of the pool must hold k allowed rows and a few to spare, so a filter that keeps a tenth of the
        # rows makes ef ten times as large.
        ef = max(index.ef_search, 2 * (k + 2 + k // 4)) * size // count
        if index.signs and self._suits_signs(index, objective, bonus, count, ef):
            shortlist = max(int(index.shortlist * (max(k, _TUNED_K) / _TUNED_K) ** 0.5), 4 * k)
            if self._repeats and index not in self._sign_scans:
                self._sign_scans[index] = scan_signs(index.signs, self.targets[0])
            scanned = self._sign_scans.get(index, _NO_SCORES)
            found = search_signs(
                index.vectors, index.codes, index.signs, scanned, self.targets, objective, allowed, bonus, shortlist, k
            )
            if len(found[0]) == k:
                return found
        elif index.hnsw and (unfiltered or ef * _SCANNED_ROWS_PER_EF < count):
            rows, scores, frontier = search_hnsw(
                index.vectors, index.codes, index.hnsw, self.targets, objective, allowed, bonus, ef, k
            )
            if len(rows) == k:
                if not len(bonus):
                    return rows, scores
                # A row beyond the frontier can still lead by its bonus.
                allowed = allowed & (bonus > scores[-1] - frontier)
                allowed[rows] = True
        return self._exact_search(index, objective, k, allowed, bonus)

    def _suits_signs(self, index: Index, objective: Objective, bonus: Scores, count: int, ef: int) -> bool:
        """Whether a scan of the signs can rank for this objective, and is quicker than HNSW and than gathering."""
        size = len(index)
        if self.apex is not None or count < _MIN_SIGN_SCAN_SHARE * size or objective.cosine + objective.alignment <= 0:
            return False
        if len(bonus):  # Rows outside a cone could fill the shortlist by their bonus.
            return objective.min_cosine == objective.min_alignment == -np.inf
        return not index.hnsw or size < ef * _SIGN_ROWS_PER_EF

    def _exact_search(self, index: Index, objective: Objective, k: int, allowed: Mask, bonus: Scores) -> TopK:
        gather = index not in self._scans and np.count_nonzero(allowed) < _MAX_GATHER_SHARE * len(index)
        rows, errors = _EVERY_ROW, index.codes.errors
        if gather:
            rows = np.flatnonzero(allowed)
            errors, allowed, bonus = errors[rows], allowed[rows], bonus[rows] if len(bonus) else bonus
            errors.flags.writeable = False
        estimates, slack = _estimate(index, self.targets, rows) if gather else self._scan(index)
        bounds = upper_bounds(estimates[0], estimates[-1], errors, slack, self.targets, objective, allowed, bonus)
        items, scores = rescore(index.vectors, rows, bounds, top_rows(bounds, 2 * k), self.targets, objective, bonus, k)
        return rows[items] if gather else items, scores

    def _scan(self, index: Index) -> _Estimates:
        if index not in self._scans:
            self._scans[index] = _estimate(index, self.targets, _EVERY_ROW)
        return self._scans[index]


def share_scan(searches: Sequence[KnnSearch]) -> None:
    """Scan the codes once for several searches of one corpus. A segment with HNSW needs no scan."""
    targets = np.concatenate([knn.targets for knn in searches])
    ends = np.cumsum([len(knn.targets) for knn in searches])
    for index in (segment.index for segment in searches[0].corpus.segments if not segment.index.hnsw):
        estimates, slack = _estimate(index, targets, _EVERY_ROW)
        for knn, own in zip(searches, np.split(estimates, ends[:-1]), strict=True):
            knn._scans[index] = own, slack


def _estimate(index: Index, targets: Vectors, rows: Rows) -> _Estimates:
    weights, affine = quantize_targets(index.codes, targets)
    count = len(rows) or len(index)
    out = np.empty((len(targets), count), np.float32)

    def scan(start: int) -> None:
        estimate_dots(index.codes.packed, weights, affine, rows, start, min(start + _ROWS_PER_TASK, count), out)

    parallel_map(scan, range(0, count, _ROWS_PER_TASK))
    return out, float(affine[:, SLACK].max())
