"""Shares one token budget between what several tools found."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sense_runtime.routing.evidence import Evidence
from sense_runtime.routing.notes import truncate
from sense_runtime.routing.router import ANSWER_STRENGTH, Outcome, failed
from sense_runtime.text.budget import count_tokens

# A finding weaker than this is chance, and so is one under this share of the strongest.
_WEAKEST = 0.1
_WEAKEST_SHARE = 0.4
# A smaller share than this holds a heading and little else, so it goes to the stronger findings.
_LEAST_TOKENS = 40
# Each part is followed by a blank line.
_SEPARATOR_TOKENS = 1


@dataclass(frozen=True)
class Curated:
    evidence: dict[str, Evidence]
    """By tool, the strongest first."""
    failures: dict[str, str]
    left_out: list[str]
    """The tools that found something worth showing, for which there was no room."""
    unsearched: list[str]
    """What the tools could not search. It is empty beside an answer, which leaves nothing to look for."""

    @property
    def text(self) -> str:
        return "\n\n".join(evidence.text for evidence in self.evidence.values())


def curate(outcomes: Sequence[Outcome], budget: int, route: Collection[str] | None = None) -> Curated:
    """Give each finding a share by its strength. `route` names those to show; by default, all that have room."""
    worthy = _worth_showing(outcomes)
    try:
        if route is None:
            evidence = _with_any_room(worthy, budget)
        else:
            evidence = _shared([outcome for outcome in worthy if outcome.tool.name in route], budget)
    except _CurationError as error:  # As in dispatch, a tool that fails passes its share on.
        return curate([error.outcome if one.tool is error.outcome.tool else one for one in outcomes], budget, route)
    failures = {outcome.tool.name: outcome.failure for outcome in outcomes if outcome.failure}
    left_out = [outcome.tool.name for outcome in worthy if outcome.tool.name not in evidence]
    return Curated(evidence, failures, left_out, _unsearched(outcomes))


class _CurationError(Exception):
    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


def _with_any_room(worthy: Sequence[Outcome], budget: int) -> dict[str, Evidence]:
    """A finding that can show nothing within its share leaves its place to the weaker ones."""
    chosen = _with_room(worthy, budget)
    evidence = _shared(chosen, budget)
    if len(evidence) < len(chosen) < len(worthy):
        return _with_any_room([*(one for one in chosen if one.tool.name in evidence), *worthy[len(chosen) :]], budget)
    return evidence


def _shared(chosen: Sequence[Outcome], budget: int) -> dict[str, Evidence]:
    """What each shows within its share, if anything. What one leaves unused passes to the others."""
    evidence: dict[str, Evidence] = {}
    left = budget + _SEPARATOR_TOKENS

    def show(outcome: Outcome, share: int) -> int:
        assert outcome.finding is not None
        room = share - _SEPARATOR_TOKENS
        try:
            shown = outcome.tool.curate(outcome.finding.found, room) if room > 0 else Evidence("")
        except Exception as error:
            raise _CurationError(failed(outcome.tool, error)) from None
        evidence[outcome.tool.name] = truncate(shown, max(room, 0))
        return cost(outcome)

    def cost(outcome: Outcome) -> int:
        return count_tokens(evidence[outcome.tool.name].text) + _SEPARATOR_TOKENS

    for number, outcome in enumerate(chosen):
        left -= show(outcome, _share(outcome, chosen[number:], left))
    # The last was offered all that remained; the others may now use what it left.
    for outcome in chosen[:-1]:
        left += cost(outcome)
        left -= show(outcome, left)
    return {name: shown for name, shown in evidence.items() if shown.text}


def _unsearched(outcomes: Sequence[Outcome]) -> list[str]:
    if any(outcome.strength >= ANSWER_STRENGTH for outcome in outcomes):
        return []
    return [note for outcome in outcomes if outcome.finding for note in outcome.finding.unsearched]


def _worth_showing(outcomes: Sequence[Outcome]) -> list[Outcome]:
    floor = max(_WEAKEST, _WEAKEST_SHARE * max((outcome.strength for outcome in outcomes), default=0))
    return sorted((outcome for outcome in outcomes if outcome.strength >= floor), key=lambda found: -found.strength)


def _with_room(outcomes: Sequence[Outcome], budget: int) -> list[Outcome]:
    chosen = list(outcomes)
    while len(chosen) > 1 and _share(chosen[-1], chosen, budget) < _LEAST_TOKENS:
        chosen.pop()
    return chosen


def _share(outcome: Outcome, among: Sequence[Outcome], budget: int) -> int:
    """Strengths are squared, so that an answer is not crowded out by two mere leads."""
    return int(budget * (outcome.strength**2 / sum(other.strength**2 for other in among)))
