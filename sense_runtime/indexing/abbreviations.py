"""Collects the abbreviations that a text defines, as in `purchase order (PO)`, by Schwartz and Hearst's method."""

from collections import Counter
from collections.abc import Iterable, Iterator

import pyarrow as pa
import regex

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.text.words import Analyzer, phrase_key

_SHORT_FORM = regex.compile(r"""\((?:the )?["\u201c'\u2018*]*(\p{Lu}[\p{L}\d&]{1,9})["\u201d'\u2019*]*\)""")
_CLAUSE_END = regex.compile(r"[.;:()|\n]\s")
_LONG_FORM_CHARACTERS = 150
_DEFINITIONS = pa.large_list(pa.struct([("short", pa.string()), ("long", pa.string())]))


def defined_abbreviations(texts: Iterable[str]) -> pa.Array:
    """For each text, the short and the long form of each abbreviation that it defines."""
    return pa.array([list(_definitions(text)) if "(" in text else [] for text in texts], _DEFINITIONS)


def abbreviation_table(defined: pa.Array, analyzer: Analyzer) -> pa.Table:
    """Each form of an abbreviation with the terms of the other. Of several definitions, the commonest is kept."""
    definitions = Counter(zip(*(forms.to_pylist() for forms in defined.flatten().flatten()), strict=True))
    other_forms: dict[str, str] = {}
    for (short, long), _ in definitions.most_common():
        other_forms.setdefault(phrase_key(short), long)
        other_forms.setdefault(phrase_key(long), short)
    expansions = [hash_keys(dict.fromkeys(analyzer.terms(form))) for form in other_forms.values()]
    return pa.table([hash_keys(other_forms), expansions], schema=layout.ABBREVIATIONS).sort_by("key")


def _definitions(text: str) -> Iterator[tuple[str, str]]:
    for match in _SHORT_FORM.finditer(text):
        short, before = match[1], text[max(match.start() - _LONG_FORM_CHARACTERS, 0) : match.start()]
        clause = _CLAUSE_END.split(before)[-1].split()
        long = _long_form(short, " ".join(clause[-min(len(short) + 5, 2 * len(short)) :]).lower())
        if " " in long and sum(map(str.isupper, short)) > 1 and short.lower() not in long.split():
            yield short, long


def _long_form(short: str, before: str) -> str:
    """The shortest end of `before` that holds the abbreviation's letters in order, the first at a word's start."""
    first, *others = (letter for letter in short.removesuffix("s").lower() if letter.isalnum())
    at = len(before)
    for letter in reversed(others):
        at = max(before.rfind(letter, 0, at), 0)
    starts = [start for start in range(at) if before[start] == first and not before[start - 1 : start].isalnum()]
    return before[starts[-1] :] if starts else ""
