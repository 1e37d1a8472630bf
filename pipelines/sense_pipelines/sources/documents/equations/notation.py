"""The linear notation of fractions, scripts, roots and matrices. Brackets are added wherever a part could run on."""

import re
from collections.abc import Iterable

# Ends a part that a letter or a digit must not touch, as in `x^2 y`. It is a Unicode noncharacter.
_GAP = "\ufdd6"
_NEEDED_GAP = re.compile(rf"(?<=[\w)]){_GAP}+(?=[\w(])")
_NUMBER_OR_WORD = re.compile(r"\d+(?:[.,]\d+)?|[^\W\d_]+|\S|\w*\([^()]*\)")


def finish(text: str) -> str:
    return " ".join(_NEEDED_GAP.sub(" ", text).replace(_GAP, "").split())


def fraction(numerator: str, denominator: str) -> str:
    return f"{_GAP}{_group(numerator)}/{_group(denominator)}{_GAP}"


def scripts(base: str, lower: str = "", upper: str = "") -> str:
    written = (f"{sign}{_group(part)}" for sign, part in (("_", lower), ("^", upper)) if finish(part))
    # A base that ends in a bracket has its own, and a sum or an integral needs none.
    return f"{finish(base) if finish(base).endswith((')', ']', '|')) else _group(base)}{''.join(written)}{_GAP}"


def root(radicand: str, degree: str = "") -> str:
    return function("root", f"{finish(degree)}, {radicand}") if finish(degree) else function("sqrt", radicand)


def function(name: str, argument: str) -> str:
    return f"{_GAP}{finish(name)}({finish(argument)})"


def matrix(rows: Iterable[Iterable[str]]) -> str:
    return "; ".join(", ".join(filter(None, map(finish, row))) for row in rows)


def _group(text: str) -> str:
    text = finish(text)
    return text if not text or _NUMBER_OR_WORD.fullmatch(text) else f"({text})"
