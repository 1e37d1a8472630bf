"""Measures that compare a figure with others: an earlier period's, the total, or the total so far."""

from dataclasses import replace

from sense_runtime.errors import SenseError
from sense_runtime.sql.query import Aggregate, Call, Expr, Field, Output, Query, Window, kind_of, operation, rewrite


def earlier(measure: Expr, unit: str, count: int = 1) -> Expr:
    """The measure as it was `count` periods before.

    Each row's time is moved forward, so that it falls into the later period's group and passes its filter. Unlike
    `lag`, that is right across a period with no rows, and for the first period that a filter lets through.
    """

    def shift(aggregate: Aggregate) -> Aggregate:
        if (time := aggregate.time) is None:
            raise SenseError(f"'{aggregate.table}' has no time. Give it one under semantics.tables in pack.json.")
        if isinstance(time, Field) and time.year:
            return replace(aggregate, time=operation("+", time, count))
        return replace(aggregate, time=Call(f"{{}} + INTERVAL {count} {unit.upper()}", (time,), "timestamp", True))

    return rewrite(measure, Aggregate, shift)


def is_earlier(aggregate: Aggregate) -> bool:
    return isinstance(aggregate.time, Call) and aggregate.time.is_operator


def growth(measure: Expr, before: Expr) -> Expr:
    """As a fraction of the earlier figure."""
    return operation("/", operation("-", measure, before), Call("abs({})", (before,)))


def share(measure: Expr, query: Query) -> Expr:
    """Each group's fraction of the figure for all of the query's rows, which need not be the sum of the groups."""
    return operation("/", measure, Query((Output(measure),), where=query.where, joins=query.joins))


def running(measure: Expr) -> Expr:
    """The measure over all periods up to each one."""
    return rewrite(measure, Aggregate, _so_far)


def _so_far(aggregate: Aggregate) -> Expr:
    if aggregate.function in ("min", "max"):
        return Window(aggregate.function, aggregate)
    if aggregate.function in ("sum", "count") and not aggregate.distinct:
        return Window("sum", aggregate)
    if aggregate.function == "avg" and not aggregate.distinct:
        return operation("/", *(_so_far(replace(aggregate, function=part)) for part in ("sum", "count")))
    # A median or a distinct count cannot be made from those of the periods, so their values are gathered.
    values: Expr = Call("flatten({})", (Window("list", replace(aggregate, function="list")),), "other")
    if aggregate.distinct:
        values = Call("list_distinct({})", (values,), "other")
    return Call("list_aggregate({}, {})", (values, aggregate.function), kind_of(aggregate))
