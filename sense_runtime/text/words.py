"""Splits text into words and search terms.

Builds store what these functions return, so a change to their results is a change of build format.
"""

import re
import threading
import unicodedata
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any, NamedTuple

import regex
import Stemmer

from sense_runtime.text.language import STOP_WORDS, VAGUE_WORDS

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー"
_LETTER = r"\p{L}\p{M}\p{N}"
_WORD = regex.compile(rf"[{_UNSPACED}]|[[{_LETTER}]--[{_UNSPACED}]]+", regex.V1)
_ASCII_WORD = re.compile("[a-z0-9]+")
_PAIRED = rf"{_UNSPACED}\p{{Hangul}}"
_SPACED = rf"[[{_LETTER}]--[{_PAIRED}]]+"
_TERM = regex.compile(rf"([{_PAIRED}]+)|{_SPACED}(?:[-_.]{_SPACED})*", regex.V1)
_ASCII_TERM = re.compile("[A-Za-z0-9]+(?:[-_.][A-Za-z0-9]+)*")
_JOINER = regex.compile(r"[-_.]")
_CASE_CHANGE = regex.compile(r"(?<=[\p{Ll}\p{N}])(?=\p{Lu}\p{Ll})|(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})")
_ACCENT = regex.compile(r"[\u0300-\u036f]")
_SURROGATE = regex.compile(r"[\ud800-\udfff]")
_threads = threading.local()


class Word(NamedTuple):
    text: str
    """The word, folded to remove case and accents."""
    stem: str
    start: int
    end: int

    @property
    def is_stop(self) -> bool:
        return self.text in STOP_WORDS


def is_discriminative(word: Word) -> bool:
    """False for what any question might hold: a stop word, a vague word, a letter or a number."""
    is_letter = len(word.text) == 1 and word.text.isascii()
    return not (word.is_stop or word.text in VAGUE_WORDS or word.text.isdigit() or is_letter)


def well_formed(text: str) -> str:
    """Replace lone surrogates, which JSON can carry but UTF-8 and Arrow cannot."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text))).casefold()


def stemmer(language: str) -> Any:
    """This thread's Snowball stemmer for a language. A stemmer keeps state between calls."""
    if not hasattr(_threads, language):
        setattr(_threads, language, Stemmer.Stemmer(language, 0))
    return getattr(_threads, language)


@lru_cache(maxsize=1 << 17)
def stem(word: str) -> str:
    return str(stemmer("en").stemWord(word))


def words(text: str) -> list[Word]:
    """The words of `text` with their offsets. In scripts written without spaces, each character is a word."""
    return [Word(*_forms(match[0]), *match.span()) for match in _WORD.finditer(text)]


@lru_cache(maxsize=1 << 17)
def _forms(word: str) -> tuple[str, str]:
    return (folded := fold(word)), stem(folded)


def count_words(text: str) -> int:
    return len(_WORD.findall(text))


def spell_out(identifier: str) -> str:
    """An identifier in any casing as plain words: `UnitPrice` and `unit_price` give `unit price`."""
    return " ".join(word.text for word in words(_CASE_CHANGE.sub(" ", identifier)))


def phrase_key(text: str) -> str:
    """The form under which a name is looked up, which forgives case, accents, punctuation and inflection."""
    return " ".join(map(stem, _ASCII_WORD.findall(text.lower()) if text.isascii() else map(fold, _WORD.findall(text))))


class Analyzer:
    """Turns text into keyword search terms, by the rules of English. `analyzers.py` has those of other languages."""

    languages: tuple[str, ...] = ("en",)

    def terms(self, text: str) -> list[str]:
        """Stems without stop words, and character pairs where words are not spaced or take suffixes.

        An identifier yields its parts and also itself whole, so `AB-12` matches best when it matches exactly.
        """
        if text.isascii():
            return list(chain.from_iterable(map(self._spaced_terms, _ASCII_TERM.findall(text))))
        found: list[str] = []
        for match in _TERM.finditer(text):
            found += self.run_terms(fold(match[1])) if match[1] else self._spaced_terms(match[0])
        return found

    @lru_cache(maxsize=1 << 17)  # noqa: B019 (there is one analyzer for each set of languages)
    def term(self, word: str) -> str:
        """The term under which one whole word is found."""
        return self.stems(word)[-1]

    def is_stop(self, word: str) -> bool:
        return fold(word) in STOP_WORDS

    def stems(self, word: str) -> tuple[str, ...]:
        return (stem(fold(word)),)

    def run_terms(self, run: str) -> list[str]:
        """The terms of a run of Chinese, Japanese, Korean or Thai."""
        return [*run, *map("".join, pairwise(run))]

    @lru_cache(maxsize=1 << 17)  # noqa: B019
    def _spaced_terms(self, token: str) -> tuple[str, ...]:
        parts = [part for piece in _JOINER.split(token) for part in _CASE_CHANGE.split(piece) if part]
        found = [term for part in parts if not self.is_stop(part) for term in self.stems(part)]
        if len(parts) > 1:
            found += [token] if all(fold(part).isdigit() for part in parts) else self.stems("".join(parts))
        return tuple(found)


ENGLISH = Analyzer()
terms = ENGLISH.terms


def name_key(identifier: str) -> str:
    """A normalized name, which is the same for `OrderItems`, `order_item` and `order item`."""
    return phrase_key(spell_out(identifier))
