"""Parses the SQL of a declared metric or segment into the query model. Only columns and aggregates are taken apart."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress

import sqlglot
from sqlglot import exp

from sense_runtime.errors import SenseError, suggest
from sense_runtime.sql.query import (
    Aggregate,
    Call,
    Exists,
    Expr,
    Field,
    Kind,
    find,
    is_aggregated,
    operation,
    rewrite,
    tables_of,
)
from sense_runtime.sql.schema import Schema

Convert = Callable[[exp.Expr], Expr | None]
"""Gives a node's meaning, or None to keep its text and look inside it."""

DIALECT = "duckdb"
# DuckDB's aggregates that sqlglot takes for ordinary functions.
_OTHER_AGGREGATES = ("entropy", "favg", "fsum", "geomean", "mad", "mean", "product", "sem", "wavg", "weighted_avg")
_CALL = re.compile(r"(\w+)\((DISTINCT )?(.*)\)", re.DOTALL)
_SLOT = re.compile("\0(\\d+)\0")


class DefinitionError(SenseError):
    """Its message starts with the definition's place in pack.json."""


@contextmanager
def naming(place: str) -> Iterator[None]:
    """An error that already names a definition, such as one that a formula uses, stays as it is."""
    try:
        yield
    except DefinitionError:
        raise
    except SenseError as error:
        raise DefinitionError(f"{place}: {error}") from None


def parse_aggregate(sql: str, schema: Schema, table: str) -> Expr:
    measure = _template(_safe_division(_parse(sql)), lambda node: _aggregate(node, schema, table))
    if not is_aggregated(measure) or any(find(Field, measure)):
        raise SenseError(f"Every column of '{sql}' must be inside an aggregate, such as sum() or count().")
    return measure


def parse_conditions(sql: str, schema: Schema, table: str) -> tuple[Expr, ...]:
    return _conditions(_parse(sql), schema, table)


def parse_value(sql: str, schema: Schema, table: str) -> Expr:
    """An expression on one row."""
    return _on_rows(_parse(sql), schema, table, "other")


def parse_formula(formula: str, names: Collection[str], metric: Callable[[str], Expr]) -> Expr:
    def convert(node: exp.Expr) -> Expr | None:
        if not isinstance(node, exp.Column):
            return None
        name = next((name for name in names if name.lower() == node.name.lower()), None)
        if name is None:
            raise SenseError(f"There is no metric '{node.name}'. {suggest(node.name, names)}")
        return metric(name)

    tree = _safe_division(_parse(formula))
    if tree.find(exp.AggFunc, exp.Window, exp.Query) or not tree.find(exp.Column):
        raise SenseError("A formula is arithmetic on other metrics. For an aggregate, give 'table' and 'sql'.")
    return _template(tree, convert)


def table_name(table: exp.Table) -> str:
    return f"{table.db}.{table.name}" if table.db else table.name


def tables_behind(column: exp.Column) -> list[str]:
    """The names of the tables that a column may belong to, those of its own SELECT first."""
    scopes = filter(None, (column.parent_select, column.root()))
    tables = [table for scope in scopes for table in scope.find_all(exp.Table)]
    named = [table for table in tables if table.alias_or_name.lower() == column.table.lower()]
    qualifier = [".".join(filter(None, (column.db, column.table)))] if column.table and not named else []
    return list(dict.fromkeys([*qualifier, *map(table_name, named or tables)]))


def _parse(sql: str) -> exp.Expr:
    with suppress(sqlglot.errors.SqlglotError, RecursionError):
        match sqlglot.parse(sql, DIALECT):
            case [exp.Condition() | exp.IgnoreNulls() | exp.Filter() | exp.WithinGroup() | exp.Subquery() as tree] if (
                "\0" not in sql
            ):
                return tree
    raise SenseError(f"'{sql}' is not an SQL expression.")


def _conditions(tree: exp.Expr, schema: Schema, table: str) -> tuple[Expr, ...]:
    """Conditions on a table where a row has several related rows hold if one of those meets them all.

    They become an `Exists`, so that the definition means the same whatever else a query asks of that table.
    """
    tree = tree.unnest() if isinstance(tree, exp.Paren) else tree
    parts = [
        operation("OR", *(operation("AND", *_conditions(side, schema, table)) for side in part.flatten()))
        if isinstance(part, exp.Or)
        else _on_rows(part, schema, table, "boolean")
        for part in (tree.flatten() if isinstance(tree, exp.And) else [tree])
    ]
    schema.tree(table, tables_of(*parts))
    parents = set(schema.parents(table))
    related = [one for one in parts if not parents.issuperset(tables_of(one))]
    if not related:
        return tuple(parts)
    related += [one for one in parts if any(find(Exists, one))]  # An OR is about the same related row.
    inner = tuple(rewrite(one, Exists, lambda side: operation("AND", *side.where)) for one in related)
    return (*(one for one in parts if one not in related), Exists(table, inner))


