"""Divides one token budget between the findings of several tools, in proportion to their squared strengths."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sense_runtime.routing.evidence import MIN_STRENGTH, Evidence, Status
from sense_runtime.routing.notes import truncate
from sense_runtime.routing.router import ToolRun, failed_run
from sense_runtime.text.budget import count_tokens

# A finding is noise if it is weaker than this share of the strongest.
_MIN_RELATIVE_STRENGTH = 0.4
# A smaller share than this holds a heading and little else, so it goes to the stronger findings.
_MIN_SHARE_TOKENS = 40
# Each part is followed by a blank line.
_SEPARATOR_TOKENS = 1


@dataclass(frozen=True)
class Curated:
    evidence: dict[str, Evidence]
    """By tool, the strongest first."""
    failures: dict[str, str]
    left_out: list[str]
    """The tools whose findings were strong enough but did not fit."""
    unsearched: list[str]
    """Notes on what could not be searched. There are none if a tool answered the question."""
    status: Status
    absent: list[str]

    @property
    def text(self) -> str:
        return "\n\n".join(evidence.text for evidence in self.evidence.values())


def curate(runs: Sequence[ToolRun], budget: int, route: Collection[str] | None = None) -> Curated:
    """Give each finding a share by its strength. `route` names the tools to show; by default, all that fit."""
    relevant = _strong_enough(runs)
    try:
        if route is None:
            evidence = _select_and_allocate(relevant, budget)
        else:
            evidence = _allocate([run for run in relevant if run.tool.name in route], budget)
    except _CurationError as error:  # As in dispatch, a tool that fails passes its share on.
        return curate([error.run if one.tool is error.run.tool else one for one in runs], budget, route)
    failures = {run.tool.name: run.failure for run in runs if run.failure}
    left_out = [run.tool.name for run in relevant if run.tool.name not in evidence]
    unsearched, shown = _unsearched(runs), [run.status for run in relevant if run.tool.name in evidence]
    # What was not searched, or found no room, is not known to be absent.
    status = shown[0] if shown else "partial" if left_out or unsearched else "not_found"
    absent = [note for run in runs if run.finding and status == "not_found" for note in run.finding.absent]
    return Curated(evidence, failures, left_out, unsearched, status, absent)


class _CurationError(Exception):
    def __init__(self, run: ToolRun) -> None:
        self.run = run


def _select_and_allocate(relevant: Sequence[ToolRun], budget: int) -> dict[str, Evidence]:
    """Allocate the budget, and replace any finding that shows nothing in its share with weaker ones."""
    chosen = _that_fit(relevant, budget)
    evidence = _allocate(chosen, budget)
    if len(evidence) < len(chosen) < len(relevant):
        shown = [run for run in chosen if run.tool.name in evidence]
        return _select_and_allocate([*shown, *relevant[len(chosen) :]], budget)
    return evidence


def _allocate(chosen: Sequence[ToolRun], budget: int) -> dict[str, Evidence]:
    """Render each finding within its share. What one leaves unused passes to the others."""
    evidence: dict[str, Evidence] = {}
    remaining = budget + _SEPARATOR_TOKENS

    def show(run: ToolRun, share: int) -> int:
        assert run.finding is not None
        room = share - _SEPARATOR_TOKENS
        try:
            shown = run.tool.curate(run.finding.found, room) if room > 0 else Evidence("")
        except Exception as error:
            raise _CurationError(failed_run(run.tool, error)) from None
        evidence[run.tool.name] = truncate(shown, max(room, 0))
        return cost(run)

    def cost(run: ToolRun) -> int:
        return count_tokens(evidence[run.tool.name].text) + _SEPARATOR_TOKENS

    for number, run in enumerate(chosen):
        remaining -= show(run, _share(run, chosen[number:], remaining))
    # The last was offered all that remained; the others may now use what it left.
    for run in chosen[:-1]:
        remaining += cost(run)
        remaining -= show(run, remaining)
    return {name: shown for name, shown in evidence.items() if shown.text}


def _unsearched(runs: Sequence[ToolRun]) -> list[str]:
    if any(run.status == "found" for run in runs):
        return []
    return [note for run in runs if run.finding for note in run.finding.unsearched]


def _strong_enough(runs: Sequence[ToolRun]) -> list[ToolRun]:
    """The answers first, and then what is only related."""
    related = [run for run in runs if run.status != "not_found"]
    floor = _MIN_RELATIVE_STRENGTH * max((run.strength for run in related), default=0)
    return sorted(
        (run for run in related if run.strength >= floor), key=lambda run: (run.status != "found", -run.strength)
    )


def _that_fit(runs: Sequence[ToolRun], budget: int) -> list[ToolRun]:
    chosen = list(runs)
    while len(chosen) > 1 and _share(chosen[-1], chosen, budget) < _MIN_SHARE_TOKENS:
        chosen.pop()
    return chosen


def _share(run: ToolRun, among: Sequence[ToolRun], budget: int) -> int:
    """This run's part of the budget, by squared strength, so that two weak findings do not crowd out an answer."""
    weights = [max(one.strength, MIN_STRENGTH) ** 2 for one in (run, *among)]
    return int(budget * (weights[0] / sum(weights[1:])))
