"""Decides whether the best reading is an answer, a lead or neither."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sense_runtime.graph.planner.parse import Reading, Role
from sense_runtime.graph.planner.question_form import Form
from sense_runtime.graph.planner.scorer import Scorer
from sense_runtime.graph.planner.weights import WEIGHTS


@dataclass(frozen=True)
class Verdict:
    reading: Reading
    form: Form
    strength: float
    ignored: tuple[str, ...]
    """The words that the path does not account for."""
    guessed: tuple[str, ...]

    @property
    def is_sure(self) -> bool:
        return self.strength >= WEIGHTS.answer_floor


def judge(scorer: Scorer, best: Reading, rivals: Sequence[Reading], certain: Collection[int]) -> Verdict | None:
    """`certain` holds the positions of the words that are certainly names."""
    form, claims = scorer.form, best.claims
    close = (rival for rival in rivals if best.score - rival.score < WEIGHTS.margin)
    ignored = sorted(form.content - claims.keys())
    guessed = sorted(at for at, claim in claims.items() if claim.guessed)
    unread = {*ignored, *guessed}
    counted = form.content | claims.keys()
    coverage = sum(claim.credit for claim in claims.values()) / max(1, len(counted))
    moves = [move for part in best.parts for move in part.moves]
    inferred = sum(move.inferred for move in moves)
    if (
        coverage < WEIGHTS.least_coverage
        or any(rival.meaning != best.meaning for rival in close)
        or not _ends_on_focus(form, best)
        or not form.beyond <= claims.keys() - unread
        or not unread.isdisjoint(certain)
        or any(_is_graph_wording(scorer, at) for at in ignored)
        # A list that ignores a condition still holds the answer. A number does not.
        or (ignored and (form.counts or form.most))
        # An inferred relation is only believed when no word is left that could have named another.
        or (inferred and not unread.isdisjoint(form.content))
    ):
        return None
    unchecked = any(move.inferred and not move.legs[-1].target_type for move in moves)
    confidence = min(part.mention.confidence for part in best.parts)
    if unread or unchecked or confidence < WEIGHTS.plain_word:
        strength = WEIGHTS.lead * coverage
    else:
        rise = coverage * confidence * WEIGHTS.unnamed_step**inferred
        strength = WEIGHTS.answer_floor + (1 - WEIGHTS.answer_floor) * rise
    texts = [word.text for word in form.words]
    return Verdict(best, form, strength, tuple(texts[at] for at in ignored), tuple(texts[at] for at in guessed))


def _ends_on_focus(form: Form, reading: Reading) -> bool:
    if form.most:
        return reading.tally_levels(form) is not None
    if form.focus:
        return reading.level_of(form.focus) == len(reading.legs)
    by_asker = form.asker in form.content and form.asker in reading.claims
    return by_asker or any(claim.role is Role.RELATION for claim in reading.moves[-1].claims.values())


def _is_graph_wording(scorer: Scorer, at: int) -> bool:
    """Whether the word asks for a relation, type or step, so that a path without it answers another question."""
    return scorer.links.vocabulary.has(scorer.form.words[at]) or scorer.form.has(at, "sharing")
