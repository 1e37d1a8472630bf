import numpy as np
import pytest

from sense_runtime.models.embedding.base import normalize
from sense_runtime.navigation.projection import umap


def test_neighbours_stay_neighbours_even_without_the_help_of_clusters():
    rng = np.random.default_rng(0)
    topics = np.arange(600) % 12
    vectors = normalize((rng.normal(size=(12, 64))[topics] + rng.normal(size=(600, 64))).astype(np.float32))
    points = umap(vectors, np.zeros(600, np.int64))
    nearest = np.argsort(np.abs(points[:, None] - points), axis=1)[:, 1:6]
    assert (topics[nearest] == topics[:, None]).mean() > 0.95
    assert np.array_equal(points, umap(vectors, np.zeros(600, np.int64)))


@pytest.mark.parametrize("count", [1, 2, 3, 40])
def test_few_or_identical_passages_still_get_places_on_the_map(count):
    points = umap(normalize(np.ones((count, 8), np.float32)), np.zeros(count, np.int64))
    assert len(set(points)) == count
    assert max(np.abs(points.real).max(), np.abs(points.imag).max()) <= 1 + 1e-9
