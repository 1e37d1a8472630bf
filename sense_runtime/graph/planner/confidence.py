"""Decides whether the best parse is a confident answer, an uncertain one, or to be rejected."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sense_runtime.graph.planner.parse import Parse, WordRole
from sense_runtime.graph.planner.question_form import QuestionForm
from sense_runtime.graph.planner.scorer import Scorer
from sense_runtime.graph.planner.weights import WEIGHTS


@dataclass(frozen=True)
class Decision:
    parse: Parse
    form: QuestionForm
    strength: float
    ignored: tuple[str, ...]
    """The words that the path does not account for."""
    guessed: tuple[str, ...]

    @property
    def is_sure(self) -> bool:
        return self.strength >= WEIGHTS.answer_floor


def decide(scorer: Scorer, best: Parse, alternatives: Sequence[Parse], certain: Collection[int]) -> Decision | None:
    """`certain` holds the positions of the words that are certainly names."""
    form, matches = scorer.form, best.matches
    close = (other for other in alternatives if best.score - other.score < WEIGHTS.margin)
    ignored = sorted(form.content - matches.keys())
    guessed = sorted(at for at, match in matches.items() if match.guessed)
    unread = {*ignored, *guessed}
    counted = form.content | matches.keys()
    coverage = sum(match.credit for match in matches.values()) / max(1, len(counted))
    actions = [action for part in best.parts for action in part.actions]
    inferred = sum(action.inferred for action in actions)
    if (
        coverage < WEIGHTS.min_coverage
        or any(other.meaning != best.meaning for other in close)
        or not _ends_on_focus(form, best)
        or not form.unsupported <= matches.keys() - unread
        or not unread.isdisjoint(certain)
        or any(_is_schema_word(scorer, at) for at in ignored)
        # A list that ignores a condition still holds the answer. A number does not.
        or (ignored and (form.counts or form.superlative))
        # An inferred relation is only believed when no word is left that could have named another.
        or (inferred and not unread.isdisjoint(form.content))
    ):
        return None
    unchecked = any(action.inferred and not action.patterns[-1].target_type for action in actions)
    confidence = min(part.mention.confidence for part in best.parts)
    if unread or unchecked or confidence < WEIGHTS.plain_word:
        strength = WEIGHTS.uncertain * coverage
    else:
        rise = coverage * confidence * WEIGHTS.inferred_edge**inferred
        strength = WEIGHTS.answer_floor + (1 - WEIGHTS.answer_floor) * rise
    texts = [word.text for word in form.words]
    return Decision(best, form, strength, tuple(texts[at] for at in ignored), tuple(texts[at] for at in guessed))


def _ends_on_focus(form: QuestionForm, parse: Parse) -> bool:
    if form.superlative:
        return parse.superlative_levels(form) is not None
    if form.focus:
        return parse.level_of(form.focus) == len(parse.patterns)
    by_wh_word = form.wh_word in form.content and form.wh_word in parse.matches
    return by_wh_word or any(match.role is WordRole.RELATION for match in parse.actions[-1].matches.values())


def _is_schema_word(scorer: Scorer, at: int) -> bool:
    """Whether the word asks for a relation, a type or sharing, so that a path without it answers another question."""
    return scorer.links.vocabulary.has(scorer.form.words[at]) or scorer.form.has(at, "sharing")
