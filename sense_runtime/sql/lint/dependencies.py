"""Functional dependencies between the columns and row identities of a query, and their attribute closure."""

from collections.abc import Iterable, Iterator

Attribute = tuple[str, ...]
"""The aliases that lead to a relation, then a name: `("recent", "o", "id")` is `o.id` inside the subquery `recent`."""

ROW = "<row>"
"""The name of the attribute that identifies a relation's row, whether or not the relation has a key."""


class Dependencies:
    def __init__(self) -> None:
        self._pairs: list[tuple[frozenset[Attribute], frozenset[Attribute]]] = []

    def add(self, determinant: Iterable[Attribute], dependents: Iterable[Attribute]) -> None:
        """Record that rows which agree on `determinant` agree on `dependents`. An empty one makes them constant."""
        self._pairs.append((frozenset(determinant), frozenset(dependents)))

    def include(self, other: "Dependencies", *alias: str) -> None:
        """Add another relation's dependencies, under its alias if it has one."""
        for determinant, dependents in other._pairs:
            self.add(under(alias, determinant), under(alias, dependents))

    def closure(self, attributes: Iterable[Attribute]) -> set[Attribute]:
        """Return every attribute that the given ones determine."""
        known, size = set(attributes), -1
        while size != len(known):
            size = len(known)
            for determinant, dependents in self._pairs:
                if determinant <= known:
                    known |= dependents
        return known


def under(aliases: tuple[str, ...], attributes: Iterable[Attribute]) -> Iterator[Attribute]:
    return ((*aliases, *attribute) for attribute in attributes)
