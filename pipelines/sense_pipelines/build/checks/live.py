"""What the checks against the live build share: finding that build, and letting a run accept what they find."""

from sense_pipelines.build.checks.base import CheckResult
from sense_pipelines.build.workspace import Workspace
from sense_runtime.artifacts.manifest import DamagedError, Manifest, read_manifest
from sense_runtime.releases.pointers import build_folder, pointer_of

NOTHING_LIVE = CheckResult(True, "There is no live build to compare with.")
_FINDINGS_SHOWN = 20


def live_manifest(work: Workspace) -> Manifest | None:
    pointer = pointer_of(work.pack.name, work.pack_id)
    try:
        return read_manifest(build_folder(work.pack.name, pointer.build)) if pointer else None
    except DamagedError:
        return None


def verdict(work: Workspace, found: list[str], success_message: str, noun: str = "loss") -> CheckResult:
    if not found:
        return CheckResult(True, success_message)
    lines = found[:_FINDINGS_SHOWN]
    if len(found) > len(lines):
        lines.append(f"There are {len(found) - len(lines):,} more.")
    if work.accepts_loss:
        return CheckResult(True, "\n".join([f"This run accepts the {noun}.", *lines]))
    advice = (
        f"If the {noun} is meant, run `sense build {work.pack.name} --accept-loss`, "
        "or the pack's accept_loss job in Dagster."
    )
    return CheckResult(False, "\n".join([*lines, advice]))
