"""The Questions page: what was asked, by status, with what went unanswered grouped by meaning."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from starlette.responses import Response

from sense_runtime.console.page import Page
from sense_runtime.console.teaching.lessons import gold_questions
from sense_runtime.limits import Limit
from sense_runtime.navigation.question_groups import group_questions
from sense_runtime.state.model import AskedQuestion

_GROUPED = 500
_SHOWN = 50


@dataclass(frozen=True)
class Wording:
    latest: AskedQuestion
    count: int


def questions(page: Page) -> Response:
    asked, status = page.stores.state.questions(page.viewer.only_caller), page.text("status")
    wordings = _unanswered(asked)
    context = {
        "counts": Counter(question.status for question in asked),
        "unanswered": sum(wording.count for wording in wordings),
        "days": Limit.QUESTION_DAYS.get(),
        "gold": set(gold_questions(pack_file)) if (pack_file := page.pack_file()) else set(),
    }
    if status:
        listed = [question for question in asked if status in ("all", question.status)]
        window = page.window(len(listed), _SHOWN)
        return page.render("questions", **context, listed=listed[window.start : window.stop], window=window)
    grouped = wordings[:_GROUPED]
    groups = [[grouped[at] for at in group] for group in group_questions(page.stores, [w.latest.text for w in grouped])]
    groups.sort(key=lambda group: (sum(one.count for one in group), group[0].latest.at), reverse=True)
    window = page.window(len(groups), _SHOWN)
    shown = groups[window.start : window.stop]
    return page.render(
        "questions", **context, groups=shown, window=window, grouped=len(grouped), wordings=len(wordings)
    )


def _unanswered(asked: Sequence[AskedQuestion]) -> list[Wording]:
    """The commonest first. One that was answered the last time that it was asked is no longer among them."""
    by_text: dict[str, list[AskedQuestion]] = {}
    for question in asked:
        by_text.setdefault(" ".join(question.text.casefold().split()), []).append(question)
    wordings = [
        Wording(same[0], sum(one.status != "found" for one in same))
        for same in by_text.values()
        if same[0].status != "found"
    ]
    return sorted(wordings, key=lambda wording: -wording.count)
