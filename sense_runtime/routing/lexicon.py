"""Writes and matches a tool's routing lexicon: the words and names that draw a question to it."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import pyarrow as pa

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.phrases import PhraseIndex, without_overlaps
from sense_runtime.indexing.phrases import MAX_PHRASE_WORDS, write_phrases
from sense_runtime.text.words import Word, is_discriminative, phrase_key, well_formed, words


def write_lexicon(folder: Path, tool: str, phrases: Iterable[str]) -> None:
    """Store each phrase once, without those that any question might hold."""
    kept: dict[str, str] = {}
    says_something = cache(lambda token: any(map(is_discriminative, words(token))))
    for phrase in map(well_formed, phrases):
        if (key := phrase_key(phrase)).count(" ") < MAX_PHRASE_WORDS and any(map(says_something, phrase.split())):
            kept.setdefault(key, phrase)
    write_phrases(folder / f"{tool}.arrow", pa.table([list(kept.values())], schema=layout.LEXICON), "phrase")


class Lexicon:
    def __init__(self, folder: Path, tool: str) -> None:
        self._index = PhraseIndex(folder / f"{tool}.arrow")

    def __len__(self) -> int:
        return len(self._index)

    def sample(self, count: int) -> list[str]:
        """Rows are in the order of their hashes, so the first are a fair sample."""
        return sorted(self._index.table["phrase"][:count].to_pylist(), key=str.casefold)

    def hits(self, question: Sequence[Word]) -> dict[str, set[int]]:
        """Return the phrases in the question, each with its word positions. A longer one hides those inside it."""
        found: dict[str, set[int]] = {}
        for match in sorted(without_overlaps(self._index.find(question)), key=lambda match: match.start):
            found.setdefault(self._index.rows(match.rows)[0]["phrase"], set()).update(range(match.start, match.end))
        return found
