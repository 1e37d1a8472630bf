"""A suite's raw results: one value for each case, system and metric, kept as Parquet."""

import json
import os
import platform
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import Run, Score, Suite

RESULTS = Path(__file__).with_name("results")


def this_machine() -> str:
    return f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"


@dataclass(frozen=True)
class Results:
    suite: Suite
    scores: Sequence[Score]
    notes: Sequence[str]
    machine: str

    @classmethod
    def measure(cls, suite: Suite, run: Run) -> "Results":
        scores = list(suite.run(run))
        return cls(suite, scores, run.notes, this_machine())

    @classmethod
    def load(cls, suite: Suite, folder: Path) -> "Results":
        table = pq.read_table(folder / f"{suite.name}.parquet")
        return cls(suite, [Score(**row) for row in table.to_pylist()], **json.loads(table.schema.metadata[b"run"]))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        table = pa.Table.from_pylist([asdict(score) | {"value": float(score.value)} for score in self.scores])
        table = table.replace_schema_metadata({"run": json.dumps({"notes": self.notes, "machine": self.machine})})
        pq.write_table(table, folder / f"{self.suite.name}.parquet", compression="zstd")

    @cached_property
    def cells(self) -> dict[tuple[str, str], list[Score]]:
        """By system and metric, in the order that the suite gave them."""
        cells: dict[tuple[str, str], list[Score]] = {}
        for score in self.scores:
            cells.setdefault((score.system, score.metric), []).append(score)
        return cells

    def mean(self, system: str, metric: str, *, held_out: bool = False) -> float | None:
        values = [score.value for score in self.cells.get((system, metric), []) if score.held_out or not held_out]
        return fmean(values) if values else None

    def under_floors(self) -> list[str]:
        """Where lower is better, the floor is a ceiling. A score that is missing fails either way."""
        faults = []
        for (system, metric), bound in self.suite.floors.items():
            found, is_ceiling = self.mean(system, metric), metric in self.suite.lower_is_better
            if found is None:
                faults.append(f"{self.suite.name}: {metric} of {system} was not measured.")
            elif found > bound if is_ceiling else found < bound:
                side = "over its ceiling" if is_ceiling else "under its floor"
                faults.append(f"{self.suite.name}: {metric} of {system} is {round(found, 3)}, {side} of {bound}.")
        return faults
