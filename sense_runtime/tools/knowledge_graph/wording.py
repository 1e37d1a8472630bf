"""The function words that the planner reads, which ship as one data file for each language."""

import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from sense_runtime.text.language import question_form
from sense_runtime.text.words import Word, stem

_COMPUTED_FORMS = ("aggregate", "rank")


@cache
def _languages() -> list[dict[str, Any]]:
    return [json.loads(file.read_bytes()) for file in (files(__package__) / "languages").iterdir()]


@cache
def listed(name: str) -> frozenset[str]:
    return frozenset(word for language in _languages() for word in language[name].split())


def is_content(word: Word) -> bool:
    return not word.is_stop and word.text not in listed("fillers")


def agent_roots(word: Word) -> set[str]:
    """The stems of the verbs that `word` could be the doer of: `painter` gives `paint`."""
    bases = [word.text.removesuffix(ending) for ending in listed("agentEndings") if word.text.endswith(ending)]
    return {stem(base + ending) for base in bases if len(base) > 2 for ending in ("", "e", "ed")}


def beyond_paths(question: Sequence[Word]) -> set[int]:
    """Where the question asks for what no path gives: an explanation, a calculation or an absence."""
    texts = [word.text for word in question]
    phrases = [
        *(phrase for language in _languages() for phrase in language["explanations"]),
        *(phrase for form in _COMPUTED_FORMS for phrase in question_form(form)),
        # Only before a number: otherwise `under` and `over` are prepositions.
        *(f"{phrase} {text}" for text in set(texts) if text.isdecimal() for phrase in question_form("compare")),
        *listed("negations"),
    ]
    starts: dict[str, list[int]] = {}
    for at, text in enumerate(texts):
        starts.setdefault(text, []).append(at)
    return {
        at
        for phrase in map(str.split, phrases)
        for at in starts.get(phrase[0], [])
        if texts[at : at + len(phrase)] == phrase
    }
