"""The release gate: a candidate whose evidence recall on the gold questions is below pack.json's threshold fails."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from sense_pipelines.build.checks.base import Check, CheckResult
from sense_pipelines.build.workspace import Workspace, sense_variables
from sense_runtime.errors import SenseError
from sense_runtime.evaluation.gold import GOLD_FILE, Case, load_cases
from sense_runtime.hashing import hash_file
from sense_runtime.pack.model import Gate, Pack
from sense_runtime.releases.pointers import build_folder, pointer_of
from sense_runtime.text.budget import clip, counted

if TYPE_CHECKING:
    from sense_runtime.evaluation.runner import CaseResult

_QUESTIONS_LISTED = 30
_MISSING_TOKENS = 30


def gate_checks(pack: Pack) -> list[Check]:
    if pack.gate is None:
        return []
    description = f"Evidence recall on the set '{pack.gate.set}' is at least {pack.gate.min_evidence_recall:g}."
    return [Check("gate", description, partial(_evaluate, pack.gate), pack.gate.model_dump(), _other_inputs)]


def _other_inputs(work: Workspace) -> Any:
    """What a score depends on besides the build and the code."""
    gold = work.pack_file.folder / GOLD_FILE
    return [gold.is_file() and hash_file(gold), sense_variables()]


def _evaluate(gate: Gate, work: Workspace) -> CheckResult:
    cases = load_cases(work.pack_file.folder, gate.set)
    rows = _score(work.candidate_folder, cases, gate.budget)
    recall = fmean(row.recall for row in rows)
    found = f"Evidence recall on the set '{gate.set}' is {recall:.3f}"
    if round(recall, 9) >= gate.min_evidence_recall:
        return CheckResult(True, f"{found}; the gate is {gate.min_evidence_recall:g}.")
    before: dict[int, float] = {}
    if pointer := pointer_of(work.pack.name, work.pack_id):
        with suppress(SenseError):  # The live build may be damaged.
            live = build_folder(work.pack.name, pointer.build)
            before = {row.case: row.recall for row in _score(live, cases, gate.budget)}
    lost = sorted((row for row in rows if row.recall < 1), key=lambda row: row.recall - before.get(row.case, 0))
    lines = [_describe_loss(row, before.get(row.case)) for row in lost[:_QUESTIONS_LISTED]]
    rest = [f"- and {len(lost) - len(lines):,} more"] if len(lost) > len(lines) else []
    heading = (
        f"{found}, under the gate of {gate.min_evidence_recall:g}. {counted(len(lost), 'question')} lost evidence:"
    )
    return CheckResult(False, "\n".join([heading, *lines, *rest]))


def _score(folder: Path, cases: Sequence[Case], budget: int) -> list["CaseResult"]:
    from sense_runtime.engine.pack import open_build
    from sense_runtime.evaluation.runner import score
    from sense_runtime.evaluation.systems import SENSE, sense
    from sense_runtime.evaluation.targets import derive_targets

    with open_build(folder) as engine:
        return score(derive_targets(engine, cases), {SENSE: sense(engine)}, budget).rows


def _describe_loss(row: "CaseResult", before: float | None) -> str:
    was = f", down from {before:.2f} in the live build" if before is not None and before > row.recall else ""
    missing = f"Missing: {clip(', '.join(row.missing), _MISSING_TOKENS)}"
    cause = row.problem or ("It is unanswerable, but got an answer." if row.unanswerable else missing)
    return f"- {row.question} (recall {row.recall:.2f}{was}) {cause}"
