"""The query router: scores each tool by the question's phrasing and vocabulary, and runs the best in parallel."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sense_runtime.artifacts.stores import Stores
from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.errors import SenseError
from sense_runtime.routing.evidence import ANSWER_STRENGTH, MIN_STRENGTH, Finding, Routable, Signal, Status
from sense_runtime.text.language import question_form
from sense_runtime.text.question_forms import first_phrase
from sense_runtime.text.words import is_discriminative, words

if TYPE_CHECKING:
    from sense_runtime.routing.lexicon import Lexicon

# A tool that is this many points behind the leader runs only as a fallback.
CLEAR_LEAD = 0.75
# After a finding this strong, a fallback that `needs_own_words` runs only if it has this many points.
_PROMISING_STRENGTH = 0.3
_MIN_FALLBACK_POINTS = 1.5

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RouteScore:
    """One tool's points for a question, and where they came from."""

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
class ToolRun:
    """What one tool found, or why it failed."""

    tool: Routable
    finding: Finding[Any] | None = None
    failure: str = ""

    @property
    def strength(self) -> float:
        return self.finding.strength if self.finding else 0.0

    @property
    def status(self) -> Status:
        if self.finding and self.finding.status:
            return self.finding.status
        return (
            "found" if self.strength >= ANSWER_STRENGTH else "partial" if self.strength >= MIN_STRENGTH else "not_found"
        )


class Router:
    def __init__(self, stores: Stores, tools: Sequence[Routable]) -> None:
        self.tools = tools
        self._stores = stores

    def lexicon(self, tool: Routable) -> "Lexicon":
        return self._stores.derived(_open_lexicons)[tool.name]

    def score(self, question: str) -> list[RouteScore]:
        """Every tool's points, the highest first."""
        parts = words(question)
        hits = [self.lexicon(tool).hits(parts) for tool in self.tools]
        word_counts = [
            len({parts[at].stem for positions in found.values() for at in positions if is_discriminative(parts[at])})
            for found in hits
        ]
        max_points = self._stores.settings.routing.lexicon_max_points
        scores = []
        for tool, found, count in zip(self.tools, hits, word_counts, strict=True):
            phrasing = {
                phrase: signal.points
                for signal in tool.signals
                if (phrase := first_phrase(question, signal_phrases(signal)))
            }
            # In a large pack every lexicon reaches the cap, and what tells them apart is which knows the most words.
            points = min(max_points, tool.lexicon_weight * count) * (count / max(*word_counts, 1)) ** 2
            scores.append(RouteScore(tool, phrasing, tuple(found), count, round(points, 2)))
        return sorted(scores, key=lambda score: -score.points)

    def candidates(self, scores: Sequence[RouteScore]) -> list[Routable]:
        """The tools that run first: the leader and those close behind it or, under the confidence floor, all."""
        best = max((score.points for score in scores), default=0)
        is_confident = best >= self._stores.settings.routing.confidence_floor
        return [score.tool for score in scores if not is_confident or score.points > best - CLEAR_LEAD]

    def dispatch(self, question: str, made: Sequence[ToolRun] = ()) -> list[ToolRun]:
        """Run the candidates and then, if none answers, the fallbacks. Returns the runs in order of points.

        A run in `made` stands in for its tool's, if that tool is chosen.
        """
        scores = self.score(question)
        runs = self.run_remaining(question, [], self.candidates(scores), made)
        whole = [run for run in runs if run.finding and run.finding.whole and run.status != "not_found"]
        if any(run.status == "found" and run.strength >= ANSWER_STRENGTH for run in whole):
            return runs
        best = max((run.strength for run in whole), default=0)
        if best >= _PROMISING_STRENGTH:
            scores = [s for s in scores if s.points >= _MIN_FALLBACK_POINTS or not s.tool.needs_own_words]
        return self.run_remaining(question, runs, [score.tool for score in scores], made)

    def run_remaining(
        self, question: str, runs: list[ToolRun], tools: Sequence[Routable], made: Sequence[ToolRun] = ()
    ) -> list[ToolRun]:
        """Add to `runs` one for each of `tools` that has none yet: that in `made`, or a new one."""
        waiting = [tool for tool in tools if all(tool is not run.tool for run in runs)]
        by_name = {run.tool.name: run for run in made}
        new = [tool for tool in waiting if tool.name not in by_name]
        by_name |= {run.tool.name: run for run in self._run_in_parallel(new, question)}
        return runs + [by_name[tool.name] for tool in waiting]

    def _run_in_parallel(self, tools: Sequence[Routable], question: str) -> list[ToolRun]:
        if len(tools) < 2:
            return [self._run(tool, question) for tool in tools]
        with ThreadPoolExecutor(len(tools), thread_name_prefix="sense-route") as pool:
            # Each in a copy of the context, so that cancelling the call reaches it.
            running = [pool.submit(copy_context().run, self._run, tool, question) for tool in tools]
            return [future.result() for future in running]

    def _run(self, tool: Routable, question: str) -> ToolRun:
        raise_if_cancelled()
        try:
            return ToolRun(tool, tool.run(self._stores, tool.to_params(question)))
        except Exception as error:  # One tool's fault must not cost the others' evidence.
            return failed_run(tool, error)


def failed_run(tool: Routable, error: Exception) -> ToolRun:
    if isinstance(error, SenseError):
        return ToolRun(tool, failure=str(error))
    _log.error("The tool %s failed", tool.name, exc_info=error)
    return ToolRun(tool, failure=f"an internal error ({type(error).__name__}), which is in the log.")


def signal_phrases(signal: Signal) -> tuple[str, ...]:
    return (*question_form(signal.form), *signal.phrases)


def _open_lexicons(stores: Stores) -> dict[str, "Lexicon"]:
    from sense_runtime.artifacts import layout
    from sense_runtime.routing.lexicon import Lexicon

    folder = stores.folder(layout.LEXICONS)
    return {file.stem: Lexicon(folder, file.stem) for file in folder.glob("*.arrow")}
