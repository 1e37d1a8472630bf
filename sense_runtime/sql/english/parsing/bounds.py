"""Applies a bound, such as "over 5 kg" or "above average", to a column or a measure."""

from datetime import date
from decimal import Context, Decimal

from sense_runtime.sql.english.meanings import Attribute, Bound, Condition, Constant, Measure, Operator
from sense_runtime.sql.english.wording import units
from sense_runtime.sql.query import Aggregate, Expr, Field, Output, Period, Query, Test, Value, tables_of
from sense_runtime.sql.schema import Schema

_PRECISION = Context(prec=12)
_PERCENT = Decimal("0.01")


def bound_test(schema: Schema, term: Attribute | Measure, bound: Bound) -> Test | None:
    """None where their types do not agree."""
    expression = term.expression if isinstance(term, Attribute) else term.expressions[0]
    if bound.attribute and bound.attribute.expression != expression:
        return None
    if not isinstance(first := bound.operands[0], Constant):
        other = _compared_with(term, first, bound.operator) if isinstance(term, Attribute) else None
        return None if other is None else Test(expression, bound.operator, (other,), bound.negated)
    constants: list[Constant] | None = list(bound.operands)
    if isinstance(term, Attribute) and term.is_time:
        if all(one.may_be_year for one in bound.operands):
            expression = expression if term.tag == "year" else Period(expression, "year")
        elif not all(
            one.tag == "days" and (term.tag == "time" or one.unit in ("year", "decade")) for one in bound.operands
        ):
            return None
    else:
        constants = None if bound.is_of_time else _in_units_of(schema, term, bound.operands)
    if not constants or not (values := _values(bound.operator, constants)):
        return None
    is_span = bound.operator == "in" and len(values) > len(constants)
    return Test(expression, "between" if is_span else bound.operator, values, bound.negated)


def _compared_with(term: Attribute, other: object, operator: str) -> Expr | None:
    if not (term.is_amount or term.is_time) or not (tables := tables_of(term.expression)):
        return None
    extreme = "max" if operator.startswith(">") else "min"
    match other:
        case Attribute() if other != term and (other.is_amount, other.is_time) == (term.is_amount, term.is_time):
            return other.expression if tables_of(other.expression) else None
        case Operator(value=function) if function != "sum" and "," not in function:
            return Query((Output(Aggregate(function, tables[0], term.expression)),))
        case Measure(expressions=(Aggregate() as figure,)) if figure.argument == term.expression:
            return Query((Output(figure),)) if figure.function not in ("sum", "count") else None
        case Condition(tests=tests):
            # "Taller than the palms" is taller than every one of them.
            return Query((Output(Aggregate(extreme, tables[0], term.expression)),), where=tests)
    return None


def _in_units_of(schema: Schema, term: Attribute | Measure, constants: tuple[Constant, ...]) -> list[Constant] | None:
    is_number = isinstance(term, Measure) or term.is_amount or (term.tag in ("key", "flag") and _is_numeric(term))
    if not is_number or any(isinstance(one.low, date) for one in constants):
        return None
    unit, factor = next((one.unit for one in constants if one.unit), ""), Decimal(1)
    own = term.unit if isinstance(term, Attribute) else ""
    if unit in units():
        if not own or units()[own][0] != units()[unit][0]:
            return None
        factor = units()[unit][1] / units()[own][1]
    elif unit == "%" and _is_fraction(schema, term):
        factor = _PERCENT
    elif unit == "year" or (unit == "money" and (own or term.tag in ("count", "key"))):
        return None
    amounts = [_PRECISION.multiply(one.low, factor) if factor != 1 else one.low for one in constants]  # type: ignore[arg-type]
    plain = [int(one) if one == int(one) else Decimal(one).normalize() for one in amounts]  # type: ignore[arg-type]
    return [Constant(one, one) for one in plain]


def _is_numeric(term: Attribute) -> bool:
    return isinstance(term.expression, Field) and term.expression.kind == "number"


def _is_fraction(schema: Schema, term: Attribute | Measure) -> bool:
    inner = term.expression if isinstance(term, Attribute) else term.expressions[0]
    field = inner.argument if isinstance(inner, Aggregate) else inner
    return float(schema.column(field).maximum or 0) <= 1 if isinstance(field, Field) else "100" not in str(inner)


def _values(operator: str, constants: list[Constant]) -> tuple[Value, ...]:
    """A month is a span of days: "after March" is after its last one."""
    first, last = constants[0], constants[-1]
    if operator == "in" and all(one.low == one.high for one in constants):
        return tuple(one.low for one in constants)
    if operator == "in":
        return (first.low, first.high) if len(constants) == 1 else ()
    if operator == "between":
        return first.low, last.high
    return (first.high if operator in (">", "<=") else first.low,)
