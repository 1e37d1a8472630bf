"""Writes a query as DuckDB SQL. Names and values go in as tree nodes, so neither can turn into syntax."""

import re
from datetime import date

from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB

from sense_runtime.artifacts.catalog import Catalog, Table
from sense_runtime.tools.nl2sql.query import Aggregate, Field, Query, Term, Test, Value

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
    select = exp.select(*map(_output, query.select) if query.select else [exp.Star()])
    select = select.from_(_table(catalog, catalog.table(query.table)))
    for condition in query.conditions:
        either = exp.or_(*map(_test, condition.tests))
        select = select.having(either) if condition.on_groups else select.where(either)
    if query.group:
        select = select.group_by(*map(_term, query.group))
    for order in query.order:
        select = select.order_by(exp.Ordered(this=_term(order.term), desc=order.descending or None, nulls_first=False))
    if query.limit is not None:
        select = select.limit(query.limit)
    return select.distinct(distinct=query.distinct).sql(DuckDB)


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


def _output(term: Term) -> exp.Expr:
    if isinstance(term, Aggregate) and term.field is None:
        return exp.Alias(this=_term(term), alias=_identifier(term.function))
    return _term(term)


def _term(term: Term) -> exp.Expr:
    if isinstance(term, Aggregate):
        argument = _term(term.field) if term.field else exp.Star()
        return exp.Anonymous(
            this=term.function, expressions=[exp.Distinct(expressions=[argument]) if term.distinct else argument]
        )
    column = exp.Column(this=_identifier(term.column))
    return exp.Year(this=column) if term.year and term.kind != "number" else column


def _value(value: Value) -> exp.Expr:
    if isinstance(value, bool):
        return exp.Boolean(this=value)
    return exp.Literal.string(str(value)) if isinstance(value, str | date) else exp.Literal.number(str(value))


def _test(test: Test) -> exp.Expr:
    term, values = _term(test.term), [_value(value) for value in test.values]
    if isinstance(test.term, Field) and test.term.kind == "timestamp" and test.term.is_date and values:
        term = exp.cast(term, "DATE")  # A day in a question is the whole day.
    found: exp.Expr
    if test.operator == "in" and len(values) == 1:
        return (exp.NEQ if test.negated else exp.EQ)(this=term, expression=values[0])
    if test.operator == "in":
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
