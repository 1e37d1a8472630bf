"""Finds the stored values that a question mentions."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import count
from typing import Any

import regex

from sense_runtime.artifacts.phrases import PhraseIndex
from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.sql.english.linking.vocabulary import NamedTable, Vocabulary
from sense_runtime.sql.english.meanings import Features, Phrase, Values
from sense_runtime.sql.english.sentence import Sentence
from sense_runtime.sql.english.wording import ENGLISH, codes, is_plural
from sense_runtime.sql.query import Field
from sense_runtime.text.words import Word, fold, words

_MAX_ALIAS_TOKENS = 4
_MIN_PARTIAL_LETTERS = 4
_MAX_PARTIAL_MATCHES = 50


def find_values(sentence: Sentence, indexes: Sequence[PhraseIndex], known: Vocabulary) -> Iterator[Phrase]:
    said = words(sentence.text)
    matches: dict[tuple[int, int], list[dict[str, Any]]] = {}
    for index in indexes:
        for match in index.find(said):
            raise_if_cancelled()
            matches.setdefault((match.start, match.end), []).extend(index.rows(match.rows))
    for (start, end), rows in matches.items():
        raise_if_cancelled()
        for field, spellings in _by_field(rows, known).items():
            span, values, is_exact = _best_spellings(sentence, said[start:end], spellings)
            named = known.column(field).attribute.tag
            # A category may be inflected. A name may not: "Iron" is not "Ironic".
            is_spelt_so = is_exact or [w.text for w in words(values[0])] == [w.text for w in said[start:end]]
            is_name = named == "label" and len(known.tables[field.table].label) > 1
            if (is_spelt_so or not is_name) and _may_be_value(sentence, span, is_name):
                features = (
                    *_features(sentence, span, values[0], named),
                    *(f"value|inflected|{named}",) * (not is_spelt_so),
                    *("value|also a name",) * all(sentence.tokens[at].stem in known.uses for at in span),
                )
                is_noun = not is_spelt_so and named == "text" and is_plural(said[end - 1].text)
                yield Phrase(
                    span.start,
                    span.stop,
                    Values(field, values, "value-plural" if is_noun else f"value-{named}"),
                    features,
                )
    yield from _aliases(sentence, indexes[0], known)


def _beginning_with(text: str, index: PhraseIndex) -> list[dict[str, Any]]:
    """The rows whose value begins with `text`, or none if there are too many for it to name one."""
    import pyarrow.compute as pc  # It is slow to import, and few questions get here.

    found = index.table.filter(pc.starts_with(index.table["value"], text, ignore_case=True))
    return list(found.to_pylist()) if len(found) <= _MAX_PARTIAL_MATCHES else []


def find_partial_values(
    sentence: Sentence, unknown: Sequence[int], index: PhraseIndex, known: Vocabulary
) -> Iterator[Phrase]:
    """Unknown words with which exactly one value of a column begins: "Ernst" for `Ernst Handel`."""
    for first in (at for at in unknown if at - 1 not in unknown):
        end = next(at for at in count(first) if at not in unknown)
        start = first - (first > 0 and sentence.is_marked(first - 1) and sentence.is_marked(first))
        for span in {range(start, end), range(first, end)}:
            said = sentence.written(span.start, span.stop)
            if len(said) < _MIN_PARTIAL_LETTERS and not sentence.is_marked(first):
                continue
            for field, (value, *others) in _by_field(_beginning_with(said, index), known).items():
                is_whole_word = not value[len(said) : len(said) + 1].isalnum()
                if not others and (is_whole_word or len(said) > _MIN_PARTIAL_LETTERS):
                    named = known.column(field).attribute.tag
                    features = (
                        *_features(sentence, span, value, named),
                        "value|partial",
                        f"value|partial|{is_whole_word}",
                    )
                    note = f"'{said}' is taken to be '{value}'."
                    yield Phrase(
                        span.start, span.stop, Values(field, (value,), f"value-{named}"), features, (), (note,)
                    )


def find_codes(sentence: Sentence, table: NamedTable) -> Iterator[Phrase]:
    """Words that a column stores as a letter, such as "female"."""
    for at, token in enumerate(sentence.tokens):
        stems, code = codes().get(token.text, (frozenset(), ""))
        for column in table.columns.values() if code else ():
            stored = tuple(value for value in column.column.examples if value.upper() == code)
            if stored and column.stems & stems:
                yield Phrase(at, at + 1, Values(column.field, stored, "value-text"), ("value|code",))


def _aliases(sentence: Sentence, index: PhraseIndex, known: Vocabulary) -> Iterator[Phrase]:
    """Other names for a stored value: "the US" or "American" for `USA`."""
    for start, end in sentence.spans(_MAX_ALIAS_TOKENS):
        others = _value_synonyms().get(fold(sentence.written(start, end)), ())
        is_word = sentence.is_function_word(start) and sentence.fillers.get(start - 1) != "ARTICLE"
        rows = [row for other in others if not is_word for row in index.lookup(other) if fold(row["value"]) == other]
        for field, values in _by_field(rows, known).items():
            named = known.column(field).attribute.tag
            yield Phrase(start, end, Values(field, tuple(values), f"value-{named}"), (f"value|{named}", "value|alias"))


@cache
def _value_synonyms() -> dict[str, list[str]]:
    groups = [group.lower().split(", ") for group in ENGLISH.items("valueSynonyms")]
    return {name: [other for other in group if other != name] for group in groups for name in group}


def _by_field(rows: list[dict[str, Any]], known: Vocabulary) -> dict[Field, list[str]]:
    found: dict[Field, set[str]] = {}
    for row in rows:
        found.setdefault(known.schema.fields[row["table"]][row["column"]], set()).add(row["value"])
    return {field: sorted(values) for field, values in found.items()}


def _features(sentence: Sentence, span: range, value: str, category: str) -> Features:
    found = [f"value|{category}", f"value|words={min(len(span), 3)}"]
    found += ["value|marked"] * any(map(sentence.is_marked, span))
    found += [f"value|unmarked name|{category}"] * (
        value[:1].isupper() and sentence.written(span.start, span.stop).islower()
    )
    found += ["value|digits"] * value.replace(".", "").isdecimal()
    return (*found, *("value|filler",) * all(at in sentence.fillers for at in span))


def _may_be_value(sentence: Sentence, span: range, is_name: bool) -> bool:
    """Words such as "in" are values only where they are marked. A quotation is one value, or a person's names."""
    is_plain = (
        (sentence.tokens[at].is_stop or sentence.is_function_word(at)) and not sentence.is_marked(at) for at in span
    )
    return not all(is_plain) and (is_name or not sentence.splits_quote(span))


@lru_cache(maxsize=1_024)
def _literal(value: str) -> regex.Pattern[str]:
    return regex.compile(regex.escape(value.strip()), regex.IGNORECASE)


def _best_spellings(sentence: Sentence, phrase: list[Word], values: list[str]) -> tuple[range, tuple[str, ...], bool]:
    """Of values with the same stems, such as C and C++, those that the question spells out most fully, if any."""
    start, end = phrase[0].start, phrase[-1].end
    exact: dict[tuple[int, int], list[str]] = {}
    for value in values:
        for found in _literal(value).finditer(sentence.text, max(end - len(value), 0), start + len(value)):
            if found.start() <= start and end <= found.end():
                exact.setdefault(found.span(), []).append(value)
    if exact:
        start, end = max(exact, key=lambda span: span[1] - span[0])
    return sentence.span(start, end), tuple(exact.get((start, end), values)), bool(exact)
