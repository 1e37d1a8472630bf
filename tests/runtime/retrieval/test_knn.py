"""The quantised scan and HNSW search, against scores worked out for every row in NumPy."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numba
import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_features
from numpy.testing import assert_allclose

from sense_pipelines.steps.index.hnsw import build_graph, hnsw_tables
from sense_pipelines.steps.index.recall import with_hnsw, with_signs
from sense_runtime.artifacts.arrow import write_arrow
from sense_runtime.artifacts.index import open_codes, open_hnsw, open_signs
from sense_runtime.chunking.document import Document
from sense_runtime.concurrency.parallel import parallel_map
from sense_runtime.indexing.quantization import quantize, sign_tables
from sense_runtime.kernels import exact, quantized_dot
from sense_runtime.kernels.arrays import Objective
from sense_runtime.models.embedding.base import normalize
from sense_runtime.pack.model import Chunking
from sense_runtime.retrieval import knn
from sense_runtime.retrieval.cone import Cone
from sense_runtime.retrieval.corpus import Corpus, Segment
from sense_runtime.retrieval.knn import NEAREST, KnnSearch, share_scan
from tests.passage_tables import PassageTables

KINDS = {
    "normal": lambda random, shape: random.normal(size=shape),
    "all alike, with a wild dimension": lambda random, shape: (
        3 + random.normal(size=shape) * [40, *[1] * (shape[1] - 1)]
    ),
    "sparse": lambda random, shape: np.eye(shape[1])[random.integers(shape[1], size=(shape[0], 3))].sum(axis=1),
    "copies": lambda random, shape: random.normal(size=(7, shape[1]))[random.integers(7, size=shape[0])],
}


def units(count, seed=0, dimension=24, kind="normal"):
    return normalize(KINDS[kind](np.random.default_rng(seed), (count, dimension)).astype(np.float32))


def segment(vectors, importance=None):
    tables = PassageTables(Chunking(), lambda texts: [1] * len(texts))
    for row in range(len(vectors)):
        tables.add("s", Document(str(row), "x", "f", importance=0.5 if importance is None else importance[row]))
    return Segment.in_memory(tables.documents(), tables.passages(), vectors)


def cone_scores(vectors, importance, apex, direction, degrees, depth, allowed):
    distance = np.linalg.norm(vectors - apex, axis=1)
    alignment = (vectors - apex) @ direction / np.maximum(distance, 1e-9)
    weights = (0.5, 0.3, 0.2) if np.linalg.norm(apex) >= 0.05 else (0.7, 0.1, 0.2)
    inside = allowed & (alignment >= np.cos(np.radians(degrees))) & (distance <= depth) & (distance > 0.01)
    return np.where(inside, np.dot(weights, [alignment, 1 - distance / min(depth, 2), importance]), -np.inf)


def assert_best(found, scores, k):
    rows, found_scores = found
    assert len(set(rows)) == len(rows)
    assert_allclose(found_scores, np.sort(scores[scores > -np.inf])[::-1][:k], atol=2e-5)
    assert_allclose(scores[rows], found_scores, atol=2e-5)


@pytest.mark.parametrize("dimension", [3, 64, 130])
@pytest.mark.parametrize("kind", KINDS)
def test_no_estimate_is_further_off_than_its_bound(kind, dimension):
    vectors, targets = (
        units(500, 0, dimension, kind),
        units(5, 1, dimension, kind) * np.float32([[1], [1], [1], [0.4], [0]]),
    )
    codes, out = open_codes(quantize(vectors)), np.empty((5, 500), np.float32)
    weights, terms = quantized_dot.quantize_targets(codes, targets)
    quantized_dot.estimate_dots(codes.packed, weights, terms, np.empty(0, np.int64), 0, 500, out)
    bounds = np.outer(np.linalg.norm(targets, axis=1), codes.errors) + terms[:, [quantized_dot.SLACK]]
    assert (np.abs(out - targets @ vectors.T) <= bounds).all()
    assert bounds.mean() < 0.15


@pytest.mark.parametrize("kind", KINDS)
def test_exact_search_finds_the_best_under_any_cone_filter_and_bonus(kind):
    random, vectors = np.random.default_rng(2), units(400, kind=kind)
    importance = random.random(400).astype(np.float32)
    corpus = Corpus(
        [segment(vectors[part], importance[part]) for part in (slice(390), slice(390, 399), slice(399, 400))]
    )
    for direction in units(40, 1, kind=kind):
        k, allowed = random.choice([1, 10, 500]), random.random(400) < random.choice([0, 0.05, 0.6, 1])
        apex = vectors[random.integers(400)] * np.float32(random.choice([0, 0.02, 0.5, 1]))
        degrees, depth = random.choice([25, 70, 89, 180]), random.choice([0.9, 1.4, 2.01])
        bonus = (random.random(400) * (random.random(400) < 0.1)).astype(np.float32)
        with_bonus = np.where(allowed, vectors @ direction + bonus, -np.inf)
        assert_best(KnnSearch(corpus, direction).top_k(NEAREST, k, allowed, bonus), with_bonus, k)
        cone = Cone(KnnSearch(corpus, direction, apex), allowed, degrees, depth)
        expected = cone_scores(vectors, importance, apex, direction, degrees, depth, allowed)
        assert_best(cone.top_k(k), expected, k)
        assert_allclose(cone.all_scores(), expected, atol=2e-5)
        assert_allclose(cone.scores(np.arange(400)), expected, atol=2e-5)


def test_of_equal_scores_the_earlier_row_wins():
    vectors = np.tile(units(2), (50, 1))
    assert KnnSearch(Corpus([segment(vectors)]), vectors[1]).top_k(NEAREST, 4)[0].tolist() == [1, 3, 5, 7]


@pytest.mark.parametrize(
    ("angles", "asked", "used"),
    [
        ([5, 10, 29], 30, 30),
        ([5, 10, 39], 30, 40),
        ([5, 10, 49], 30, 50),
        ([5, 70], 30, 50),
        ([5], 75, 89),
        ([5], 120, 120),
    ],
)
def test_a_cone_widens_twice_at_most_until_it_holds_three(angles, asked, used):
    corpus = Corpus([segment(np.float32([np.cos(np.radians(angles)), np.sin(np.radians(angles))]).T.copy())])
    assert Cone(KnnSearch(corpus, np.float32([1, 0])), corpus.everything, asked).widened().degrees == used


@pytest.fixture(scope="module")
def many():
    vectors = units(3_000, dimension=12)
    return vectors, Corpus([segment(vectors)])


def test_several_cones_share_one_pass(many, monkeypatch):
    (vectors, corpus), passes = many, []
    monkeypatch.setattr(knn, "estimate_dots", lambda *given: passes.append(quantized_dot.estimate_dots(*given)))
    searches = [KnnSearch(corpus, vectors[row], vectors[row + 9] * np.float32(row % 2)) for row in range(4)]
    share_scan(searches)
    for row, search in enumerate(searches):
        expected = cone_scores(vectors, corpus.importance, vectors[row + 9] * (row % 2), vectors[row], 80, 2, True)
        assert_best(Cone(search, corpus.everything, 80).top_k(5), expected, 5)
    assert len(passes) == 1


def test_scans_in_parts_from_many_threads_each_get_their_own_result(many, monkeypatch):
    vectors, corpus = many
    monkeypatch.setattr(knn, "_ROWS_PER_TASK", 128)
    monkeypatch.setattr("sense_runtime.concurrency.parallel.usable_cores", lambda: 4)
    with ThreadPoolExecutor(8) as callers:
        results = list(callers.map(lambda direction: KnnSearch(corpus, direction).top_k(NEAREST, 5), vectors[:64]))
    for direction, found in zip(vectors, results, strict=False):
        assert_best(found, vectors @ direction, 5)


@pytest.mark.parametrize(("limit", "threads"), [(1, 1), (3, 3), (64, 8)])
def test_work_takes_the_cores_there_are_up_to_the_limit_on_threads(monkeypatch, limit, threads):
    monkeypatch.setenv("SENSE_MAX_THREADS", str(limit))
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(8)), raising=False)
    with ThreadPoolExecutor(8) as pool:
        monkeypatch.setattr("sense_runtime.concurrency.parallel._pool", others := Mock(wraps=pool))
        assert parallel_map(str, range(40)) == list(map(str, range(40)))
    assert others.submit.call_count == threads - 1  # The caller is one of them.


def test_a_failure_in_any_part_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda part: 1 / (part - 40), range(50))


@pytest.fixture(scope="module")
def graph(many):
    return open_hnsw(hnsw_tables(build_graph(many[0])))


@pytest.mark.parametrize(("share", "uneven"), [(1, False), (1, True), (0.5, False), (0.004, False)])
def test_hnsw_search_finds_the_best_under_filters_bonuses_and_ingested_rows(many, graph, monkeypatch, share, uneven):
    monkeypatch.setattr(knn, "_SCANNED_ROWS_PER_EF", 1)
    random, vectors = np.random.default_rng(3), np.concatenate([many[0], units(200, 4, 12)])
    corpus = Corpus([*with_hnsw(many[1], graph, 64).segments, segment(vectors[3_000:])])
    if uneven:
        corpus.importance = random.choice(np.float32([0.5, 1]), 3_200, p=[0.97, 0.03])
    allowed = corpus.everything if share == 1 else random.random(3_200) < share
    found = wanted = 0
    for direction, place in zip(units(30, 5, 12), vectors, strict=False):
        apex = place - (place @ direction) * direction
        for degrees in (30, 89):
            expected = cone_scores(vectors, corpus.importance, apex, direction, degrees, 2, allowed)
            rows, scores = Cone(KnnSearch(corpus, direction, apex), allowed, degrees).top_k(10)
            assert_allclose(scores, expected[rows], atol=1e-3)
            best = [row for row in np.argsort(-expected)[:10] if expected[row] > -np.inf]
            found, wanted = found + len(set(best) & set(rows)), wanted + len(best)
    assert found >= 0.98 * wanted > 200


def test_hnsw_search_scans_nothing(many, graph, monkeypatch):
    monkeypatch.setattr(knn, "estimate_dots", None)
    assert KnnSearch(with_hnsw(many[1], graph, 64), many[0][17]).top_k(NEAREST, 3)[0][0] == 17


def test_rows_of_codes_start_on_cache_lines(tmp_path):
    for name, table in quantize(units(1_001, dimension=384)).items():
        write_arrow(tmp_path / name, table)
    assert open_codes(tmp_path).packed.ctypes.data % 64 == 0


@pytest.mark.skipif(not get_host_cpu_features().get("avx2"), reason="The instructions are those of AVX2")
@pytest.mark.parametrize(
    ("kernel", "instruction"),
    [
        (quantized_dot.estimate_dots, "vpmaddubsw"),
        (exact.upper_bounds, "vsqrtps"),
        (exact.dot_products, "vfmadd231ps"),
    ],
)
def test_the_compiled_loops_use_vector_instructions(many, kernel, instruction):
    cone = Cone(KnnSearch(many[1], many[0][0]), many[1].everything)
    cone.scores(cone.top_k(1)[0])
    # Code that came from the cache cannot be inspected.
    again = numba.jit(**kernel.targetoptions)(kernel.py_func)
    again.compile(signature := kernel.signatures[0])
    lines = again.inspect_asm(signature).splitlines()
    assert any(instruction in line and ("ymm" in line or "zmm" in line) for line in lines)


def test_the_portable_form_gives_the_same_sums(tmp_path):
    script = """
