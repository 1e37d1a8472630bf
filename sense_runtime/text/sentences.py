"""Where sentences end, and the sentences of a passage that matter to a query."""

from collections.abc import Mapping
from itertools import pairwise

import regex

from sense_runtime.text.budget import BYTES_PER_TOKEN, ELLIPSIS, clip, count_tokens
from sense_runtime.text.words import terms

SENTENCE_END = regex.compile(
    r"""
    (?<!\b\p{Lu}|\b\p{Lu}\p{Ll}|^\s*\d+)  # not an initial, a title such as Dr, or a list's number
    [.!?]+["'\u201d\u2019)\]*]*\s+(?![\p{Ll}\s])
    | [\u3002\uff01\uff1f]\s*             # the full stops of Chinese and Japanese
    | \n\s*\n
    | \n(?=[ \t]*(?:[-*+]\s|\d+[.)]\s|[|\#]))   # before a list item, table row or heading
    """,
    regex.VERBOSE | regex.MULTILINE,
)

_GAP = f" {ELLIPSIS} "


def cut(text: str, boundary: "regex.Pattern[str]") -> list[str]:
    """Pieces that end at each match of `boundary` and, joined, are `text` again."""
    ends = [0, *(match.end() for match in boundary.finditer(text)), len(text)]
    return [piece for start, end in pairwise(ends) if (piece := text[start:end])]


def trim(text: str, term_weights: Mapping[str, float], budget: int) -> str:
    """`text` within the budget: the sentences that hold most of the query and those that follow them, in order."""
    if count_tokens(text) <= budget:
        return text
    sentences = cut(text, SENTENCE_END)
    worth: list[float] = []
    for sentence in sentences:
        # A sentence often answers the one before it without repeating its words, so it inherits half its worth.
        inherited = worth[-1] / 2 if worth else 0.0
        worth.append(max(inherited, sum(term_weights.get(term, 0) for term in set(terms(sentence)))))
    best_first = sorted(range(len(sentences)), key=lambda number: -worth[number])
    if count_tokens(_join(sentences, {best_first[0]})) > budget:
        return clip(sentences[best_first[0]].strip(), budget)
    kept: set[int] = set()
    room = budget * BYTES_PER_TOKEN
    for number in best_first:
        if len(sentences[number]) <= room and count_tokens(_join(sentences, kept | {number})) <= budget:
            kept.add(number)
            room -= len(sentences[number].strip())
    return _join(sentences, kept)


def _join(sentences: list[str], kept: set[int]) -> str:
    parts: list[str] = []
    previous = -1
    for number in [*sorted(kept), len(sentences)]:
        if number > previous + 1:
            parts = [*parts[:-1], "".join(parts[-1:]).rstrip(), _GAP]
        parts += sentences[number : number + 1]
        previous = number
    return "".join(parts).strip()
