"""Reads a question's function words: what it asks about, and whether it wants a list, a count or the most."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile

from sense_runtime.graph.planner.word_lists import beyond_paths, is_content, listed, spans
from sense_runtime.text.words import Word


@dataclass(frozen=True)
class Form:
    """Words are given by their positions in the question."""

    words: Sequence[Word]
    content: frozenset[int]
    """The words that a reading has to account for."""
    asker: int | None
    focus: frozenset[int]
    """The words that say what the answer is. A path must end on one of them."""
    counts: bool
    most: range | None
    beyond: frozenset[int]
    """Wording that no path answers, unless it turns out to be part of a relation's name."""

    def has(self, at: int, name: str) -> bool:
        """Whether the word at `at` is in this wording list."""
        return 0 <= at < len(self.words) and self.words[at].text in listed(name)


def read_form(question: Sequence[Word], names: Sequence[range]) -> Form:
    """The form of the question around the names at `names`."""
    named = {at for span in names for at in span}
    counting, most = ([s for s in spans(question, name) if named.isdisjoint(s)] for name in ("counting", "most"))
    taken = named.union(*counting, *most[:1])
    free = [at for at in range(len(question)) if at not in taken]
    telling = [at for at in free if is_content(question[at])]
    asker = next((at for at in free if question[at].text in listed("askers")), None)
    if counting and not most:
        asker = counting[0][-1]
    content = {at for at in telling if question[at].text not in listed("kindNouns")}
    if asker is not None and question[asker].text in listed("circumstances"):
        content.add(asker)
    return Form(
        words=question,
        content=frozenset(content),
        asker=asker,
        focus=frozenset(_focus([word.text for word in question], telling, asker, named)),
        counts=bool(counting) and not most,
        most=most[0] if most else None,
        beyond=frozenset(beyond_paths(question) - taken),
    )


def _focus(texts: Sequence[str], telling: Sequence[int], asker: int | None, named: Collection[int]) -> list[int]:
    """The phrase beside the question word, or the last word where the question word was moved up from there."""
    if not telling:
        return []
    if asker is None:
        # Either `list the towns of …` or a statement to complete, which ends on a verb and its object.
        last = _phrase(texts, telling, telling[-1], -1)
        return _phrase(texts, telling, telling[0], 1) + last[:1] * (len(last) > 1)
    after = [at for at in telling if at > asker]
    if not after:
        return _phrase(texts, telling, telling[-1], -1)
    beside = _phrase(texts, telling, after[0], 1)
    if after[0] == asker + 1 and texts[asker] not in listed("circumstances"):
        return beside

    clause = [at for at in range(after[0], after[-1]) if texts[at] in listed("relatives") and at not in named]
    if texts[asker] in listed("circumstances") or texts[asker + 1] in listed("doSupport"):
        # A relative clause that runs on to a name at the end leaves the main verb before it.
        runs_on = clause and after[-1] < max(named, default=0)
        return [max(at for at in after if at < clause[0]) if runs_on else after[-1]]
    if texts[-1] in listed("prepositions") and len(texts) - 1 not in named and not clause:
        # A noun just before the name may open a clause without `that`, which then owns the preposition.
        return [after[-1], *beside * (min(named, default=0) - 1 in after[1:])]
    return beside


def _phrase(texts: Sequence[str], telling: Collection[int], first: int, direction: int) -> list[int]:
    """The telling words that follow one another from `first`. `kind of` does not end them."""

    def continues(at: int) -> bool:
        return at in telling or (texts[at] in listed("ownerMarkers") and texts[at - 1] in listed("kindNouns"))

    onward = range(first, len(texts) if direction > 0 else -1, direction)
    return [at for at in takewhile(continues, onward) if at in telling]
