"""Finds a table's caption: the lines above it that say what it holds, and in which units."""

import re
from collections.abc import Sequence

from sense_runtime.chunking.sections import Block

MAX_CAPTION_PARAGRAPHS = 3
_MAX_CHARS = 300
_LABEL_CHARS = 120
_NAMES_A_TABLE = re.compile(
    r"\W*(?:tab(?:le|elle|leau|la|ella|\.)|exhibit|schedule|表|표) ?[A-Z]?[\dIVX]", re.IGNORECASE
)
_INTRODUCES = re.compile(r"(?:[:\uff1a]|\)\.?)[*_]*$|\b(?:table|as follows)\b")
_SENTENCE_START = re.compile(r"(?<=[^\W\dA-Z]{2}[.?!]|[\d)][\d)][.?!])\s+(?=[A-Z])")
_UNITS = re.compile(r"\([^()]{2,80}\)[:.]?\s*$")


def captions_of(text: str, blocks: Sequence[Block]) -> dict[Block, list[tuple[int, int]]]:
    """The spans of each table's caption. A table that directly follows another shares its caption."""
    captions: dict[Block, list[tuple[int, int]]] = {}
    for number, table in enumerate(blocks):
        if not table.header_end:
            continue
        spans = captions[table] = list(captions.get(blocks[number - 1], ())) if number else []
        above = [block for block in blocks[max(0, number - MAX_CAPTION_PARAGRAPHS) : number] if block.kind != "page"]
        for block in reversed(above):
            start = caption_start(text[block.start : block.end]) if block.kind == "prose" else None
            if start is not None:
                spans.insert(0, (block.start + start, block.end))
            if start != 0:
                break
    return captions


def units_start(text: str, start: int, end: int) -> int | None:
    """Where the brackets open that end a caption, as in `Sales were as follows (in millions):`."""
    return match.start() if (match := _UNITS.search(text, start, end)) else None


def caption_start(paragraph: str) -> int | None:
    """Where its caption starts: at 0 for a label, at the last sentence if that leads into the table, or nowhere."""
    text = paragraph.rstrip()
    is_label = len(text) <= _LABEL_CHARS and not text.endswith((".", "。", "?", "!")) and any(map(str.isalpha, text))
    if is_label or (len(text) <= _MAX_CHARS and _NAMES_A_TABLE.match(text)):
        return 0
    start = max((match.end() for match in _SENTENCE_START.finditer(text, max(0, len(text) - _MAX_CHARS))), default=0)
    return start if len(text) - start <= _MAX_CHARS and _INTRODUCES.search(text, start) else None
