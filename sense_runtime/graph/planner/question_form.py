"""Analyses a question's function words: what it asks for, and which way it reads a relation."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile

from sense_runtime.graph.planner.vocabulary import Vocabulary
from sense_runtime.graph.planner.word_lists import (
    compounds,
    find_phrases,
    is_agent_noun,
    is_content,
    spans,
    unsupported_positions,
    word_list,
)
from sense_runtime.text.words import Word, words


@dataclass(frozen=True)
class QuestionForm:
    """Words are given by their positions in the question."""

    words: Sequence[Word]
    content: frozenset[int]
    """The words that a path has to account for."""
    wh_word: int | None
    focus: frozenset[int]
    """The words that say what the answer is. A path should end on one of them."""
    counts: bool
    superlative: range | None
    unsupported: frozenset[int]
    """Wording that no path can answer, unless it turns out to be part of a name."""

    def has(self, at: int, name: str) -> bool:
        """Whether the word at `at` is in the named word list."""
        return 0 <= at < len(self.words) and self.words[at].text in word_list(name)

    def phrases(self, names: Sequence[range]) -> dict[int, int]:
        """For each word, the first position of its phrase. Stop words and the longest name part one from the next."""
        found: dict[int, int] = {}
        longest = max(names, key=len, default=range(0))
        for at, word in enumerate(self.words):
            is_parted = not at or word.is_stop or self.words[at - 1].is_stop or at in (longest.start, longest.stop)
            found[at] = at if is_parted else found[at - 1]
        return found

    def before(self, name: range) -> int:
        """The word that may say what the name is, as `town` does in `the town Ely` and `what kind of town is Ely`."""
        return name.start - 1 - self.has(name.start - 1, "copulas")

    def joins(self, one: range, other: range) -> bool:
        """Whether only `and` stands between two names."""
        gap = range(min(one.stop, other.stop), max(one.start, other.start))
        return len(gap) == 1 and self.has(gap.start, "conjunctions")

    def is_owned(self, name: range, at: int) -> bool:
        """Whether the word makes a noun phrase with what is at `name`: `the parent of Ann`, `Ann's parent`."""
        if is_agent_noun(self.words[at].text) and (
            at == name.stop or (at < name.start and self.has(at + 1, "prepositions"))
        ):
            return name != self.superlative
        if at < name.start:
            return self.has(at + 1, "ownerMarkers") and not self.has(at, "kindNouns")
        return self.has(at - 1, "possessives")

    def is_noun(self, name: range, at: int) -> bool:
        is_counted = self.superlative is not None and name == self.superlative and at >= name.stop
        is_possessed = at > name.start and self.has(name.stop, "possessives")
        is_asked = self.has(at - 1, "nounWhWords") or self.has(at - 1, "ownerWhWords")
        return is_counted or is_possessed or is_asked or self.is_owned(name, at) or is_agent_noun(self.words[at].text)

    def is_plain_clause(self, name: range, at: int) -> bool:
        """Whether the word is the verb of `who supplies Ann`, `who is paid by Ann` or `what does Ann supply`."""
        if at > name.start:
            return self.has(name.start - 1, "doSupport")
        return self.has(at - 1, "personWhWords") or self.has(at + 1, "agentMarkers")

    def reads_backward(self, name: range, at: int) -> bool:
        """Whether what is at `name` is the object of the word at `at`, taken as a verb or as something that one has.

        A name before a verb is its subject, unless the verb is passive. A noun is what the name has, as `parent` is in
        `Ann's parent`, and so it is after `same`. An agent noun, such as `manager`, is its verb's subject.
        """
        following = [word.text for word in takewhile(lambda word: word.is_stop, self.words[at + 1 :])]
        is_passive = self.has(0, "agentMarkers") or not word_list("agentMarkers").isdisjoint(following)
        # In `the manager Ann`, `the most managers` and `whom is Ann the manager of`, the noun is the name itself.
        is_itself = at == name.start - 1 or (
            at > name.start and (name == self.superlative or self.has(at + 1, "ownerMarkers"))
        )
        if self.has(at - 1, "ownerWhWords"):
            return not is_agent_noun(self.words[at].text)
        if self.is_noun(name, at) or (is_itself and at > name.start):
            return is_agent_noun(self.words[at].text) != is_itself
        if any(self.has(one, "sharing") for one in (at - 1, at - 2, at + 1)):
            return is_passive
        return (at < name.start) != is_passive


def read_words(text: str, known: Vocabulary) -> list[Word]:
    """The question's words, with each compound that the graph does not use replaced by its two steps."""
    question = words(text)
    meanings = compounds() | {f"{word}s": meaning for word, meaning in compounds().items()}
    for span in sorted(find_phrases(question, meanings), key=lambda span: -span.start):
        first, last = question[span.start], question[span[-1]]
        if text[first.start].islower() and not (
            len(span) == 1 and (known.has(first.text) or known.has_synonym(first.text))
        ):
            meaning = words(meanings[" ".join(question[at].text for at in span)])
            question[span.start : span.stop] = [word._replace(start=first.start, end=last.end) for word in meaning]
    return question


def read_form(question: Sequence[Word], names: Sequence[range]) -> QuestionForm:
    named = {at for span in names for at in span}
    counting, superlative = ([s for s in spans(question, name) if named.isdisjoint(s)] for name in ("counting", "most"))
    superlative = [span for span in superlative if _counts_things(question, span)]
    # In `phone number of`, it is part of a noun.
    counting = [span for span in counting if question[span.start].is_stop or not _follows_content(question, span)]
    taken = set[int]().union(*counting, *superlative[:1])
    kinds = {at for at, word in enumerate(question[:-1]) if word.text in word_list("kindNouns")}
    keywords = [at for at, word in enumerate(question) if is_content(word) and at not in taken]
    wh_word = next(
        (at for at, word in enumerate(question) if at not in named and word.text in word_list("whWords")), None
    )
    if counting and not superlative:
        wh_word = counting[0][-1]
    elif wh_word and any(at < wh_word for at in keywords) and wh_word < min(named, default=0):
        wh_word = None  # It opens a relative clause.
    texts = [word.text for word in question]
    return QuestionForm(
        words=question,
        content=frozenset(keywords) - {at for at in kinds if texts[at + 1] in word_list("ownerMarkers")},
        wh_word=wh_word,
        focus=frozenset(_focus(texts, [at for at in keywords if at not in named], wh_word, named)),
        counts=bool(counting) and not superlative,
        superlative=superlative[0] if superlative else None,
        unsupported=frozenset(unsupported_positions(question) - taken),
    )


def _follows_content(question: Sequence[Word], span: range) -> bool:
    return span.start > 0 and is_content(question[span.start - 1])


def _counts_things(question: Sequence[Word], most: range) -> bool:
    """`the most boats` and `the most common boat` count, but `the most expensive boat` does not."""
    following = [word.text for word in question[most.stop : most.stop + 1]]
    is_plural = all(text.endswith(("s", *word_list("irregularPlurals"))) for text in following)
    return is_plural or not word_list("frequency").isdisjoint([*following, question[most.start].text])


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
        return beside[:1] if texts[wh_word] in word_list("personWhWords") else beside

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
