"""Writes the words of a line as text, and marks those that are raised or lowered."""

from collections.abc import Sequence

import regex

from sense_pipelines.sources.documents.pdf.bidi import logical_order
from sense_pipelines.sources.documents.pdf.model import Word

# In font sizes.
_SPACE = 0.14
_RAISED, _LOWERED = 0.15, 0.08
# These read the same on the line as above it.
_PLAIN_WHEN_RAISED = regex.compile(r"(?:st|nd|rd|th|er|re|e|ème|TM|SM|[^\p{L}\d+\u2212-]+)\W*")
_EXPRESSION = regex.compile(r"^\w+[+\u2212/-]\w+$")
_SUBSCRIPT_DIGITS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def line_text(words: Sequence[Word]) -> str:
    """Gives `10^5`, `x^(n+1)`, `H₂O` and `V_max`."""
    base = words[0]
    if all(word.spaced and word.baseline == base.baseline for word in words[1:]):
        return logical_order(" ".join([word.text for word in words]))
    if words[1:] and base.size < words[1].size and _shift(base, words[1]) > 0:
        base = words[1]
    parts: list[str] = []
    last, last_shift = words[0], 0
    for word in words:
        shift = 0 if word.baseline == base.baseline else _shift(word, base)
        is_apart = word.left - last.right > _SPACE * base.size
        if parts and (is_apart or (word.spaced and shift == last_shift) or _would_fuse(last, word, last_shift, shift)):
            parts.append(" ")
        if shift > 0 and shift != last_shift and not _PLAIN_WHEN_RAISED.fullmatch(word.text):
            parts.append("^")
            word = word._replace(text=f"({word.text})") if _EXPRESSION.search(word.text) else word
        elif shift < 0 and word.text.isdigit():
            word = word._replace(text=word.text.translate(_SUBSCRIPT_DIGITS))
        elif shift < 0 and shift != last_shift and not is_apart and word.text[0].isalnum():
            parts.append("_")
        parts.append(word.text)
        base, last, last_shift = base if shift else word, word, shift
    return logical_order("".join(parts))


def _shift(word: Word, base: Word) -> int:
    """1 if it is raised from its base, and -1 if it is lowered."""
    rise = (word.baseline - base.baseline) / base.size
    if word.size > 1.02 * base.size or (word.size > 0.92 * base.size and not 0.25 < abs(rise) < 0.6):
        return 0
    if word.size > 0.92 * base.size and word.left - base.right > _SPACE * base.size:
        return 0
    return 1 if rise > _RAISED else -1 if rise < -_LOWERED else 0


def _would_fuse(last: Word, word: Word, last_shift: int, shift: int) -> bool:
    """Whether it would be read as the rest of the raised part before it."""
    return last_shift > 0 and not shift and word.text[0].isalnum() and last.text[-1] not in "®™"
