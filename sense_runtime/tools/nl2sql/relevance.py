"""Which tables a question is about, how they join, and the stored values that it mentions."""

from collections import deque
from dataclasses import dataclass

from sense_runtime.artifacts.catalog import Catalog, ForeignKey, Table
from sense_runtime.tools.nl2sql.linker import Linking
from sense_runtime.tools.nl2sql.symbols import Cue, Link, Mention, Stored, Subject

_MOST_TABLES = 6
_MOST_VALUES = 12
_LONGEST_PATH = 4
# How much a word says about a table. Its name says most; a word in a comment is only a hint.
_WEIGHTS: dict[type, float] = {Subject: 2.0, Mention: 1.0, Stored: 1.0, Cue: 0.5}
_COMMENT_WEIGHT = 0.3


@dataclass(frozen=True)
class Relevant:
    tables: tuple[Table, ...]
    """The most relevant first, with those that only lie on a path between them."""
    columns: frozenset[tuple[str, str]]
    """The table id and name of each column that the question touches."""
    values: tuple[Stored, ...]
    share: float
    """Of the question's content words, the share that links to the tables."""


def relevant(linking: Linking, catalog: Catalog, first: str | None) -> Relevant:
    """`first` is the id of a table that is known to be relevant."""
    evidence = {table: found for table in linking.tables if (found := _evidence(linking, table))}
    chosen = [first] if first else []
    # Each next table is the one that adds most to what those before it explain; then come rivals for the same words.
    while len(chosen) < _MOST_TABLES and (rest := [table for table in evidence if table not in chosen]):
        gains = {table: _gain(evidence, chosen, table) for table in rest}
        best = max(rest, key=gains.__getitem__)
        if gains[best] == (0, 0):
            break
        chosen.append(best)
    links = [link for table in chosen for link in linking.tables[table]]
    sentence = linking.sentence
    linked = {place for table in chosen for place in evidence.get(table, ())}
    operators = {place for link in linking.general if isinstance(link.meaning, Cue) for place in _places(link)}
    content = linked | {place for place in range(len(sentence)) if sentence.is_content(place)} - operators
    values = sorted(
        (link for link in links if isinstance(link.meaning, Stored)), key=lambda link: link.start - link.end
    )
    return Relevant(
        tuple(map(catalog.table, _with_paths(catalog, chosen))),
        frozenset((field.table, field.column) for link in links if (field := getattr(link.meaning, "field", None))),
        tuple(dict.fromkeys(link.meaning for link in values))[:_MOST_VALUES],
        len(linked) / len(content) if content else 0.0,
    )


def joins(tables: tuple[Table, ...]) -> list[tuple[Table, ForeignKey]]:
    ids = {table.id for table in tables}
    return [(table, key) for table in tables for key in table.foreign_keys if key.table in ids]


def _places(link: Link) -> range:
    return range(link.start, link.end)


def _evidence(linking: Linking, table: str) -> dict[int, float]:
    sentence, comments = linking.sentence, linking.vocabulary.tables[table].comment_stems
    found = {
        place: _COMMENT_WEIGHT
        for place, token in enumerate(sentence.tokens)
        if token.stem in comments and sentence.is_content(place)
    }
    for link in linking.tables[table]:
        for place in _places(link):
            if not sentence.is_glue(place) and not sentence.is_break(place):
                found[place] = max(found.get(place, 0.0), _WEIGHTS[type(link.meaning)] / (1 + link.cost))
    return found


def _gain(evidence: dict[str, dict[int, float]], chosen: list[str], table: str) -> tuple[float, float]:
    """What the table adds, and how much it explains as well as any chosen table does."""
    best = {
        place: max((evidence.get(other, {}).get(place, 0.0) for other in chosen), default=0.0)
        for place in evidence[table]
    }
    added = sum(max(weight - best[place], 0.0) for place, weight in evidence[table].items())
    return added, sum(weight for place, weight in evidence[table].items() if weight >= best[place])


def _with_paths(catalog: Catalog, chosen: list[str]) -> list[str]:
    neighbours: dict[str, list[str]] = {}
    for table, key in joins(catalog.tables):
        neighbours.setdefault(table.id, []).append(key.table)
        neighbours.setdefault(key.table, []).append(table.id)
    found: list[str] = []
    for name in chosen:
        found += [step for step in _path(neighbours, name, found) if step not in found]
    return found


def _path(neighbours: dict[str, list[str]], start: str, goals: list[str]) -> list[str]:
    """The shortest chain of keys from `start` to any goal, or `start` alone."""
    paths, seen = deque([[start]]), {start}
    while paths:
        path = paths.popleft()
        if path[-1] in goals:
            return path
        for step in neighbours.get(path[-1], ()) if len(path) <= _LONGEST_PATH else ():
            if step not in seen:
                seen.add(step)
                paths.append([*path, step])
    return [start]
