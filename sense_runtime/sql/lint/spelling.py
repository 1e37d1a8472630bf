"""Finds the stored value nearest to a literal: DuckDB shortlists candidates, and Python ranks them.

The ranking forgives case, accents, punctuation, typos (Ratcliff-Obershelp similarity), abbreviations and missing words.
"""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

from sense_runtime.artifacts.catalog import MAX_VALUE_CHARS, VALUES_PER_COLUMN, Column, quote
from sense_runtime.sql.compiler.quoting import value_sql
from sense_runtime.text.words import Word, fold, words

_SHORTLIST = 40
_MAX_TRIGRAMS = 12
_MIN_SIMILARITY = 0.65
# A typo of one letter in five scores 0.8. Initials or a part of the value rank about there, and a contraction lower.
_INITIALS_SIMILARITY = 0.85
_PART_SIMILARITY = 0.78
_CONTRACTION_SIMILARITY = 0.7


def candidates_sql(table: str, column: Column, text: str, is_part: bool) -> str:
    """Write a query for the column's values that share most with `text`, by Jaro-Winkler similarity and trigrams."""
    text = fold(text)[:MAX_VALUE_CHARS]
    values = f"SELECT {quote(column.name)}::VARCHAR AS value, lower(strip_accents(value)) AS folded FROM {table}"
    if column.distinct > VALUES_PER_COLUMN:
        # One typo leaves either half intact, so only the values that hold one of the halves are scored.
        middle = len(text) // 2
        halves = (text[:middle], text[middle + 1 :] or text)
        values += " WHERE " + " OR ".join(f"contains(folded, {value_sql(half or text)})" for half in halves)
    trigrams = [text[start : start + 3] for start in range(max(1, len(text) - 2))][:_MAX_TRIGRAMS]
    shared = " + ".join(f"contains(folded, {value_sql(trigram)})::INT" for trigram in trigrams)
    score = f"({shared}) / {len(trigrams)} + jaro_winkler_similarity(folded, {value_sql(text)}) / {4 if is_part else 1}"
    initials = "".join(word.text[0] for word in words(text) if not word.is_stop)
    is_abbreviation = (
        f"replace(folded, '.', '') = {value_sql(initials)} "
        f"OR regexp_replace(value, '[^A-Z]', '', 'g') = {value_sql(text.upper().replace('.', ''))}"
    )
    return (
        f"SELECT left(value, {MAX_VALUE_CHARS}) FROM ({values}) WHERE value IS NOT NULL GROUP BY value, folded "
        f"ORDER BY {score} + ({is_abbreviation})::INT DESC, value LIMIT {_SHORTLIST}"
    )


def nearest(text: str, candidates: Iterable[str], is_part: bool) -> str | None:
    """Return the candidate most like `text`, if any is close. With `is_part`, it need only resemble a part of one."""
    typed = words(text[:MAX_VALUE_CHARS])
    scores = {value: _similarity(typed, words(value), is_part) for value in candidates}
    best = max(scores, key=lambda value: (scores[value], -abs(len(value) - len(text))), default=None)
    return best if best is not None and scores[best] >= _MIN_SIMILARITY else None


def _similarity(typed: Sequence[Word], stored: Sequence[Word], is_part: bool) -> float:
    left, right = _letters(typed), _letters(stored)
    if not (left and right):
        return 0
    if is_part and left in right:
        return 1
    parts = [_letters(stored[start : start + len(typed)]) for start in range(len(stored) - len(typed) + 1)]
    best_part = max((_typo_similarity(left, part) for part in parts), default=0)
    return max(
        _typo_similarity(left, right),
        best_part * (1 if is_part else _PART_SIMILARITY),
        _abbreviation_similarity(left, stored),
        _abbreviation_similarity(right, typed),
    )


def _typo_similarity(left: str, right: str) -> float:
    """The longest common blocks understate two swapped letters, so the share of letters in common counts too."""
    matcher = SequenceMatcher(None, left, right, autojunk=False)
    common = matcher.quick_ratio()
    return (3 * matcher.ratio() + common) / 4 if common >= _MIN_SIMILARITY else 0


def _abbreviation_similarity(short: str, full: Sequence[Word]) -> float:
    """Score `short` as the initials of `full` (US, United States), its start (Calif) or a contraction (TX, Dept)."""
    letters = _letters(full)
    if not short.isalpha() or short[0] != letters[0]:
        return 0
    initials = ("".join(word.text[0] for word in full if keep or not word.is_stop) for keep in (True, False))
    if short in initials:
        return _INITIALS_SIMILARITY
    if letters.startswith(short):
        return _PART_SIMILARITY
    remaining = iter(letters)
    return _CONTRACTION_SIMILARITY if all(letter in remaining for letter in short) else 0.0


def _letters(text: Sequence[Word]) -> str:
    return "".join(word.text for word in text)
