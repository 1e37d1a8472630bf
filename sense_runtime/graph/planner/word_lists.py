"""The function words that the planner matches, loaded from `languages/`."""

from collections.abc import Iterable, Sequence
from functools import cache

from sense_runtime.text.language import WordLists, question_form
from sense_runtime.text.words import Word, stem, words

_COMPUTED_FORMS = ("aggregate", "rank")
_LISTS = WordLists(__package__)
word_list = _LISTS.words


@cache
def _base_forms() -> dict[str, str]:
    groups = [group.split() for group in (*_LISTS.items("irregular"), *_LISTS.by_language("kindNouns"))]
    return {form: stem(group[0]) for group in groups for form in group}


def root(word: Word) -> str:
    """The stem, which for an irregular form is that of its base: `sold` gives `sell`. Words for `kind` share one."""
    return _base_forms().get(word.text, word.stem)


def is_content(word: Word) -> bool:
    return not word.is_stop and word.text not in word_list("fillers")


def agent_roots(word: Word) -> set[str]:
    """The stems of the verbs that `word` could be the agent noun of: `painter` gives `paint`."""
    bases = [word.text.removesuffix(ending) for ending in word_list("agentEndings") if word.text.endswith(ending)]
    return {stem(base + ending) for base in bases if len(base) > 2 for ending in ("", "e", "ed")}


def answer_type_roots(wh_word: Word) -> set[str]:
    """The roots of the words that mark what a question word wants: `when` wants a date."""
    marks = " ".join(entry.get(wh_word.text, "") for entry in _LISTS.by_language("asksFor"))
    return set(map(root, words(marks)))


def spans(question: Sequence[Word], name: str) -> list[range]:
    """Where the question has a phrase of this list."""
    return _find_phrases(question, _LISTS.items(name))


def unsupported_positions(question: Sequence[Word]) -> set[int]:
    """Where the question asks for what no path gives: an explanation, a calculation or an absence."""
    numbers = {at for at, word in enumerate(question) if word.text.isdecimal()}
    # Only before a number: otherwise `under` and `over` are prepositions.
    comparisons = [span for span in _find_phrases(question, question_form("compare")) if span.stop in numbers]
    phrases = [*(phrase for form in _COMPUTED_FORMS for phrase in question_form(form)), *word_list("unanswerable")]
    return {span.start for span in (*spans(question, "explanations"), *comparisons, *_find_phrases(question, phrases))}


def _find_phrases(question: Sequence[Word], phrases: Iterable[str]) -> list[range]:
    texts = [word.text for word in question]
    starts: dict[str, list[int]] = {}
    for at, text in enumerate(texts):
        starts.setdefault(text, []).append(at)
    return [
        range(at, at + len(phrase))
        for phrase in map(str.split, phrases)
        for at in starts.get(phrase[0], [])
        if texts[at : at + len(phrase)] == phrase
    ]
