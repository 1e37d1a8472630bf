"""Finds the stored values that a question mentions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import regex

from sense_runtime.artifacts.phrases import PhraseIndex
from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.sql.english.costs import COSTS
from sense_runtime.sql.english.query import Field
from sense_runtime.sql.english.scope import NamedTable
from sense_runtime.sql.english.sentence import Sentence
from sense_runtime.sql.english.symbols import Cue, Link, Stored, Subject
from sense_runtime.sql.english.vocabulary import Vocabulary
from sense_runtime.sql.english.wording import codes, word_list
from sense_runtime.text.names import Span
from sense_runtime.text.words import Word, words


def find_values(sentence: Sentence, indexes: Sequence[PhraseIndex], known: Vocabulary) -> Iterator[Link]:
    said = words(sentence.text)
    for (start, end), rows in _matches(said, indexes):
        phrase = said[start:end]
        columns: dict[Field, list[str]] = {}
        for row in rows:
            table = known.tables[row["table"]]
            field = table.columns[row["column"]].field
            # A category may be inflected. A name may not: "Iron" is not "Ironic".
            if field not in table.label or [word.text for word in words(row["value"])] == [w.text for w in phrase]:
                columns.setdefault(field, []).append(row["value"])
        naming = {field.table for field in columns if field in known.tables[field.table].label}
        for field, spellings in columns.items():
            label = known.tables[field.table].label
            is_key = known.tables[field.table].columns[field.column].refers_to is not None
            contested = (
                not is_key and field.table not in naming and not naming.isdisjoint(_referred_to(known, field.table))
            )
            found = _best_spellings(sentence, phrase, Stored(field, tuple(sorted(set(spellings))), contested))
            if _may_be_value(sentence, range(found.start, found.end), field in label and len(label) > 1):
                yield found


def _matches(said: list[Word], indexes: Sequence[PhraseIndex]) -> Iterator[tuple[Span, list[dict[str, Any]]]]:
    """Each span that is a value of some index, with the rows for it from all of them."""
    spans: dict[Span, list[tuple[PhraseIndex, range]]] = {}
    for index in indexes:
        for match in index.find(said):
            spans.setdefault((match.start, match.end), []).append((index, match.rows))
    for span, found in spans.items():
        raise_if_cancelled()
        yield span, [row for index, rows in found for row in index.rows(rows)]


def find_value_words(sentence: Sentence, table: NamedTable, known: Vocabulary) -> Iterator[Link]:
    """Words that a column stores as a letter, and words that speak of its rows: "who", or a noun of its comment."""
    nouns = {word.stem for word in words(table.table.comment) if not word.is_stop}
    plurals = {
        word.stem for word in words(table.table.comment) if word.text.endswith(tuple(word_list("pluralEndings")))
    }
    for place, token in enumerate(sentence.tokens):
        personal = token.text in word_list("peopleWords" if place else "personQuestions")
        if personal and table.holds_people:
            yield Link(place, place + 1, Subject(table.table.id), COSTS.loose_word)
        if token.stem in nouns and (token.stem,) not in known.tables_called:
            yield Link(place, place + 1, Cue("noun"), COSTS.loose_word)
            if token.stem in plurals:
                yield Link(place, place + 1, Subject(table.table.id), COSTS.similar_word)
        stems, code = codes().get(token.text, (frozenset(), ""))
        for column in table.columns.values() if code else ():
            stored = tuple(value for value in column.column.examples if value.upper() == code)
            if stored and column.stems & stems:
                yield Link(place, place + 1, Stored(column.field, stored), COSTS.implied)


def _referred_to(known: Vocabulary, table: str) -> set[str]:
    """The other tables that are one or two keys away."""
    near = {key.table for key in known.tables[table].table.foreign_keys}
    return (near | {key.table for name in near for key in known.tables[name].table.foreign_keys}) - {table}


def _may_be_value(sentence: Sentence, span: range, is_name: bool) -> bool:
    """Words such as "in" are values only where they are marked. A quotation is one value, or a person's names."""
    plain = (
        (sentence.tokens[place].is_stop or sentence.is_request(place)) and not sentence.is_marked(place)
        for place in span
    )
    return not all(plain) and (is_name or not sentence.splits_quote(span))


@lru_cache(maxsize=1_024)
def _literal(value: str) -> regex.Pattern[str]:
    return regex.compile(regex.escape(value.strip()), regex.IGNORECASE)


def _best_spellings(sentence: Sentence, phrase: list[Word], stored: Stored) -> Link:
    """Of values with the same stems, such as C and C++, those that the question spells out most fully."""
    start, end = phrase[0].start, phrase[-1].end
    exact: dict[tuple[int, int], list[str]] = {}
    for value in stored.values:
        for found in _literal(value).finditer(sentence.text, max(end - len(value), 0), start + len(value)):
            if found.start() <= start and end <= found.end():
                exact.setdefault(found.span(), []).append(value)
    if exact:
        start, end = max(exact, key=lambda span: span[1] - span[0])
        stored = replace(stored, values=tuple(exact[start, end]))
    span = sentence.span(start, end)
    if not exact:
        stored = replace(stored, plural=phrase[-1].text.endswith(tuple(word_list("pluralEndings"))))
    return Link(span.start, span.stop, stored, 0.0 if exact else COSTS.inflected_value)