import numba, numpy as np
from sense_runtime.kernels.intrinsics import packed_dot
dot = numba.njit(lambda packed, weights: packed_dot(packed, 1, weights, 0))
random = np.random.default_rng(0)
packed, weights = random.integers(256, size=(2, 96), dtype="u1"), random.integers(-127, 128, (1, 192), dtype="i1")
assert dot(packed, weights) == np.append(packed[1] & 15, packed[1] >> 4) @ weights[0].astype(int)
assert "ymm" not in dot.inspect_asm(dot.signatures[0])
"""
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"NUMBA_CPU_NAME": "generic"}, check=True)


@pytest.fixture(scope="module")
def leaning():
    """Vectors that all lean one way, in a number of dimensions that needs padding."""
    vectors = normalize(units(3_030, dimension=150) + units(1, 9, 150))
    corpus = Corpus([segment(vectors[:3_000])])
    return vectors[:3_000], vectors[3_000:], with_signs(corpus, open_signs(sign_tables(vectors[:3_000])), 400)


@pytest.mark.parametrize(("share", "most_bonus", "k"), [(1, 0, 10), (1, 0.3, 10), (0.3, 0.1, 40)])
def test_a_scan_of_signs_finds_the_best_under_filters_and_bonuses(leaning, monkeypatch, share, most_bonus, k):
    monkeypatch.setattr(knn, "estimate_dots", None)
    random, (vectors, directions, corpus) = np.random.default_rng(3), leaning
    allowed = corpus.everything if share == 1 else random.random(3_000) < share
    bonus = (most_bonus * random.random(3_000) ** 4).astype(np.float32)
    objective, found = Objective(cosine=2.0, constant=-1.0), 0
    for direction in directions:
        expected = np.where(allowed, 2 * vectors @ direction - 1 + bonus, -np.inf)
        rows, scores = KnnSearch(corpus, direction).top_k(objective, k, allowed, bonus if most_bonus else None)
        assert_allclose(scores, expected[rows], atol=1e-5)
        found += len(set(np.argsort(-expected)[:k]) & set(rows))
    assert found >= 0.97 * k * len(directions)


def test_repeated_searches_scan_the_signs_once_and_find_the_same(leaning, monkeypatch):
    monkeypatch.setattr(knn, "scan_signs", scans := Mock(wraps=knn.scan_signs))
    _, directions, corpus = leaning
    bonus = (0.3 * np.random.default_rng(3).random(3_000) ** 4).astype(np.float32)
    for direction in directions:
        shared = KnnSearch(corpus, direction, repeats=True)
        for arguments in ((NEAREST, 1), (Objective(cosine=2.0), 10, None, bonus)):
            assert_allclose(shared.top_k(*arguments), KnnSearch(corpus, direction).top_k(*arguments))
    assert scans.call_count == len(directions)


def test_a_scan_of_signs_rescores_a_row_that_its_code_underrates():
    vectors = units(3_000, dimension=64)
    direction = normalize(np.eye(64, dtype=np.float32)[:2].sum(axis=0))
    # Codes are fitted on every second row, so the second row's large value is clipped.
    vectors[:, 0] *= 0.2
    vectors[1, :2] = 0.9, 0
    vectors = normalize(vectors)
    corpus = with_signs(Corpus([segment(vectors)]), open_signs(sign_tables(vectors)), 3_000)
    assert KnnSearch(corpus, direction).top_k(NEAREST, 1)[0].tolist() == [1]


def test_the_mean_vector_weighs_each_segment_by_its_size():
    parts = units(40, 1), units(0), units(3, 2)
    assert_allclose(Corpus([*map(segment, parts)]).mean_vector, np.concatenate(parts).mean(axis=0), atol=1e-6)


def test_what_signs_cannot_rank_is_searched_exactly(leaning):
    vectors, (direction, *_), corpus = leaning
    few = np.arange(3_000) % 20 == 0
    assert_best(KnnSearch(corpus, direction).top_k(NEAREST, 200, few), np.where(few, vectors @ direction, -np.inf), 200)
    expected = cone_scores(vectors, corpus.importance, vectors[0], direction, 89, 2, True)
    assert_best(Cone(KnnSearch(corpus, direction, vectors[0]), corpus.everything, 89).top_k(10), expected, 10)
