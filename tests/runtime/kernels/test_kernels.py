import numpy as np
import pytest

from sense_runtime.kernels.bm25 import sum_postings, weights_at
from sense_runtime.kernels.exact import dot_products
from sense_runtime.kernels.lookups import isin_sorted
from sense_runtime.kernels.top_k import best_in_groups, top_rows


def read_only(values, dtype):
    array = np.array(values, dtype)
    array.flags.writeable = False
    return array


@pytest.mark.parametrize("shape", [(0, 8), (1, 1), (203, 67)])
def test_dot_products_equal_numpy(shape):
    random = np.random.default_rng(1)
    vectors = read_only(random.normal(size=shape), np.float32)
    targets = random.normal(size=(2, shape[1])).astype(np.float32)
    np.testing.assert_allclose(dot_products(vectors, targets), targets @ vectors.astype(float).T, atol=1e-4)


@pytest.mark.parametrize("count", [0, 1, 2, 5_000])
@pytest.mark.parametrize("top", [2**64, 2**40], ids=["even", "bunched"])
def test_a_hash_is_found_if_it_is_there(count, top):
    keys = np.random.default_rng(5).integers(top, size=2 * count + 3, dtype=np.uint64)
    keys[-2:] = 0, 2**64 - 1
    held = np.sort(keys[::2][:count])
    assert isin_sorted(held, keys).tolist() == np.isin(keys, held).tolist()


def test_summed_postings_equal_a_matrix_product():
    random = np.random.default_rng(2)
    weights = random.random((6, 50)) * (random.random((6, 50)) < 0.3)
    weights[3] = 0
    counts = np.count_nonzero(weights, axis=1)
    offsets, asked, idf = np.cumsum(counts) - counts, [5, 3, 0], [0.5, 9, 2]
    scores = sum_postings(
        read_only(weights.nonzero()[1], np.int32),
        read_only(weights[weights.nonzero()], np.float32),
        offsets[asked],
        counts[asked],
        read_only(idf, np.float32),
        50,
    )
    np.testing.assert_allclose(scores, idf @ weights[asked], rtol=1e-5)


def test_weights_at_some_rows_equal_a_slice_of_the_matrix():
    random = np.random.default_rng(6)
    weights = random.random((6, 50), np.float32) * (random.random((6, 50)) < 0.3)
    weights[3] = 0
    counts = np.count_nonzero(weights, axis=1)
    offsets, asked, wanted = np.cumsum(counts) - counts, [5, 3, 0], random.permutation(50)
    found = weights_at(
        read_only(weights.nonzero()[1], np.int32),
        read_only(weights[weights.nonzero()], np.float32),
        offsets[asked],
        counts[asked],
        read_only(wanted, np.int64),
    )
    np.testing.assert_array_equal(found, weights[asked][:, wanted])


@pytest.mark.parametrize("size", [0, 1, 100])
def test_the_best_of_each_group_is_its_first_maximum(size):
    random = np.random.default_rng(5)
    scores = random.choice([-np.inf, -1, 0, 1, 2], size).astype(np.float32)
    groups = read_only(np.sort(random.integers(0, 30, size)), np.int32)
    expected = np.full(size, -np.inf)
    for group in set(groups):
        rows = np.flatnonzero(groups == group)
        expected[rows[scores[rows].argmax()]] = scores[rows].max()
    np.testing.assert_array_equal(best_in_groups(scores, groups), expected)


@pytest.mark.parametrize("k", [0, 1, 7, 500])
def test_top_rows_equal_a_stable_sort_without_the_filtered_rows(k):
    scores = read_only(np.random.default_rng(3).choice([-np.inf, -2, -1, 0, 1, 2, 3], 100), np.float32)
    expected = [row for row in np.argsort(-scores, kind="stable") if scores[row] > -np.inf][:k]
    assert top_rows(scores, k).tolist() == expected
