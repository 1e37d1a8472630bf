"""The checks that a build must pass before it is released."""

from sense_pipelines.checks.base import Check, Verdict
from sense_pipelines.checks.collapse import COLLAPSE_CHECKS
from sense_pipelines.checks.expectations import expectation_checks
from sense_pipelines.checks.gate import gate_checks
from sense_pipelines.checks.integrity import INTEGRITY_CHECKS
from sense_pipelines.checks.recall import RECALL_CHECK
from sense_runtime.pack.model import Pack

__all__ = ["Check", "Verdict", "checks_for"]


def checks_for(pack: Pack) -> list[Check]:
    return [*INTEGRITY_CHECKS, RECALL_CHECK, *COLLAPSE_CHECKS, *expectation_checks(pack), *gate_checks(pack)]
