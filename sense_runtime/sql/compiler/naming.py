"""Names the columns of a subquery after what they hold."""

from collections.abc import Iterable
from itertools import count

from sense_runtime.sql.query import Aggregate, Expr, Field, Period, Query, find
from sense_runtime.sql.schema import Schema


def column_names(expressions: Iterable[Expr], query: Query, schema: Schema) -> dict[Expr, str]:
    """Distinct in any letter case. A name that the query gives to one expression is never used for another."""
    given = [(one.expression, one.name) for one in query.select if one.name]
    names: dict[Expr, str] = {}
    for expression in dict.fromkeys(expressions):
        taken = {name.lower() for other, name in (*given, *names.items()) if other != expression}
        stem = next((name for other, name in given if other == expression), None) or _describe(expression, schema)
        options = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        names[expression] = next(name for name in options if name.lower() not in taken)
    return names


def _describe(expression: Expr, schema: Schema) -> str:
    match expression:
        case Period():
            return expression.unit
        case Aggregate(argument=Field(column=column)):
            return f"{expression.function}_{column}"
        case Aggregate():
            return f"{expression.function}_{schema.tables[expression.table].name}"
        case Field():
            return expression.column
    return "_".join([*(one.column for one in find(Field, expression))][:2]) or "value"
