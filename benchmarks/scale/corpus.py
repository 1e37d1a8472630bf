"""Real passages and questions with their vectors, and larger synthetic sets interpolated from them."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray

from benchmarks.datasets.corpora import CORPORA, pooled, records
from benchmarks.harness import Run
from benchmarks.suites.text import questions_of
from sense_runtime import Engine
from sense_runtime.artifacts.stores import Stores
from sense_runtime.engine.pack import leased_build
from sense_runtime.kernels.arrays import Vectors
from sense_runtime.models.embedding.base import normalize

_NEIGHBOURS = 30
_BLOCK = 10_000
# A larger set has only the first words of its texts, since it is used for its vectors alone.
MAX_WHOLE_TEXTS = 500_000
_OPENING_WORDS = 12
_CAPITALIZED = re.compile(r"\b[A-Z][a-z]+\b")
_MAX_RARE_COUNT = 30


@dataclass(frozen=True)
class SeedCorpus:
    engine: Engine
    stores: Stores
    questions: list[str]

    @cached_property
    def query_vectors(self) -> Vectors:
        return self.stores.embedder.embed_queries(self.questions)

    @cached_property
    def real(self) -> Vectors:
        """In a shuffled order, so that the first few are a sample of them all."""
        return self.stores.index.vectors[self._order]

    def records(self, size: int) -> Iterator[dict[str, str]]:
        """For each vector of a set, the text of the passage that it is, or was made from.

        Each copy of the real passages has rare names of its own, since a name stays rare however large a corpus grows.
        """
        passages = self.stores.documents.passages.select(["title", "text"]).to_pylist()
        counts = Counter(
            name for one in passages for name in set(_CAPITALIZED.findall(f"{one['title']} {one['text']}"))
        )

        def renamed(text: str, copy: int) -> str:
            ending = f"{ascii_lowercase[copy // 26 % 26]}{ascii_lowercase[copy % 26]}q" if copy else ""
            return _CAPITALIZED.sub(lambda name: name[0] + ending * (counts[name[0]] <= _MAX_RARE_COUNT), text)

        for row, parent in enumerate(np.resize(self._order, size).tolist()):
            title, text, copy = passages[parent]["title"], passages[parent]["text"], row // len(passages)
            text = text if size <= MAX_WHOLE_TEXTS else " ".join(text.split()[:_OPENING_WORDS])
            yield {"id": str(row), "title": renamed(title, copy), "text": renamed(text, copy)}

    def vectors(self, size: int) -> Vectors:
        """The real vectors, then made ones. A smaller set is the start of a larger one."""
        vectors = np.empty((size, self.real.shape[1]), np.float32)
        vectors[: len(self.real)] = self.real[:size]
        for start in range(len(self.real), size, _BLOCK):
            vectors[start : start + _BLOCK] = self._synthetic_block(start)[: size - start]
        return vectors

    def _synthetic_block(self, start: int) -> Vectors:
        """Part of the way from a real vector to one near it, then aside by half of each of two other such steps.

        Noise in random directions would leave the surface on which real vectors lie, and copies would be too easy.
        """
        rng, real = np.random.default_rng(start), self.real

        def step(rows: NDArray[np.int64]) -> Vectors:
            way: Vectors = real[self._near[rows, rng.integers(self._near.shape[1], size=_BLOCK)]] - real[rows]
            return way

        parents = np.arange(start, start + _BLOCK) % len(real)
        along = rng.uniform(0, 0.5, (_BLOCK, 1)).astype(np.float32) * step(parents)
        first, second = (step(rng.integers(len(real), size=_BLOCK)) for _ in range(2))
        return normalize(real[parents] + along + (first + second) / 2)

    @cached_property
    def _order(self) -> NDArray[np.int64]:
        return np.random.default_rng(0).permutation(len(self.stores.index))

    @cached_property
    def _near(self) -> NDArray[np.int64]:
        parts = np.array_split(self.real, len(self.real) // 1_000 + 1)
        return np.concatenate(
            [np.argpartition(-part @ self.real.T, _NEIGHBOURS)[:, :_NEIGHBOURS].copy() for part in parts]
        )


@contextmanager
def real_corpus(run: Run) -> Iterator[SeedCorpus]:
    """One pack of the four text suites' passages, and their questions in a shuffled order."""
    questions = [question for corpus in CORPORA for question in questions_of(run, corpus)]
    sources = {"passages": {"type": "records", "path": "passages.jsonl"}}
    with (
        run.pack("scale", {"passages.jsonl": records(pooled(questions))}, sources=sources) as engine,
        leased_build(engine) as build,
    ):
        shuffled = np.random.default_rng(0).permutation(len(questions))
        yield SeedCorpus(engine, build.stores, [questions[number].text for number in shuffled])
