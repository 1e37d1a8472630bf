"""Lays a query out as a SELECT. Aggregates of each grain are computed apart, and only then put side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sense_runtime.artifacts.catalog import quote
from sense_runtime.errors import SenseError
from sense_runtime.sql.comparisons import is_earlier
from sense_runtime.sql.compiler.expressions import OVER, Bindings
from sense_runtime.sql.compiler.quoting import name_sql
from sense_runtime.sql.compiler.relations import Relation, RelationWriter
from sense_runtime.sql.query import (
    Aggregate,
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
    rewrite,
    tables_of,
)
from sense_runtime.sql.schema import Path, Schema, path_to

# With several grains, the preferred joins only settle a tie: each grain may have a path of its own to a dimension.
_TIE_BREAK = 0.9
_ADDITIVE = ("sum", "count")


@dataclass(frozen=True)
class Statement:
    sql: str
    tables: list[str]
    """The ids of the tables that it reads."""
    joins: tuple[Join, ...]
    overlapping: tuple[str, ...]
    """The tables of which a row can fall into several groups, so that the groups may add up to more than the total."""


@dataclass(frozen=True)
class _Grouped:
    clauses: str
    """From FROM to GROUP BY."""
    bindings: Bindings
    """For each dimension and aggregate."""


def compile_query(query: Query, schema: Schema) -> Statement:
    """Raises `SenseError` where no keys join the tables."""
    writer = _StatementWriter(schema)
    writer.select(query)
    writer.shorten_names()
    tables = list(dict.fromkeys(schema.tables[table].id for table in writer.tables))
    return Statement(writer.select(query), tables, tuple(writer.joins), tuple(writer.overlapping))


class _StatementWriter(RelationWriter):
    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self.joins = {}
        self.overlapping: dict[str, None] = {}

    def select(self, query: Query) -> str:
        aggregates = aggregates_of(query)
        grouped = self._side_by_side(query, aggregates) if aggregates else self._rows(query)
        bindings = {**grouped.bindings, OVER: self._frame(query, grouped.bindings)}
        outputs = [self._output(one.expression, one.name, bindings) for one in query.select]
        everything = f"{self.qualifier(query.table)}.*" if not outputs and " JOIN " in grouped.clauses else "*"
        sql = f"SELECT {'DISTINCT ' * query.distinct}{', '.join(outputs) or everything} {grouped.clauses}"
        if having := [*self.conjunction(query.having, bindings), *self._has_current(query, aggregates)]:
            sql += f" HAVING {' AND '.join(having)}"
        return sql + self._order(query, bindings)

    def _output(self, expression: Expr, name: str, bindings: Bindings) -> str:
        sql = self.write(expression, bindings)
        if isinstance(expression, Field) and name in ("", expression.column):
            return sql if sql == self.write(expression) else f"{sql} AS {name_sql(expression.column)}"
        self.aliases.add(name.lower())
        return f"{sql} AS {name_sql(name)}" if name else sql

    def _order(self, query: Query, bindings: Bindings) -> str:
        names = [one.name.lower() for one in query.select]
        named = [one for one in query.select if one.name and names.count(one.name.lower()) == 1 and not query.within]
        aliases = {one.expression: name_sql(one.name) for one in named}
        keys = [
            (aliases.get(key.expression) or self.write(key.expression, bindings)) + " DESC" * key.descending
            for key in query.order
        ]
        order = f"ORDER BY {', '.join(keys)}"
        if query.within:
            partition = ", ".join(self.write(one, bindings) for one in query.within)
            return f" QUALIFY rank() OVER (PARTITION BY {partition} {order}) <= {query.limit or 1}"
        return f" {order}" * bool(keys) + f" LIMIT {query.limit}" * (query.limit is not None)

    def _frame(self, query: Query, bindings: Bindings) -> str:
        times = [one for one in query.group if _is_time(one)][-1:] or list(query.group[-1:])
        others = ", ".join(self.write(one, bindings) for one in query.group if one not in times)
        return f"PARTITION BY {others} " * bool(others) + "".join(f"ORDER BY {self.write(t, bindings)}" for t in times)

    def _has_current(self, query: Query, aggregates: Sequence[Aggregate]) -> list[str]:
        """Rows that are moved forward in time must not add periods of their own, such as one in the future."""
        is_by_time = any(isinstance(one, Period) for one in query.group)
        return ["bool_or(_current)"] if is_by_time and len(set(map(is_earlier, aggregates))) > 1 else []

    def _rows(self, query: Query) -> _Grouped:
        shown = [*(one.expression for one in query.select), *(one.expression for one in query.order), *query.within]
        tree = self.schema.tree(query.table, tables_of(*shown, *query.where), query.joins)
        return _Grouped(self.relation(query.table, tree, tables_of(*shown), query.where, query.keeps_unmatched).sql, {})

    def _side_by_side(self, query: Query, aggregates: Sequence[Aggregate]) -> _Grouped:
        grains: dict[tuple[object, ...], list[Aggregate]] = {}
        uses_time = any(find(Time, *query.group, *query.where))
        for one in aggregates:
            grains.setdefault((one.table, one.time if uses_time else None, is_earlier(one)), []).append(one)
        if len(grains) == 1 and not query.table:
            return self._grain(query, aggregates, is_alone=True)
        dimensions = {one: f"_d{number}" for number, one in enumerate(query.group, 1)}
        measures = {one: f"_m{number}" for number, one in enumerate(aggregates, 1)}
        names: dict[Expr, str] = {**dimensions, **measures}  # type: ignore[dict-item]
        flags_current = bool(self._has_current(query, aggregates))
        selects = []
        for members in [*grains.values(), *([[]] if query.table else [])]:
            part = query if members else replace(query, where=self._on_parents(query))
            grouped = self._grain(part, members or [Aggregate("count", query.table)], is_alone=len(grains) == 1)
            columns = [f"{grouped.bindings[one]} AS {names[one]}" for one in (*dimensions, *members)]
            columns += ["TRUE AS _current"] * (flags_current and not any(map(is_earlier, members)))
            selects.append(f"SELECT {', '.join(columns)} {grouped.clauses}")
        bindings = names | {one: _or_zero(one, f"max({name})") for one, name in measures.items()}
        return _Grouped(f"FROM ({' UNION ALL BY NAME '.join(selects)}){_group_by(list(dimensions.values()))}", bindings)

    def _on_parents(self, query: Query) -> tuple[Expr, ...]:
        """The conditions that choose among the rows of the query's table, and not among what is aggregated."""
        parents = set(self.schema.parents(query.table))
        return tuple(one for one in query.where if parents.issuperset(tables_of(one)) and not any(find(Time, one)))

    def _grain(self, query: Query, members: Sequence[Aggregate], is_alone: bool) -> _Grouped:
        """The aggregates of one table."""
        root, first = members[0].table, members[0]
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
        outer = query.keeps_unmatched or any(filters.values())
        relation = self.relation(root, tuple(join for join in tree if join in needed), used, where, outer)
        written = {one: self.write(resolved) for one, resolved in dimensions.items()}
        if relation.repeats and not all(one.distinct or one.function in ("min", "max") for one in members):
            self.overlapping[root] = None
            return self._each_row_once(relation, written, filters)
        bindings = written | {one: self._figure(one, own) for one, own in filters.items()}
        return _Grouped(relation.sql + _group_by(list(written.values())), bindings)

    def _figure(self, aggregate: Aggregate, where: Sequence[Expr], bindings: Bindings | None = None) -> str:
        sql = self.aggregate(aggregate, where, bindings)
        return _or_zero(aggregate, sql) if where and aggregate.function == "sum" else sql

    def _each_row_once(
        self, relation: Relation, dimensions: dict[Expr, str], filters: dict[Aggregate, list[Expr]]
    ) -> _Grouped:
        """Aggregates a table whose rows the joins repeat."""
        root = next(iter(filters)).table
        identity = self.schema.identity(root)
        if len(identity) == 1 and all(one.argument is None for one in filters):
            counts = {one: replace(one, argument=identity[0], distinct=True) for one in filters}
            bindings = dimensions | {one: self._figure(counts[one], own) for one, own in filters.items()}
            return _Grouped(relation.sql + _group_by(list(dimensions.values())), bindings)
        if not identity:
            # A bare name is a view, which has no row ids.
            stored, qualifier = self.schema.tables[root], self.qualifier(root)
            if qualifier == name_sql(stored.name):
                tables = f"{quote(stored.source, stored.name)} AS {relation.tables}"
                relation = replace(relation, tables=tables)
        row = [self.write(one) for one in identity] or [f"{self.qualifier(root)}.rowid"]
        inputs = dict.fromkeys(
            part for one, own in filters.items() for part in (*_arguments(one), *own) if tables_of(part)
        )
        inner: dict[Expr, str] = {one: f"_a{number}" for number, one in enumerate(inputs, 1)}
        names = {one: f"_d{number}" for number, one in enumerate(dimensions, 1)}
        columns = [*row, *(f"{dimensions[one]} AS {name}" for one, name in names.items())]
        columns += [f"{self.write(one)} AS {name}" for one, name in inner.items()]
        return _Grouped(
            f"FROM (SELECT DISTINCT {', '.join(columns)} {relation.sql}){_group_by(list(names.values()))}",
            names | {one: self._figure(one, own, inner) for one, own in filters.items()},
        )


