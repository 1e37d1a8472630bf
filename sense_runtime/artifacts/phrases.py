"""Dictionary matching: finds stored phrases, such as lexicon entries, cell values or node names, in a question."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sense_runtime.artifacts.arrow import as_numpy, map_arrow
from sense_runtime.text.language import particles
from sense_runtime.text.words import Word, phrase_key, stem

KEY_COLUMN = "key"
LONGEST_PHRASE = b"longest_phrase"


def hash_keys(keys: Iterable[str]) -> NDArray[np.uint64]:
    """Stable 64-bit hashes. A sorted column of them can be binary-searched without being loaded."""
    return np.frombuffer(bytearray().join([blake2b(key.encode(), digest_size=8).digest() for key in keys]), "<u8")


@dataclass(frozen=True)
class PhraseMatch:
    """The words from `start` up to `end` of a question name the phrases in `rows`."""

    start: int
    end: int
    rows: range


class PhraseIndex:
    def __init__(self, stored: Path | pa.RecordBatch) -> None:
        batch = map_arrow(stored) if isinstance(stored, Path) else stored
        self._keys = as_numpy(batch[KEY_COLUMN])
        self._longest = int(batch.schema.metadata[LONGEST_PHRASE])
        self.table = batch.drop_columns([KEY_COLUMN])

    def __len__(self) -> int:
        return len(self._keys)

    def rows(self, rows: range) -> list[dict[str, Any]]:
        return list(self.table.slice(rows.start, len(rows)).to_pylist())

    def lookup(self, phrase: str) -> list[dict[str, Any]]:
        return self.rows(self._ranges([phrase_key(phrase)])[0])

    def find(self, question: Sequence[Word]) -> list[PhraseMatch]:
        """Every span of the question that is a stored phrase, overlapping ones too, the longest first."""
        spans = [
            (start, start + length)
            for length in range(min(self._longest, len(question)), 0, -1)
            for start in range(len(question) - length + 1)
        ]
        found = self._ranges(" ".join(word.stem for word in question[start:end]) for start, end in spans)
        matches = (
            PhraseMatch(*span, rows or self._before_particles(question, *span))
            for span, rows in zip(spans, found, strict=True)
        )
        return [match for match in matches if match.rows]

    def _before_particles(self, question: Sequence[Word], start: int, end: int) -> range:
        """The rows of the phrase that the span matches once its last word loses its particles.

        Stored names keep theirs, since a name may really end in such a syllable.
        """
        if not (bare := particles().stripped_forms(question[end - 1].text)):
            return range(0)
        leading = [word.stem for word in question[start : end - 1]]
        return next(filter(None, self._ranges(" ".join([*leading, stem(last)]) for last in bare)), range(0))

    def _ranges(self, keys: Iterable[str]) -> list[range]:
        hashes = hash_keys(keys)
        return list(map(range, self._keys.searchsorted(hashes, "left"), self._keys.searchsorted(hashes, "right")))


def without_overlaps(matches: Iterable[PhraseMatch]) -> list[PhraseMatch]:
    """The matches that share no word with an earlier one."""
    taken: set[int] = set()
    kept = []
    for match in matches:
        if taken.isdisjoint(span := range(match.start, match.end)):
            taken.update(span)
            kept.append(match)
    return kept
