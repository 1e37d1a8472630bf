"""Ranks every table of a catalog for a question, from an index of stems, so that only a few need to be linked."""

from collections.abc import Iterable, Mapping, Sequence
from math import log

from sense_runtime.sql.english.costs import RELEVANCE
from sense_runtime.sql.english.symbols import Link
from sense_runtime.sql.english.vocabulary import Vocabulary

Explained = dict[int, float]
"""How well each word of the question is explained, by its place."""


def rank_tables(
    known: Vocabulary, words: Mapping[int, Mapping[str, float]], values: Sequence[Link]
) -> dict[str, float]:
    """Scores, the best first. `words` gives the stems that each content word may mean, with a weight up to 1."""
    own = _evidence(known, words, values)
    users: dict[int, set[str]] = {}
    by_source: dict[str, list[Explained]] = {}
    for table, explained in own.items():
        by_source.setdefault(known.tables[table].table.source, []).append(explained)
        for place in explained:
            users.setdefault(place, set()).add(table)
    rarity = {place: log(1 + len(known.tables) / len(tables)) for place, tables in users.items()}

    def worth(parts: Iterable[Explained]) -> float:
        best: Explained = {}
        for explained in parts:
            best |= {place: weight for place, weight in explained.items() if weight > best.get(place, 0.0)}
        return sum(weight * rarity[place] for place, weight in best.items())

    sources = {source: worth(parts) for source, parts in by_source.items()}
    scores = {}
    for name, named in known.tables.items():
        near = [own[join.table] for join in known.keys.leaving(name) if join.table in own]
        if name in own or near:
            mine = own.get(name, {})
            scores[name] = (
                worth([mine])
                + RELEVANCE.neighbour * worth([mine, *near])
                + RELEVANCE.source * sources.get(named.table.source, 0.0)
            )
    return dict(sorted(scores.items(), key=lambda scored: -scored[1]))


def _evidence(
    known: Vocabulary, words: Mapping[int, Mapping[str, float]], values: Sequence[Link]
) -> dict[str, Explained]:
    found: dict[str, Explained] = {}

    def note(table: str, place: int, weight: float) -> None:
        explained = found.setdefault(table, {})
        explained[place] = max(explained.get(place, 0.0), weight)

    said = {word for senses in words.values() for word in senses}
    for place, senses in words.items():
        for word, weight in senses.items():
            for table, name, is_table in known.uses.get(word, ()):
                share = len(said.intersection(name)) / len(set(name)) if name else RELEVANCE.comment
                note(table, place, weight * share * (RELEVANCE.table_name if is_table else RELEVANCE.column_name))
    for link in values:
        for place in words.keys() & range(link.start, link.end):
            note(link.meaning.field.table, place, RELEVANCE.value / (1 + link.cost))
    return found
