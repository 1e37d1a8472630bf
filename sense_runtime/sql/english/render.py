"""Writes a query as DuckDB SQL. Names and values go in as tree nodes, so neither can turn into syntax."""

import re
from collections import Counter
from datetime import date, datetime
from functools import lru_cache

from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB

from sense_runtime.artifacts.catalog import Catalog, Table
from sense_runtime.sql.english.query import COUNT, Aggregate, Condition, Exists, Field, Join, Query, Term, Test, Value

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# The keywords that `duckdb_keywords()` bars as a column's name, and words that it reads as a call with no brackets.
_RESERVED = frozenset(
    re.findall(
        r"\w+",
        """all analyse analyze and anti any array as asc asof asymmetric at authorization binary both by case cast check
        collate collation column columns concurrently constraint create cross default deferrable desc describe distinct
        do else end except false fetch for foreign freeze from full generated glob group having ilike in initially inner
        intersect into is isnull join lambda lateral leading left like limit map natural not notnull null offset on only
        or order outer overlaps pivot pivot_longer pivot_wider placing positional primary qualify references returning
        right select semi show similar some struct summarize symmetric table tablesample then to trailing true try_cast
        tuple union unique unpack unpivot using variadic verbose when where window with between exists interval
        values""",
    )
)
_COMPARISONS = {">": exp.GT, ">=": exp.GTE, "<": exp.LT, "<=": exp.LTE}
_LIKE_ESCAPE = "\\"


def render(query: Query, catalog: Catalog) -> str:
    return _Writer(catalog, query.tables).query(query).sql(DuckDB)


@lru_cache(maxsize=1 << 14)
def column_sql(name: str) -> str:
    return _identifier(name).sql(DuckDB)


def table_sql(catalog: Catalog, table: Table) -> str:
    return _table(catalog, table).sql(DuckDB)


def value_sql(value: Value) -> str:
    return _value(value).sql(DuckDB)


def _identifier(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=not _PLAIN.fullmatch(name) or name.lower() in _RESERVED)


def _table(catalog: Catalog, table: Table) -> exp.Table:
    source = None if catalog.short_name(table) == table.name else _identifier(table.source)
    return exp.Table(this=_identifier(table.name), db=source)


def _value(value: Value) -> exp.Expr:
    if isinstance(value, bool):
        return exp.Boolean(this=value)
    return exp.Literal.string(str(value)) if isinstance(value, str | date) else exp.Literal.number(str(value))


