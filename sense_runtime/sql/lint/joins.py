"""Finds joins that follow no foreign key, and tables that are joined on nothing at all."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise, product

from sqlglot import exp

from sense_runtime.artifacts.catalog import Catalog, Table
from sense_runtime.artifacts.stores import Stores
from sense_runtime.artifacts.table_scans import MAX_QUICK_SCAN_VALUES
from sense_runtime.errors import SenseError
from sense_runtime.sql.compiler.quoting import name_sql, table_sql
from sense_runtime.sql.lint.context import Context, Finding
from sense_runtime.sql.lint.dependencies import ROW
from sense_runtime.sql.lint.grain import EQUALITIES, Block, Origin
from sense_runtime.sql.lint.statement import to_sql
from sense_runtime.sql.schema import Path, schema_of

# As in key inference, a few values may lack a parent.
_MIN_CONTAINED_SHARE = 0.9
_MAX_SUGGESTED_JOINS = 3


class _Components:
    """The groups of aliases that the conditions seen so far connect (union-find)."""

    def __init__(self, aliases: Iterable[str]) -> None:
        self.of = {alias: frozenset([alias]) for alias in aliases}

    def connect(self, aliases: Iterable[str]) -> None:
        merged = frozenset[str]().union(*(self.of[alias] for alias in aliases if alias in self.of))
        self.of.update(dict.fromkeys(merged, merged))


def check_joins(block: Block, context: Context) -> Iterator[Finding]:
    if len(block.sources) < 2:
        return
    components, keyless = _Components(block.sources), []
    for condition in block.conditions:
        aliases = [column.table for column in condition.find_all(exp.Column)]
        if ends := _unrelated_columns(block, condition, context.stores.catalog):
            keyless.append((condition, aliases, ends))
        else:
            components.connect(aliases)
    for condition, aliases, (left, right) in keyless:
        # Between tables that other conditions already join, an equality is only a filter.
        if not components.of[aliases[0]].issuperset(aliases) and _is_unsound(left, right, context):
            advice = _advice(_key_path(left.table, right.table, context.stores), context.stores)
            yield Finding("join", f"The join on {to_sql(condition)} follows no key. {advice}")
        components.connect(aliases)
    yield from _cross_products(block, components, context.stores)


def _unrelated_columns(block: Block, condition: exp.Expr, catalog: Catalog) -> tuple[Origin, Origin] | None:
    """Return the two stored columns that a condition equates, unless one refers to the other or both to a third."""
    if not isinstance(condition, EQUALITIES):
        return None
    left, right = block.origin(condition.this), block.origin(condition.expression)
    return (left, right) if left and right and _referred(left, catalog).isdisjoint(_referred(right, catalog)) else None


def _referred(origin: Origin, catalog: Catalog) -> set[tuple[str, str]]:
    """Return the column, and every column that foreign keys lead to from it."""
    reached = [(origin.table.id, origin.column.name)]
    for table, column in reached:
        keys = [key for key in catalog.table(table).foreign_keys if column in key.columns]
        reached += {(key.table, key.references[key.columns.index(column)]) for key in keys}.difference(reached)
    return set(reached)


def _is_unsound(left: Origin, right: Origin, context: Context) -> bool:
    """Whether the keys or the data speak against a join that no key declares. Joins on times and amounts pass."""
    if not all(end.column.is_integer or end.column.is_text or end.column.type == "UUID" for end in (left, right)):
        return False
    has_other_key = bool(_key_path(left.table, right.table, context.stores))
    joins_two_keys = has_other_key and _is_key(left) and _is_key(right)
    same_name = left.column.name.lower() == right.column.name.lower()
    # Unrelated surrogate keys overlap by accident, so their values cannot clear them.
    if joins_two_keys and left.column.is_integer and (not same_name or (_is_unique(left) and _is_unique(right))):
        return True
    if (shared := _shared_values(left, right, context)) is None:
        return joins_two_keys
    if left.column.is_text or same_name:
        return shared < (
            _MIN_CONTAINED_SHARE * min(left.column.distinct, right.column.distinct) if has_other_key else 1
        )
    return not any(
        _is_unique(parent)
        and shared >= _MIN_CONTAINED_SHARE * child.column.distinct
        and not (has_other_key and _is_key(child))
        for child, parent in ((left, right), (right, left))
    )


def _is_key(origin: Origin) -> bool:
    name, table = origin.column.name, origin.table
    return table.primary_key == (name,) or any(name in key.columns for key in table.foreign_keys)


def _is_unique(origin: Origin) -> bool:
    return origin.column.distinct + origin.column.nulls == origin.table.rows


def _shared_values(left: Origin, right: Origin, context: Context) -> int | None:
    """Count the distinct values that both columns hold, or return None if the data cannot tell."""
    is_empty = not (left.column.distinct and right.column.distinct)
    if is_empty or left.table.rows + right.table.rows > MAX_QUICK_SCAN_VALUES:
        return None
    sides = (
        f"SELECT {name_sql(end.column.name)}::VARCHAR AS value FROM {table_sql(context.stores.catalog, end.table)}"
        for end in (left, right)
    )
    found = context.probe(f"SELECT count(value) FROM ({' INTERSECT '.join(sides)})")
    return found[0][0] if found else None


def _cross_products(block: Block, components: _Components, stores: Stores) -> Iterator[Finding]:
    """Report tables that no condition connects, unless the query says CROSS JOIN or one side is a single row."""
    aliases = list(block.sources)
    for join in block.joins:
        if (join.kind == "CROSS" or join.method == "POSITIONAL") and join.alias_or_name in aliases:
            components.connect(aliases[: aliases.index(join.alias_or_name) + 1])
    for alias, referred in block.laterals.items():
        components.connect([alias, *referred])
    constants = block.dependencies.closure([])
    groups: dict[frozenset[str], list[tuple[str, Table]]] = {}
    for alias, source in block.sources.items():
        if (alias, ROW) not in constants and (origin := next(iter(source.origins.values()), None)):
            groups.setdefault(components.of[alias], []).append((alias, origin.table))
    for one, other in pairwise(groups.values()):
        paths = {(left, right): _key_path(start, goal, stores) for (left, start), (right, goal) in product(one, other)}
        (left, right), path = min(paths.items(), key=lambda item: len(item[1]) or math.inf)
        fault = f"No condition joins {left} and {right}, so every row of one is paired with every row of the other."
        yield Finding("join", f"{fault} {_advice(path, stores)}")


def _key_path(start: Table, goal: Table, stores: Stores) -> Path:
    """Return the foreign keys that lead from one table to the other, if a few do."""
    schema = schema_of(stores)
    if start is goal:
        return tuple(join for join in schema.leaving(start.id) if schema.tables[join.table] is start)[:1]
    with suppress(SenseError):
        if len(path := schema.path(start.id, goal.id)) <= _MAX_SUGGESTED_JOINS:
            return path
    return ()


def _advice(path: Path, stores: Stores) -> str:
    tables = schema_of(stores).tables
    equalities = [
        " = ".join(f"{table_sql(stores.catalog, tables[one.table])}.{name_sql(one.column)}" for one in pair)
        for join in path
        for pair in zip(join.near, join.far, strict=True)
    ]
    return f"Join on {' AND '.join(equalities)}." if equalities else "Call `describe` for the tables' keys."
