"""The graph of keys between tables, and the cheapest ways to join a set of them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from sense_runtime.sql.english.costs import COSTS
from sense_runtime.sql.english.query import Field, Join

Path = tuple[Join, ...]

_LONGEST_PATH = 4
_MOST_PATHS = 24
_TREES_KEPT = 3


@dataclass(frozen=True)
class Tree:
    joins: Path
    cost: float


class Keys:
    def __init__(self, joins: Sequence[Join]) -> None:
        self._from: dict[str, list[Join]] = {}
        for join in joins:
            if join.source != join.table:
                self._from.setdefault(join.source, []).append(join)
                self._from.setdefault(join.table, []).append(join.reversed())

    def leaving(self, table: str) -> Sequence[Join]:
        return self._from.get(table, ())

    def distances(self, start: str) -> dict[str, int]:
        """The tables that can be joined to `start`, each with the number of keys on the way."""
        found, edge = {start: 0}, [start]
        for distance in range(1, _LONGEST_PATH + 1):
            edge = list({join.table: 0 for table in edge for join in self.leaving(table) if join.table not in found})
            found |= dict.fromkeys(edge, distance)
        return found

    def paths(self, start: str, goal: str) -> list[Path]:
        """The shortest paths, then those that are one key longer."""
        distances = self.distances(goal)
        if start not in distances:
            return []
        lengths = range(distances[start], min(distances[start] + 1, _LONGEST_PATH) + 1)
        found = (path for length in lengths for path in self._walk((start,), length, distances))
        return list(islice(found, _MOST_PATHS))

    def _walk(self, seen: tuple[str, ...], length: int, distances: Mapping[str, int]) -> Iterator[Path]:
        if not length:
            yield ()
        for join in self.leaving(seen[-1]) if length else ():
            if join.table not in seen and distances.get(join.table, length) < length:
                yield from ((join, *rest) for rest in self._walk((*seen, join.table), length - 1, distances))


class Joiner:
    """Joins tables for one question, whose readings ask for the same paths again and again."""

    def __init__(self, keys: Keys, hinted: Collection[str], passed_over: Collection[Field]) -> None:
        """`hinted` holds the tables that some word of the question names, which makes them the likelier bridges.

        `passed_over` holds the keys beside which another to the same table fits the question better.
        """
        self._hinted = hinted
        self._passed_over = passed_over
        self._keys = keys
        self._paths: dict[tuple[str, str], list[Path]] = {}

    def trees(self, tables: Sequence[str], named: Collection[Field]) -> list[Tree]:
        """The cheapest trees over `tables`, which come in the question's order, that use the `named` keys."""
        trees = [Tree((), 0.0)]
        for previous, table in pairwise(tables):
            grown = [found for tree in trees for found in self._grow(tree, tables, previous, table, named)]
            trees = sorted(grown, key=lambda tree: tree.cost)[:_TREES_KEPT]
        return [tree for tree in trees if {field for join in tree.joins for field in join.key}.issuperset(named)]

    def _grow(
        self, tree: Tree, tables: Sequence[str], previous: str, goal: str, named: Collection[Field]
    ) -> Iterator[Tree]:
        inside = [tables[0], *(join.table for join in tree.joins)]
        if goal in inside:
            yield tree
            return
        for start in inside:
            if (start, goal) not in self._paths:
                self._paths[start, goal] = self._keys.paths(start, goal)
            for path in self._paths[start, goal]:
                if not any(join.table in inside for join in path):
                    cost = _path_cost(path, tables, self._hinted, named) + COSTS.far_attachment * (start != previous)
                    cost += sum(COSTS.other_key for join in path if join.key[0] in self._passed_over)
                    yield Tree(tree.joins + path, tree.cost + cost)


def _path_cost(path: Path, tables: Collection[str], hinted: Collection[str], named: Collection[Field]) -> float:
    cost = sum(COSTS.bridge for join in path if join.table not in tables and join.table not in hinted)
    cost += COSTS.bridge * max(len(path) - 2, 0)
    cost += sum(COSTS.unnamed_key for join in path if named and join.key[0] not in named)
    for up, down in pairwise(path):
        if up.to_parent and not down.to_parent and down.fans_out and up.fans_in and up.table not in tables:
            cost += COSTS.shared_parent
    return cost


def rooted(joins: Collection[Join], root: str) -> Path:
    """The same tree with every join leading away from `root`, each after the one that reaches its source."""
    found: list[Join] = []
    reached = [root]
    for table in reached:
        for join in joins:
            step = join if join.source == table else join.reversed() if join.table == table else None
            if step and step.table not in reached:
                found.append(step)
                reached.append(step.table)
    return tuple(found)


def path_to(joins: Path, table: str) -> Path:
    """In a rooted tree, the joins from the root to `table`."""
    last = next((join for join in joins if join.table == table), None)
    return (*path_to(joins, last.source), last) if last else ()
