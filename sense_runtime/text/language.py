"""Wording lists, which ship as one data file for each language."""

import json
import unicodedata
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Any


@cache
def _languages() -> list[dict[str, Any]]:
    folder = files("sense_runtime.text") / "languages"
    return [json.loads(file.read_bytes()) for file in sorted(folder.iterdir(), key=lambda file: file.name)]


@cache
def _word_list(name: str) -> frozenset[str]:
    return frozenset(word for language in _languages() for word in language.get(name, "").split())


def stop_words() -> frozenset[str]:
    return _word_list("stopWords")


def vague_words() -> frozenset[str]:
    """Words that are worth searching for, but say nothing of a subject."""
    return _word_list("vagueWords")


def name_connectors() -> frozenset[str]:
    """Words in lower case that can stand inside a name, as `of` does in `Bank of England`."""
    return _word_list("nameConnectors")


@cache
def question_form(name: str) -> tuple[str, ...]:
    """The phrases that mark a form of question, such as `count`, in every language."""
    return tuple(phrase for language in _languages() for phrase in language["questionForms"].get(name, []))


@dataclass(frozen=True)
class Particles:
    """Endings that attach to a name without changing it, as Korean's do."""

    endings: frozenset[str]

    def are_used_after(self, text: str) -> bool:
        """Whether the text ends in a script that has them."""
        return not text.isascii() and _script(text[-1]) in self._scripts

    def taken_off(self, word: str) -> list[str]:
        """What the word may be without its particles, the longest first. Up to two can follow each other."""
        once = self._without_one(word)
        return sorted({*once, *(bare for part in once for bare in self._without_one(part))}, key=len, reverse=True)

    def _without_one(self, word: str) -> list[str]:
        return [] if word.isascii() else [word[:end] for end in range(1, len(word)) if word[end:] in self.endings]

    @cached_property
    def _scripts(self) -> set[str]:
        return {_script(ending[0]) for ending in self.endings}


def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


@cache
def particles() -> Particles:
    return Particles(_word_list("particles"))


@cache
def unrelated_questions() -> tuple[str, ...]:
    """Questions on scattered subjects. A build measures on them how similar an irrelevant question looks."""
    return tuple(question for language in _languages() for question in language.get("unrelatedQuestions", []))
