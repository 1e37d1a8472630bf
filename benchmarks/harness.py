"""The benchmark harness: `Suite` defines a benchmark, `Run` builds its packs, and `Score` is one measurement."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from sense_pipelines.build.benchmarking import baselines_for, scratch_build
from sense_pipelines.progress import Progress
from sense_runtime import Engine
from sense_runtime.evaluation.systems import BaselineSystems
from sense_runtime.home import sense_home
from sense_runtime.pack.loading import PACK_FILE, PackFile, load_pack
from sense_runtime.pack.model import Chunking

T = TypeVar("T")

# The embedder that most published figures and most plain RAG use.
MINILM = {"model": "sentence-transformers/all-MiniLM-L6-v2"}


@dataclass(frozen=True)
class Score:
    case: str
    """An id, never the question's text: raw results are committed, and the data is not."""
    held_out: bool
    system: str
    metric: str
    value: float


def is_held_out(key: str) -> bool:
    """Split the cases in half by hash. Defaults are tuned on one half, and the other is reported."""
    return hashlib.sha256(key.encode()).digest()[0] % 2 == 1


@dataclass
class Run:
    progress: Progress
    is_slice: bool = False
    """A slice is small enough for CI, and is held to the suite's floors."""
    tuning: bool = False
    """Whether to leave out the held-out cases."""
    notes: list[str] = field(default_factory=list)
    """Facts of this run that belong under its table, such as sampling."""

    def sliced(self, items: Sequence[T], count: int) -> Sequence[T]:
        """All the items or, in a slice, `count` of them spread evenly."""
        return items[:: max(1, len(items) // count)][:count] if self.is_slice else items

    def each(self, label: str, cases: Iterable[T], key: Callable[[T], str]) -> Iterator[tuple[T, bool]]:
        """The cases to ask, each with whether it is held out, under a progress bar."""
        chosen = [(case, held) for case in cases if not ((held := is_held_out(key(case))) and self.tuning)]
        with self.progress.task(label, len(chosen), "questions") as advance:
            for case in chosen:
                yield case
                advance(1)

    def write_pack(self, name: str, files: Mapping[str, str | Path], **pack_json: Any) -> PackFile:
        """An ordinary pack, from text and from files to copy. Labels must never be among them."""
        name = f"bench-{name}{'-slice' * self.is_slice}"
        folder = sense_home() / "benchmarks" / name
        shutil.rmtree(folder, ignore_errors=True)
        for file, content in {**files, PACK_FILE: json.dumps({"name": name, **pack_json}, indent=2)}.items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                shutil.copyfile(content, folder / file)
            else:
                (folder / file).write_text(content, encoding="utf-8")
        return load_pack(folder / PACK_FILE)

    @contextmanager
    def pack(self, name: str, files: Mapping[str, str | Path], **pack_json: Any) -> Iterator[Engine]:
        with scratch_build(self.write_pack(name, files, **pack_json), self.progress) as engine:
            yield engine

    def rivals(self, engine: Engine) -> BaselineSystems:
        rivals = baselines_for(engine, Chunking().tokens, self.progress)
        self.notes += [note for note in rivals.notes if note not in self.notes]
        return rivals


@dataclass(frozen=True)
class Suite:
    name: str
    method: str
    """What is built, asked and measured, for the results page."""
    credit: str
    run: Callable[[Run], Iterable[Score]]
    floors: Mapping[tuple[str, str], float]
    """By system and metric: the least that a slice may score. A suite whose corpus is too large to slice has none."""
    lower_is_better: frozenset[str] = frozenset()
