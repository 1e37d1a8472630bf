"""How much each system's recall depends on chunk size and top-k: the results of a grid, and the report on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import pyarrow as pa

from sense_runtime.evaluation.report import Chart, Heading, Paragraph, Part, Report, Table
from sense_runtime.evaluation.runner import CaseResult, as_table, save_cases, with_answers
from sense_runtime.text.budget import counted

# A chunk size in tokens, and a top-k.
GridPoint = tuple[int, int]


@dataclass(frozen=True)
class Sweep:
    pack: str
    set_name: str
    budget: int
    rows: Mapping[GridPoint, Sequence[CaseResult]]
    notes: Sequence[str]

    @cached_property
    def recall(self) -> dict[str, dict[GridPoint, float]]:
        """By system, then by setting."""
        systems = dict.fromkeys(row.system for rows in self.rows.values() for row in rows)
        return {
            system: {
                setting: fmean(r.recall for r in with_answers(rows) if r.system == system)
                for setting, rows in self.rows.items()
            }
            for system in systems
        }

    @property
    def _run(self) -> dict[str, Any]:
        return {"pack": self.pack, "set": self.set_name, "budget": self.budget}

    def spread(self, system: str) -> float:
        return max(self.recall[system].values()) - min(self.recall[system].values())

    def as_json(self) -> dict[str, Any]:
        systems = {
            system: {
                "best": max(grid.values()),
                "worst": min(grid.values()),
                "spread": self.spread(system),
                "grid": [{"chunk_tokens": size, "k": k, "recall": recall} for (size, k), recall in grid.items()],
            }
            for system, grid in self.recall.items()
        }
        return self._run | {"systems": systems, "notes": list(self.notes)}

    def save(self, folder: Path) -> None:
        tables = [
            as_table(rows).append_column("chunk_tokens", [[size] * len(rows)]).append_column("k", [[k] * len(rows)])
            for (size, k), rows in self.rows.items()
        ]
        save_cases(folder, pa.concat_tables(tables), self._run)
        self.report.save(folder)

    @cached_property
    def report(self) -> Report:
        from sense_runtime.evaluation.charts import heat_maps

        sizes, ks = (sorted({setting[axis] for setting in self.rows}) for axis in (0, 1))
        grids = {system: [[grid[size, k] for k in ks] for size in sizes] for system, grid in self.recall.items()}
        cases = len({row.case for rows in self.rows.values() for row in rows})
        every = [
            [*map(str, setting), *(f"{grid[setting]:.3f}" for grid in self.recall.values())] for setting in self.rows
        ]
        parts: list[Part] = [
            Paragraph(
                f"Evidence recall on set '{self.set_name}': {counted(cases, 'case')}, {counted(self.budget, 'token')} "
                "for each system. A small spread means that these settings need no tuning."
            ),
            Table(["system", "best", "worst", "spread"], [self._extremes(system) for system in self.recall]),
            *map(Paragraph, self.notes),
            Chart("grid", "Evidence recall by chunk size and top-k", heat_maps(grids, sizes, ks)),
            Heading("Every setting"),
            Table(["chunk tokens", "top-k", *self.recall], every),
        ]
        return Report(f"Sweep of {self.pack}", parts)

    def _extremes(self, system: str) -> list[str]:
        grid = self.recall[system]
        if not self.spread(system):
            return [system, *[f"{max(grid.values()):.3f} at every setting"] * 2, "0.000"]
        best, worst = max(grid, key=grid.__getitem__), min(grid, key=grid.__getitem__)
        ends = (f"{grid[size, k]:.3f} at {size} tokens, k {k}" for size, k in (best, worst))
        return [system, *ends, f"{self.spread(system):.3f}"]
