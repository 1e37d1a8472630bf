"""Comparisons that have no column yet: "over 5", "between 2020 and 2022", "3 or more"."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from decimal import Context, Decimal

from sense_runtime.sql.english.chart import Rules
from sense_runtime.sql.english.query import Aggregate, Term, Test, Value
from sense_runtime.sql.english.scope import Scope
from sense_runtime.sql.english.symbols import Bound, Constant, Cue, Mention
from sense_runtime.sql.english.wording import units

RULES = Rules()
_PRECISION = Context(prec=12)


@RULES.rule("year", Constant)
def _the_year(scope: Scope, _: Cue, constant: Constant) -> Iterator[Constant]:
    if constant.may_be_year:
        yield replace(constant, is_year=True)


@RULES.rule("comparative", Mention, "than", adjacent=True)
def _split_comparison(scope: Scope, cue: Cue, mention: Mention, _: Cue) -> Iterator[Cue]:
    if mention.field.is_amount:
        yield Cue("compare", cue.value, mention.field)


@RULES.rule("several")
def _several(scope: Scope, _: Cue) -> Iterator[Bound]:
    yield Bound(">", (Constant(1, 1),))


@RULES.rule(Constant)
def _bare(scope: Scope, constant: Constant) -> Iterator[Bound]:
    yield Bound("in", (constant,), bare=True)


@RULES.rule(Bound, "or", Constant)
@RULES.rule(Bound, "comma", Constant)
def _listed(scope: Scope, bound: Bound, _: Cue, constant: Constant) -> Iterator[Bound]:
    yield replace(bound, constants=(*bound.constants, constant))


@RULES.rule("either", Bound)
@RULES.rule("equals", Bound)
def _equal(scope: Scope, _: Cue, bound: Bound) -> Iterator[Bound]:
    if bound.bare:
        yield replace(bound, bare=False)


@RULES.rule("compareTime", Constant)
@RULES.rule("compare", Constant)
def _compared(scope: Scope, cue: Cue, constant: Constant) -> Iterator[Bound]:
    yield Bound("in" if cue.value == "=" else cue.value, (constant,), cue.field, of_time=cue.role == "compareTime")


@RULES.rule(Constant, "to", Constant, adjacent=True)
def _from_to(scope: Scope, first: Constant, _: Cue, last: Constant) -> Iterator[Bound]:
    if isinstance(first.low, date) == isinstance(last.low, date):
        yield Bound("between", tuple(sorted((first, last), key=lambda constant: constant.low)))


@RULES.rule("between", Constant, "to", Constant)
@RULES.rule("between", Constant, "and", Constant)
def _between(scope: Scope, _: Cue, first: Constant, joiner: Cue, last: Constant) -> Iterator[Bound]:
    return _from_to(scope, first, joiner, last)


@RULES.rule(Bound, "unit", adjacent=True)
def _with_unit(scope: Scope, bound: Bound, unit: Cue) -> Iterator[Bound]:
    if bound.field in (None, unit.field):
        yield replace(bound, field=unit.field)


@RULES.rule(Bound, "measure", adjacent=True)
def _measured(scope: Scope, bound: Bound, unit: Cue) -> Iterator[Bound]:
    if not bound.unit and not any(isinstance(constant.low, date) for constant in bound.constants):
        yield replace(bound, unit=unit.value)


@RULES.rule(Bound, "orBeyond", adjacent=True)
def _or_beyond(scope: Scope, bound: Bound, cue: Cue) -> Iterator[Bound]:
    if bound.bare and len(bound.constants) == 1:
        yield replace(bound, operator=cue.value, bare=False)


@RULES.rule("not", Bound)
def _negated(scope: Scope, _: Cue, bound: Bound) -> Iterator[Bound]:
    if not bound.negated:
        yield replace(bound, negated=True)


def tests_of(term: Term, bound: Bound) -> Iterator[Test]:
    """The bound as a test of `term`, if their types agree."""
    dates = [isinstance(constant.low, date) for constant in bound.constants]
    years = all(constant.may_be_year for constant in bound.constants)
    of_time = bound.of_time or any(constant.is_year for constant in bound.constants)
    field = term.field if isinstance(term, Aggregate) else term
    if bound.field not in (None, field):
        return
    if bound.unit:
        if not field or not field.unit or units()[field.unit][0] != units()[bound.unit][0]:
            return
        bound = _converted(bound, units()[bound.unit][1] / units()[field.unit][1])
    if isinstance(term, Aggregate):
        fits = (
            not any(dates) and not of_time and (term.function == "count" or bool(term.field and term.field.is_amount))
        )
    elif term.is_date and years:
        term, fits = replace(term, year=True), True
    elif term.is_time:
        fits = years if term.year else all(dates)
    else:
        fits = term.kind == "number" and not any(dates) and not of_time
    if fits and (values := _values(bound)):
        period = bound.operator == "in" and len(values) > len(bound.constants)
        yield Test(term, "between" if period else bound.operator, values, bound.negated)


def _converted(bound: Bound, factor: Decimal) -> Bound:
    amounts = [_PRECISION.multiply(one.low, factor) for one in bound.constants if not isinstance(one.low, date)]
    plain = [int(amount) if amount == int(amount) else amount.normalize() for amount in amounts]
    return replace(bound, constants=tuple(Constant(amount, amount) for amount in plain))


def _values(bound: Bound) -> tuple[Value, ...]:
    """A month is a span of days: "after March" is after its last one."""
    first, last = bound.constants[0], bound.constants[-1]
    if bound.operator == "in" and all(constant.low == constant.high for constant in bound.constants):
        return tuple(constant.low for constant in bound.constants)
    if bound.operator == "in":
        return (first.low, first.high) if len(bound.constants) == 1 else ()
    if bound.operator == "between":
        return first.low, last.high
    return (first.high if bound.operator in (">", "<=") else first.low,)
