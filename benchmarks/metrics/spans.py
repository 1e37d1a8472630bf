"""Span recall: how much of the marked answer a text holds word for word."""

import re
from collections.abc import Iterable
from functools import lru_cache

# Shorter runs of words turn up by chance.
RUN_WORDS = 5


def share_held(spans: Iterable[str], text: str) -> float:
    """The share of the spans' words that lie in a run of five which the text also has. Punctuation is ignored."""
    held, total, spaced = 0, 0, _spaced(text)
    for span in spans:
        words = _spaced(span).split()
        size = min(RUN_WORDS, len(words))
        starts = [at for at in range(len(words) - size + 1) if f" {' '.join(words[at : at + size])} " in spaced]
        held += len({at for start in starts for at in range(start, start + size)})
        total += len(words)
    return held / max(total, 1)


@lru_cache(maxsize=10_000)
def _spaced(text: str) -> str:
    return " ".join(["", *re.findall(r"\w+", text.lower()), ""])
