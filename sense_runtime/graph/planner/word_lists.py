"""The function words and the thesaurus that the planner matches, loaded from `languages/`."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache

from sense_runtime.graph.store.model import BACKWARD
from sense_runtime.text.language import WordLists, question_form
from sense_runtime.text.words import Word, stem, words

_COMPUTED_FORMS = ("aggregate", "rank")
_SYMMETRIC = "="
_LISTS = WordLists(__package__)
word_list = _LISTS.words


def is_content(word: Word) -> bool:
    return not (word.is_stop or word.text in word_list("fillers") or word.text in word_list("titles"))


def is_agent_noun(text: str) -> bool:
    return len(text) > 4 and text.endswith(tuple(word_list("agentEndings")))


@lru_cache(maxsize=1 << 14)
def roots(text: str) -> frozenset[str]:
    """The stem, which is that of the base for an irregular form, and of the verb too for an agent noun."""
    bases = [text.removesuffix(ending) for ending in word_list("agentEndings") if text.endswith(ending)]
    verbs = {stem(base + ending) for base in bases if len(base) > 3 or base[-2:] == "wn" for ending in ("", "e", "ed")}
    return frozenset({stem(text), _base_forms().get(text, stem(text)), *verbs})


@lru_cache(maxsize=1 << 14)
def senses(text: str) -> Mapping[int, bool | None]:
    """The thesaurus's groups that hold the word, each with whether it is the group's converse. None is symmetric."""
    return {group: sign for root in sorted(roots(text)) for group, sign in _thesaurus().get(root, {}).items()}


def compounds() -> dict[str, str]:
    """Words that stand for two steps, as `sibling` does for `same parent`."""
    return {word: meaning for entry in _LISTS.by_language("compounds") for word, meaning in entry.items()}


def answer_type(wh_word: Word) -> str:
    """What a question word wants, with examples after a colon: `when` wants a date."""
    return "".join(entry.get(wh_word.text, "") for entry in _LISTS.by_language("asksFor"))


def spans(question: Sequence[Word], name: str) -> list[range]:
    """Where the question has a phrase of this list."""
    return find_phrases(question, _LISTS.items(name))


def unsupported_positions(question: Sequence[Word]) -> set[int]:
    """Where the question asks for what no path gives: an explanation, a calculation or an absence."""
    numbers = {at for at, word in enumerate(question) if word.text.isdecimal()}
    bounds = (*question_form("compare"), *word_list("bounds"))
    # Only before a number: otherwise `under` and `over` are prepositions.
    comparisons = [span for span in find_phrases(question, bounds) if span.stop in numbers]
    phrases = [*(phrase for form in _COMPUTED_FORMS for phrase in question_form(form)), *word_list("unanswerable")]
    return {span.start for span in (*spans(question, "explanations"), *comparisons, *find_phrases(question, phrases))}


def find_phrases(question: Sequence[Word], phrases: Iterable[str]) -> list[range]:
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


@cache
def _base_forms() -> dict[str, str]:
    return {form: stem(group[0]) for group in map(str.split, _LISTS.items("irregular")) for form in group}


@cache
def _thesaurus() -> dict[str, dict[int, bool | None]]:
    """In a group, a verb reads `A manages B` and a noun `B is A's subordinate`. One marked ~ reads the other way."""
    found: dict[str, dict[int, bool | None]] = {}
    for number, group in enumerate(_LISTS.items("thesaurus")):
        for entry in group.split():
            (word,) = words(entry)
            sign = None if group.startswith(_SYMMETRIC) else entry.startswith(BACKWARD) != is_agent_noun(word.text)
            found.setdefault(word.stem, {}).setdefault(number, sign)
    return found