def _safe_division(tree: exp.Expr) -> exp.Expr:
    """DuckDB gives infinity for a division by zero, where a report wants null."""
    for division in list(tree.find_all(exp.Div)):
        if not isinstance(division.right, exp.Literal | exp.Nullif):
            division.set("expression", exp.Nullif(this=division.right, expression=exp.Literal.number(0)))
    return tree


def _template(tree: exp.Expr, convert: Convert, kind: Kind = "number") -> Expr:
    arguments: list[Expr] = []

    def to_slot(node: exp.Expr) -> exp.Expr:
        if (meaning := convert(node)) is None:
            return node
        arguments.append(meaning)
        return exp.Var(this=f"\0{len(arguments) - 1}\0")

    sql = tree.transform(to_slot).sql(DIALECT, comments=False)
    if _SLOT.fullmatch(sql):
        return arguments[0]
    template = _SLOT.sub(r"{\1}", sql.replace("{", "{{").replace("}", "}}"))
    return Call(template, tuple(arguments), kind, is_operator=True)


def _aggregate(node: exp.Expr, schema: Schema, table: str) -> Expr | None:
    if isinstance(node, exp.Window | exp.Query):
        raise SenseError("A metric cannot hold a window or a subquery outside its aggregate. Use a formula.")
    if isinstance(node, exp.WithinGroup):
        raise SenseError("A metric cannot use WITHIN GROUP. Write a percentile as quantile_cont(column, 0.9).")
    if isinstance(node, exp.Column):
        return _field(node, schema, table)
    function, condition = (node.this, node.expression.this) if isinstance(node, exp.Filter) else (node, None)
    if not _is_aggregate(function):
        return None
    if not (call := _CALL.fullmatch(function.sql(DIALECT, comments=False))):
        raise SenseError(f"The aggregate '{function.sql(DIALECT)}' must be written as a plain call.")
    listed = [] if call[3] in ("*", "") else _parse(f"f({call[3]})").expressions
    arguments = [_on_rows(argument, schema, table, "number") for argument in listed]
    if beyond := set(tables_of(*arguments)) - set(schema.parents(table)):
        name = schema.tables[min(beyond)].name
        raise SenseError(f"A row of its table may have several rows of '{name}'. Define the metric on '{name}'.")
    where = () if condition is None else _conditions(condition, schema, table)
    first = arguments[0] if arguments else None
    return Aggregate(call[1].lower(), table, first, bool(call[2]), where, parameters=tuple(arguments[1:]))


def _is_aggregate(node: exp.Expr) -> bool:
    is_unlisted = isinstance(node, exp.Anonymous) and node.name.lower() in _OTHER_AGGREGATES
    return is_unlisted or isinstance(node, exp.AggFunc | exp.IgnoreNulls)


def _on_rows(tree: exp.Expr, schema: Schema, table: str, kind: Kind) -> Expr:
    """A subquery stays as it is written, and may refer to `table` by its name."""

    def convert(node: exp.Expr) -> Expr | None:
        if node.find_ancestor(exp.Select):
            return None
        if _is_aggregate(node):
            raise SenseError(f"'{node.sql(DIALECT)}' is an aggregate, where a value of one row is needed.")
        return _field(node, schema, table) if isinstance(node, exp.Column) else None

    found = _template(tree, convert, kind)
    if isinstance(found, Call) and tree.find(exp.Select):
        # No slot takes this argument. It only tells the compiler that the table is read.
        return Call(found.template, (*found.arguments, next(iter(schema.fields[table].values()))), kind, True)
    return found


def _field(column: exp.Column, schema: Schema, table: str) -> Field:
    """A bare name is the table's own column or else that of the nearest table along its keys."""
    if column.table:
        named = f"{column.db}.{column.table}" if column.db else column.table
        near = [one for one in schema.parents(table) if schema.tables[one] in schema.catalog.named(named)]
        return schema.field(near[0] if near else schema.catalog.table(named).id, column.name)
    owners = (one for one in schema.parents(table) if column.name.lower() in map(str.lower, schema.fields[one]))
    return schema.field(next(owners, table), column.name)
