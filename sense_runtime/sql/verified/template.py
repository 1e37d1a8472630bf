"""A verified query's SQL as a syntax tree, in which each `$name` is replaced by a typed literal."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal

import sqlglot
from sqlglot import exp

from sense_runtime.errors import SenseError
from sense_runtime.pack.semantics import VerifiedQuery
from sense_runtime.sql.query import PERIODS, Field
from sense_runtime.sql.schema import Schema
from sense_runtime.sql.semantics.declarations import DIALECT, tables_behind
from sense_runtime.text.words import spell_out

SLOT = re.compile(r"\{(\w+)\}")
_SOME_DAY = date(2000, 1, 1)


@dataclass(frozen=True)
class Days:
    first: date
    last: date


Argument = str | int | Decimal | Days


@dataclass(frozen=True)
class Parameter:
    kind: Literal["value", "number", "count", "year", "date"]
    """A `value` is text that `field` holds, and a `count` is a number of rows."""
    field: Field | None = None
    unit: str = ""
    """For a date, the calendar period that it must be, or nothing if any span of days will do."""


class Template:
    """Raises `SenseError` unless the SQL is one query, and every question has just its parameters."""

    def __init__(self, query: VerifiedQuery, schema: Schema) -> None:
        self.questions, self.sql, self._schema = query.questions, query.sql, schema
        self._tree = _parse(query.sql)
        uses: dict[str, list[exp.Expr]] = {}
        for node in self._tree.find_all(exp.Placeholder):
            if not node.this:
                raise SenseError("Give each parameter a name, as in $country.")
            uses.setdefault(node.name, []).append(node)
        self.parameters = {name: self._parameter(name, nodes, len(uses) == 1) for name, nodes in uses.items()}
        for question in query.questions:
            slots = SLOT.findall(question)
            if extra := [name for name in slots if name not in uses]:
                raise SenseError(f"'{question}' has {{{extra[0]}}}, but the SQL has no ${extra[0]}.")
            if repeated := [name for name in slots if slots.count(name) > 1]:
                raise SenseError(f"'{question}' has {{{repeated[0]}}} twice. Name it once; the SQL may repeat it.")
            if missing := [name for name in uses if name not in slots]:
                raise SenseError(f"The SQL has ${missing[0]}, but '{question}' has no {{{missing[0]}}}.")

    def bind(self, arguments: Mapping[str, Argument]) -> str:
        def to_literal(node: exp.Expr) -> exp.Expr:
            return _literal(arguments[node.name], node) if isinstance(node, exp.Placeholder) else node

        return self._tree.transform(to_literal).sql(DIALECT) if self.parameters else self.sql

    def example(self) -> dict[str, Argument]:
        """Arguments of the right types, with which to try the query."""
        others: dict[str, Argument] = {"year": _SOME_DAY.year, "date": Days(_SOME_DAY, _SOME_DAY)}
        return {
            name: next(iter(self._schema.column(one.field).examples), "") if one.field else others.get(one.kind, 1)
            for name, one in self.parameters.items()
        }

    def _parameter(self, name: str, nodes: list[exp.Expr], is_alone: bool) -> Parameter:
        """Infer a parameter's type from what the SQL compares it with or, failing that, from its name."""
        unit = next((word for word in spell_out(name).split() if word in PERIODS), "")
        if any(isinstance(node.parent, exp.Limit | exp.Offset) for node in nodes):
            return Parameter("count")
        for other in filter(None, map(_compared_with, nodes)):
            column = other.find(exp.Column)
            field = self._field(column) if column and not other.find(exp.Count, exp.Sum, exp.Length) else None
            if field and field.kind == "text":
                return Parameter("value", field)
            if field and field.kind in ("date", "timestamp") and _is_date(other, nodes):
                if isinstance(other, exp.DateTrunc | exp.TimestampTrunc):
                    return Parameter("date", unit=other.text("unit").lower())
                takes_span = all(_edge(node, is_alone) for node in nodes)
                return Parameter("date", unit="" if takes_span else unit or "day")
            if (field and field.year) or isinstance(other, exp.Year) or other.name.lower() == "year":
                return Parameter("year")
        if any(
            isinstance(node.parent, exp.Cast) and node.parent.is_type(*exp.DataType.TEMPORAL_TYPES) for node in nodes
        ):
            return Parameter("date", unit=unit or "day")
        return Parameter("year" if unit == "year" else "number")

    def _field(self, column: exp.Column) -> Field | None:
        tables = (table for name in tables_behind(column) for table in self._schema.catalog.named(name))
        fields = (one for table in tables for one in self._schema.fields[table.id].values())
        return next((one for one in fields if one.column.lower() == column.name.lower()), None)


def _parse(sql: str) -> exp.Expr:
    try:
        statements = [one for one in sqlglot.parse(sql, DIALECT) if one and not isinstance(one, exp.Semicolon)]
    except (sqlglot.errors.SqlglotError, RecursionError) as error:
        raise SenseError(f"Its SQL does not parse: {str(error).splitlines()[0].rstrip('.')}.") from None
    if len(statements) != 1 or not isinstance(statements[0], exp.Query):
        raise SenseError("Its SQL must be one SELECT.")
    return statements[0]


def _compared_with(node: exp.Expr) -> exp.Expr | None:
    test = node.find_ancestor(exp.Predicate, exp.Select)
    if not isinstance(test, exp.Predicate):
        return None
    is_on_left = any(one is node for one in test.this.walk())
    other: exp.Expr | None = (test.args.get("expression") or test.args.get("low")) if is_on_left else test.this
    return other


def _is_date(other: exp.Expr, nodes: list[exp.Expr]) -> bool:
    """Whether a date is compared with the parameter itself, and not a part of one, or one that is so many days off."""
    is_offset = any(node.arg_key == "expression" and isinstance(node.parent, exp.Add | exp.Sub) for node in nodes)
    is_count = is_offset or any(node.find_ancestor(exp.Interval, exp.DateFromParts) for node in nodes)
    dates = (exp.Column, exp.Cast, exp.DateTrunc, exp.TimestampTrunc, exp.Min, exp.Max, exp.Coalesce)
    return isinstance(other, dates) and not is_count


def _edge(node: exp.Expr, allows_strict: bool = True) -> str:
    """The end of a span of days that a comparison means: "before May" is its first day, and "until May" its last.

    Between two parameters, `<` may or may not be meant to leave the last period out, so it takes only a single day.
    """
    test, is_on_right = node.parent, node.arg_key == "expression"
    if isinstance(test, exp.Between):
        return {"low": "first", "high": "last"}.get(node.arg_key or "", "")
    if isinstance(test, exp.GTE | exp.LTE) or (allows_strict and isinstance(test, exp.GT | exp.LT)):
        return "first" if isinstance(test, exp.GTE | exp.LT) == is_on_right else "last"
    return ""


def _literal(argument: Argument, node: exp.Expr) -> exp.Expr:
    if isinstance(argument, Days):
        uses = (one for one in node.root().find_all(exp.Placeholder) if one.name == node.name)
        is_last = _edge(node) == "last" and all(map(_edge, uses))
        return exp.cast(exp.Literal.string((argument.last if is_last else argument.first).isoformat()), "DATE")
    if isinstance(argument, str):
        return exp.Literal.string(argument)
    return exp.paren(exp.Literal.number(argument)) if argument < 0 else exp.Literal.number(argument)
