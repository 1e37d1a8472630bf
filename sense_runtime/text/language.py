"""Wording lists, which ship as one data file for each language."""

import json
import re
from functools import cache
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


def has_form(text: str, name: str) -> bool:
    spaced = " ".join(["", *re.findall(r"\w+", text.lower()), ""])
    return any(f" {phrase} " in spaced for phrase in question_form(name))


@cache
def unrelated_questions() -> tuple[str, ...]:
    """Questions on scattered subjects. A build measures on them how similar an irrelevant question looks."""
    return tuple(question for language in _languages() for question in language["unrelatedQuestions"])
