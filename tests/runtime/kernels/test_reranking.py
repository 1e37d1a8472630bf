"""Each kernel against a slow and obvious twin."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sense_runtime.kernels import reranking


def units(count, seed=0, dimension=16):
    vectors = np.random.default_rng(seed).normal(size=(count, dimension))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def scores(values):
    return np.array(values, np.float32)


def uniform(count, seed, low=0, high=1):
    return scores(np.random.default_rng(seed).uniform(low, high, count))


def scaled(values):
    return (values - values.min()) / (values.max() - values.min())


@pytest.mark.parametrize(("softness", "strict"), [(0.0, False), (0.5, False), (2.0, False), (0.5, True)])
def test_an_intersection_scales_the_best_score_by_the_share_of_cones_hit(softness, strict):
    each = np.where(uniform((3, 100), 0) < 0.5, uniform((3, 100), 1), np.float32(-np.inf))
    hit = np.isfinite(each).sum(axis=0)
    kept = hit >= (3 if strict else 1)
    joint = reranking.intersect(each, softness, strict)
    assert_allclose(joint[kept], each.max(axis=0)[kept] * (hit[kept] / 3) ** softness, rtol=1e-5)
    assert (joint[~kept] == -np.inf).all()


def test_a_blend_mixes_its_parts_after_rescaling_each():
    cone, relevance = uniform(50, 0, 0.3, 0.4), uniform(50, 1, -20, 5)
    assert_allclose(reranking.blend(cone, relevance, 0.8), 0.2 * scaled(cone) + 0.8 * scaled(relevance), atol=1e-5)


@pytest.mark.parametrize(("given", "expected"), [([], []), ([3], [1]), ([2, 2], [1, 1]), ([-1, 0, 3], [0, 0.25, 1])])
def test_rescaling_spans_zero_to_one_unless_the_scores_are_equal(given, expected):
    assert reranking.min_max_scale(scores(given)).tolist() == expected


@pytest.mark.parametrize(
    ("count", "k", "balance"), [(40, 10, 0.7), (40, 10, 0.2), (40, 10, 1.0), (3, 9, 0.5), (0, 2, 0.5)]
)
def test_mmr_chooses_as_the_greedy_rule_does(count, k, balance):
    vectors, relevance, chosen = units(count), uniform(count, 1), []

    def worth(item):
        return balance * relevance[item] - (1 - balance) * max(vectors[chosen] @ vectors[item], default=0)

    while len(chosen) < min(k, count):
        chosen.append(max((item for item in range(count) if item not in chosen), key=worth))
    assert reranking.mmr(vectors, relevance, k, balance).tolist() == chosen


def test_novelty_raises_a_score_by_its_distance_from_what_was_explored():
    vectors, explored, before = units(30), units(5, seed=1), uniform(30, 2)
    distance = np.linalg.norm(vectors[:, None] - explored, axis=2).min(axis=1)
    expected = before * (1 + 0.6 * distance / distance.max())
    assert_allclose(reranking.with_novelty(vectors, explored, before, 0.6), expected, rtol=1e-4)
    assert_allclose(reranking.with_novelty(vectors, explored[:0], before, 0.6), before)
    assert_allclose(reranking.with_novelty(vectors, vectors, before, 0.6), before, rtol=0.05)


def test_orthogonal_directions_are_those_of_a_qr_factorisation_without_the_dependent_ones():
    query, *others = units(4)
    q, r = np.linalg.qr(np.array([query, *others]).T)
    found = reranking.orthogonal_directions(query, np.array([others[0], query, others[1], others[0], others[2]]))
    assert_allclose(found, (q * np.sign(np.diag(r))).T[1:], atol=1e-5)


def test_cohesion_is_the_mean_cosine_of_all_pairs():
    vectors = units(12)
    assert reranking.mean_pairwise_cosine(vectors) == pytest.approx(
        np.mean([a @ b for a, b in combinations(vectors, 2)]), abs=1e-5
    )
    assert reranking.mean_pairwise_cosine(vectors[:1]) == 1
