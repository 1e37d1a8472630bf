"""The checks that a build must pass before it is released."""

from sense_pipelines.build.checks.base import Check, Verdict
from sense_pipelines.build.checks.expectations import expectation_checks
from sense_pipelines.build.checks.integrity import INTEGRITY_CHECKS
from sense_pipelines.build.checks.recall import RECALL_CHECK
from sense_pipelines.build.checks.release_threshold import gate_checks
from sense_pipelines.build.checks.volume import COLLAPSE_CHECKS
from sense_runtime.pack.model import Pack

__all__ = ["Check", "Verdict", "checks_for"]


def checks_for(pack: Pack) -> list[Check]:
    return [*INTEGRITY_CHECKS, RECALL_CHECK, *COLLAPSE_CHECKS, *expectation_checks(pack), *gate_checks(pack)]