def _arguments(aggregate: Aggregate) -> tuple[Expr, ...]:
    return () if aggregate.argument is None else (aggregate.argument, *aggregate.parameters)


def _on_each_row(root: str, tree: Path, conditions: list[Expr]) -> list[Expr]:
    """An aggregate's own conditions must not add rows for the others, so those that would become an EXISTS."""
    is_single = all(not join.fans_out for table in tables_of(*conditions) for join in path_to(tree, table))
    is_plain = is_single and not any(find(Related, *conditions))
    return conditions if is_plain else [Exists(root, tuple(conditions), joins=tree)]


def _at_time(expression: Expr, aggregate: Aggregate) -> Expr:
    def time(_: Time) -> Expr:
        if aggregate.time is None:
            raise SenseError(f"'{aggregate.table}' has no time. Give it one under semantics.tables in pack.json.")
        return aggregate.time

    return rewrite(expression, Time, time)


def _is_time(dimension: Expr) -> bool:
    is_year = isinstance(dimension, Field) and dimension.year
    return is_year or isinstance(dimension, Period) or kind_of(dimension) in ("date", "timestamp")


def _or_zero(aggregate: Aggregate, sql: str) -> str:
    """Where one figure has no rows in a group, a formula over several must still have a value."""
    return f"coalesce({sql}, 0)" if aggregate.function in _ADDITIVE and not is_earlier(aggregate) else sql


def _group_by(dimensions: Sequence[str]) -> str:
    return f" GROUP BY {', '.join(dimensions)}" if dimensions else ""
