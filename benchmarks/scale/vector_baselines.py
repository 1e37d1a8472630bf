"""The baselines for vector search: faiss's flat index, hnswlib, and cone search in NumPy."""

import hashlib
import math
from pathlib import Path
from typing import Any

import hnswlib
import numpy as np
from numpy.typing import NDArray

from sense_runtime.home import sense_home, temporary_path
from sense_runtime.kernels.arrays import Vectors

# hnswlib's default, and twice that for high recall.
HNSWLIB_LINKS = (16, 32)
_CONSTRUCTION_WIDTH = 200
_BLOCK = 256


def cached_index_path(vectors: Vectors, links: int) -> Path:
    """Where an index of these very vectors is kept between runs, since the large ones take most of a run to build."""
    folder = sense_home() / "benchmarks" / "scale" / hashlib.sha256(vectors.data).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"hnswlib-{links}-{_CONSTRUCTION_WIDTH}"


def hnswlib_index(vectors: Vectors, links: int) -> Any:
    index = hnswlib.Index("ip", vectors.shape[1])
    if (file := cached_index_path(vectors, links)).exists():
        index.load_index(str(file))
    else:
        index.init_index(len(vectors), links, _CONSTRUCTION_WIDTH)
        index.add_items(vectors)
        index.save_index(str(partial := temporary_path(file)))
        partial.replace(file)
    index.set_num_threads(1)
    return index


def numpy_cone(
    vectors: Vectors, importance: Vectors, apex: Vectors, direction: Vectors, degrees: float, k: int
) -> NDArray[np.int64]:
    """Sense's cone score. Two BLAS products on each block, while it is in the cache, beat one product with a matrix."""
    along, on_apex = np.empty((2, len(vectors)), np.float32)
    for start in range(0, len(vectors), _BLOCK):
        rows = slice(start, start + _BLOCK)
        np.dot(block := vectors[rows], direction, out=along[rows])
        np.dot(block, apex, out=on_apex[rows])
    distance = np.sqrt(np.maximum(1 + apex @ apex - 2 * on_apex, 1e-12))
    alignment = (along - apex @ direction) / distance
    scores = 0.5 * alignment + 0.3 * (1 - distance / 2) + 0.2 * importance
    scores[(alignment < math.cos(math.radians(degrees))) | (distance <= 0.01)] = -np.inf
    best = np.argpartition(scores, -k)[-k:]
    return best[np.argsort(-scores[best])]
