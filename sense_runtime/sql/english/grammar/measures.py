"""Counts, aggregates and what they are grouped by."""

from collections.abc import Iterator
from dataclasses import replace

from sense_runtime.sql.english.chart import Rules
from sense_runtime.sql.english.costs import COSTS
from sense_runtime.sql.english.query import COUNT, Aggregate, Field
from sense_runtime.sql.english.scope import Scope
from sense_runtime.sql.english.symbols import Cue, Functions, Grouping, Measure, Mention, Subject
from sense_runtime.sql.english.wording import stem_list

COLUMNS = Rules()
"""Columns that a word implies. Conditions are made of them, so these rules come first."""
RULES = Rules()
EXTREMES = ("max", "min")


def count_of(subject: Subject) -> Aggregate:
    return Aggregate("count", subject.via, distinct=True) if subject.via else Aggregate("count", rows=subject.table)


def takes(function: str, field: Field) -> bool:
    if function in EXTREMES:
        return field.kind == "number" or field.is_time
    return field.is_amount


@COLUMNS.rule("period", cost=2 * COSTS.implied)
def _period_of_date(scope: Scope, cue: Cue) -> Iterator[Mention]:
    return (Mention(replace(field, period=cue.value, unique=False)) for field in scope.times if field.is_date)


@COLUMNS.rule("year", cost=2 * COSTS.implied)
def _year_of_date(scope: Scope, _: Cue) -> Iterator[Mention]:
    return (Mention(replace(field, year=True, unique=False)) for field in scope.times if field.is_date)


@COLUMNS.rule("label", cost=COSTS.implied)
def _label_column(scope: Scope, _: Cue) -> Iterator[Mention]:
    return (Mention(table.label[0]) for table in scope.searched if len(table.label) == 1)


@COLUMNS.rule("kindOf", Mention, cost=COSTS.implied)
def _kind_of(scope: Scope, _: Cue, mention: Mention) -> Iterator[Mention]:
    if mention.field.kind == "text" and not mention.field.unique:
        yield mention


@COLUMNS.rule("identifier", cost=2 * COSTS.implied)
def _identity_column(scope: Scope, _: Cue) -> Iterator[Mention]:
    keyed = [table for table in scope.searched if len(table.table.primary_key) == 1]
    return (Mention(table.identity[0]) for table in keyed if table.identity != table.label)


@COLUMNS.rule(Subject, "serial", adjacent=True, cost=2 * COSTS.implied)
def _row_number(scope: Scope, subject: Subject, _: Cue) -> Iterator[Mention]:
    if not subject.via and len(scope[subject.table].table.primary_key) == 1:
        yield Mention(scope[subject.table].identity[0])


@RULES.rule("label", cost=COSTS.implied / 2)
def _label_columns(scope: Scope, cue: Cue) -> Iterator[Cue]:
    return (Cue("fullName", field=table.label[0]) for table in scope.searched if len(table.label) > 1)


@RULES.rule("count", cost=COSTS.implied)
def _bare_count(scope: Scope, _: Cue) -> Iterator[Measure]:
    yield Measure((COUNT,), bare=True)


@RULES.rule("count", Subject)
def _count_rows(scope: Scope, _: Cue, subject: Subject) -> Iterator[Measure]:
    if not scope[subject.table].holds_counts:
        yield Measure((count_of(subject),))


@RULES.rule("count", "distinct", Subject, cost=COSTS.implied)
def _count_distinct_rows(scope: Scope, _: Cue, distinct: Cue, subject: Subject) -> Iterator[Measure]:
    # Where no one column is the key, it is unclear what makes two rows different.
    if len(scope[subject.table].identity) == 1:
        yield Measure((count_of(subject),))


@RULES.rule("count", Mention, cost=COSTS.implied)
def _count_column(scope: Scope, _: Cue, mention: Mention) -> Iterator[Measure]:
    if mention.tally and mention.field.is_amount:
        yield Measure((Aggregate("sum", mention.field),))
    elif not mention.tally and not mention.field.is_amount and mention.field.kind != "boolean":
        yield Measure((Aggregate("count", mention.field, distinct=True),))


@RULES.rule("count", "distinct", Mention)
def _count_values(scope: Scope, _: Cue, distinct: Cue, mention: Mention) -> Iterator[Measure]:
    yield Measure((Aggregate("count", mention.field, distinct=True),))


