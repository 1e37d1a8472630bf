"""Times top-10 and cone search, exact and with HNSW, through the calls that Sense's tools make."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from statistics import median
from typing import Any

import faiss
import numpy as np

from benchmarks.environment import settings
from benchmarks.scale import names
from benchmarks.scale.timing import Sample, interleaved
from benchmarks.scale.vector_baselines import WIDTHS, Search, indexed_peers, numpy_cone
from sense_pipelines.steps.index.recall import (
    RECALL_K,
    recall,
    sample_apexes,
    with_hnsw,
    with_signs,
)
from sense_runtime import open_pack
from sense_runtime.engine.pack import leased_build
from sense_runtime.kernels.arrays import Rows, Vectors
from sense_runtime.retrieval.cone import WIDEST_DEGREES, Cone
from sense_runtime.retrieval.corpus import Corpus, base_corpus
from sense_runtime.retrieval.knn import NEAREST, KnnSearch

_SHORTLISTS = (40, 64, 100, 160, 256, 400, 640, 1000, 1600, 2500, 4000)
_EXACT_QUERIES = 100
_HNSW_QUERIES = 1_000
_PILOT_QUERIES = 100
# A setting is dropped if, in the pilot, it is this many times as slow as one that missed nothing.
_HOPELESS = 3
_HNSW_CONES = 250
_EXACT_TURN = 5
_HNSW_TURN = 50

# A direction, and an apex.
_Case = tuple[Vectors, Vectors]
_Search = Callable[[_Case], Rows]
# By name and setting.
_Systems = dict[tuple[str, int], _Search]


def prepare_peers(pack: str) -> None:
    with _opened(pack) as corpus:
        list(indexed_peers(corpus.segments[0].index.vectors, RECALL_K))


def exact(pack: str, query_vectors: Vectors) -> list[Sample]:
    with _opened(pack) as built:
        corpus = with_hnsw(built, None)
        cases, flat = _cases(corpus, query_vectors[:_EXACT_QUERIES]), faiss.IndexFlatIP(query_vectors.shape[1])
        flat.add(corpus.segments[0].index.vectors)

        def by_faiss(case: _Case) -> Any:
            return flat.search(case[0][None], RECALL_K)[1][0]

        tops: _Systems = {(names.SENSE, 0): partial(_top, corpus), (names.FAISS, 0): by_faiss}
        cones: _Systems = {(names.SENSE, 0): partial(_cone, corpus), (names.NUMPY, 0): _numpy_cone(corpus)}
        return [
            *_compared(names.EXACT_TOP, corpus, tops, cases, _EXACT_TURN, by_faiss),
            *_compared(names.EXACT_CONE, corpus, cones, cases, _EXACT_TURN, cones[names.NUMPY, 0]),
        ]


def on_all_cores(pack: str, query_vectors: Vectors) -> list[Sample]:
    with _opened(pack) as built:
        corpus = with_hnsw(built, None)

        def on_one(case: _Case) -> Rows:
            with settings(SENSE_MAX_THREADS=1):
                return _top(corpus, case)

        systems: _Systems = {(names.SENSE, 0): partial(_top, corpus), (names.ONE_THREAD, 0): on_one}
        return _compared(
            names.ALL_CORES, corpus, systems, _cases(corpus, query_vectors[:_EXACT_QUERIES]), _EXACT_TURN, on_one
        )


def indexed(pack: str, query_vectors: Vectors) -> list[Sample]:
    with _opened(pack) as built:
        corpus, index = with_hnsw(built, None), built.segments[0].index
        cases = _cases(corpus, query_vectors[:_HNSW_QUERIES])
        spaces = {(names.SENSE, width): with_hnsw(built, index.hnsw, width) for width in WIDTHS[2:]}
        spaces[names.AS_BUILT, index.ef_search] = built
        tops: _Systems = {key: partial(_top, each) for key, each in spaces.items()}
        tops[names.SENSE, len(corpus)] = partial(_top, corpus)
        if index.signs:
            tops |= {(names.SIGNS, n): partial(_top, with_signs(built, index.signs, n)) for n in _SHORTLISTS}
        peers = {
            (name, setting): partial(_by_peer, search)
            for name, setting, search in indexed_peers(index.vectors, RECALL_K)
        }
        tops |= _promising(corpus, {**peers}, cases[:_PILOT_QUERIES])
        cones: _Systems = {key: partial(_cone, each) for key, each in spaces.items()}
        cones[names.NUMPY, 0] = _numpy_cone(corpus)
        return [
            *_compared(names.INDEXED_TOP, corpus, tops, cases, _HNSW_TURN, partial(_top, corpus)),
            *_compared(names.INDEXED_CONE, corpus, cones, cases[:_HNSW_CONES], _HNSW_TURN, partial(_cone, corpus)),
        ]


@contextmanager
def _opened(pack: str) -> Iterator[Corpus]:
    """With its graph in use, however small it is."""
    with settings(SENSE_MAX_SCANNED_PASSAGES=1), open_pack(pack) as engine, leased_build(engine) as build:
        yield base_corpus(build.stores)


def _cases(corpus: Corpus, query_vectors: Vectors) -> list[_Case]:
    return list(zip(query_vectors, sample_apexes(corpus, query_vectors), strict=True))


def _top(corpus: Corpus, case: _Case) -> Rows:
    return KnnSearch(corpus, case[0]).top_k(NEAREST, RECALL_K)[0]


def _cone(corpus: Corpus, case: _Case) -> Rows:
    return Cone(KnnSearch(corpus, *case), corpus.everything, WIDEST_DEGREES).top_k(RECALL_K)[0]


def _by_peer(search: Search, case: _Case) -> Any:
    return search(case[0])


def _promising(corpus: Corpus, systems: _Systems, cases: Sequence[_Case]) -> _Systems:
    pilot = _compared(names.INDEXED_TOP, corpus, systems, cases, len(cases), partial(_top, corpus))
    bound = _HOPELESS * min((median(sample.values) for sample in pilot if sample.agreement == 1), default=math.inf)
    return {
        key: search
        for (key, search), sample in zip(systems.items(), pilot, strict=True)
        if median(sample.values) <= bound
    }


def _numpy_cone(corpus: Corpus) -> _Search:
    vectors = np.array(corpus.segments[0].index.vectors)
    return lambda case: numpy_cone(vectors, corpus.importance, case[1], case[0], WIDEST_DEGREES, RECALL_K)


def _compared(
    test: str,
    corpus: Corpus,
    systems: _Systems,
    cases: Sequence[_Case],
    turn: int,
    reference: _Search,
) -> list[Sample]:
    seconds, found = interleaved(systems, cases, turn)

    def scored(results: Sequence[Rows]) -> list[Vectors]:
        pairs = zip(cases, (rows.astype(np.int64) for rows in results), strict=True)
        if test in (names.EXACT_CONE, names.INDEXED_CONE):
            return [
                Cone(KnnSearch(corpus, *case), corpus.everything, WIDEST_DEGREES).scores(rows) for case, rows in pairs
            ]
        return [corpus.vectors(rows) @ case[0] for case, rows in pairs]

    truth = scored([reference(case) for case in cases])
    return [
        Sample(test, len(corpus), key[0], seconds[key], recall(scored(found[key]), truth), key[1]) for key in systems
    ]
