"""Loads word lists, which a package ships as one JSON file for each language in its `languages/` folder."""

import json
import unicodedata
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Any


class WordLists:
    """One package's lists, each merged over the languages that define it."""

    def __init__(self, package: str) -> None:
        self._entries: dict[str, list[Any]] = {}
        for file in sorted((files(package) / "languages").iterdir(), key=lambda file: file.name):
            for name, entry in json.loads(file.read_bytes()).items():
                self._entries.setdefault(name, []).append(entry)

    def by_language(self, name: str) -> list[Any]:
        return self._entries[name]

    @cache  # noqa: B019 (instances are module constants)
    def words(self, name: str) -> frozenset[str]:
        """A list that is written as one string of words."""
        return frozenset(word for entry in self._entries[name] for word in entry.split())

    @cache  # noqa: B019
    def items(self, name: str) -> tuple[Any, ...]:
        """A list that is written as a JSON array."""
        return tuple(item for entry in self._entries[name] for item in entry)


_LISTS = WordLists(__package__)
STOP_WORDS = _LISTS.words("stopWords")
# These are worth searching for, but say nothing of a subject.
VAGUE_WORDS = _LISTS.words("vagueWords")
# Words in lower case that can stand inside a name, as `of` does in `Bank of England`.
NAME_CONNECTORS = _LISTS.words("nameConnectors")
# Questions on scattered subjects, on which a build measures how similar an irrelevant question looks.
UNRELATED_QUESTIONS: tuple[str, ...] = _LISTS.items("unrelatedQuestions")


def search_stop_words(language: str) -> list[str]:
    """Words that keyword search leaves out only in a pack of this language, since they mean something in others."""
    return [word for lists in _LISTS.by_language("searchStopWords") for word in lists.get(language, "").split()]


@cache
def question_form(name: str) -> tuple[str, ...]:
    """The phrases that mark a form of question, such as `count`, in every language."""
    return tuple(phrase for forms in _LISTS.by_language("questionForms") for phrase in forms.get(name, []))


@dataclass(frozen=True)
class Particles:
    """Endings that attach to a name without changing it, as Korean's do."""

    endings: frozenset[str]

    def are_used_after(self, text: str) -> bool:
        """Whether the text ends in a script that uses particles."""
        return not text.isascii() and _script(text[-1]) in self._scripts

    def stripped_forms(self, word: str) -> list[str]:
        """The word's possible forms without particles, longest first. Up to two particles can follow each other."""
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
    return Particles(_LISTS.words("particles"))
