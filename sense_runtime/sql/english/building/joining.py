"""The ways to join the tables that a parse speaks of: an approximation of the smallest Steiner trees."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice, pairwise

from sense_runtime.sql.english.linking.vocabulary import Vocabulary
from sense_runtime.sql.english.meanings import Features
from sense_runtime.sql.schema import Path, Schema
from sense_runtime.sql.wording import WORDING

_MAX_PATH = 5
_MAX_PATHS = 6
_MAX_TREES = 3


def join_trees(known: Vocabulary, tables: Sequence[str], said: Collection[str]) -> list[tuple[Path, Features]]:
    """`tables` are in the question's order, and `said` holds the stems of its words."""
    trees: list[tuple[Path, Features]] = [((), ())]
    for previous, goal in pairwise(tables):
        distances, grown = _distances(known.schema, goal), []
        for joins, features in trees:
            inside = [tables[0], *(join.table for join in joins)]
            if goal in inside:
                grown.append((joins, features))
            for start in inside if goal not in inside else ():
                for path in _paths(known.schema, start, distances):
                    if not any(join.table in inside for join in path):
                        found = (
                            *_features(known, path, tables, said),
                            *["join|not to the last table"] * (start != previous),
                        )
                        grown.append((joins + path, features + found))
        trees = sorted(grown, key=lambda tree: len(tree[1]))[:_MAX_TREES]
    return trees


def _distances(schema: Schema, start: str) -> dict[str, int]:
    found, edge = {start: 0}, [start]
    for distance in range(1, _MAX_PATH + 1):
        edge = list({join.table: 0 for table in edge for join in schema.leaving(table) if join.table not in found})
        found |= dict.fromkeys(edge, distance)
    return found


def _paths(schema: Schema, start: str, distances: Mapping[str, int]) -> Iterator[Path]:
    """The shortest paths to the goal that `distances` are from, and then those that are one key longer."""

    def walk(seen: tuple[str, ...], length: int) -> Iterator[Path]:
        if not length:
            yield ()
        for join in schema.leaving(seen[-1]) if length and distances[seen[-1]] else ():
            if join.table not in seen and distances.get(join.table, length) < length:
                yield from ((join, *rest) for rest in walk((*seen, join.table), length - 1))

    lengths = range(distances[start], min(distances[start] + 1, _MAX_PATH) + 1) if start in distances else ()
    return islice((path for length in lengths for path in walk((start,), length)), _MAX_PATHS)


def _features(known: Vocabulary, path: Path, tables: Collection[str], said: Collection[str]) -> Iterator[str]:
    for join in path:
        yield "join"
        if join.table not in tables:
            yield "join|bridge" if known.tables[join.table].stems.isdisjoint(said) else "join|named bridge"
        parent, child = (join.table, join.source) if join.to_parent else (join.source, join.table)
        rivals = [one for one in known.schema.leaving(child) if one.table == parent]
        plain = known.tables[parent].stems | known.tables[child].stems | WORDING.stems("keyWords")
        if len(rivals) > 1 and (role := set(known.column(join.key[0]).names[0]) - plain):
            yield "join|role not named" if role.isdisjoint(said) else "join|role named"
    for first, second in pairwise(path):
        if first.fans_in and second.fans_out and first.table not in tables:
            yield from ["join|shared parent"] * 2
        elif first.fans_out and first.table not in tables:
            yield "join|junction"
