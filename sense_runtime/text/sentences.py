"""Splits text into sentences, and extracts the snippet of a passage that best matches a query."""

from collections.abc import Mapping
from itertools import pairwise

import regex

from sense_runtime.text.budget import ELLIPSIS, clip, count_tokens
from sense_runtime.text.words import terms

SENTENCE_END = regex.compile(
    r"""
    (?<!\b\p{Lu}|\b\p{Lu}\p{Ll}|^\s*\d+)  # not an initial, a title such as Dr, or a list's number
    (?<![.!?])[.!?]++["'\u201d\u2019)\]*]*\s+(?![\p{Ll}\s])
    | [\u3002\uff01\uff1f]\s*             # the full stops of Chinese and Japanese
    | \n\s*\n
    | \n(?=[ \t]*(?:[-*+]\s|\d+[.)]\s|[|\#]))   # before a list item, table row or heading
    """,
    regex.VERBOSE | regex.MULTILINE,
)

_HEADING = regex.compile(r"\s*#{1,6} [^\n]*\s*")


def split_after(text: str, boundary: "regex.Pattern[str]") -> list[str]:
    """Pieces that end at each match of `boundary` and, joined, are `text` again."""
    ends = [0, *(match.end() for match in boundary.finditer(text)), len(text)]
    return [piece for start, end in pairwise(ends) if (piece := text[start:end])]


def best_snippet(text: str, term_weights: Mapping[str, float], budget: int, head_start: float = 0) -> str:
    """`text` within the budget: one unbroken run of sentences around the one that holds most of the query.

    Scattered sentences would hold more of the query's words, but a list with a step taken out misleads.
    `head_start` is added to the score of the first sentence.
    """
    if count_tokens(text) <= budget:
        return text
    sentences = split_after(text, SENTENCE_END)
    scores = [sum(term_weights.get(term, 0) for term in dict.fromkeys(terms(sentence))) for sentence in sentences]
    scores[0] += head_start

    def run(start: int, end: int) -> str:
        before, after = f"{ELLIPSIS} " if start else "", f" {ELLIPSIS}" if end < len(sentences) else ""
        return before + "".join(sentences[start:end]).strip() + after

    # Forwards first, since an answer tends to follow the words that announce it.
    best = start = end = scores.index(max(scores))
    while end < len(sentences) and count_tokens(run(start, end + 1)) <= budget:
        end += 1
    while end > best and end < len(sentences) and _HEADING.fullmatch(sentences[end - 1]):
        end -= 1
    if end == best:
        return clip(run(best, len(sentences)), budget)
    while start > 0 and count_tokens(run(start - 1, end)) <= budget:
        start -= 1
    return run(start, end)
