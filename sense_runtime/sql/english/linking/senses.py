"""What each word of a question may stand for among the words of the schema's names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError
from sense_runtime.models.embedding.synonyms import SynonymMatcher
from sense_runtime.sql.english.wording import ENGLISH, synonyms
from sense_runtime.sql.wording import WORDING
from sense_runtime.text.words import Word, stem

EXACT = ""
SYNONYM_COSINE = 0.72
"""From here two words are taken for synonyms. Below it, words of one topic come in."""

# From here a word still points to a table for the schema, where a wrong guess costs little.
_HINT_COSINE = 0.5
_MIN_PREFIX_LETTERS = 3
# In a shorter word, one changed letter makes another word.
_MIN_MISSPELT_LETTERS = 6
_MIN_SPELLING_SIMILARITY = 0.85
# Words that start alike for this long, such as "resolution" and "resolved", mostly have one root.
_ROOT_LETTERS = 5
_NEAREST = 3


@dataclass(frozen=True)
class WordSenses:
    text: str
    stem: str
    senses: dict[str, str]
    """The stems that it may stand for, each with how: exactly, or as `synonym`, `clipped`, `misspelt` and so on."""


def senses_of(token: Word, following: str) -> WordSenses:
    # Names are often clipped: `lat` for latitude. A whole word, such as `count` in country, is not a clipping.
    clipped = {token.text[:end] for end in range(_MIN_PREFIX_LETTERS, len(token.text) - 1)} - ENGLISH.stems("nameParts")
    senses = dict.fromkeys(sorted(clipped), "clipped") | dict.fromkeys(
        sorted(synonyms().get(token.stem, ())), "synonym"
    )
    if following in ENGLISH.words("particles"):
        senses[stem(token.stem + following)] = EXACT  # "Signed up" for `signup`.
    if written_out := WORDING.mapping("abbreviations").get(token.text):
        senses[stem(written_out)] = EXACT
    return WordSenses(token.text, token.stem, senses | {token.stem: EXACT})


def misspellings(word: str, known: Iterable[str]) -> dict[str, str]:
    alike = [other for other in known if other[0] == word[0]] if len(word) >= _MIN_MISSPELT_LETTERS else []
    derived = {stem(other): "derived" for other in alike if other[:_ROOT_LETTERS] == word[:_ROOT_LETTERS]}
    swapped = {word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1)}
    close = [other for other in alike if other in swapped] or get_close_matches(
        word, alike, 1, _MIN_SPELLING_SIMILARITY
    )
    return derived | {stem(other): "misspelt" for other in close}


def similar_stems(stores: Stores, unknown: Sequence[str], known: Sequence[str]) -> list[dict[str, float]]:
    """For each unknown word, the stems of the closest known ones with their cosines."""
    if not unknown:
        return []
    try:
        # Hashed words are close only where they collide.
        names = [] if stores.embedder.identity.provider == "hash" else known
        nearest = stores.derived(_synonym_matcher).nearest(unknown, names, _NEAREST)
    except SenseError:
        # Names and values are still linked by their spelling.
        return [{} for _ in unknown]
    return [{stem(name): cosine for name, cosine in row.items() if cosine >= _HINT_COSINE} for row in nearest]


def _synonym_matcher(stores: Stores) -> SynonymMatcher:
    return SynonymMatcher(stores.embedder)
