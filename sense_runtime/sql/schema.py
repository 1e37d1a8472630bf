"""A catalog as the compiler sees it: typed fields, and the graph of foreign keys between tables."""

import copy
import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import count

from sense_runtime.artifacts.catalog import Catalog, Column, Table
from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError, suggest
from sense_runtime.sql.query import Expr, Field, Join, Kind, tables_of
from sense_runtime.sql.wording import WORDING, name_stems

Path = tuple[Join, ...]
YEARS = range(1000, 2200)

_NUMBER_TYPES = ("INT", "INTEGER", "FLOAT", "DOUBLE", "DECIMAL")
_KINDS: dict[str, Kind] = {"DATE": "date", "VARCHAR": "text", "ENUM": "text", "BOOLEAN": "boolean"}
# A path along which each row meets one row is taken before any that fans out.
_FAN_OUT_COST = 20
# Of two keys to one table, `customer_id` is taken before `referred_by`.
_ROLE_COST = 0.1
_CACHED_PATHS = 4_096


class Schema:
    """Besides the catalog's tables it has their roles, such as the manager of an employee or the origin of a flight.

    A role is a second copy of a table that one key leads to, so that a query can read two of the table's rows at once.
    """

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.tables = {table.id: table for table in catalog.tables}
        self.fields = {
            table.id: {column.name: _field(table, column) for column in table.columns} for table in catalog.tables
        }
        self.roles: dict[str, Join] = {}
        """By its id, the key that leads to each role."""
        self.aliases: dict[str, str] = {}
        """By its id, each role's name in SQL."""
        self._joins: dict[str, tuple[Join, ...]] = {}
        self._path = lru_cache(maxsize=_CACHED_PATHS)(self._find_path)
        keys = list(dict.fromkeys(self._keys()))
        self._parallel = Counter((join.source, join.table) for join in keys)
        for join in keys:
            if join.source != join.table:
                self._add(join)
            if join.source == join.table or self._parallel[join.source, join.table] > 1:
                self._add_role(join)

    def field(self, table: str, column: str) -> Field:
        """Find a table's column, in any letter case."""
        fields = self.fields[table]
        found = fields.get(column) or next(
            (one for name, one in fields.items() if name.lower() == column.lower()), None
        )
        if not found:
            name = self.catalog.short_name(self.tables[table])
            raise SenseError(f"The table '{name}' has no column '{column}'. {suggest(column, fields)}")
        return found

    def name(self, table: str) -> str:
        """The table's name for a message, unquoted."""
        return self.aliases.get(table) or self.catalog.short_name(self.tables[table])

    def column(self, field: Field) -> Column:
        """The field's profile."""
        return next(one for one in self.tables[field.table].columns if one.name == field.column)

    def grain(self, expression: Expr) -> str:
        """Of the tables that an expression reads, the one that it has a value for each row of."""
        first, *others = tables_of(expression)
        children = (join.table for join in self.leaving(first) if join.fans_out)
        return next((table for table in children if table in others), first)

    def identity(self, table: str) -> tuple[Field, ...]:
        """The columns that tell the rows apart, if any do."""
        stored, fields = self.tables[table], self.fields[table]
        unique = (one for one in fields.values() if one.unique and not one.nullable)
        named = [one for one in unique if one.key or one.column in stored.label]
        return tuple(fields[name] for name in stored.primary_key) or tuple(named[:1])

    def leaving(self, table: str) -> Sequence[Join]:
        return self._joins.get(table, ())

    def parents(self, table: str, referenced_only: bool = False) -> Iterator[str]:
        """The table, and then those in which each of its rows has one row at the most, the nearest first.

        `referenced_only` leaves out a table that refers to this one, which may come to do so more than once.
        """
        reached, seen = [table], {table}
        for current in reached:
            yield current
            for join in self.leaving(current):
                if not join.fans_out and join.table not in seen and (join.to_parent or not referenced_only):
                    reached.append(join.table)
                    seen.add(join.table)

    def with_roles(self, path: Path) -> tuple["Schema", str]:
        """A copy in which this very path leads to a role of its last table, and that role's id."""
        schema, table = copy.copy(self), path[0].source
        schema.tables, schema.fields, schema.roles = dict(self.tables), dict(self.fields), dict(self.roles)
        schema.aliases, schema._joins = dict(self.aliases), dict(self._joins)
        schema._path = lru_cache(maxsize=_CACHED_PATHS)(schema._find_path)
        for join in path:
            table = schema._add_role(replace(join, near=tuple(schema.fields[table][one.column] for one in join.near)))
        return schema, table

    def tree(self, root: str, goals: Iterable[str], preferred: Collection[Join] = (), discount: float = 0.001) -> Path:
        """The joins that lead from `root` to the goals, each after the one that reaches its source (Dijkstra).

        The cost of a preferred join, in either direction, is multiplied by `discount`.
        """
        missing, favoured = set(goals) - {root}, {*preferred, *(join.reversed() for join in preferred)}
        wanted, order = set(missing), count()
        arrivals: dict[str, Join | None] = {}
        queue: list[tuple[float, int, str, Join | None]] = [(0.0, 0, root, None)]
        while missing and queue:
            cost, _, table, arrival = heapq.heappop(queue)
            if table not in arrivals:
                arrivals[table] = arrival
                missing.discard(table)
                for join in self.leaving(table) if missing else ():
                    step = self._cost(join) * (discount if join in favoured else 1)
                    heapq.heappush(queue, (cost + step, next(order), join.table, join))
        if missing:
            names = [self.catalog.short_name(self.tables[table]) for table in (root, min(missing))]
            raise SenseError(f"No keys lead from '{names[0]}' to '{names[1]}'. Declare `foreignKeys` in pack.json.")
        joins = tuple(join for join in arrivals.values() if join)
        needed = {join for table in wanted for join in path_to(joins, table)}
        return tuple(join for join in joins if join in needed)

    def path(self, start: str, goal: str, preferred: Path = ()) -> Path:
        return () if start == goal else self._path(start, goal, preferred)

    def _find_path(self, start: str, goal: str, preferred: Path) -> Path:
        return self.tree(start, [goal], preferred)

    def _cost(self, join: Join) -> float:
        parent = self.tables[join.table if join.to_parent else join.source]
        is_role = set(name_stems(parent.name)).isdisjoint(name_stems(join.key[0].column))
        # Which of several keys is the usual one must not change with which of them happens to have no repeats.
        fans_out = join.fans_out or (not join.to_parent and self._parallel[join.table, join.source] > 1)
        return 1 + _FAN_OUT_COST * fans_out + _ROLE_COST * is_role

    def _keys(self) -> Iterator[Join]:
        for table in self.catalog.tables:
            for key in table.foreign_keys:
                if key.table in self.tables:
                    near = tuple(self.fields[table.id][name] for name in key.columns)
                    far = tuple(self.fields[key.table][name] for name in key.references)
                    yield Join(near, far, True, self._repeats(far), self._repeats(near))

    def _repeats(self, fields: tuple[Field, ...]) -> bool:
        identity = self.identity(fields[0].table)
        return not (identity and set(identity) <= set(fields)) and not any(field.unique for field in fields)

    def _add(self, join: Join) -> None:
        for one in (join, join.reversed()):
            self._joins[one.source] = (*self.leaving(one.source), one)

    def _add_role(self, key: Join) -> str:
        stored, columns = self.tables[key.table], ",".join(field.column for field in key.key)
        role = f"{key.source}.{columns}{'>' if key.to_parent else '<'}{stored.id}"
        if role not in self.roles:
            self.tables[role] = stored
            self.fields[role] = {name: replace(field, table=role) for name, field in self.fields[stored.id].items()}
            self.roles[role] = replace(key, far=tuple(self.fields[role][field.column] for field in key.far))
            self.aliases[role] = self._free_alias(f"{self.tables[key.key[0].table].name}_{key.key[0].column}")
            self._add(self.roles[role])
        return role

    def _free_alias(self, name: str) -> str:
        taken = set(map(str.lower, self.aliases.values()))
        options = (f"{name}_{number}" if number > 1 else name for number in count(1))
        return next(one for one in options if one.lower() not in taken and not self.catalog.named(one))


