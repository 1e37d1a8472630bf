"""Checks that a request's periods suit its metrics' times, and works out what "the period before" is."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta

from sense_runtime.errors import SenseError
from sense_runtime.sql.query import PERIODS, TIME, Aggregate, Expr, Field, Period, Test, find
from sense_runtime.sql.semantics.model import SemanticModel

_DAY = timedelta(days=1)


def finest_unit(group: Sequence[Expr]) -> str | None:
    return min((one.unit for one in find(Period, *group)), key=PERIODS.index, default=None)


def check_times(
    model: SemanticModel, figures: Mapping[str, Expr], group: Sequence[Expr], where: Sequence[Expr]
) -> None:
    for name, figure in figures.items():
        for aggregate in find(Aggregate, figure):
            if (time := aggregate.time) is None:
                raise SenseError(
                    f"The metric '{name}' has no time: neither {model.schema.name(aggregate.table)} nor a table that "
                    "it refers to has a date. Name a date as table.column, or declare `time` under semantics.tables."
                )
            if isinstance(time, Field) and time.year and not _is_in_years(group, where):
                raise SenseError(f"The time of '{name}' is {time.column}, which holds only years. Ask for whole years.")


def time_notes(model: SemanticModel, figures: Mapping[str, Expr]) -> Iterator[tuple[str, bool]]:
    """A note on each column that places the figures in time, and whether it is a guess."""
    for time in dict.fromkeys(one.time for one in find(Aggregate, *figures.values())):
        if isinstance(time, Field):
            is_guess = not model.is_declared_time(time)
            reason = ", which is a guess: no time is declared for it" if is_guess else ""
            yield f"The time is {model.schema.name(time.table)}.{time.column}{reason}.", is_guess


def filtered_length(where: Sequence[Expr]) -> tuple[str, int]:
    """The length of the one span of days that the filter on time lets through, as a unit and a count."""
    match [test.operands for test in _time_tests(where)]:
        case [(date() as first, date() as last)] if not isinstance(first, datetime) and first <= last < date.max:
            end = last + _DAY
            if (first.day, end.day) != (1, 1):
                return "day", (end - first).days
            months = 12 * (end.year - first.year) + end.month - first.month
            return ("month", months) if months % 12 else ("year", months // 12)
    raise SenseError(
        'compare needs a period. Add day, week, month, quarter or year to `by`, or filter on one span, as in {"time": '
        '"2031-Q2"}.'
    )


def _time_tests(where: Sequence[Expr]) -> list[Test]:
    return [test for test in find(Test, *where) if test.term == TIME]


def _is_in_years(group: Sequence[Expr], where: Sequence[Expr]) -> bool:
    edges = {">=": [(1, 1)], "<=": [(12, 31)], "between": [(1, 1), (12, 31)]}
    return finest_unit(group) in (None, "year") and all(
        [(day.month, day.day) for day in test.operands if type(day) is date] == edges[test.operator]
        for test in _time_tests(where)
    )
