"""Scores each tool for a question, and runs the ones that suit it."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sense_runtime.artifacts.stores import Stores
from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.errors import SenseError
from sense_runtime.routing.evidence import Finding, Routable, Signal
from sense_runtime.text.forms import first_phrase
from sense_runtime.text.language import question_form
from sense_runtime.text.words import is_telling, words

if TYPE_CHECKING:
    from sense_runtime.routing.lexicon import Lexicon

# A tool this many points behind the leader waits for its turn.
CLEAR_LEAD = 0.75
# Below this strength a finding is a lead, not an answer, and the other tools get their turn...
ANSWER_STRENGTH = 0.5
# ...though after a lead this strong, a tool that needs its own words must have this many points.
_PROMISING = 0.3
_WORTH_A_TURN = 1.5

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Score:
    tool: Routable
    phrasing: Mapping[str, float]
    """The phrases of the tool's signals that the question holds, with their points."""
    lexicon_hits: tuple[str, ...]
    lexicon_words: int
    """How many of the question's words those hits explain."""
    lexicon_points: float

    @property
    def points(self) -> float:
        return sum(self.phrasing.values()) + self.lexicon_points


@dataclass(frozen=True)
class Outcome:
    tool: Routable
    finding: Finding[Any] | None = None
    failure: str = ""

    @property
    def strength(self) -> float:
        return self.finding.strength if self.finding else 0.0


class Router:
    def __init__(self, stores: Stores, tools: Sequence[Routable]) -> None:
        self.tools = tools
        self._stores = stores

    def lexicon(self, tool: Routable) -> "Lexicon":
        return self._stores.derived(_open_lexicons)[tool.name]

    def score(self, question: str) -> list[Score]:
        """Every tool's points, the highest first."""
        parts = words(question)
        hits = [self.lexicon(tool).hits(parts) for tool in self.tools]
        known = [
            len({parts[at].stem for places in found.values() for at in places if is_telling(parts[at])})
            for found in hits
        ]
        most = self._stores.settings.routing.lexicon_max_points
        scores = []
        for tool, found, count in zip(self.tools, hits, known, strict=True):
            phrasing = {
                phrase: signal.points
                for signal in tool.signals
                if (phrase := first_phrase(question, signal_phrases(signal)))
            }
            # In a large pack every lexicon reaches the cap, and what tells them apart is which knows the most words.
            points = min(most, tool.lexicon_weight * count) * (count / max(*known, 1)) ** 2
            scores.append(Score(tool, phrasing, tuple(found), count, round(points, 2)))
        return sorted(scores, key=lambda score: -score.points)

    def candidates(self, scores: Sequence[Score]) -> list[Routable]:
        """The tools that run first: the leader and those close behind it or, under the confidence floor, all."""
        best = max((score.points for score in scores), default=0)
        is_sure = best >= self._stores.settings.routing.confidence_floor
        return [score.tool for score in scores if not is_sure or score.points > best - CLEAR_LEAD]

    def dispatch(self, question: str) -> list[Outcome]:
        """What each tool that ran found, in the order of their points."""
        scores = self.score(question)
        outcomes = self.run_others(question, [], self.candidates(scores))
        best = max((outcome.strength for outcome in outcomes if outcome.finding and outcome.finding.whole), default=0)
        if best >= ANSWER_STRENGTH:
            return outcomes
        others = [
            s.tool for s in scores if best < _PROMISING or s.points >= _WORTH_A_TURN or not s.tool.needs_own_words
        ]
        return self.run_others(question, outcomes, others)

    def run_others(self, question: str, outcomes: list[Outcome], tools: Sequence[Routable]) -> list[Outcome]:
        """`outcomes`, followed by those of the `tools` that have not run yet. These run in parallel."""
        waiting = [tool for tool in tools if all(tool is not outcome.tool for outcome in outcomes)]
        if len(waiting) < 2:
            return outcomes + [self._run(tool, question) for tool in waiting]
        with ThreadPoolExecutor(len(waiting), thread_name_prefix="sense-route") as pool:
            # Each in a copy of the context, so that cancelling the call reaches it.
            running = [pool.submit(copy_context().run, self._run, tool, question) for tool in waiting]
            return outcomes + [future.result() for future in running]

    def _run(self, tool: Routable, question: str) -> Outcome:
        raise_if_cancelled()
        try:
            return Outcome(tool, tool.run(self._stores, tool.to_params(question)))
        except Exception as error:  # One tool's fault must not cost the others' evidence.
            return failed(tool, error)


def failed(tool: Routable, error: Exception) -> Outcome:
    if isinstance(error, SenseError):
        return Outcome(tool, failure=str(error))
    _log.error("The tool %s failed", tool.name, exc_info=error)
    return Outcome(tool, failure=f"an internal error ({type(error).__name__}), which is in the log.")


def signal_phrases(signal: Signal) -> tuple[str, ...]:
    return (*question_form(signal.form), *signal.phrases)


def _open_lexicons(stores: Stores) -> dict[str, "Lexicon"]:
    from sense_runtime.artifacts import layout
    from sense_runtime.routing.lexicon import Lexicon

    folder = stores.folder(layout.LEXICONS)
    return {file.stem: Lexicon(folder, file.stem) for file in folder.glob("*.arrow")}