def schema_of(stores: Stores) -> Schema:
    return stores.derived(_open)


def path_to(tree: Path, table: str) -> Path:
    """The joins from a tree's root to `table`."""
    last = next((join for join in tree if join.table == table), None)
    return (*path_to(tree, last.source), last) if last else ()


def _open(stores: Stores) -> Schema:
    return Schema(stores.catalog)


def _field(table: Table, column: Column) -> Field:
    kind, stems = _kind(column.type), name_stems(column.name)
    refers = any(key.columns == (column.name,) for key in table.foreign_keys)
    # `year_built` and `founded` hold years. `years_served` does not, which only its values tell.
    may_hold_years = kind == "number" and not WORDING.stems("yearWords").isdisjoint(stems)
    return Field(
        table.id,
        column.name,
        kind,
        nullable=column.nulls > 0,
        unique=column.distinct + column.nulls >= table.rows,
        key=refers or table.primary_key == (column.name,) or not WORDING.stems("keyWords").isdisjoint(stems[-1:]),
        year=may_hold_years and YEARS.start <= float(column.maximum or 0) < YEARS.stop,
    )


def _kind(column_type: str) -> Kind:
    base = column_type.split("(")[0]
    if column_type.endswith("]"):
        return "other"
    if base.startswith("TIMESTAMP"):
        return "timestamp"
    return "number" if base.endswith(_NUMBER_TYPES) else _KINDS.get(base, "other")
