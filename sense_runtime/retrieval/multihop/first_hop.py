"""The features that only the first hop has. They read a passage closely, which would cost too much at every hop."""

import math
from itertools import pairwise

import numpy as np

from sense_runtime.artifacts.index import hash_cues
from sense_runtime.kernels.arrays import Rows, Scores
from sense_runtime.kernels.proximity import PROXIMITY_FEATURES, proximity
from sense_runtime.retrieval.corpus import Segment
from sense_runtime.retrieval.linear_model import Features
from sense_runtime.retrieval.query import Query
from sense_runtime.text.question_forms import has_form

# Proximity is judged on the first words of a longer query, since its cost grows with their square.
_MAX_WORDS = 200
_SHORT_QUERY_TERMS = 5


def first_hop_features(query: Query, rows: Rows, shared: Features) -> Features:
    """`shared` are the features that every hop has."""
    table = query.corpus.map_segments(_table_share, rows)
    features = {
        **shared,
        "bm25": query.topic_bm25[rows],
        "cosine": (query.cosines(rows) - np.float32(query.top_cosine)) / np.float32(1.001 - query.mean_cosine),
        "other_form": query.other_form_bm25[rows],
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

    def measure(segment: Segment, rows: Rows) -> Scores:
        mentions = segment.index.mentions
        return proximity(mentions.cue_starts, mentions.cues, rows, asked, shares, bigrams)

    return dict(zip(PROXIMITY_FEATURES, query.corpus.map_segments(measure, rows), strict=True))


def _table_share(segment: Segment, rows: Rows) -> Scores:
    """The share of each passage's text that is in the rows of a Markdown table."""
    texts = map(segment.documents.passage_text, rows.tolist())
    shares = [sum(len(line) for line in text.split("\n") if line[:1] == "|") / (len(text) or 1) for text in texts]
    return np.array(shares, np.float32)


def _asks_for_figure(text: str) -> bool:
    return any(map(str.isdigit, text)) or has_form(text, "count") or has_form(text, "aggregate")
