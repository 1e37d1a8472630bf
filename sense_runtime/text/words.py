"""Splits text into words and search terms.

Builds store what these functions return, so a change to their results is a change of build format.
"""

import threading
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import regex
import Stemmer

from sense_runtime.text.language import STOP_WORDS, VAGUE_WORDS

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー"
_LETTER = r"\p{L}\p{M}\p{N}"
_WORD = regex.compile(rf"[{_UNSPACED}]|[[{_LETTER}]--[{_UNSPACED}]]+", regex.V1)
_PAIRED = rf"{_UNSPACED}\p{{Hangul}}"
_SPACED = rf"[[{_LETTER}]--[{_PAIRED}]]+"
_TERM = regex.compile(rf"([{_PAIRED}]+)|{_SPACED}(?:[-_.]{_SPACED})*", regex.V1)
_JOINER = regex.compile(r"[-_.]")
_CASE_CHANGE = regex.compile(r"(?<=[\p{Ll}\p{N}])(?=\p{Lu}\p{Ll})|(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})")
_ACCENT = regex.compile(r"[\u0300-\u036f]")
_SURROGATE = regex.compile(r"[\ud800-\udfff]")
_threads = threading.local()


@dataclass(frozen=True, slots=True)
class Word:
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


@lru_cache(maxsize=1 << 17)
def stem(word: str) -> str:
    if not hasattr(_threads, "stemmer"):  # A stemmer keeps state between calls.
        _threads.stemmer = Stemmer.Stemmer("english", 0)
    return str(_threads.stemmer.stemWord(word))


def words(text: str) -> list[Word]:
    """The words of `text` with their offsets. In scripts written without spaces, each character is a word."""
    found = []
    for match in _WORD.finditer(text):
        folded = fold(match[0])
        found.append(Word(folded, stem(folded), match.start(), match.end()))
    return found


def spell_out(identifier: str) -> str:
    """An identifier in any casing as plain words: `UnitPrice` and `unit_price` give `unit price`."""
    return " ".join(word.text for word in words(_CASE_CHANGE.sub(" ", identifier)))


def phrase_key(text: str) -> str:
    """The form under which a name is looked up, which forgives case, accents, punctuation and inflection."""
    return " ".join(stem(fold(word)) for word in _WORD.findall(text))


def terms(text: str) -> list[str]:
    """Keyword search terms: stems without stop words, and character pairs where words are not spaced or take suffixes.

    An identifier yields its parts and also itself whole, so `AB-12` and `type_of` match best when they match exactly.
    """
    found: list[str] = []
    for match in _TERM.finditer(text):
        if match[1]:
            run = fold(match[1])
            found += [*run, *map("".join, pairwise(run))]
        else:
            found += _spaced_terms(match[0])
    return found


@lru_cache(maxsize=1 << 17)
def _spaced_terms(token: str) -> tuple[str, ...]:
    parts = [fold(part) for piece in _JOINER.split(token) for part in _CASE_CHANGE.split(piece) if part]
    found = [stem(part) for part in parts if part not in STOP_WORDS]
    if len(parts) > 1:
        found.append(token if all(map(str.isdigit, parts)) else stem("".join(parts)))
    return tuple(found)


def name_key(identifier: str) -> str:
    """A normalized name, which is the same for `OrderItems`, `order_item` and `order item`."""
    return phrase_key(spell_out(identifier))
