"""Which tables, columns, values and definitions a question touches, whether or not it can be parsed."""

import math
from collections.abc import Sequence
from itertools import islice

from sense_runtime.artifacts.stores import Stores
from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.errors import SenseError
from sense_runtime.retrieval.linear_model import STATUS_WEIGHTS_FILE, linear_score, load_weights
from sense_runtime.sql.english.linking.linker import Linking
from sense_runtime.sql.english.linking.rivals import is_named
from sense_runtime.sql.english.meanings import Entity, Operator, Phrase, Values, expressions_of, positions, tables_in
from sense_runtime.sql.query import Aggregate, Field, find
from sense_runtime.sql.schema_text import Excerpt
from sense_runtime.text.words import spell_out

# The features of the logistic model that tells whether a question which got no query is about the tables.
RELATEDNESS = {
    "bias": "Always 1",
    "linked": "The share of its content words that name something in the central tables",
    "words": "The logarithm of the number that do",
    "similarity": "How near it is by embedding to the names of the likeliest tables and their columns",
    "table": "It names a table",
    "value": "It names a stored value",
    "metric": "It names a figure, such as revenue",
    "unknown_share": "The share of its content words that link to nothing",
    "unknown": "The logarithm of the number of its words that link to nothing",
}
(RELATED,) = load_weights(STATUS_WEIGHTS_FILE, tables=RELATEDNESS)

_TABLES_COMPARED = 6
_COLUMNS_COMPARED = 12
# What stands in for the similarity without a model: halfway between those of related and unrelated questions.
_USUAL_SIMILARITY = 0.45
_MAX_CENTRAL = 8
_MAX_TABLES = 48
_MAX_VALUES = 12
_MAX_DEFINITIONS = 8
# Of the best table's score, what another needs to come before the neighbours of the central ones.
_MIN_SCORE_SHARE = 0.3


def excerpt(linking: Linking, planned: Sequence[str]) -> Excerpt:
    """`planned` holds the ids of the tables that the best query reads."""
    schema = linking.vocabulary.schema
    by_table = _by_table(linking)
    central = _with_paths(linking, _explaining(by_table, planned))
    floor = _MIN_SCORE_SHARE * max(linking.scores.values(), default=0.0)
    ranked = dict.fromkeys([*central, *(table for table, score in linking.scores.items() if score >= floor)])
    # Spare room goes to the tables around them, since a word that links to nothing may mean one of those.
    reached = list(ranked)
    for table in islice(reached, _MAX_TABLES):
        reached += {join.table: 0 for join in schema.leaving(table) if join.table not in (*reached, *schema.roles)}
    phrases = sorted((one for table in central for one in by_table.get(table, ())), key=lambda one: one.start - one.end)
    values = [one.meaning for one in phrases if isinstance(one.meaning, Values)]
    expressions = [expression for one in phrases for expression in expressions_of(one.meaning)]
    expressions += [one.argument for one in find(Aggregate, *expressions) if one.argument is not None]
    return Excerpt(
        tuple(schema.tables[table] for table in reached[:_MAX_TABLES]),
        len(central),
        frozenset((schema.tables[one.table].id, one.column) for one in find(Field, *expressions)),
        tuple(dict.fromkeys((schema.tables[one.field.table].id, one.field.column, one.values) for one in values))[
            :_MAX_VALUES
        ],
        tuple(dict.fromkeys(note for one in phrases for note in one.notes))[:_MAX_DEFINITIONS],
    )


def linked_share(linking: Linking, central: Sequence[str]) -> float:
    """Of the question's content words, the share that links to these tables."""
    sentence, by_table = linking.sentence, _by_table(linking)
    phrases = [one for table in central for one in by_table.get(table, ())]
    linked = {at for at in positions(phrases) if not sentence.is_function_word(at)}
    content = linked | set(filter(sentence.is_content, range(len(sentence)))) - positions(linking.general)
    return len(linked) / len(content) if content else 0.0


def is_tabular(linking: Linking) -> bool:
    """Whether the question names more than a stored value, and does not ask for instructions or reasons."""
    is_prose = any(isinstance(one.meaning, Operator) and one.meaning.role == "explain" for one in linking.general)
    return not is_prose and any(is_named(one) and not isinstance(one.meaning, Values) for one in linking.specific)


def is_about_tables(stores: Stores, linking: Linking, central: Sequence[str]) -> bool:
    return linear_score(relatedness_features(stores, linking, central), RELATED) >= 0


def relatedness_features(stores: Stores, linking: Linking, central: Sequence[str]) -> dict[str, float]:
    sentence, named = linking.sentence, list(filter(is_named, linking.specific))
    content = set(filter(sentence.is_content, range(len(sentence)))) - positions(linking.general)
    tables = [one for one in named if isinstance(one.meaning, Entity)]
    values = [one for one in named if isinstance(one.meaning, Values)]
    figures = [one for one in named if find(Aggregate, *expressions_of(one.meaning))]
    return {
        "bias": 1.0,
        "linked": linked_share(linking, central),
        "words": math.log1p(len(content & positions(named))),
        "similarity": _similarity(stores, linking),
        "table": float(bool(tables)),
        "value": float(bool(values)),
        "metric": float(bool(figures)),
        "unknown_share": len(linking.unknown) / max(1, len(content)),
        "unknown": math.log1p(len(linking.unknown)),
    }


def _similarity(stores: Stores, linking: Linking) -> float:
    if (near := stores.similarity) is None:
        return _USUAL_SIMILARITY
    tables = linking.vocabulary.schema.tables
    likeliest = islice((tables[name] for name in dict.fromkeys([*linking.scores, *tables])), _TABLES_COMPARED)
    texts = [
        f"{spell_out(table.name)}: {', '.join(spell_out(column.name) for column in table.columns[:_COLUMNS_COMPARED])}"
        for table in likeliest
    ]
    return near.nearest(near.vectors([linking.sentence.written(0, len(linking.sentence))]), texts)[0]


def _by_table(linking: Linking) -> dict[str, list[Phrase]]:
    """The likeliest table first."""
    found: dict[str, list[Phrase]] = {table: [] for table in linking.scores}
    for phrase in filter(is_named, linking.specific):
        raise_if_cancelled()
        for table in tables_in(phrase.meaning):
            found.setdefault(linking.vocabulary.schema.tables[table].id, []).append(phrase)
    return {table: phrases for table, phrases in found.items() if phrases}


def _explaining(by_table: dict[str, list[Phrase]], planned: Sequence[str]) -> list[str]:
    """Down the ranking, each table that is named or explains a word which those before it do not."""
    chosen = list(planned)
    for table, phrases in by_table.items():
        known = [one for other in chosen for one in by_table.get(other, ())]
        named, known_names = ([one for one in each if isinstance(one.meaning, Entity)] for each in (phrases, known))
        if (positions(phrases) - positions(known) or positions(named) - positions(known_names)) and len(
            chosen
        ) < _MAX_CENTRAL:
            chosen.append(table)
    return chosen


def _with_paths(linking: Linking, chosen: list[str]) -> list[str]:
    schema, found = linking.vocabulary.schema, dict[str, None]()
    for table in chosen:
        paths = []
        for other in found:
            try:
                paths.append(schema.path(table, other))
            except SenseError:
                continue
        found |= dict.fromkeys([table, *(schema.tables[join.table].id for join in min(paths, key=len, default=()))])
    return list(found)