@RULES.rule("function")
def _function(scope: Scope, cue: Cue) -> Iterator[Functions]:
    yield Functions((cue.value,), cue.field)


@RULES.rule(Functions, "comma", "and", "function")
@RULES.rule(Functions, "and", "function")
def _functions(scope: Scope, first: Functions, *cues: Cue) -> Iterator[Functions]:
    if first.field == cues[-1].field and cues[-1].value not in first.names:
        yield replace(first, names=(*first.names, cues[-1].value))


@RULES.rule(Functions, "count", Mention)
@RULES.rule(Functions, Mention)
def _aggregate(scope: Scope, functions: Functions, *rest: Cue | Mention) -> Iterator[Measure]:
    mention = rest[-1]
    if not isinstance(mention, Mention) or mention.stand_in or functions.field not in (None, mention.field):
        return
    if all(takes(name, mention.field) for name in functions.names) and (len(rest) == 1 or mention.tally):
        yield Measure(tuple(Aggregate(name, mention.field) for name in functions.names))


@RULES.rule(Functions, Measure, adjacent=True)
def _total_of_sum(scope: Scope, functions: Functions, measure: Measure) -> Iterator[Measure]:
    if functions == Functions(("sum",)) and [one.function for one in measure.aggregates] == ["sum"]:
        yield measure


@RULES.rule("timeExtreme", Mention)
def _extreme_time(scope: Scope, cue: Cue, mention: Mention) -> Iterator[Measure]:
    if mention.field.is_time:
        yield Measure((Aggregate(cue.value, mention.field),))


@RULES.rule(Mention, cost=COSTS.implied)
def _own_total(scope: Scope, mention: Mention) -> Iterator[Measure]:
    # In "the total of the invoices per year", one word names the column and adds it up.
    names = scope.column(mention.field).names
    if mention.computed and any(stem_list("sumWords").issuperset(name) for name in names):
        yield from _aggregate(scope, Functions(("sum",)), mention)


@RULES.rule(Mention, "afterFunction")
def _aggregate_after(scope: Scope, mention: Mention, cue: Cue) -> Iterator[Measure]:
    return _aggregate(scope, Functions((cue.value,)), mention)


@RULES.rule(Functions, Subject, Mention, adjacent=True)
def _aggregate_of_owned(scope: Scope, functions: Functions, owner: Subject, mention: Mention) -> Iterator[Measure]:
    if owner.table == mention.field.table:
        yield from _aggregate(scope, functions, mention)


@RULES.rule(Measure, "and", Mention, adjacent=True, cost=COSTS.implied)
def _same_aggregate(scope: Scope, measure: Measure, _: Cue, mention: Mention) -> Iterator[Measure]:
    functions = {aggregate.function for aggregate in measure.aggregates}
    if len(functions) == 1 and "count" not in functions and mention.field.is_amount:
        added = Aggregate(functions.pop(), mention.field)
        if added not in measure.aggregates:
            yield Measure((*measure.aggregates, added))


@RULES.rule("by", Mention, cost=COSTS.implied)
@RULES.rule("each", "distinct", Mention)
@RULES.rule("each", Mention)
def _each(scope: Scope, *meanings: Cue | Mention) -> Iterator[Grouping]:
    if isinstance(mention := meanings[-1], Mention) and not mention.needs_join:
        yield Grouping((mention.field,))


@RULES.rule("periodic", cost=COSTS.implied)
def _each_period(scope: Scope, cue: Cue) -> Iterator[Grouping]:
    periods = _year_of_date(scope, cue) if cue.value == "year" else _period_of_date(scope, cue)
    return (Grouping((mention.field,)) for mention in periods)


@RULES.rule(Grouping, "and", Mention, adjacent=True, cost=COSTS.implied)
def _each_pair(scope: Scope, grouping: Grouping, _: Cue, mention: Mention) -> Iterator[Grouping]:
    if len(grouping.fields) == 1 and mention.field not in grouping.fields and not mention.needs_join:
        yield replace(grouping, fields=(*grouping.fields, mention.field))


@RULES.rule("by", Subject, adjacent=True, cost=COSTS.implied)
@RULES.rule("each", Subject)
def _each_row(scope: Scope, _: Cue, subject: Subject) -> Iterator[Grouping]:
    yield Grouping((), subject)
