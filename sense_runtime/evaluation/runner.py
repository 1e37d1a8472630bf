"""Runs each system on each gold case, and scores the context that it returns."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from sense_runtime.errors import SenseError
from sense_runtime.evaluation.recall import missing_facts
from sense_runtime.evaluation.systems import SENSE, RetrievedContext, System
from sense_runtime.evaluation.targets import Target
from sense_runtime.models.llm.client import Llm
from sense_runtime.models.llm.generation import generate_answer
from sense_runtime.text.budget import count_tokens

RESULTS_FORMAT = 1
RESULTS = pa.schema(
    [
        ("case", pa.int32()),
        ("question", pa.string()),
        ("system", pa.string()),
        ("recall", pa.float64()),
        ("expected", pa.list_(pa.string())),
        ("missing", pa.list_(pa.string())),
        ("tool", pa.string()),
        ("route", pa.list_(pa.string())),
        ("routed", pa.bool_()),
        ("tokens", pa.int32()),
        ("milliseconds", pa.float64()),
        ("context", pa.large_string()),
        ("problem", pa.string()),
        ("answer", pa.string()),
        ("answer_recall", pa.float64()),
        ("status", pa.string()),
        ("unanswerable", pa.bool_()),
    ],
    metadata={"format": str(RESULTS_FORMAT)},
)


@dataclass(frozen=True)
class CaseResult:
    case: int
    """The case's number in its set, from 1."""
    question: str
    system: str
    recall: float
    expected: Sequence[str]
    missing: Sequence[str]
    tool: str | None
    route: Sequence[str]
    routed: bool | None
    """Whether the expected tool's evidence came first. None for baselines, and for cases that expect no tool."""
    tokens: int
    milliseconds: float
    context: str
    problem: str
    answer: str | None = None
    answer_recall: float | None = None
    status: str | None = None
    unanswerable: bool = False
    """If so, `recall` is 1 where the system held back and 0 where it did not."""

    @property
    def is_wrong_answer(self) -> bool:
        """Whether it was given as `found`, but has nothing of the answer."""
        return self.status == "found" and self.recall == 0 and not self.problem

    @property
    def is_false_refusal(self) -> bool:
        return self.status == "not_found" and not self.unanswerable and not self.problem

    @property
    def fault(self) -> str:
        return "A wrong answer." if self.is_wrong_answer else "A false refusal." if self.is_false_refusal else ""


@dataclass(frozen=True)
class RunResults:
    rows: list[CaseResult]
    llm_error: str = ""


def score(
    targets: Sequence[Target],
    systems: Mapping[str, System],
    budget: int,
    llm: Llm | None = None,
    advance: Callable[[int], None] = lambda done: None,
) -> RunResults:
    """The systems take turns on each case, so that a busy machine slows them alike."""
    for system in systems.values():
        # Loading a model and starting a worker are paid once for each process, so they are not timed.
        for target in {target.tool: target for target in targets}.values():
            _retrieve(system, target, budget)
    rows, llm_error = [], ""
    for number, target in enumerate(targets, 1):
        for name, system in systems.items():
            started = time.perf_counter()
            context, problem = _retrieve(system, target, budget)
            row = _row(number, target, name, context, problem, (time.perf_counter() - started) * 1000)
            if llm and not llm_error and not target.problem:
                try:
                    row = _with_answer(row, llm, target, context)
                except SenseError as error:
                    llm_error = str(error)
            rows.append(row)
        advance(1)
    # Answers to only the first cases would not be a fair score.
    return RunResults([replace(row, answer_recall=None) for row in rows] if llm_error else rows, llm_error)


def evidence_recall(target: Target, context: RetrievedContext) -> tuple[float, list[str]]:
    """The share of the case's facts and documents that the context holds, and those that it lacks."""
    missing = [str(fact) for fact in missing_facts(target.facts, context.evidence)]
    missing += [document for document in target.documents if document not in context.documents]
    expected = len(target.facts) + len(target.documents)
    return (1 - len(missing) / expected if expected else 0.0), missing


def with_answers(rows: Sequence[CaseResult]) -> Sequence[CaseResult]:
    """The rows on which systems are compared. A baseline cannot refuse, so unanswerable cases are left out."""
    return [row for row in rows if not row.unanswerable] or rows


def as_table(rows: Sequence[CaseResult]) -> pa.Table:
    return pa.Table.from_pylist([asdict(row) for row in rows], RESULTS)


def save_cases(folder: Path, table: pa.Table, run: Mapping[str, object]) -> None:
    """Write every case's result as Parquet, with the run's settings in its metadata."""
    folder.mkdir(parents=True, exist_ok=True)
    metadata = table.schema.metadata | {key: str(value) for key, value in run.items()}
    pq.write_table(table.replace_schema_metadata(metadata), folder / "cases.parquet")


def _retrieve(system: System, target: Target, budget: int) -> tuple[RetrievedContext, str]:
    try:
        return system(target.question, budget), target.problem
    except SenseError as error:
        return RetrievedContext("", ""), target.problem or str(error)


def _row(
    number: int, target: Target, system: str, context: RetrievedContext, problem: str, milliseconds: float
) -> CaseResult:
    recall, missing = evidence_recall(target, context)
    if target.unanswerable:
        recall = float(context.status in ("partial", "not_found"))
    return CaseResult(
        case=number,
        question=target.question,
        system=system,
        recall=recall,
        expected=[*map(str, target.facts), *target.documents],
        missing=missing,
        tool=target.tool,
        route=context.route,
        routed=context.route[:1] == (target.tool,) if system == SENSE and target.tool else None,
        tokens=count_tokens(context.text),
        milliseconds=milliseconds,
        context=context.text,
        problem=problem,
        status=context.status,
        unanswerable=target.unanswerable,
    )


def _with_answer(row: CaseResult, llm: Llm, target: Target, context: RetrievedContext) -> CaseResult:
    """Add the LLM's answer from the context, and the share of the case's facts that it holds.

    A case without facts is not scored. A system that failed or found nothing gives no answer, and scores 0.
    """
    text = generate_answer(llm, target.question, context.text, context.citations).text if context.citations else ""
    recall = 1 - len(missing_facts(target.facts, text)) / len(target.facts) if target.facts else None
    return replace(row, answer=text, answer_recall=recall)
