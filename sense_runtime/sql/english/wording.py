"""The parser's word lists."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cache

from sense_runtime.sql.wording import Wording
from sense_runtime.text.words import stem

ENGLISH = Wording(__package__)
_SCALE_USES = ("max", "min", ">", "<", "asks", "units")


@dataclass(frozen=True)
class Scale:
    """Words that imply a column: "heaviest" speaks of a weight."""

    columns: frozenset[str]
    """Stems, one of which is in the column's name."""
    category: str
    """Of the column."""
    is_age: bool
    """It can be worked out from a date of birth."""
    phrases: tuple[tuple[str, str], ...]
    """What each phrase does (`max`, `min`, `>`, `<`, `asks` or `units`), and the phrase."""


def is_plural(word: str) -> bool:
    plural, singular = (tuple(ENGLISH.words(name)) for name in ("pluralEndings", "singularEndings"))
    return word.endswith(plural) and not word.endswith(singular)


@cache
def word_classes() -> dict[str, str]:
    """Function words that share their weights, such as "is" and "are", each with the name of its class."""
    return {word: name for name, members in ENGLISH.mapping("wordClasses").items() for word in members.split()}


@cache
def generic_nouns() -> dict[str, frozenset[str]]:
    """By a column's category, the stems that may be added to its name, as in "country names"."""
    return {name: frozenset(map(stem, nouns.split())) for name, nouns in ENGLISH.mapping("genericNouns").items()}


@cache
def synonyms() -> dict[str, frozenset[str]]:
    groups = [frozenset(map(stem, group.split())) for group in ENGLISH.items("synonyms")]
    return {word: frozenset().union(*(one for one in groups if word in one)) for group in groups for word in group}


@cache
def units() -> dict[str, tuple[str, Decimal]]:
    """For each word for a unit, what it measures and its size."""
    return {
        word: (dimension, Decimal(size))
        for dimension, sizes in ENGLISH.mapping("units").items()
        for size, spellings in sizes.items()
        for word in spellings.split()
    }


@cache
def codes() -> dict[str, tuple[frozenset[str], str]]:
    """Words that tables store as a letter: for each, the stems that name such a column, and the letter."""
    return {
        word: (frozenset(map(stem, entry["columns"].split())), code)
        for entry in ENGLISH.items("codes")
        for code, spellings in entry["values"].items()
        for word in spellings.split(", ")
    }


@cache
def scales() -> tuple[Scale, ...]:
    return tuple(
        Scale(
            frozenset(map(stem, scale["columns"].split())),
            "time" if scale.get("time") else "text" if scale.get("text") else "amount",
            scale.get("age", False),
            tuple((use, text) for use in _SCALE_USES if use in scale for text in scale[use].split(", ")),
        )
        for scale in ENGLISH.items("scales")
    )
