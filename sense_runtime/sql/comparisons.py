"""Measures that compare a figure with others: an earlier period's, the total, or the total so far."""

from dataclasses import replace

from sense_runtime.errors import SenseError
from sense_runtime.sql.query import (
    ADDITIVE,
    Aggregate,
    Call,
    Expr,
    Field,
    Output,
    Query,
    Test,
    Window,
    find,
    kind_of,
    operation,
    rewrite,
    tables_of,
)

_WEEKS_IN_YEAR = 52


def earlier(measure: Expr, unit: str, count: int = 1) -> Expr:
    """The measure as it was `count` periods before.

    Each row's time is moved forward, so that it falls into the later period's group and passes its filter. Unlike
    `lag`, that is right across a period with no rows, and for the first period that a filter lets through.
    """

    def shift(aggregate: Aggregate) -> Aggregate:
        if isinstance(time := time_of(aggregate), Field) and (time.nullable or time.table != aggregate.table):
            # Rows with no time would stay in their group, and be compared with themselves.
            aggregate = replace(aggregate, where=(*aggregate.where, Test(time, "null", negated=True)))
        if isinstance(time, Field) and time.year:
            return replace(aggregate, time=operation("+", time, count))
        return replace(aggregate, time=Call(f"{{}} + INTERVAL {count} {unit.upper()}", (time,), "timestamp", True))

    moved = rewrite(measure, Aggregate, shift)
    if len(parts := list(dict.fromkeys(find(Aggregate, moved)))) == 1:
        return moved
    # A period with no rows has no figure. In any other, a formula takes an empty sum for zero, as it did at the time.
    has_rows = operation("OR", *(Test(one, "null", negated=True) for one in parts))
    filled = rewrite(moved, Aggregate, lambda one: Call("coalesce({}, 0)", (one,)) if one.function in ADDITIVE else one)
    return Call("CASE WHEN {} THEN {} END", (has_rows, filled), kind_of(measure))


def year_ago(measure: Expr, unit: str | None) -> Expr:
    """`unit` is the period that the rows are grouped by. Weeks must fall on weeks, and no two days on one."""

    def without_leap_day(one: Aggregate) -> Aggregate:
        return replace(one, where=(*one.where, not_leap_day(time_of(one))))

    if unit == "week":
        return earlier(measure, "week", _WEEKS_IN_YEAR)
    return earlier(rewrite(measure, Aggregate, without_leap_day) if unit == "day" else measure, "year")


def not_leap_day(time: Expr) -> Test:
    return Test(Call("strftime({}, '%m-%d')", (time,), "text"), "<>", ("02-29",))


def time_of(aggregate: Aggregate) -> Expr:
    if aggregate.time is None:
        raise SenseError(f"'{aggregate.table}' has no time. Give it one under semantics.tables in pack.json.")
    return aggregate.time


def is_earlier(aggregate: Aggregate) -> bool:
    return isinstance(aggregate.time, Call) and aggregate.time.is_operator


def growth(measure: Expr, before: Expr) -> Expr:
    """As a fraction of the earlier figure."""
    return operation("/", operation("-", measure, before), Call("abs({})", (before,)))


def share(measure: Expr, query: Query) -> Expr:
    """Each group's fraction of the figure for all of the query's rows, which need not be the sum of the groups."""
    total = Query((Output(measure),), where=query.where, joins=query.joins, keeps_unmatched=query.keeps_unmatched)
    return operation("/", measure, total)


def running(measure: Expr) -> Expr:
    """The measure over all periods up to each one."""
    return rewrite(measure, Aggregate, _so_far)


def _so_far(aggregate: Aggregate) -> Expr:
    if aggregate.function in ("min", "max"):
        return Window(aggregate.function, aggregate)
    if aggregate.function in ADDITIVE and not aggregate.distinct:
        return Window("sum", aggregate)
    if aggregate.function == "avg" and not aggregate.distinct:
        return operation("/", *(_so_far(replace(aggregate, function=part)) for part in ("sum", "count")))
    # A median or a distinct count cannot be made from those of the periods, so their values are gathered.
    if aggregate.argument is None or tables_of(*aggregate.parameters):
        raise SenseError(f"{aggregate.function}() has no running figure. Ask for each period on its own.")
    values: Expr = Call("flatten({})", (Window("list", replace(aggregate, function="list", parameters=())),), "other")
    if aggregate.distinct:
        values = Call("list_distinct({})", (values,), "other")
    arguments = (values, aggregate.function, *aggregate.parameters)
    return Call(f"list_aggregate({', '.join(['{}'] * len(arguments))})", arguments, kind_of(aggregate))
