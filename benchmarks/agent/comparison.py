"""Plays each navigation task with both toolboxes, and scores what the model submits."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

from benchmarks.agent.episode import Episode, play
from benchmarks.agent.model import Model
from benchmarks.agent.toolbox import served, top_k_alone
from benchmarks.harness import Run, Score, Suite
from benchmarks.navigation import synthetic, wikispeedia
from benchmarks.navigation.corpus import LinkedCorpus
from benchmarks.navigation.metrics import HEADLINES, OVERALL, measure
from benchmarks.navigation.tasks import Task
from benchmarks.registry import SUITES
from sense_runtime.engine.pack import leased_build
from sense_runtime.errors import SenseError
from sense_runtime.evaluation.systems import SENSE
from sense_runtime.text.budget import counted

TOP_K = "top-k"
EPISODES_FILE = "episodes.jsonl"

# Each corpus, with the keys that its suite adds to pack.json.
CORPORA: dict[str, tuple[Callable[[], tuple[LinkedCorpus, list[Task]]], dict[str, Any]]] = {
    "synthetic": (synthetic.load, {"embedder": {"provider": "hash"}}),
    "wikispeedia": (wikispeedia.load, {}),
}


@dataclass
class Comparison:
    model: Model
    turns: int
    tasks_per_type: int
    search_mode: str
    folder: Path
    """Where each episode is written as soon as it ends."""
    failure: SenseError | None = None
    """What ended the run early. The tasks before it were paid for, so they are still scored."""

    def suite(self, name: str) -> Suite:
        load, pack_json = CORPORA[name]
        method = "A model's submitted documents, with Sense's MCP tools and with top-k search alone."
        return Suite(
            f"agent-{name}", method, SUITES[name].credit, lambda run: self.scores(run, name, *load(), **pack_json), {}
        )

    def scores(self, run: Run, name: str, corpus: LinkedCorpus, tasks: Sequence[Task], **pack_json: Any) -> list[Score]:
        sources = {"items": {"type": "records", "path": "items.jsonl"}}
        # The types take turns, so that a run that ends early has some of each.
        by_type = ([task for task in tasks if task.type == type_][: self.tasks_per_type] for type_ in HEADLINES)
        asked = [task for round_ in zip_longest(*by_type) for task in round_ if task]
        scores: list[Score] = []
        with (
            run.pack(name, {"items.jsonl": corpus.records()}, sources=sources, **pack_json) as engine,
            leased_build(engine) as build,
        ):
            passages = build.stores.documents.passages
            documents = dict(zip(passages["id"].to_pylist(), passages["document"].to_pylist(), strict=True))
            try:
                for task, held_out in run.each("asking", asked, lambda task: task.id):
                    played = {system: self._play(build.folder, system, task, documents) for system in (SENSE, TOP_K)}
                    for system, episode in played.items():
                        for metric, value in _measured(corpus, task, episode).items():
                            scores.append(Score(task.id, held_out, system, metric, value))
            except SenseError as error:
                self.failure = error
        finished = counted(len({score.case for score in scores}), "task")
        run.notes.append(
            f"{self.model.name} on {finished}, with {self.turns} turns for each; {TOP_K} is {self.search_mode} search."
        )
        return sorted(scores, key=_place_in_table)

    def _play(self, build: Path, system: str, task: Task, documents: dict[str, str]) -> Episode:
        with served(build) as sense:
            toolbox = sense if system == SENSE else top_k_alone(sense, self.search_mode)
            episode = play(self.model, toolbox, task.question, self.turns, documents)
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / EPISODES_FILE).open("a", encoding="utf-8") as file:
            print(
                json.dumps({"task": task.id, "system": system, "question": task.question} | asdict(episode)), file=file
            )
        return episode


def _measured(corpus: LinkedCorpus, task: Task, episode: Episode) -> dict[str, float]:
    found = measure(corpus, task, episode.documents)
    return {
        **{f"{task.type} {metric}": value for metric, value in found.items()},
        **{f"overall {metric}": value for metric, value in found.items() if metric in OVERALL},
        "documents submitted": len(episode.documents),
        **episode.costs(),
    }


def _place_in_table(score: Score) -> int:
    """Each type's own metrics, then the overall ones, then the costs."""
    groups = [*HEADLINES, "overall", ""]
    return next(place for place, group in enumerate(groups) if score.metric.startswith(group))
