"""The features that only the first hop has. They read a passage closely, which would cost too much at every hop."""

import math
from itertools import pairwise

import numpy as np

from sense_runtime.artifacts.index import hash_cues
from sense_runtime.kernels.arrays import Rows
from sense_runtime.kernels.hop_features import table_shares
from sense_runtime.kernels.proximity import PROXIMITY_FEATURES, proximity
from sense_runtime.retrieval.linear_model import Features
from sense_runtime.retrieval.query import Query
from sense_runtime.text.question_forms import has_form

# Proximity is judged on the first words of a longer query, since its cost grows with their square.
_MAX_WORDS = 200
_SHORT_QUERY_TERMS = 5


def first_hop_features(query: Query, rows: Rows, shared: Features) -> Features:
    """`shared` are the features that every hop has."""
    table = table_shares(query.corpus.arrays, rows)
    features = {
        **shared,
        "bm25": query.topic_bm25[rows],
        "cosine": (query.cosines(rows) - np.float32(query.top_cosine)) / np.float32(1.001 - query.mean_cosine),
        "table": table,
        "table_for_figure": table * _asks_for_figure(query.text),
        **term_proximity(query, rows),
    }
    length = np.float32(math.log(max(1, len(query.keywords.terms) / _SHORT_QUERY_TERMS)))
    return features | {f"{name}_if_long": features[name] * length for name in ("bm25", "coverage", "bigrams")}


def term_proximity(query: Query, rows: Rows) -> Features:
    idf = dict(zip(query.keywords.terms, query.topic_idf.tolist(), strict=True))
    weights = {word.stem: idf[term] for word in query.words if (term := query.term_of(word)) in idf}
    stems = [word.stem for word in query.words if word.stem in weights and not word.is_stop][:_MAX_WORDS]
    asked, order = np.unique(hash_cues(stems), return_inverse=True)
    shares, bigrams = np.zeros(len(asked), np.float32), np.zeros((len(asked), len(asked)), np.float32)
    shares[order] = [weights[stem] for stem in stems]
    for first, second in pairwise(order.tolist()):
        bigrams[first, second] = min(shares[first], shares[second])
    shares /= shares.sum() or 1
    bigrams /= bigrams.sum() or 1
    return dict(zip(PROXIMITY_FEATURES, proximity(query.corpus.arrays, rows, asked, shares, bigrams), strict=True))


def _asks_for_figure(text: str) -> bool:
    return any(map(str.isdigit, text)) or has_form(text, "count") or has_form(text, "aggregate")
