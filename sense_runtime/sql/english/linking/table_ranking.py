"""Ranks every table of a catalog for a question, from an index of stems, so that only a few need to be linked."""

from collections.abc import Iterable, Mapping, Sequence
from math import log

from sense_runtime.sql.english.linking.vocabulary import Vocabulary
from sense_runtime.sql.english.meanings import Phrase, tables_in

Explained = dict[int, float]
"""How well each word of the question is explained, by its position."""

# People name the thing that they ask about, so a table's name counts for more than a column's.
_TABLE_NAME_WEIGHT = 2.0
_COMMENT_WEIGHT = 0.3
# What the tables one key away explain lifts the junction tables that no question names.
_NEIGHBOUR_WEIGHT = 0.4


def rank_tables(
    known: Vocabulary, words: Mapping[int, Mapping[str, float]], values: Sequence[Phrase]
) -> dict[str, float]:
    """Scores, the best first. `words` gives the stems that each content word may mean, with a weight up to 1."""
    own = _evidence(known, words, values)
    users: dict[int, set[str]] = {}
    by_source: dict[str, list[Explained]] = {}
    for table, explained in own.items():
        by_source.setdefault(known.tables[table].table.source, []).append(explained)
        for at in explained:
            users.setdefault(at, set()).add(table)
    idf = {at: log(1 + len(known.tables) / len(tables)) for at, tables in users.items()}

    def worth(parts: Iterable[Explained]) -> float:
        best: Explained = {}
        for explained in parts:
            for at, weight in explained.items():
                if weight > best.get(at, 0.0):
                    best[at] = weight
        return sum(weight * idf[at] for at, weight in best.items())

    sources = {source: worth(parts) for source, parts in by_source.items()}
    scores = {}
    for name, (source, neighbours) in known.neighbours.items():
        if name in own or not neighbours.keys().isdisjoint(own.keys()):
            mine, near = own.get(name, {}), [own[other] for other in neighbours if other in own]
            scores[name] = worth([mine]) + _NEIGHBOUR_WEIGHT * worth([mine, *near]) + sources.get(source, 0.0)
    return dict(sorted(scores.items(), key=lambda scored: -scored[1]))


def _evidence(
    known: Vocabulary, words: Mapping[int, Mapping[str, float]], values: Sequence[Phrase]
) -> dict[str, Explained]:
    found: dict[str, Explained] = {}

    def note(table: str, at: int, weight: float) -> None:
        explained = found.setdefault(table, {})
        explained[at] = max(explained.get(at, 0.0), weight)

    said = {word for senses in words.values() for word in senses}
    for at, senses in words.items():
        for word, weight in senses.items():
            for table, name, is_table in known.uses.get(word, ()):
                share = len(said.intersection(name)) / len(set(name)) if name else _COMMENT_WEIGHT
                note(table, at, weight * share * (_TABLE_NAME_WEIGHT if is_table else 1))
    for phrase in values:
        for at in words.keys() & range(phrase.start, phrase.end):
            for table in tables_in(phrase.meaning):
                note(known.schema.tables[table].id, at, 1.0)
    return found
