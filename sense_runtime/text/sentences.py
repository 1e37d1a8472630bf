"""Splits text into sentences."""

from itertools import pairwise

import regex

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


def split_after(text: str, boundary: "regex.Pattern[str]") -> list[str]:
    """Pieces that end at each match of `boundary` and, joined, are `text` again."""
    ends = [0, *(match.end() for match in boundary.finditer(text)), len(text)]
    return [piece for start, end in pairwise(ends) if (piece := text[start:end])]
