"""Keyword analysis for packs that are not all English: each language's stop words and Snowball stemmer.

A word's terms depend on the pack's languages alone, never on the text around it, so a query of one word matches
without its language being known. Where a pack has several, a word passes through their stemmers in turn.
"""

import unicodedata
from functools import cache
from itertools import pairwise

from sense_runtime.text.language import STOP_WORDS, particles, search_stop_words
from sense_runtime.text.words import ENGLISH, Analyzer, fold, stemmer

# By ISO 639-1 code, as PyStemmer names them.
_SNOWBALL = "ar ca cs da de el en eo es et eu fa fi fr ga hi hu hy id it lt ne nl no pl pt ro ru sr st sv ta tr yi"
# Varieties that a language identifier tells apart, and that one stemmer serves.
_VARIETIES = {"nn": "no", "hr": "sr", "bs": "sr", "ms": "id", "arz": "ar", "ary": "ar"}
_END_OF_LATIN = "\u0250"


def analyzed_as(language: str) -> str | None:
    """The language whose rules serve this one, or None if it has no rules of its own."""
    language = _VARIETIES.get(language, language)
    return language if language == "ko" or language in _SNOWBALL.split() else None


@cache
def analyzer_for(languages: tuple[str, ...]) -> Analyzer:
    """English is always among the languages, and last, since text in any language borrows its terms."""
    others = tuple(language for language in languages if language != "en")
    return _Multilingual((*others, "en")) if others else ENGLISH


class _Multilingual(Analyzer):
    def __init__(self, languages: tuple[str, ...]) -> None:
        self.languages = languages
        self._stop_words = STOP_WORDS.union(*map(search_stop_words, languages))

    def is_stop(self, word: str) -> bool:
        """An acronym such as `UN` is no stop word, though it is spelled like one of another language."""
        return _lower(word) in (STOP_WORDS if len(word) > 1 and word.isupper() else self._stop_words)

    def stems(self, word: str) -> tuple[str, ...]:
        """Stemmers need a word's accents, but queries are often typed without them, so both spellings are stemmed."""
        written, plain = _lower(word), fold(word)
        return tuple(dict.fromkeys(map(self._stem, (written, plain) if plain < _END_OF_LATIN else (written,))))

    def run_terms(self, run: str) -> list[str]:
        """A Korean word loses its particles. Its pairs of syllables then find it in compounds and before endings."""
        if not self._is_korean(run):
            return super().run_terms(run)
        if run in STOP_WORDS:
            return []
        # A noun of one syllable cannot be told from the start of a longer one, so the first syllable is a term too.
        bare = self._stem(run)
        return list(dict.fromkeys([bare, bare[0], *map("".join, pairwise(bare))]))

    def _is_korean(self, word: str) -> bool:
        return "ko" in self.languages and particles().are_used_after(word)

    def _stem(self, word: str) -> str:
        if self._is_korean(word):
            return min((form for form in particles().stripped_forms(word) if len(form) > 1), key=len, default=word)
        for language in self.languages:
            word = word if language == "ko" else stemmer(language).stemWord(word) or word
        return fold(word)


def _lower(word: str) -> str:
    return unicodedata.normalize("NFKC", word).lower()
