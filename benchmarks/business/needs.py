"""The tables and joins that a reference query needs, and whether a response shows them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, traverse_scope

from benchmarks.metrics.execution import tables_shown

# A table and a column, in lower case.
Field = tuple[str, str]

_NAME = r'(?:"[^"\n]+"|\w+)'
_FIELD = rf"(?:{_NAME}\.)?({_NAME})\.({_NAME})"
_JOIN = re.compile(rf"{_FIELD} = {_FIELD}")


@dataclass(frozen=True)
class Needs:
    tables: frozenset[str]
    joins: frozenset[frozenset[Field]]

    def met_by(self, text: str, source: str) -> bool:
        """Two keys to one column also show the join between those two."""
        equal: dict[Field, set[Field]] = {}
        for found in _JOIN.findall(text):
            table, column, other, key = (part.strip('"').lower() for part in found)
            merged = equal.get((table, column), {(table, column)}) | equal.get((other, key), {(other, key)})
            equal |= dict.fromkeys(merged, merged)
        joined = all(any(join <= fields for fields in equal.values()) for join in self.joins)
        return joined and self.tables <= tables_shown(text, source, self.tables)


def needs_of(sql: str, schema: Mapping[str, Any]) -> Needs:
    """`schema` has the type of each column of each table. An `IN` with a subquery counts as a join."""
    scopes = traverse_scope(qualify(sqlglot.parse_one(sql, dialect="duckdb"), dialect="duckdb", schema=dict(schema)))
    tables = {source.name for scope in scopes for source in scope.sources.values() if isinstance(source, exp.Table)}
    pairs = [pair for scope in scopes for pair in _compared(scope)]
    return Needs(
        frozenset(tables) & {table.lower() for table in schema},
        frozenset(frozenset((one, other)) for one, other in pairs if one and other and one != other),
    )


def _compared(scope: Scope) -> Iterator[tuple[Field | None, Field | None]]:
    for equality in scope.find_all(exp.EQ):
        left, right = equality.left, equality.right
        if isinstance(left, exp.Column) and isinstance(right, exp.Column) and left.table != right.table:
            yield _field(left, scope), _field(right, scope)
    for inner in scope.subquery_scopes:
        query = inner.expression
        if isinstance(query, exp.Select) and query.parent and isinstance(test := query.parent.parent, exp.In):
            yield _field(test.this, scope), _field(query.selects[0].unalias(), inner)


def _field(column: Any, scope: Scope | None) -> Field | None:
    """None unless it is a column of a stored table."""
    if scope is None or not isinstance(column, exp.Column):
        return None
    if column.table not in scope.sources:
        return _field(column, scope.parent)
    source = scope.sources[column.table]
    return (source.name, column.name) if isinstance(source, exp.Table) else None
