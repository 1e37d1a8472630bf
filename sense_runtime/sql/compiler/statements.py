"""Lays a query out as a SELECT. Aggregates of each grain are computed apart, and only then put side by side."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from sense_runtime.artifacts.catalog import quote
from sense_runtime.errors import SenseError
from sense_runtime.sql.comparisons import is_earlier, time_of
from sense_runtime.sql.compiler.expressions import ATOM, Scope, may_be_null
from sense_runtime.sql.compiler.external import ExternalMetric, ExternalSelect
from sense_runtime.sql.compiler.naming import column_names
from sense_runtime.sql.compiler.quoting import name_sql
from sense_runtime.sql.compiler.relations import Relation, RelationWriter
from sense_runtime.sql.query import (
    ADDITIVE,
    PERIODS,
    Aggregate,
    Call,
    Exists,
    Expr,
    Field,
    Join,
    Period,
    Query,
    Related,
    Time,
    aggregates_of,
    find,
    kind_of,
    operands,
    rewrite,
    shown_by,
    tables_of,
)
from sense_runtime.sql.schema import Path, Schema, path_to

# With several grains, the preferred joins only settle a tie: each grain may have a path of its own to a dimension.
_TIE_BREAK = 0.9
_PLAIN_ARITHMETIC = re.compile(r"[-+*(){}\d. ]*")
# It marks the groups that have rows of their own, and not only rows that were moved forward in time.
_IS_CURRENT = Field("", "is_current", "boolean")


@dataclass(frozen=True)
class Statement:
    sql: str
    tables: list[str]
    """The ids of the tables that it reads."""
    joins: tuple[Join, ...]
    overlapping: tuple[str, ...]
    """The tables of which a row can fall into several groups, so that the groups may add up to more than the total."""


@dataclass(frozen=True)
class _Source:
    clauses: str
    """FROM and WHERE."""
    scope: Scope
    """It binds each aggregate, and each dimension that cannot be written as it stands."""


def compile_query(query: Query, schema: Schema) -> Statement:
    """Raises `SenseError` where no keys join the tables."""
    writer = _StatementWriter(schema)
    sql = writer.select(query)
    tables = list(dict.fromkeys(schema.tables[table].id for table in writer.tables))
    return Statement(sql, tables, tuple(writer.joins), tuple(writer.overlapping))


class _StatementWriter(RelationWriter):
    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self.overlapping: dict[str, None] = {}

    def select(self, query: Query) -> str:
        aggregates = aggregates_of(query)
        source = self._side_by_side(query, aggregates) if aggregates else self._rows(query)
        scope = replace(source.scope, frame=self._frame(query, source.scope))
        outputs = [self._column(one.expression, one.name, scope) for one in query.select]
        everything = f"{self.qualifier(query.table)}.*" if not outputs and len(scope.tables) > 1 else "*"
        sql = f"SELECT {'DISTINCT ' if query.distinct else ''}{', '.join(outputs) or everything} {source.clauses}"
        sql += self._group_by(query.group if aggregates else (), _aliases(query), scope)
        has_current = [Call("bool_or({})", (_IS_CURRENT,))] if _IS_CURRENT in scope.bindings else []
        if having := self.conjunction([*query.having, *has_current], scope):
            sql += f" HAVING {' AND '.join(having)}"
        return sql + self._order(query, scope)

    def _column(self, expression: Expr, name: str, scope: Scope) -> str:
        sql, own = self.write(expression, scope), expression.column if isinstance(expression, Field) else ""
        name = name or own
        is_so_named = sql == name_sql(name) or (name == own and expression not in scope.bindings)
        return sql if not name or is_so_named else f"{sql} AS {name_sql(name)}"

    def _group_by(self, dimensions: Iterable[Expr], aliases: Mapping[Expr, str], scope: Scope) -> str:
        """The GROUP BY clause. A computed dimension goes by its alias, unless a stored name would take precedence."""
        stored = {name.lower() for table in scope.tables for name in self.schema.fields[table]}
        stored |= {self.schema.name(table).lower() for table in scope.tables} | {"rowid"}

        def key(dimension: Expr) -> str:
            alias = aliases.get(dimension) if scope.tables and not isinstance(dimension, Field) else None
            return name_sql(alias) if alias and alias.lower() not in stored else self.write(dimension, scope)

        keys = ", ".join(map(key, dimensions))
        return f" GROUP BY {keys}" if keys else ""

    def _order(self, query: Query, scope: Scope) -> str:
        aliases = {} if query.within else {one: name_sql(name) for one, name in _aliases(query).items()}
        keys = [
            (aliases.get(key.expression) or self.write(key.expression, scope)) + (" DESC" if key.descending else "")
            for key in query.order
        ]
        order = f"ORDER BY {', '.join(keys)}"
        if query.within:
            partition = ", ".join(self.write(one, scope) for one in query.within)
            return f" QUALIFY rank() OVER (PARTITION BY {partition} {order}) <= {query.limit or 1}"
        return (f" {order}" if keys else "") + (f" LIMIT {query.limit}" if query.limit is not None else "")

    def _frame(self, query: Query, scope: Scope) -> str:
        if not query.group:
            return ""
        time = min(reversed(query.group), key=_coarseness)
        others = ", ".join(self.write(one, scope) for one in query.group if one != time)
        return (f"PARTITION BY {others} " if others else "") + f"ORDER BY {self.write(time, scope)}"

    def _rows(self, query: Query) -> _Source:
        used = tables_of(*shown_by(query), *query.within)
        tree = self.schema.tree(query.table, [*used, *tables_of(*query.where)], query.joins)
        relation = self.relation(query.table, tree, used, query.where, _outer(query, tree), _renamed(query))
        return _Source(relation.sql, relation.scope)

    def _side_by_side(self, query: Query, aggregates: Sequence[Aggregate]) -> _Source:
        """Aggregate each grain apart, then stack and regroup the results: a full outer join that matches nulls too."""
        grains: dict[tuple[object, ...], list[Aggregate]] = {}
        uses_time = any(find(Time, *query.group, *query.where))
        for one in aggregates:
            grain = (one.table, one.time if uses_time else None, is_earlier(one))
            grains.setdefault((one,) if isinstance(one, ExternalMetric) else grain, []).append(one)
        if len(grains) == 1 and not query.table:
            return self._grain(query, aggregates, is_alone=True, aliases=_renamed(query))
        # Rows that are moved forward in time must not add periods of their own, such as one in the future.
        has_moved_rows = any(find(Period, *query.group)) and len(set(map(is_earlier, aggregates))) > 1
        current = [_IS_CURRENT] if has_moved_rows else []
        names = column_names([*query.group, *aggregates, *current], query, self.schema)
        selects = []
        for members in [*grains.values(), *([[]] if query.table else [])]:
            part = query if members else replace(query, where=self._on_parents(query))
            source = self._grain(part, members or [Aggregate("count", query.table)], is_alone=len(grains) == 1)
            scope = source.scope.binding({_IS_CURRENT: "TRUE"})
            flags = [_IS_CURRENT] if has_moved_rows and not any(map(is_earlier, members)) else []
            columns = [self._column(one, names[one], scope) for one in (*dict.fromkeys(query.group), *members, *flags)]
            selects.append(f"SELECT {', '.join(columns)} {source.clauses}{self._group_by(query.group, names, scope)}")
        bindings = {one: name_sql(name) for one, name in names.items()}
        bindings |= {one: _or_zero(one, f"max({bindings[one]})") for one in aggregates}
        return _Source(f"FROM ({' UNION ALL BY NAME '.join(selects)})", Scope(bindings=bindings))

    def _on_parents(self, query: Query) -> tuple[Expr, ...]:
        """The conditions that choose among the rows of the query's table, and not among what is aggregated."""
        parents = set(self.schema.parents(query.table))
        return tuple(one for one in query.where if parents.issuperset(tables_of(one)) and not any(find(Time, one)))

    def _grain(
        self, query: Query, members: Sequence[Aggregate], is_alone: bool, aliases: Collection[str] = ()
    ) -> _Source:
        """The aggregates of one table."""
        root, first = members[0].table, members[0]
        if isinstance(first, ExternalMetric):
            return _Source(*ExternalSelect(self, first).write(query))
        shared = [one for one in first.where if all(one in member.where for member in members)]
        where = [_at_time(one, first) for one in dict.fromkeys([*query.where, *shared])]
        dimensions = {one: _at_time(one, first) for one in query.group}
        filters = {member: [_at_time(one, member) for one in member.where if one not in shared] for member in members}
        arguments = [one for member in members for one in _arguments(member)]
        used = tables_of(*dimensions.values(), *arguments)
        goals = [*used, *tables_of(*where, *(one for own in filters.values() for one in own))]
        tree = self.schema.tree(root, goals, query.joins, *(() if is_alone else (_TIE_BREAK,)))
        filters = {member: _on_each_row(root, tree, own) for member, own in filters.items()}
        used += tables_of(*(one for own in filters.values() for one in own))
        needed = {join for table in (*used, *tables_of(*where)) for join in path_to(tree, table)}
        tree = tuple(join for join in tree if join in needed)
        # The parent that one aggregate reads must not take rows from the others.
        is_shared = (
            any(filters.values()) or len({frozenset(tables_of(*_arguments(one))) - {root} for one in members}) > 1
        )
        outer = _outer(replace(query, keeps_unmatched=True) if is_shared else query, tree)
        relation = self.relation(root, tree, used, where, outer, aliases)
        if relation.repeats and not all(one.function in ("min", "max") for one in members):
            self.overlapping[root] = None
            if not all(one.distinct or one.function in ("min", "max") for one in members):
                return self._each_row_once(query, relation, dimensions, filters)
        return self._directly(query, relation, dimensions, filters)

    def _directly(
        self,
        query: Query,
        relation: Relation,
        dimensions: Mapping[Expr, Expr],
        filters: Mapping[Aggregate, list[Expr]],
        counted: Field | None = None,
    ) -> _Source:
        """Aggregate the relation's rows as they are. With `counted`, count its distinct values in place of rows."""
        scope = relation.scope
        bindings = {one: self.write(at, scope, ATOM) for one, at in dimensions.items() if at != one}
        for one, own in filters.items():
            actual = replace(one, argument=counted, distinct=True) if counted else one
            bindings[one] = self._figure(query, actual, own, scope, scope)
        return _Source(relation.sql, scope.binding(bindings))

    def _each_row_once(
        self, query: Query, relation: Relation, dimensions: Mapping[Expr, Expr], filters: Mapping[Aggregate, list[Expr]]
    ) -> _Source:
        """Aggregates a table whose rows the joins repeat."""
        row, relation = self._row_key(relation)
        if len(row) == 1 and all(one.argument is None for one in filters):
            return self._directly(query, relation, dimensions, filters, row[0])
        inputs = [part for one, own in filters.items() for part in (*_arguments(one), *own) if tables_of(part)]
        names = column_names([*dimensions, *row, *inputs], query, self.schema)
        columns = [self._column(dimensions.get(one, one), name, relation.scope) for one, name in names.items()]
        scope = Scope(bindings={one: name_sql(name) for one, name in names.items()})
        figures: dict[Expr, str] = {
            one: self._figure(query, one, own, scope, relation.scope) for one, own in filters.items()
        }
        return _Source(f"FROM (SELECT DISTINCT {', '.join(columns)} {relation.sql})", scope.binding(figures))

    def _row_key(self, relation: Relation) -> tuple[tuple[Field, ...], Relation]:
        """The columns that tell the root's rows apart, and the relation in which they can be read."""
        root = relation.scope.tables[0]
        stored, fields = self.schema.tables[root], self.schema.fields[root]
        for key in (self.schema.identity(root), *((one,) for one in fields.values() if one.unique)):
            if key and not any(one.nullable for one in key):
                return key, relation
        if "rowid" in map(str.lower, fields):
            raise SenseError(f"Nothing tells the rows of '{stored.name}' apart. Declare its `primaryKey` in pack.json.")
        # A bare name is a view, which has no row ids.
        if root in self.schema.roles or self.qualifier(root) == name_sql(stored.name):
            rest = relation.tables.removeprefix(self.table(root))
            relation = replace(relation, tables=f"{quote(stored.source, stored.name)} AS {self.qualifier(root)}{rest}")
        return (Field(root, "rowid", "number"),), relation

    def _figure(self, query: Query, aggregate: Aggregate, where: Sequence[Expr], scope: Scope, rows: Scope) -> str:
        """An aggregate's SQL, with zero for an empty sum where a null would hide other figures.

        `rows` is the scope that its columns come from.
        """
        sql, argument = self.aggregate(aggregate, where, scope), aggregate.argument
        if aggregate.function == "count" or argument is None:
            return sql
        is_operand = any(
            aggregate in (parts := set(find(Aggregate, one))) and len(parts) > 1 for one in shown_by(query)
        )
        may_be_empty = not query.group or may_be_null(argument, rows) or not _is_plain_arithmetic(argument)
        return _or_zero(aggregate, sql) if where or (is_operand and may_be_empty) else sql


