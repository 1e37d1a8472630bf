"""Splits a question that asks two or three things, so that each can go to the store that answers it."""

import re

from sense_runtime.text.language import question_form
from sense_runtime.text.names import named_things
from sense_runtime.text.words import is_discriminative, words

_MAX_PARTS = 3
_MAX_CHARS = 400
# A part with fewer words of its own than this, such as `and why?`, leans on the one before it.
_MIN_OWN_WORDS = 2


def split_question(question: str) -> list[str]:
    """A part that refers back with a word such as `it` gets the names of the part before it in that word's place."""
    if len(question) > _MAX_CHARS:
        return [question]
    openers, joiners = ("|".join(question_form(name)) for name in ("opener", "partJoiner"))
    boundary = rf"(?:(?<=\?)\s+|[,;]?\s+(?:{joiners})\s+|;\s+)(?:(?:{joiners})[, ]+)*(?=(?:{openers})\b)"
    parts = re.split(boundary, question, flags=re.IGNORECASE)
    if len(parts) > _MAX_PARTS or not re.search(rf"\b(?:{openers})\b", parts[0], re.IGNORECASE):
        return [question]
    for at in range(1, len(parts)):
        parts[at] = _resolved(parts[at], parts[at - 1])
    first, *others = (sum(map(is_discriminative, words(part))) for part in parts)
    return parts if first and min(others, default=0) >= _MIN_OWN_WORDS else [question]


def _resolved(part: str, before: str) -> str:
    """The part on its own, or nothing if it refers to something that has no name."""
    found = words(part)
    pronoun = next((word for word in found if word.text in question_form("pronoun")), None)
    if pronoun is None or (named_things(part, found) and pronoun.text != "it"):
        return part
    if len(names := named_things(before, words(before))) != 1:
        return ""
    possessive = "'s" if pronoun.text in question_form("possessivePronoun") else ""
    return f"{part[: pronoun.start]}{names[0]}{possessive}{part[pronoun.end :]}"
