"""Detects a question's form, such as counting or ranking, from the phrases that mark it."""

from collections.abc import Iterable
from functools import cache, lru_cache

from sense_runtime.text.language import particles, question_form
from sense_runtime.text.words import words


def first_phrase(text: str, phrases: Iterable[str]) -> str | None:
    """The first phrase that `text` holds as whole words. In a language with particles, one may follow it."""
    spaced = _spaced(text) + " "
    return next((phrase for phrase in phrases if _pattern(phrase).strip() and _pattern(phrase) in spaced), None)


def has_form(text: str, name: str) -> bool:
    return any(map(f"{_spaced(text)} ".__contains__, _patterns(name)))


@cache
def _patterns(form: str) -> list[str]:
    return [pattern for pattern in map(_pattern, question_form(form)) if pattern.strip()]


@lru_cache(maxsize=1 << 10)
def _pattern(phrase: str) -> str:
    return _spaced(phrase) if particles().are_used_after(phrase) else _spaced(phrase) + " "


@lru_cache(maxsize=16)
def _spaced(text: str) -> str:
    return "".join(f" {word.text}" for word in words(text))