def _aliases(query: Query) -> dict[Expr, str]:
    """The outputs that a name of their own stands for."""
    names = [(one.name or getattr(one.expression, "column", "")).lower() for one in query.select]
    return {one.expression: one.name for one in query.select if one.name and names.count(one.name.lower()) == 1}


def _renamed(query: Query) -> set[str]:
    return {one.name.lower() for one in query.select if one.name != getattr(one.expression, "column", "")}


def _outer(query: Query, tree: Path) -> Path:
    return tuple(join for join in tree if (query.keeps_childless if join.fans_out else query.keeps_unmatched))


def _arguments(aggregate: Aggregate) -> tuple[Expr, ...]:
    return () if aggregate.argument is None else (aggregate.argument, *aggregate.parameters)


def _is_plain_arithmetic(expression: Expr) -> bool:
    """Whether the expression is simple arithmetic, which is null only where one of its columns is."""
    is_plain = not isinstance(expression, Call) or _PLAIN_ARITHMETIC.fullmatch(expression.template)
    return bool(is_plain) and all(map(_is_plain_arithmetic, operands(expression)))


def _on_each_row(root: str, tree: Path, conditions: list[Expr]) -> list[Expr]:
    """Move the conditions that would repeat rows into an EXISTS, so that they cannot inflate other aggregates."""

    def is_plain(condition: Expr) -> bool:
        paths = (path_to(tree, table) for table in tables_of(condition))
        return not any(join.fans_out for path in paths for join in path) and not any(find(Related, condition))

    others = tuple(one for one in conditions if not is_plain(one))
    return [*filter(is_plain, conditions), Exists(root, others, joins=tree)] if others else list(conditions)


def _at_time(expression: Expr, aggregate: Aggregate) -> Expr:
    return rewrite(expression, Time, lambda _: time_of(aggregate))


def _coarseness(dimension: Expr) -> int:
    """The sort key that picks a window's axis: the finest period first, then a column of times, then the rest."""
    if isinstance(dimension, Period):
        return PERIODS.index(dimension.unit)
    is_time = (isinstance(dimension, Field) and dimension.year) or kind_of(dimension) in ("date", "timestamp")
    return len(PERIODS) if is_time else len(PERIODS) + 1


def _or_zero(aggregate: Aggregate, sql: str) -> str:
    """Give the aggregate its default for a group with no rows, so that a formula over several still has a value."""
    default = 0 if aggregate.function in ADDITIVE else None
    default = aggregate.default if isinstance(aggregate, ExternalMetric) else default
    return sql if default is None or is_earlier(aggregate) else f"coalesce({sql}, {default})"
