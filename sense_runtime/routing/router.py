"""Scores each tool for a question, and runs the ones that suit it."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sense_runtime.errors import SenseError
from sense_runtime.routing.protocol import Finding, Signal
from sense_runtime.routing.registry import AnyDataTool
from sense_runtime.stores import Stores
from sense_runtime.text.forms import first_phrase
from sense_runtime.text.language import question_form
from sense_runtime.text.words import words

if TYPE_CHECKING:
    from sense_runtime.routing.lexicon import Lexicon

# The points by which a leader must be ahead of the next tool to run alone.
CLEAR_LEAD = 1.0
# Below this strength a finding is a lead, not an answer, and the other tools get their turn.
ANSWERED = 0.5

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Score:
    tool: AnyDataTool
    phrasing: Mapping[str, float]
    """The phrases of the tool's signals that the question holds, with their points."""
    lexicon_hits: tuple[str, ...]
    lexicon_points: float

    @property
    def points(self) -> float:
        return sum(self.phrasing.values()) + self.lexicon_points


@dataclass(frozen=True)
class Outcome:
    tool: AnyDataTool
    finding: Finding[Any] | None = None
    failure: str = ""

    @property
    def strength(self) -> float:
        return self.finding.strength if self.finding else 0.0


class Router:
    def __init__(self, stores: Stores, tools: Sequence[AnyDataTool]) -> None:
        self.tools = tools
        self._stores = stores

    def lexicon(self, tool: AnyDataTool) -> "Lexicon":
        return self._stores.derived(_open_lexicons)[tool.name]

    def score(self, question: str) -> list[Score]:
        """Every tool's points, the highest first."""
        parts = words(question)
        most = self._stores.settings.routing.lexicon_max_points
        scores = []
        for tool in self.tools:
            phrasing = {
                phrase: signal.points
                for signal in tool.signals
                if (phrase := first_phrase(question, phrases_of(signal)))
            }
            hits = tuple(self.lexicon(tool).hits(parts))
            scores.append(Score(tool, phrasing, hits, min(most, tool.lexicon_weight * len(hits))))
        return sorted(scores, key=lambda score: -score.points)

    def leader(self, scores: Sequence[Score]) -> AnyDataTool | None:
        """The tool that is far enough ahead to run alone, if there is one."""
        runner_up = scores[1].points if len(scores) > 1 else 0.0
        needed = max(self._stores.settings.routing.confidence_floor, runner_up + CLEAR_LEAD)
        return scores[0].tool if scores and scores[0].points >= needed else None

    def dispatch(self, question: str) -> list[Outcome]:
        """What each tool that ran found, in the order of their points."""
        scores = self.score(question)
        outcomes = [self._run(leader, question)] if (leader := self.leader(scores)) else []
        if outcomes and outcomes[0].strength >= ANSWERED:
            return outcomes
        return self.run_others(question, outcomes, [score.tool for score in scores])

    def run_others(self, question: str, outcomes: list[Outcome], tools: Sequence[AnyDataTool]) -> list[Outcome]:
        """`outcomes`, followed by those of the `tools` that have not run yet. These run in parallel."""
        waiting = [tool for tool in tools if all(tool is not outcome.tool for outcome in outcomes)]
        with ThreadPoolExecutor(max(1, len(waiting)), thread_name_prefix="sense-route") as pool:
            return outcomes + list(pool.map(lambda tool: self._run(tool, question), waiting))

    def _run(self, tool: AnyDataTool, question: str) -> Outcome:
        try:
            return Outcome(tool, tool.run(self._stores, tool.to_params(question)))
        except Exception as error:  # One tool's fault must not cost the others' evidence.
            return failed(tool, error)


def failed(tool: AnyDataTool, error: Exception) -> Outcome:
    if isinstance(error, SenseError):
        return Outcome(tool, failure=str(error))
    _log.error("The tool %s failed", tool.name, exc_info=error)
    return Outcome(tool, failure=f"an internal error ({type(error).__name__}), which is in the log.")


def phrases_of(signal: Signal) -> tuple[str, ...]:
    return (*question_form(signal.form), *signal.phrases)


def _open_lexicons(stores: Stores) -> dict[str, "Lexicon"]:
    from sense_runtime.artifacts import layout
    from sense_runtime.routing.lexicon import Lexicon

    folder = stores.folder(layout.LEXICONS)
    return {file.stem: Lexicon(folder, file.stem) for file in folder.glob("*.arrow")}
