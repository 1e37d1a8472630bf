"""Small graphs with model-written questions, each with the path that answers it."""

import csv
import re
from collections import Counter, defaultdict
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks.harness import Run
from sense_runtime import Engine

TUNING = ("company", "family", "services", "music", "geography", "medicine", "supply", "research", "football")
# Their questions were written apart from the planner, and are only ever scored.
HELD_OUT = ("museum", "airline", "finance", "campus", "kitchen")

_FILE = "facts.tsv"
_FOLDER = Path(__file__).parent
_ANY = "*"


@dataclass(frozen=True)
class Question:
    id: str
    kind: str
    text: str
    relations: tuple[str, ...]
    """Those of the path, in order, with `~` before one that is followed backwards."""
    answers: frozenset[str]
    """With none, the right response is to give none."""


def facts_file(name: str) -> Path:
    return _FOLDER / name / _FILE


def pack(run: Run, name: str) -> AbstractContextManager[Engine]:
    return run.pack(f"graph-{name}", {_FILE: facts_file(name)}, sources={"facts": {"type": "triples", "path": _FILE}})


def questions(name: str) -> list[Question]:
    found = []
    for number, row in enumerate(_rows(_FOLDER / name / "questions.tsv")):
        start, *steps = re.findall(r"\[.*?\]|[^>\s][^>]*?(?= >|$)", row["reference"] or "") or [""]
        relations = tuple(step for step in steps if not step.startswith("["))
        answers = _answers(name, start, steps) if steps else frozenset()
        found.append(Question(f"{name}-{number}", row["kind"], row["question"], relations, answers))
    return found


def _answers(name: str, start: str, steps: list[str]) -> frozenset[str]:
    """Worked out from the file alone. From `*`, the answers are the ends that the most starts reach."""
    if start != _ANY:
        return frozenset(_follow(name, start, steps))
    reached = Counter(end for node in {node for node, _ in _edges(name)} for end in _follow(name, node, steps))
    return frozenset(end for end, count in reached.items() if count == max(reached.values()))


def _follow(name: str, start: str, steps: list[str]) -> set[str]:
    conditions = {step: step.strip("[]").split(" > ") for step in steps if step.startswith("[")}
    nodes, named = {start}, {start, *(parts[0] for parts in conditions.values())}
    for step in steps:
        if step in conditions:
            nodes &= _follow(name, conditions[step][0], conditions[step][1:])
        else:
            nodes = {end for node in nodes for end in _edges(name).get((node, step), ())} - named
    return nodes


@cache
def _edges(name: str) -> dict[tuple[str, str], set[str]]:
    edges = defaultdict(set)
    for row in _rows(facts_file(name)):
        edges[row["subject"], row["relation"]].add(row["object"])
        edges[row["object"], "~" + row["relation"]].add(row["subject"])
    return edges


def _rows(file: Path) -> list[dict[str, str]]:
    with file.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE))
