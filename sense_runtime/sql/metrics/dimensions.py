"""Resolves the columns and segments that a request names, and follows keys to them from each metric's table."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from sense_runtime.errors import SenseError, suggest
from sense_runtime.sql.query import PERIODS, Exists, Expr, Field, Join, Related, rewrite, tables_of
from sense_runtime.sql.schema import Path, Schema, path_to
from sense_runtime.sql.semantics.model import Segment

_VIA = " via "
_TABLES_LISTED = 12
_ALTERNATIVES_LISTED = 3


class Dimensions:
    """A name is `table.column`. With ` via table.key_column` after it, that key is followed to the table."""

    def __init__(self, schema: Schema, roots: Mapping[str, str]) -> None:
        """`roots` has a metric's name for each table that is aggregated."""
        self.schema = schema
        """It gains a role for each path that is not the usual one."""
        self.notes: list[str] = []
        self._roots = roots

    def resolve(self, name: str) -> Expr:
        column, _, key = name.rpartition(_VIA) if _VIA in name and not self._find(name) else (name, "", "")
        field = self._field(column.strip())
        paths = {root: self._reach(root, field.table, f"'{column}'") for root in self._roots}
        if not key:
            self.notes += (note for root, path in paths.items() for note in self._choices(root, path, column))
            return field
        onward = self._through(self._field(key.strip()), field.table, name)
        if all(path[-len(onward) :] == onward for path in paths.values()):
            return field
        self.schema, role = self.schema.with_roles(onward)
        return self.schema.fields[role][field.column]

    def conditions(self, segment: Segment) -> tuple[Expr, ...]:
        """A segment's conditions, with each table reached along the keys of the segment's own table."""
        paths = [self._reach(root, segment.table, f"the segment '{segment.name}'") for root in self._roots]
        roles = {}
        for table in tables_of(*segment.conditions):
            onward = self.schema.path(segment.table, table)
            if any(
                self.schema.path(root, table) != (*path, *onward) for root, path in zip(self._roots, paths, strict=True)
            ):
                self.schema, roles[table] = self.schema.with_roles(onward)
        for root, path in zip(self._roots, paths, strict=True):
            self.notes += self._choices(root, path, "")
            if any(join.fans_out for join in path):
                ends = self.schema.name(root), self.schema.name(segment.table)
                self.notes.append(f"A row of {ends[0]} is {segment.name} if one of its rows in {ends[1]} is.")

        def in_role(field: Field) -> Field:
            return replace(field, table=roles.get(field.table, field.table))

        moved = (one if isinstance(one, Exists) else rewrite(one, Field, in_role) for one in segment.conditions)
        return (Related(segment.table), *moved)

    def _find(self, name: str) -> Field | None:
        """The field that `table.column` names, if any. Each dot is tried, since both names may hold dots."""
        for at in (at for at, character in enumerate(name) if character == "."):
            if len(tables := self.schema.catalog.named(name[:at])) == 1 and (
                field := self._column(tables[0].id, name[at + 1 :])
            ):
                return field
        return None

    def _column(self, table: str, name: str) -> Field | None:
        fields = self.schema.fields[table]
        return fields.get(name) or next((one for one in fields.values() if one.column.lower() == name.lower()), None)

    def _field(self, name: str) -> Field:
        """The field for `table.column`, or for a bare column that only one table has. Otherwise it raises."""
        if field := self._find(name):
            return field
        stored = self.schema.catalog.tables
        fields = [field for table in stored if (field := self._column(table.id, name))]
        if len(fields) == 1:
            return fields[0]
        if fields:
            choices = ", ".join(map(self._name, fields[:_TABLES_LISTED]))
            raise SenseError(f"Several tables have a column '{name}'. Use one of: {choices}.")
        if "." in name:
            table, _, column = name.rpartition(".")
            return self.schema.field(self.schema.catalog.table(table).id, column)
        near = [table for root in self._roots for table in self.schema.parents(root) if table not in self.schema.roles]
        advice = suggest(name, [*(self._name(one) for at in near for one in self.schema.fields[at].values()), *PERIODS])
        raise SenseError(f"There is no column '{name}'. Give it as table.column. {advice}")

    def _reach(self, root: str, table: str, wanted: str) -> Path:
        try:
            return self.schema.path(root, table)
        except SenseError:
            names = [self.schema.name(one) for one in self._connected(root)]
            listed = ", ".join(names[:_TABLES_LISTED]) + (", …" if len(names) > _TABLES_LISTED else "")
            raise SenseError(
                f"The metric '{self._roots[root]}' cannot reach {wanted}: no keys lead from {self.schema.name(root)} "
                f"to {self.schema.name(table)}. Use a column of {listed}, or declare `foreignKeys` in pack.json."
            ) from None

    def _connected(self, root: str) -> list[str]:
        reached = [root]
        for table in reached:
            reached += {join.table for join in self._keys(table)}.difference(reached)
        return [root, *sorted(reached[1:])]

    def _keys(self, table: str) -> list[Join]:
        """The joins that leave the table, in either direction, with stored tables in place of roles."""
        return [
            replace(join, far=tuple(self.schema.fields[stored][one.column] for one in join.far))
            for join in self.schema.leaving(table)
            if (stored := self.schema.tables[join.table].id) == join.table or (stored == table and join.to_parent)
        ]

    def _through(self, key: Field, goal: str, name: str) -> Path:
        """The joins from the key to the goal. The key is followed in whichever direction leads there."""
        keys = [join for join in self._keys(key.table) if join.to_parent]
        if not (forward := [join for join in keys if key in join.key]):
            choices = suggest(key.column, [join.key[0].column for join in keys])
            raise SenseError(f"'{self._name(key)}' is no foreign key of {self.schema.name(key.table)}. {choices}")
        for join in (*forward, *(one.reversed() for one in forward)):
            before = [self._reach(root, join.source, f"'{name}'") for root in self._roots]
            after = self.schema.path(join.table, goal)
            turns_back = any(one.source == join.table for path in before for one in path) or any(
                one.table == join.source for one in after
            )
            if join.source == join.table or not turns_back:
                return (join, *after)
        raise SenseError(
            f"'{name}' does not suit {', '.join(self._roots.values())}: the key is not on the way from each "
            f"one's table to {self.schema.name(goal)}. Leave `via` out, or ask for the metrics one at a time."
        )

    def _choices(self, root: str, path: Path, column: str) -> Iterator[str]:
        """Where another key leads to a table of the path, and fans out no more often, a note says which was taken."""
        for at, taken in enumerate(path, 1):
            arrivals = [join.reversed() for join in self._keys(taken.table) if join.table != taken.table]
            tree = self.schema.tree(root, [join.source for join in arrivals])
            others = [
                join
                for join in arrivals
                if join != taken
                and all(one.table != taken.table for one in path_to(tree, join.source))
                and _fan_outs((*path_to(tree, join.source), join)) <= _fan_outs(path[:at])
            ]
            if others:
                keys = [self._name(join.key[0]) for join in others[:_ALTERNATIVES_LISTED]]
                advice = (
                    f"For another, name {' or '.join(repr(column + _VIA + key) for key in keys)}." if column else ""
                )
                yield (
                    f"{self.schema.name(taken.table)} is reached from {self.schema.name(root)} "
                    f"by the key {self._name(taken.key[0])}. {advice or 'It is not the only one that leads there.'}"
                )

    def _name(self, field: Field) -> str:
        return f"{self.schema.name(field.table)}.{field.column}"


def _fan_outs(path: Path) -> int:
    """How many of the joins follow a key backwards, and so could repeat rows, whether or not the data does so now."""
    return sum(not join.to_parent for join in path)
