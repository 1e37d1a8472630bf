"""Wording lists, which ship as one data file for each language."""

import json
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def _languages() -> list[dict[str, Any]]:
    folder = files("sense_runtime.text") / "languages"
    return [json.loads(file.read_bytes()) for file in sorted(folder.iterdir(), key=lambda file: file.name)]


@cache
def stop_words() -> frozenset[str]:
    return frozenset(word for language in _languages() for word in language["stopWords"].split())


@cache
def question_form(name: str) -> tuple[str, ...]:
    """The phrases that mark a form of question, such as `count`, in every language."""
    return tuple(phrase for language in _languages() for phrase in language["questionForms"].get(name, []))


@cache
def unrelated_questions() -> tuple[str, ...]:
    """Questions on scattered subjects. A build measures on them how similar an irrelevant question looks."""
    return tuple(question for language in _languages() for question in language["unrelatedQuestions"])
