"""Helpers for scoring evidence recall: sampling, gold targets, and calls that score nothing when they fail."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from benchmarks.harness import Run
from sense_runtime import Engine, Result
from sense_runtime.errors import SenseError
from sense_runtime.evaluation.systems import SENSE, RetrievedContext, System, sense
from sense_runtime.evaluation.targets import Target, facts_in

T = TypeVar("T")

RECALL = "evidence recall"
MAX_FACTS = 50
UNSCORED = (
    f"Questions whose answer has no value, or more than {MAX_FACTS} distinct ones, are left out of evidence recall "
    "for every system."
)

_REFUSED = "Some calls ended in an error, and are scored as wrong."


def spread_evenly(items: Sequence[T], count: int) -> list[T]:
    """From the first to near the last, or all of them where there are no more than `count`."""
    count = min(count, len(items))
    return [items[number * len(items) // count] for number in range(count)]


def target_of(question: str, answer: Any) -> Target | None:
    facts = tuple(dict.fromkeys(facts_in(answer)))
    return Target(question, facts) if 0 < len(facts) <= MAX_FACTS else None


def every_system(run: Run, engine: Engine) -> dict[str, System]:
    return {SENSE: sense(engine), **run.rivals(engine).systems(blind=True)}


def context_from(run: Run, system: System, question: str, budget: int) -> RetrievedContext:
    try:
        return system(question, budget)
    except SenseError:
        note_once(run, _REFUSED)
        return RetrievedContext("", "")


def try_call(run: Run, engine: Engine, tool: str, arguments: Mapping[str, Any]) -> Result | None:
    try:
        return engine.call(tool, arguments)
    except SenseError:
        note_once(run, _REFUSED)
        return None


def note_once(run: Run, note: str) -> None:
    if note not in run.notes:
        run.notes.append(note)
