"""Links the spans of a question to tables, columns, stored values, constants and operators."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from sense_runtime.stores import Stores
from sense_runtime.tools.nl2sql import wording
from sense_runtime.tools.nl2sql.constants import find_constants
from sense_runtime.tools.nl2sql.costs import COSTS
from sense_runtime.tools.nl2sql.names import find_names
from sense_runtime.tools.nl2sql.query import Field
from sense_runtime.tools.nl2sql.sentence import Sentence, tokenize
from sense_runtime.tools.nl2sql.symbols import Cue, Link, Mention, Quoted
from sense_runtime.tools.nl2sql.values import find_value_words, find_values
from sense_runtime.tools.nl2sql.vocabulary import NamedTable, Vocabulary, vocabulary

# Linking a table costs time for each of its columns, so in a large catalog only the likeliest are tried.
_TABLES_TRIED = 24
_CUE_TOKENS = 6
_SCALE_ROLES = {"max": "function", "min": "function", ">": "compare", "<": "compare", "units": "unit"}


@dataclass(frozen=True)
class Linking:
    sentence: Sentence
    vocabulary: Vocabulary
    general: list[Link]
    """Operators and constants, which mean the same for every table."""
    tables: dict[str, list[Link]]
    """For each table that the question touches, the links to its names and values."""


def link(stores: Stores, question: str) -> Linking:
    sentence, known = Sentence(question), stores.derived(vocabulary)
    values: dict[str, list[Link]] = {}
    for found in find_values(sentence, stores.values, known):
        values.setdefault(found.meaning.field.table, []).append(found)
    general = [
        *(Link(start, end, cue) for start, end, said in _phrases(sentence) for cue in _cues().get(said, ())),
        *(Link(span.start, span.stop, Quoted(text)) for span, text in sentence.quotes.items()),
        *find_constants(sentence),
    ]
    tables = {
        name: [
            *find_names(sentence, table, known),
            *values.get(name, ()),
            *_scales(sentence, table),
            *find_value_words(sentence, table, known),
        ]
        for name in _likely_tables(sentence, known, values)
        if (table := known.tables[name])
    }
    return Linking(sentence, known, general, tables)


def time_fields(table: NamedTable) -> list[Field]:
    """The columns that "latest" or a lone date can mean. A date of birth has to be named."""
    claimed = {word for scale in wording.scales() if scale.time for word in scale.columns}
    return [column.field for column in table.columns.values() if column.field.is_time and not column.stems & claimed]


def _likely_tables(sentence: Sentence, known: Vocabulary, values: dict[str, list[Link]]) -> list[str]:
    scores = dict.fromkeys(known.tables, 0.0)
    for word in {token.stem for token in sentence.tokens if not token.is_stop}:
        users = known.tables_using.get(word, ())
        for name in users:
            scores[name] += 1 / len(users) + (word in known.tables[name].stems)
    for name in values:
        scores[name] += 1
    return sorted(scores, key=lambda name: -scores[name])[:_TABLES_TRIED]


@cache
def _spelling(phrase: str) -> tuple[str, ...]:
    return tuple(token.text for token in tokenize(phrase))


@cache
def _cues() -> dict[tuple[str, ...], list[Cue]]:
    found: dict[tuple[str, ...], list[Cue]] = {(",",): [Cue("and"), Cue("comma")]}
    for role, value, phrase in wording.cues():
        found.setdefault(_spelling(phrase), []).append(Cue(role, value))
    return found


def _phrases(sentence: Sentence) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    for start, end in sentence.spans(_CUE_TOKENS):
        yield start, end, tuple(token.text for token in sentence.tokens[start:end])


def _scales(sentence: Sentence, table: NamedTable) -> Iterator[Link]:
    uses: dict[tuple[str, ...], list[tuple[str, Field, float]]] = {}
    for scale in wording.scales():
        fields = [
            column.field
            for column in table.columns.values()
            if column.stems & scale.columns and (column.field.is_time if scale.time else column.field.is_amount)
        ]
        # "Oldest" means an age before it means just any date.
        fields, cost = (fields, COSTS.implied) if scale.columns else (time_fields(table), 2 * COSTS.implied)
        for use, phrase in scale.phrases:
            uses.setdefault(_spelling(phrase), []).extend((use, field, cost) for field in fields)
    for start, end, said in _phrases(sentence):
        for use, field, cost in uses.get(said, ()):
            yield Link(start, end, Mention(field) if use == "asks" else Cue(_SCALE_ROLES[use], use, field), cost)
