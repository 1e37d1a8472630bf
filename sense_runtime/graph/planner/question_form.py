"""Analyses a question's function words: its focus, and whether it wants a list, a count or a superlative."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile

from sense_runtime.graph.planner.word_lists import is_content, spans, unsupported_positions, word_list
from sense_runtime.text.words import Word


@dataclass(frozen=True)
class QuestionForm:
    """Words are given by their positions in the question."""

    words: Sequence[Word]
    content: frozenset[int]
    """The words that a parse has to account for."""
    wh_word: int | None
    focus: frozenset[int]
    """The words that say what the answer is. A path must end on one of them."""
    counts: bool
    superlative: range | None
    unsupported: frozenset[int]
    """Wording that no path can answer, unless it turns out to be part of a relation's name."""

    def has(self, at: int, name: str) -> bool:
        """Whether the word at `at` is in the named word list."""
        return 0 <= at < len(self.words) and self.words[at].text in word_list(name)


def read_form(question: Sequence[Word], names: Sequence[range]) -> QuestionForm:
    named = {at for span in names for at in span}
    counting, superlative = ([s for s in spans(question, name) if named.isdisjoint(s)] for name in ("counting", "most"))
    taken = named.union(*counting, *superlative[:1])
    free = [at for at in range(len(question)) if at not in taken]
    keywords = [at for at in free if is_content(question[at])]
    wh_word = next((at for at in free if question[at].text in word_list("whWords")), None)
    if counting and not superlative:
        wh_word = counting[0][-1]
    content = {at for at in keywords if question[at].text not in word_list("kindNouns")}
    if wh_word is not None and question[wh_word].text in word_list("circumstances"):
        content.add(wh_word)
    return QuestionForm(
        words=question,
        content=frozenset(content),
        wh_word=wh_word,
        focus=frozenset(_focus([word.text for word in question], keywords, wh_word, named)),
        counts=bool(counting) and not superlative,
        superlative=superlative[0] if superlative else None,
        unsupported=frozenset(unsupported_positions(question) - taken),
    )


def _focus(texts: Sequence[str], keywords: Sequence[int], wh_word: int | None, named: Collection[int]) -> list[int]:
    """The phrase beside the question word, or the last word where the question word was moved up from there."""
    if not keywords:
        return []
    if wh_word is None:
        # Either `list the towns of …` or a statement to complete, which ends on a verb and its object.
        last = _phrase(texts, keywords, keywords[-1], -1)
        return _phrase(texts, keywords, keywords[0], 1) + (last[:1] if len(last) > 1 else [])
    after = [at for at in keywords if at > wh_word]
    if not after:
        return _phrase(texts, keywords, keywords[-1], -1)
    beside = _phrase(texts, keywords, after[0], 1)
    if after[0] == wh_word + 1 and texts[wh_word] not in word_list("circumstances"):
        return beside

    clause = [at for at in range(after[0], after[-1]) if texts[at] in word_list("relatives") and at not in named]
    if texts[wh_word] in word_list("circumstances") or texts[wh_word + 1] in word_list("doSupport"):
        # A relative clause that runs on to a name at the end leaves the main verb before it.
        runs_on = clause and after[-1] < max(named, default=0)
        return [max(at for at in after if at < clause[0]) if runs_on else after[-1]]
    if texts[-1] in word_list("prepositions") and len(texts) - 1 not in named and not clause:
        # A noun just before the name may open a clause without `that`, which then owns the preposition.
        follows_noun = min(named, default=0) - 1 in after[1:]
        return [after[-1], *beside] if follows_noun else [after[-1]]
    return beside


def _phrase(texts: Sequence[str], keywords: Collection[int], first: int, direction: int) -> list[int]:
    """The run of keywords that starts at `first`. `kind of` does not end it."""

    def continues(at: int) -> bool:
        return at in keywords or (texts[at] in word_list("ownerMarkers") and texts[at - 1] in word_list("kindNouns"))

    onward = range(first, len(texts) if direction > 0 else -1, direction)
    return [at for at in takewhile(continues, onward) if at in keywords]
