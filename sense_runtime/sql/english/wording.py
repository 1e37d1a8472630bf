"""The planner's operator and filler words, from one data file for each language."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Any

from sense_runtime.text.language import WordLists
from sense_runtime.text.words import stem

_SCALE_USES = ("max", "min", ">", "<", "asks", "units")
_LISTS = WordLists(__package__)
word_list = _LISTS.words


@dataclass(frozen=True)
class Scale:
    """Words that imply a column: "heaviest" speaks of a weight."""

    columns: frozenset[str]
    """Stems, one of which is in the column's name. With none, any column that no other scale claims."""
    time: bool
    text: bool
    adds_up: bool
    """The phrases speak of a sum over rows, as "revenue" does."""
    phrases: tuple[tuple[str, str], ...]
    """What each phrase does (`max`, `min`, `>`, `<`, `asks` or `units`), and the phrase."""


@cache
def phrase_list(name: str) -> tuple[str, ...]:
    return tuple(phrase for entry in _LISTS.by_language(name) for phrase in entry.split(", "))


@cache
def stem_list(name: str) -> frozenset[str]:
    return frozenset(map(stem, word_list(name)))


@cache
def numbered(name: str) -> dict[str, int]:
    """The words of an ordered list, each with its place from zero."""
    return {word: place for entry in _LISTS.by_language(name) for place, word in enumerate(entry.split())}


@cache
def mapping(name: str) -> dict[str, Any]:
    return {word: meaning for entry in _LISTS.by_language(name) for word, meaning in entry.items()}


@cache
def synonyms() -> dict[str, frozenset[str]]:
    groups = [frozenset(map(stem, group.split())) for group in _LISTS.items("synonyms")]
    return {word: frozenset().union(*(one for one in groups if word in one)) for group in groups for word in group}


@cache
def units() -> dict[str, tuple[str, Decimal]]:
    """For each word for a unit, what it measures and its size."""
    return {
        word: (dimension, Decimal(size))
        for dimension, sizes in mapping("units").items()
        for size, spellings in sizes.items()
        for word in spellings.split()
    }


def cues() -> Iterator[tuple[str, str, str]]:
    """Each operator phrase as its role in the grammar, its value and the phrase."""
    for entry in _LISTS.by_language("cues"):
        for role, values in entry.items():
            yield from ((role, value, phrase) for value, phrases in values.items() for phrase in phrases.split(", "))


@cache
def codes() -> dict[str, tuple[frozenset[str], str]]:
    """Words that tables store as a letter: for each, the stems that name such a column, and the letter."""
    return {
        word: (frozenset(map(stem, entry["columns"].split())), code)
        for entry in _LISTS.items("codes")
        for code, spellings in entry["values"].items()
        for word in spellings.split(", ")
    }


@cache
def scales() -> tuple[Scale, ...]:
    return tuple(
        Scale(
            frozenset(map(stem, scale["columns"].split())),
            scale.get("time", False),
            scale.get("text", False),
            scale.get("addsUp", False),
            tuple((use, text) for use in _SCALE_USES if use in scale for text in scale[use].split(", ")),
        )
        for scale in _LISTS.items("scales")
    )
