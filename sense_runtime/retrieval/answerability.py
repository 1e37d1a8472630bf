"""Judges whether what a search found is on the query's subject at all, and whether it covers the query.

Both are logistic models. Their features are shares of the query's terms, and cosines that are scaled by the build's own
calibration, so one set of weights serves every embedder. `python -m benchmarks fit status` fits them.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sense_runtime.artifacts.stores import Stores
from sense_runtime.kernels.bm25 import bm25_idf
from sense_runtime.retrieval.linear_model import STATUS_WEIGHTS_FILE, linear_score, load_weights
from sense_runtime.retrieval.multihop.first_hop import term_proximity
from sense_runtime.retrieval.query import Query
from sense_runtime.retrieval.table_text.row_scan import RowMatches
from sense_runtime.text.names import named_things
from sense_runtime.text.words import is_discriminative

FEATURES = {
    "bias": "Always 1",
    "cosine": "The best hit's cosine, from that of unrelated questions (0) to 1",
    "prominence": "The same, from the query's mean cosine to the corpus",
    "coverage": "The most of the query's terms, by IDF, that one of the first hits holds",
    "joint_coverage": "The share that they hold together",
    "bigrams": "The most of the query's pairs of words that one of them holds as pairs",
    "unknown": "The share of its terms that no passage holds",
    "length": "The logarithm of its number of terms, since a long query is seldom covered",
    "subject": "The share of it that names the subject of one of the first hits",
    "names": "It names something",
    "names_not_first": "The share of those names that the best hit lacks",
    "names_not_leading": "The share that the first hits lack",
}
RELATED, COVERED = load_weights(STATUS_WEIGHTS_FILE, related=FEATURES, covered=FEATURES)

# Fewer than one foreign question in a hundred has this cosine. A query of a word or two may have nothing else.
_NEAR = 0.3
# A smaller pack counts as this large. It lacks many common words, which would otherwise outweigh all that it has.
_MIN_PASSAGES = 5_000
_LEADING = 3
_TERMS_LISTED = 4


@dataclass(frozen=True)
class Verdict:
    features: Mapping[str, float]
    absent: tuple[str, ...] = ()
    """The query's names and years that nothing found holds."""
    elsewhere: tuple[str, ...] = ()
    """Those that only the later hits hold."""
    unknown: tuple[str, ...] = ()
    """Its other words that nothing found holds, the rarest first."""

    @property
    def is_related(self) -> bool:
        return bool(self.features) and (self.features["cosine"] >= _NEAR or linear_score(self.features, RELATED) >= 0)

    @property
    def is_covered(self) -> bool:
        return self.is_related and not self.absent and linear_score(self.features, COVERED) >= 0


def judge(stores: Stores, query: Query, rows: Sequence[int], matches: RowMatches = RowMatches()) -> Verdict:  # noqa: B008
    """`rows` are the passages found, the best first. The query must have been embedded."""
    terms_of, keywords = query.corpus.analyzer.terms, query.keywords
    cells = (
        cell for found in matches.tables for row in found.rows for cell in (*row.cells, *found.table.columns) if cell
    )
    in_tables = set(terms_of("\n".join([*cells, *(f"{one.table.id} {one.table.comment}" for one in matches.tables)])))
    in_tables_mask = np.array([term in in_tables for term in keywords.terms], np.bool_)
    held = [in_tables_mask | query.terms_in(rows[:count]) for count in (1, _LEADING, len(rows))]
    lacking = [{term for term, has in zip(keywords.terms, mask, strict=True) if not has} for mask in held]
    names = named_things(query.text, query.words)
    not_first, not_leading, absent = ([name for name in names if _is_missing(query, name, gone)] for gone in lacking)
    term_weights = keywords.weights()
    rarest = sorted(query.words, key=lambda word: -term_weights.get(query.term_of(word), 0))
    unknown = [
        query.text[word.start : word.end]
        for word in rarest
        if is_discriminative(word) and query.term_of(word) in lacking[-1]
    ]
    others = tuple(dict.fromkeys(word for word in unknown if not any(word in name for name in names)))[:_TERMS_LISTED]
    if not rows:
        return Verdict({}, tuple(absent), (), others)
    idf = bm25_idf(keywords.postings.counts, max(len(query.corpus), _MIN_PASSAGES))
    leading, shares = np.array(rows[:_LEADING], np.int64), idf / (idf.sum() or 1)
    cosine, unrelated = float(query.cosines(leading).max()), stores.index.calibration.unrelated_cosine
    subjects = [query.entity_matches[row].share for row in rows[:_LEADING] if row in query.entity_matches]
    features = {
        "bias": 1.0,
        "cosine": (cosine - unrelated) / max(1 - unrelated, 1e-6),
        "prominence": (cosine - query.mean_cosine) / max(1 - query.mean_cosine, 1e-6),
        "coverage": max(float(shares @ query.terms_in([row])) for row in rows[:_LEADING]),
        "joint_coverage": float(shares @ held[1]),
        "bigrams": float(term_proximity(query, leading)["bigrams"].max()),
        "unknown": float(shares @ ((keywords.postings.counts == 0) & ~in_tables_mask)),
        "length": math.log(max(1, len(keywords.terms))),
        "subject": max(subjects, default=0.0),
        "names": float(bool(names)),
        "names_not_first": len(not_first) / max(1, len(names)),
        "names_not_leading": len(not_leading) / max(1, len(names)),
    }
    return Verdict(features, tuple(absent), tuple(name for name in not_first if name not in absent), others)


def _is_missing(query: Query, name: str, lacking: set[str]) -> bool:
    """Whether most of the name, by IDF, is among the terms that are lacking. Its other forms are not required."""
    weights = query.keywords.weights()
    own = {term: weights[term] for term in query.corpus.analyzer.terms(name) if term in weights}
    return sum(weight for term, weight in own.items() if term in lacking) > sum(own.values()) / 2