class _Writer:
    def __init__(self, catalog: Catalog, tables: list[str]) -> None:
        self._catalog = catalog
        self._joined = len(tables) > 1
        self._uses = Counter(column.name.lower() for table in tables for column in catalog.table(table).columns)

    def query(self, query: Query) -> exp.Query:
        everything = exp.Column(this=exp.Star(), **self._owner(query.table)) if query.joins else exp.Star()
        select = exp.Select(expressions=[*map(self._output, query.select)] or [everything])
        self._read(select, query.table, query.joins, "LEFT" if query.keeps_unmatched else None)
        for condition in query.conditions:
            (select.having if condition.on_groups else select.where)(self._condition(condition), copy=False)
        for exists in query.related:
            select.where(self._exists(exists), copy=False)
        if query.group:
            select.group_by(*map(self._term, query.group), copy=False)
        self._order(select, query)
        select.distinct(distinct=query.distinct, copy=False)
        if query.counted:
            return exp.Select(expressions=[self._output(COUNT)]).from_(exp.Subquery(this=select), copy=False)
        return select.intersect(self.query(query.intersect)) if query.intersect else select

    def _order(self, select: exp.Select, query: Query) -> None:
        keys = [exp.Ordered(this=self._term(k.term), desc=k.descending or None, nulls_first=False) for k in query.order]
        if query.within:
            parts = [*map(self._term, query.within)]
            rank = exp.Window(this=exp.Anonymous(this="rank"), partition_by=parts, order=exp.Order(expressions=keys))
            select.qualify(exp.LTE(this=rank, expression=_value(query.limit or 1)), copy=False)
            return
        if keys:
            select.order_by(*keys, copy=False)
        if query.limit is not None:
            select.limit(query.limit, copy=False)

    def _read(self, select: exp.Select, table: str, joins: tuple[Join, ...], side: str | None = None) -> None:
        select.from_(self._table(table), copy=False)
        for join in joins:
            select.append("joins", exp.Join(this=self._table(join.table), on=self._on(join), side=side))

    def _exists(self, exists: Exists) -> exp.Expr:
        first, select = exists.joins[0], exp.Select(expressions=[exp.Literal.number(1)])
        self._read(select, first.table, exists.joins[1:])
        found = exp.Exists(this=select.where(self._on(first), *map(self._condition, exists.conditions), copy=False))
        return exp.Not(this=found) if exists.negated else found

    def _on(self, join: Join) -> exp.Expr:
        def side(field: Field, other: Field) -> exp.Expr:
            # A declared key may pair text with numbers, and DuckDB would fail on text that is no number.
            column = exp.Column(this=_identifier(field.column), **self._owner(field.table))
            return column if other.kind in (field.kind, "number") else exp.cast(column, "TEXT")

        pairs = zip(join.far, join.near, strict=True)
        return exp.and_(*(exp.EQ(this=side(far, near), expression=side(near, far)) for far, near in pairs))

    def _table(self, table: str) -> exp.Table:
        return _table(self._catalog, self._catalog.table(table))

    def _owner(self, table: str) -> dict[str, exp.Expr | None]:
        found = self._table(table)
        return {"table": found.this, "db": found.args.get("db")}

    def _output(self, term: Term) -> exp.Expr:
        if isinstance(term, Aggregate):
            name = term.function if term.function == "count" or self._joined or (term.field and term.field.cast) else ""
            name += f"_{term.field.column}" if name and term.field and term.function != "count" else ""
        else:
            name = term.period or ("year" if term.year and term.kind != "number" else term.column * term.cast)
        return exp.Alias(this=self._term(term), alias=_identifier(name)) if name else self._term(term)

    def _term(self, term: Term) -> exp.Expr:
        if isinstance(term, Aggregate):
            argument = self._term(term.field) if term.field else exp.Star()
            argument = exp.Distinct(expressions=[argument]) if term.distinct else argument
            return exp.Anonymous(this=term.function, expressions=[argument])
        owner = self._owner(term.table) if self._uses[term.column.lower()] > 1 else {}
        column = exp.Column(this=_identifier(term.column), **owner)
        if term.cast:
            return exp.cast(exp.Nullif(this=column, expression=_value("")), "DOUBLE")
        if term.period:
            return exp.cast(exp.Anonymous(this="date_trunc", expressions=[_value(term.period), column]), "DATE")
        return exp.Year(this=column) if term.year and term.kind != "number" else column

    def _condition(self, condition: Condition) -> exp.Expr:
        return exp.or_(*map(self._test, condition.tests), copy=False)

    def _operands(self, test: Test) -> list[exp.Expr]:
        if isinstance(test.against, Query):
            return [exp.Subquery(this=_Writer(self._catalog, test.against.tables).query(test.against))]
        return [self._term(test.against)] if test.against else [_value(value) for value in test.values]

    def _test(self, test: Test) -> exp.Expr:
        term, values = self._term(test.term), self._operands(test)
        days = test.values and not any(isinstance(value, datetime) for value in test.values)
        if isinstance(test.term, Field) and test.term.kind == "timestamp" and test.term.is_date and days:
            term = exp.cast(term, "DATE")  # A day in a question is the whole day.
        found: exp.Expr
        if test.operator == "in" and isinstance(test.against, Query):
            found = exp.In(this=term, query=values[0])
        elif test.operator == "in" and len(values) == 1:
            return (exp.NEQ if test.negated else exp.EQ)(this=term, expression=values[0])
        elif test.operator == "in":
            found = exp.In(this=term, expressions=values)
        elif test.operator == "between":
            found = exp.Between(this=term, low=values[0], high=values[1])
        elif test.operator == "null":
            found = exp.Is(this=term, expression=exp.Null())
        elif test.operator == "like":
            found = exp.ILike(this=term, expression=values[0])
            if _LIKE_ESCAPE in str(test.values[0]):
                found = exp.Escape(this=found, expression=_value(_LIKE_ESCAPE))
        else:
            found = _COMPARISONS[test.operator](this=term, expression=values[0])
        return exp.Not(this=found) if test.negated else found
