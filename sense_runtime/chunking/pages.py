"""Marks and finds page breaks in a document's text. Each page opens with a marker on a line of its own."""

import re
from bisect import bisect_right
from collections.abc import Sequence

# The form feed keeps a mark apart from the same words in the text.
_MARK = re.compile(r"^\f\[page \d+\]$", re.MULTILINE)


def page_mark(number: int) -> str:
    return f"\f[page {number}]"


def page_starts(text: str) -> list[int]:
    """The offset of each page, or nothing for a text without pages."""
    return [mark.start() for mark in _MARK.finditer(text)] if text.startswith(page_mark(1)) else []


def page_label(starts: Sequence[int], start: int, end: int) -> str:
    """Names the pages that hold the text between two offsets: `page 3`, or `pages 3-4`."""
    first, last = bisect_right(starts, start), bisect_right(starts, max(start, end - 1))
    return f"page {first}" if first == last else f"pages {first}-{last}"
