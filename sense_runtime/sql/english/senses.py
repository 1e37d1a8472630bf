"""What each word of a question may stand for among the words of the tables' names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError
from sense_runtime.models.embedding.synonyms import SynonymMatcher
from sense_runtime.sql.english.costs import COSTS, RELEVANCE
from sense_runtime.sql.english.wording import mapping, stem_list, synonyms
from sense_runtime.text.words import Word, stem

_SHORTEST_PREFIX = 3
# In a shorter word, one changed letter makes another word.
_SHORTEST_MISSPELT = 6
_SPELLING_LIKENESS = 0.88
_NEAREST = 3


@dataclass(frozen=True)
class Said:
    text: str
    stem: str
    senses: dict[str, float]
    """The stems that it may stand for, each with the cost of taking it so."""


def said(token: Word) -> Said:
    # Names are often clipped: `lat` for latitude. A whole word, such as `count` in country, is not a clipping.
    clipped = {token.text[:end] for end in range(_SHORTEST_PREFIX, len(token.text) - 1)} - stem_list("nameParts")
    senses = dict.fromkeys([*sorted(clipped), *sorted(synonyms().get(token.stem, ()))], COSTS.loose_word)
    if expanded := mapping("abbreviations").get(token.text):
        senses[stem(expanded)] = 0.0
    return Said(token.text, token.stem, senses | {token.stem: 0.0})


def misspelt(word: str, known: Iterable[str]) -> dict[str, float]:
    alike = [other for other in known if other[0] == word[0]] if len(word) >= _SHORTEST_MISSPELT else []
    return {stem(other): COSTS.loose_word for other in get_close_matches(word, alike, 1, _SPELLING_LIKENESS)}


def similar_stems(stores: Stores, unknown: Sequence[str], known: Sequence[str]) -> list[dict[str, float]]:
    """For each unknown word, the stems of the closest known ones with their cosines."""
    try:
        # Hashed words are close only where they collide.
        names = [] if stores.embedder.identity.provider == "hash" else known
        nearest = stores.derived(_synonym_matcher).nearest(unknown, names, _NEAREST)
    except SenseError:
        # Names and values are still linked by their spelling.
        return [{} for _ in unknown]
    return [
        {stem(name): cosine for name, cosine in row.items() if cosine >= RELEVANCE.hint_similarity} for row in nearest
    ]


def _synonym_matcher(stores: Stores) -> SynonymMatcher:
    return SynonymMatcher(stores.embedder)
