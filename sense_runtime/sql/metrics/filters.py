"""Turns a filter, as search takes it, into conditions of the query model. A caller's value is only ever a literal."""

import re
from calendar import monthrange
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal, InvalidOperation
from typing import Any

from sense_runtime.errors import SenseError, suggest
from sense_runtime.sql.query import Call, Expr, Kind, Test, Value, kind_of, operation

Span = tuple[date, date]
"""The first and the last day, or one moment twice."""

_OPERATORS = ("gte", "lte", "prefix")
_CALENDAR = re.compile(r"([0-9]{4})(?:-(?:([0-9]{2})|[Qq]([1-4])))?")
_MAX_DIGITS = 38


def filter_conditions(name: str, term: Expr, condition: Any) -> list[Expr]:
    if isinstance(condition, dict) and condition:
        tests = [_compare(name, term, operator, bound) for operator, bound in condition.items()]
        bounds = {one.operator: one.operands[0] for one in tests if isinstance(one, Test)}
        is_range = len(tests) == 2 and bounds.keys() == {">=", "<="} and type(bounds[">="]) is type(bounds["<="])
        return [Test(term, "between", (bounds[">="], bounds["<="]))] if is_range else tests
    wanted = condition if isinstance(condition, list) else [condition]
    if not wanted or not all(isinstance(value, str | int | float) for value in wanted):
        raise SenseError(f"The filter on '{name}' must be a value, a list of values, or an object of gte, lte, prefix.")
    if kind_of(term) in ("date", "timestamp"):
        return [operation("OR", *(Test(term, "between", _span(name, value)) for value in wanted))]
    return [Test(term, "in", tuple(_literal(name, kind_of(term), value) for value in wanted))]


def _compare(name: str, term: Expr, operator: str, bound: Any) -> Expr:
    if operator not in _OPERATORS:
        raise SenseError(f"The filter on '{name}' has the unknown key '{operator}'. {suggest(operator, _OPERATORS)}")
    if not isinstance(bound, str | int | float):
        raise SenseError(f"'{operator}' in the filter on '{name}' takes a number or text.")
    if (kind := kind_of(term)) in ("date", "timestamp"):
        first, last = _span(name, bound)
        if operator == "prefix":
            return Test(term, "between", (first, last))
        return Test(term, ">=", (first,)) if operator == "gte" else Test(term, "<=", (last,))
    if operator == "prefix":
        text = term if kind == "text" else Call("CAST({} AS TEXT)", (term,), "text")
        return Call("starts_with({}, {})", (text, str(bound)), "boolean")
    value = _literal(name, kind, bound)
    if operator == "lte" and kind == "text":
        # As in search, only as much is compared as the bound gives, so that "M" takes in "Mali".
        return Test(Call("left({}, {})", (term, len(str(value))), "text"), "<=", (value,))
    return Test(term, ">=" if operator == "gte" else "<=", (value,))


def _literal(name: str, kind: Kind, value: str | float) -> Value:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if kind == "boolean":
        if text.lower() not in ("true", "false", "1", "0"):
            raise SenseError(f"'{name}' is true or false, so the filter cannot be '{value}'.")
        return text.lower() in ("true", "1")
    if kind != "number":
        return text
    with suppress(InvalidOperation):
        number = Decimal(int(value) if isinstance(value, bool) else text)
        if number.is_finite() and abs(number.adjusted()) < _MAX_DIGITS:
            return number
    raise SenseError(f"'{name}' holds numbers, so its filter needs one of up to {_MAX_DIGITS} digits, not '{value}'.")


def _span(name: str, value: str | float) -> Span:
    with suppress(ValueError, OverflowError):
        if found := _CALENDAR.fullmatch(text := str(value).strip()):
            year, month, quarter = (int(part or -1) for part in found.groups())
            first, last = (month, month) if found[2] else (3 * quarter - 2, 3 * quarter) if found[3] else (1, 12)
            return date(year, first, 1), date(year, last, monthrange(year, last)[1])
        moment = datetime.fromisoformat(text)
        if ":" not in text:
            return moment.date(), moment.date()
        moment = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
        return moment, moment
    raise SenseError(f"'{value}' in the filter on '{name}' is no time. Write 2031, 2031-Q2, 2031-05 or 2031-05-17.")
