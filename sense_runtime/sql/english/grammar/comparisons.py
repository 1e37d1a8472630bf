"""Conditions on groups, and comparisons with a figure or with another column."""

from collections.abc import Iterator

from sense_runtime.sql.english.chart import Rules
from sense_runtime.sql.english.costs import COSTS
from sense_runtime.sql.english.grammar.bounds import tests_of
from sense_runtime.sql.english.grammar.filters import filters
from sense_runtime.sql.english.grammar.measures import count_of, takes
from sense_runtime.sql.english.query import COUNT, Aggregate, Field, Query, Test
from sense_runtime.sql.english.scope import Scope
from sense_runtime.sql.english.symbols import Bound, Cue, Filter, Functions, Measure, Mention, Subject, terms_of

RULES = Rules()


@RULES.rule(Bound, "distinct", Subject, adjacent=True)
@RULES.rule(Bound, Subject, adjacent=True)
def _group_size(scope: Scope, bound: Bound, *rest: Cue | Subject) -> Iterator[Filter]:
    if isinstance(subject := rest[-1], Subject) and not bound.bare:
        yield from filters(tests_of(count_of(subject), bound))


@RULES.rule(Bound, "times", adjacent=True)
def _times(scope: Scope, bound: Bound, _: Cue) -> Iterator[Filter]:
    return filters(tests_of(COUNT, bound))


@RULES.rule("compare", "repeats", adjacent=True)
def _repeats(scope: Scope, compare: Cue, cue: Cue) -> Iterator[Filter]:
    return filters([Test(COUNT, compare.value, (int(cue.value),))] if not compare.field else ())


@RULES.rule(Bound, "distinct", Mention, adjacent=True)
@RULES.rule(Bound, Mention, adjacent=True, cost=COSTS.implied)
def _values_in_group(scope: Scope, bound: Bound, *rest: Cue | Mention) -> Iterator[Filter]:
    if isinstance(mention := rest[-1], Mention) and not bound.bare and not mention.field.is_amount:
        yield from filters(tests_of(Aggregate("count", mention.field, distinct=True), bound))


@RULES.rule(Measure, Bound)
def _group_measure(scope: Scope, measure: Measure, bound: Bound) -> Iterator[Filter]:
    if len(measure.aggregates) == 1 and not bound.bare:
        yield from filters(tests_of(measure.aggregates[0], bound))


@RULES.rule("count", Mention, Bound)
def _tally_bound(scope: Scope, _: Cue, mention: Mention, bound: Bound) -> Iterator[Filter]:
    return filters(tests_of(mention.field, bound) if mention.tally and not bound.bare else ())


def _against(field: Field, cue: Cue, figure: Aggregate) -> Iterator[Filter]:
    fits = cue.field in (None, field) and figure.field == field and takes(figure.function, field)
    if fits and figure.function not in ("count", "sum"):
        yield from filters([Test(field, cue.value, against=Query(field.table, (figure,)))])


@RULES.rule(Mention, "compare", Measure)
def _above_figure(scope: Scope, mention: Mention, cue: Cue, measure: Measure) -> Iterator[Filter]:
    return _against(mention.field, cue, measure.aggregates[0])


@RULES.rule(Mention, "compare", Functions)
def _above_function(scope: Scope, mention: Mention, cue: Cue, functions: Functions) -> Iterator[Filter]:
    return _against(mention.field, cue, Aggregate(functions.names[0], mention.field))


@RULES.rule("compare", Measure, cost=COSTS.implied)
def _implied_above_figure(scope: Scope, cue: Cue, measure: Measure) -> Iterator[Filter]:
    if field := measure.aggregates[0].field:
        yield from _against(field, cue, measure.aggregates[0])


@RULES.rule("compare", Functions)
def _implied_above_function(scope: Scope, cue: Cue, functions: Functions) -> Iterator[Filter]:
    if cue.field:
        yield from _against(cue.field, cue, Aggregate(functions.names[0], cue.field))


@RULES.rule(Mention, "compare", Mention, Subject, Filter)
@RULES.rule(Mention, "compare", Mention, Filter)
@RULES.rule(Mention, "compare", Subject, Filter)
@RULES.rule(Mention, "compare", Filter)
def _above_rows(scope: Scope, mention: Mention, cue: Cue, *rest: Mention | Subject | Filter) -> Iterator[Filter]:
    # "Taller than the palms" is taller than every one of them.
    field, rows = mention.field, rest[-1]
    if not isinstance(rows, Filter) or not field.is_amount or cue.field not in (None, field):
        return
    same = all(one == Subject(field.table) or terms_of(one) == [field] for one in rest[:-1])
    named = all(isinstance(term, Field) and term.table == field.table and not term.is_amount for term in terms_of(rows))
    if same and named and all(test.operator == "in" for one in rows.conditions for test in one.tests):
        figure = Aggregate("max" if cue.value.startswith(">") else "min", field)
        yield from filters([Test(field, cue.value, against=Query(field.table, (figure,), rows.conditions))])


@RULES.rule("compare", Subject, Filter)
@RULES.rule("compare", Filter)
def _implied_above_rows(scope: Scope, cue: Cue, *rest: Subject | Filter) -> Iterator[Filter]:
    if cue.field:
        yield from _above_rows(scope, Mention(cue.field), cue, *rest)


@RULES.rule(Mention, "compare", Mention, cost=COSTS.implied)
def _above_column(scope: Scope, first: Mention, cue: Cue, second: Mention) -> Iterator[Filter]:
    one, other = first.field, second.field
    if one != other and one.table == other.table and one.is_amount and other.is_amount and not cue.field:
        yield from filters([Test(one, cue.value, against=other)])
