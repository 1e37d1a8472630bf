"""Comparisons that have no column yet: "over 5", "between 2020 and 2022", "3 or more"."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from sense_runtime.tools.nl2sql.chart import Rules
from sense_runtime.tools.nl2sql.query import Aggregate, Term, Test, Value
from sense_runtime.tools.nl2sql.symbols import Bound, Constant, Cue
from sense_runtime.tools.nl2sql.vocabulary import NamedTable

RULES = Rules()


@RULES.rule("year", Constant)
def _the_year(table: NamedTable, _: Cue, constant: Constant) -> Iterator[Constant]:
    if constant.may_be_year:
        yield replace(constant, is_year=True)


@RULES.rule(Constant)
def _bare(table: NamedTable, constant: Constant) -> Iterator[Bound]:
    yield Bound("in", (constant,), bare=True)


@RULES.rule(Bound, "or", Constant)
@RULES.rule(Bound, "comma", Constant)
def _listed(table: NamedTable, bound: Bound, _: Cue, constant: Constant) -> Iterator[Bound]:
    yield replace(bound, constants=(*bound.constants, constant))


@RULES.rule("either", Bound)
@RULES.rule("equals", Bound)
def _equal(table: NamedTable, _: Cue, bound: Bound) -> Iterator[Bound]:
    if bound.bare:
        yield replace(bound, bare=False)


@RULES.rule("compareTime", Constant)
@RULES.rule("compare", Constant)
def _compared(table: NamedTable, cue: Cue, constant: Constant) -> Iterator[Bound]:
    yield Bound("in" if cue.value == "=" else cue.value, (constant,), cue.field, of_time=cue.role == "compareTime")


@RULES.rule(Constant, "orBeyond", adjacent=True)
def _or_beyond(table: NamedTable, constant: Constant, cue: Cue) -> Iterator[Bound]:
    yield Bound(cue.value, (constant,))


@RULES.rule(Constant, "to", Constant, adjacent=True)
def _from_to(table: NamedTable, first: Constant, _: Cue, last: Constant) -> Iterator[Bound]:
    if isinstance(first.low, date) == isinstance(last.low, date):
        yield Bound("between", tuple(sorted((first, last), key=lambda constant: constant.low)))


@RULES.rule("between", Constant, "to", Constant)
@RULES.rule("between", Constant, "and", Constant)
def _between(table: NamedTable, _: Cue, first: Constant, joiner: Cue, last: Constant) -> Iterator[Bound]:
    return _from_to(table, first, joiner, last)


@RULES.rule(Bound, "unit", adjacent=True)
def _with_unit(table: NamedTable, bound: Bound, unit: Cue) -> Iterator[Bound]:
    if bound.field in (None, unit.field):
        yield replace(bound, field=unit.field)


@RULES.rule("not", Bound)
def _negated(table: NamedTable, _: Cue, bound: Bound) -> Iterator[Bound]:
    if not bound.negated:
        yield replace(bound, negated=True)


def tests_of(term: Term, bound: Bound) -> Iterator[Test]:
    """The bound as a test of `term`, if their types agree."""
    dates = [isinstance(constant.low, date) for constant in bound.constants]
    years = all(constant.may_be_year for constant in bound.constants)
    of_time = bound.of_time or any(constant.is_year for constant in bound.constants)
    if bound.field not in (None, term):
        return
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
