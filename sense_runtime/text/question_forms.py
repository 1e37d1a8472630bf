"""Detects a question's form, such as counting or ranking, from the phrases that mark it."""

from collections.abc import Iterable
from functools import lru_cache

from sense_runtime.text.language import particles, question_form
from sense_runtime.text.words import words


def first_phrase(text: str, phrases: Iterable[str]) -> str | None:
    """The first phrase that `text` holds as whole words. In a language with particles, one may follow it."""
    spaced = _spaced(text) + " "
    return next((phrase for pattern, phrase in _patterns(tuple(phrases)) if pattern in spaced), None)


def has_form(text: str, name: str) -> bool:
    return first_phrase(text, question_form(name)) is not None


@lru_cache(maxsize=256)
def _patterns(phrases: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each phrase that has words, after the text that marks it."""
    spaced = ((_spaced(phrase), phrase) for phrase in phrases)
    return [(text if particles().are_used_after(phrase) else text + " ", phrase) for text, phrase in spaced if text]


@lru_cache(maxsize=16)
def _spaced(text: str) -> str:
    return "".join(f" {word.text}" for word in words(text))
