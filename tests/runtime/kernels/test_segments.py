"""The kernels that walk a corpus's segments, held to plain Python over the same passages."""

import math
import random
from collections import Counter

import numpy as np
import pytest

from sense_runtime.artifacts.index import hash_cues
from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.chunking.document import Document
from sense_runtime.kernels.bm25 import documents_filled, shared_terms, terms_held
from sense_runtime.kernels.hop_features import table_shares, term_vectors
from sense_runtime.kernels.proximity import PROXIMITY_FEATURES, proximity
from sense_runtime.pack.model import Chunking
from sense_runtime.retrieval.corpus import Corpus, Segment, segment_tables
from sense_runtime.text.words import ENGLISH, terms
from tests.passage_tables import PassageTables

WORDS = [f"{first}{second}z" for first in ("ka", "lo", "mi", "nu") for second in ("ba", "de", "fo", "gu", "hy")]


def corpus_of(*segments):
    """A segment is a list of documents, and a document is a list of paragraphs, each of which becomes a passage."""
    made = []
    for documents in segments:
        tables = PassageTables(Chunking(), lambda texts: [150 * (1 + text.count("\n\n")) for text in texts])
        for number, paragraphs in enumerate(documents):
            tables.add("s", Document(str(number), "\n\n".join(paragraphs), "file"))
        passages = tables.passages()
        assert len(passages) == sum(map(len, documents))
        vectors = np.random.default_rng(len(made)).random((len(passages), 4), np.float32)
        made.append(Segment.of(segment_tables(tables.documents(), passages, vectors, ENGLISH, linked=True)))
    return Corpus(made)


@pytest.fixture(scope="module")
def corpus():
    rng = random.Random(0)
    return corpus_of(*([[" ".join(rng.sample(WORDS, 5))] for _ in range(count)] for count in (20, 0, 1, 9)))


def terms_of(corpus, row):
    return set(terms(corpus.passage(row).searched_text))


def test_a_group_of_rows_holds_the_terms_of_each(corpus):
    groups = np.array([[0, 20], [29, 3]])
    expected = [[any(word in terms_of(corpus, row) for row in group) for word in WORDS] for group in groups.tolist()]
    assert terms_held(corpus.arrays, groups, hash_keys(WORDS)).tolist() == expected


def test_shared_terms_are_the_origins_rare_ones_that_are_not_ignored(corpus):
    counts = Counter(term for row in range(30) for term in terms_of(corpus, row))
    rows, origins, ignored = np.r_[0:30:2, 15:30], [1, 25], WORDS[:4]
    found = shared_terms(
        corpus.arrays, np.array(origins), rows, np.array([0, 15, 30]), np.sort(hash_keys(ignored)), 8.0, 30
    )
    rare = [{term for term in terms_of(corpus, row) if counts[term] <= 8} - set(ignored) for row in origins]
    # Every passage has the same length and no term twice, so each posting weighs 1.
    expected = [
        sum(math.log1p((30.5 - counts[term]) / (counts[term] + 0.5)) for term in rare[at // 15] & terms_of(corpus, row))
        for at, row in enumerate(rows.tolist())
    ]
    assert max(expected) > 0
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_a_document_is_filled_only_if_it_is_long_and_every_passage_has_the_term():
    corpus = corpus_of([["pump"] * 3, ["pump"] * 2, ["pump", "seal", "pump", "pump"]], [["seal"] * 4, ["pump"] * 3])
    postings = corpus.terms(hash_keys(["pump", "seal"]))
    found = documents_filled(corpus.arrays, postings.offsets, postings.segment_counts, 3)
    assert sorted(found.tolist()) == [[0, 0, 2], [0, 13, 15], [1, 9, 12]]


def test_words_count_for_more_together_and_in_order():
    texts = ["old pump seal", "seal pump", f"pump {'old ' * 20}seal", f"pump {'old ' * 40}seal"]
    corpus = corpus_of([[text] for text in texts[:2]], [[text] for text in texts[2:]])
    shares, bigrams = np.array([0.75, 0.25], np.float32), np.array([[0, 1], [0, 0]], np.float32)
    values = proximity(corpus.arrays, np.arange(4), hash_cues(["pump", "seal"]), shares, bigrams)
    features = dict(zip(PROXIMITY_FEATURES, values.tolist(), strict=True))
    assert features == {"bigrams": [1, 0, 0, 0], "in_sentence": [1, 1, 1, 0.75], "in_text": [1, 1, 1, 1]}


def test_a_tables_share_is_counted_in_characters():
    corpus = corpus_of([["a | b"]], [["Größe\n| é |\n| 1 |"]])
    np.testing.assert_allclose(table_shares(corpus.arrays, np.array([1, 0])), [10 / 17, 0])


def test_a_terms_vector_is_the_mean_of_its_passages_less_the_corpus_mean():
    corpus = corpus_of([["pump"], ["pump seal"]], [["tank"], ["pump"]])
    _, *postings = corpus.terms(hash_keys(["pump", "tank", "nothing"]))
    vectors, mean = corpus.vectors(range(4)), np.float32([0.1, 0.2, 0.3, 0.4])
    expected = [vectors[[0, 1, 3]].mean(axis=0) - mean, vectors[2] - mean, np.zeros(4)]
    np.testing.assert_allclose(term_vectors(corpus.arrays, *postings, mean), expected, atol=1e-6)
