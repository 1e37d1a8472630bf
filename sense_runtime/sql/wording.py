"""The words by which names in a schema are understood, such as those that mark a key, a price or a deletion."""

from functools import cache, lru_cache
from typing import Any

from sense_runtime.text.language import WordLists
from sense_runtime.text.words import spell_out, stem


class Wording(WordLists):
    """The methods are cached, which is safe because each instance is a module's constant."""

    @cache  # noqa: B019
    def stems(self, name: str) -> frozenset[str]:
        return frozenset(map(stem, self.words(name)))

    @cache  # noqa: B019
    def phrases(self, name: str) -> tuple[str, ...]:
        """A list that is written with commas."""
        return tuple(phrase for entry in self.by_language(name) for phrase in entry.split(", "))

    @cache  # noqa: B019
    def ranks(self, name: str) -> dict[str, int]:
        """The words of an ordered list, each with its position from zero."""
        return {word: rank for entry in self.by_language(name) for rank, word in enumerate(entry.split())}

    @cache  # noqa: B019
    def mapping(self, name: str) -> dict[str, Any]:
        return {word: meaning for entry in self.by_language(name) for word, meaning in entry.items()}


WORDING = Wording(__package__)


def expanded(words: list[str]) -> list[str]:
    """With abbreviations written out."""
    return [part for word in words for part in WORDING.mapping("abbreviations").get(word, word).split()]


@lru_cache(maxsize=1 << 16)
def name_stems(identifier: str) -> tuple[str, ...]:
    """`OrderQty` gives the stems of "order quantity"."""
    return tuple(map(stem, expanded(spell_out(identifier).split())))
