"""The baselines for vector search: hnswlib, faiss's quantized and graph indexes, and cone search in NumPy."""

import hashlib
import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import faiss
import hnswlib
import numpy as np
from numpy.typing import NDArray

from benchmarks.scale import names
from sense_runtime.home import sense_home, temporary_path
from sense_runtime.kernels.arrays import Vectors

WIDTHS = (10, 16, 28, 40, 56, 80, 112, 160, 224, 320, 448, 640, 900, 1280, 1800)
# As in Sense's own graph. Twice as wide a construction would double the hour that the large graphs take.
_LINKS, _CONSTRUCTION_WIDTH = 32, 100
# Beyond this, a flat index is far slower than one with partitions, and a second hnswlib graph is not built.
_MAX_SMALL = 100_000
_TRAINING_ROWS_PER_PARTITION = 40
_PROBED_SHARES = (0.005, 0.01, 0.02, 0.035, 0.06, 0.1, 0.16, 0.25, 0.4, 0.65)
_BLOCK = 256

# From a query to the rows of its nearest vectors.
Search = Callable[[Vectors], Any]
# A system's name, its search width or number of probes, and the search with that setting.
Tuned = tuple[str, int, Search]


def _cache_folder(vectors: Vectors) -> Path:
    """Where indexes of these vectors are kept between runs, since the large ones take most of a run to build."""
    # Rounded, since the last bits of synthetic vectors differ with the number of threads.
    key = hashlib.sha256(vectors[:100].round(3).tobytes()).hexdigest()[:16]
    folder = sense_home() / "benchmarks" / "scale" / f"{len(vectors)}-{key}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def indexed_peers(vectors: Vectors, k: int) -> Iterator[Tuned]:
    """Every peer at every setting. faiss measures distance, which ranks unit vectors as the dot product does."""
    is_small, folder = len(vectors) <= _MAX_SMALL, _cache_folder(vectors)
    for links in (16, _LINKS) if is_small else (_LINKS,):
        graph = _hnswlib_index(vectors, links, folder)
        yield from ((f"{names.HNSWLIB} M={links}", ef, partial(_by_hnswlib, graph, ef, k)) for ef in WIDTHS)
    exact = faiss.IndexFlatL2(vectors.shape[1])
    exact.add(vectors)
    partitions = 2 ** round(math.log2(2 * math.sqrt(len(vectors))))
    probes = sorted({math.ceil(share * partitions) for share in _PROBED_SHARES})
    # Each kind of code, with the multiples of k that are worth rescoring exactly after it.
    codes = {f"PQ{vectors.shape[1] // 2}x4fs": (2, 4, 8), "RaBitQfs": (5, 12, 30, 80), "RaBitQfs4": (1.5, 3)}
    graph = _faiss_index(vectors, description := f"HNSW{_LINKS},SQ8", folder, 0)
    for ef in WIDTHS:
        yield _refined(description, graph, exact, k, 1.5, ef, faiss.SearchParametersHNSW(efSearch=ef))
    for code, factors in codes.items():
        if is_small:
            index = _faiss_index(vectors, code, folder, partitions)
            yield from (_refined(code, index, exact, k, factor, 0, None) for factor in factors)
        index = _faiss_index(vectors, description := f"IVF{partitions},{code}", folder, partitions)
        for factor, probed in product(factors, probes):
            parameters = faiss.SearchParametersIVF(nprobe=probed)
            yield _refined(description, index, exact, k, factor, probed, parameters)


def _refined(description: str, index: Any, exact: Any, k: int, factor: float, setting: int, parameters: Any) -> Tuned:
    refined = faiss.IndexRefine(index, exact)
    both = faiss.IndexRefineSearchParameters(k_factor=factor, base_index_params=parameters)
    name = f"faiss {description},RFlat with k_factor {factor}"
    return name, setting, lambda query: refined.search(query[None], k, params=both)[1][0]


def _faiss_index(vectors: Vectors, description: str, folder: Path, partitions: int) -> Any:
    if not (file := folder / description).exists():
        index = faiss.index_factory(vectors.shape[1], description)
        if hasattr(index, "hnsw"):
            index.hnsw.efConstruction = _CONSTRUCTION_WIDTH
        index.train(vectors[:: max(1, len(vectors) // max(_TRAINING_ROWS_PER_PARTITION * partitions, 25_000))])
        index.add(vectors)
        faiss.write_index(index, str(unfinished := temporary_path(file)))
        unfinished.replace(file)
    return faiss.read_index(str(file))


def _hnswlib_index(vectors: Vectors, links: int, folder: Path) -> Any:
    index = hnswlib.Index("ip", vectors.shape[1])
    if (file := folder / f"hnswlib-{links}").exists():
        index.load_index(str(file))
    else:
        index.init_index(len(vectors), links, _CONSTRUCTION_WIDTH)
        index.add_items(vectors)
        index.save_index(str(unfinished := temporary_path(file)))
        unfinished.replace(file)
    index.set_num_threads(1)
    return index


def _by_hnswlib(index: Any, ef: int, k: int, query: Vectors) -> Any:
    index.set_ef(ef)
    return index.knn_query(query, k)[0][0]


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
