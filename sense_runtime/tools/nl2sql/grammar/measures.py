"""Counts, aggregates and what they are grouped by."""

from collections.abc import Iterator
from dataclasses import replace

from sense_runtime.tools.nl2sql.chart import Rules
from sense_runtime.tools.nl2sql.costs import COSTS
from sense_runtime.tools.nl2sql.linker import time_fields
from sense_runtime.tools.nl2sql.query import COUNT, Aggregate, Field
from sense_runtime.tools.nl2sql.symbols import Cue, Functions, Grouping, Measure, Mention, Subject
from sense_runtime.tools.nl2sql.vocabulary import NamedTable

RULES = Rules()
EXTREMES = ("max", "min")


def takes(function: str, field: Field) -> bool:
    if function in EXTREMES:
        return field.kind == "number" or field.is_time
    return field.is_amount


@RULES.rule("year", cost=2 * COSTS.implied)
def _year_of_date(table: NamedTable, _: Cue) -> Iterator[Mention]:
    return (Mention(replace(field, year=True, unique=False)) for field in time_fields(table) if field.is_date)


@RULES.rule("label", cost=COSTS.implied)
def _label_column(table: NamedTable, _: Cue) -> Iterator[Mention]:
    if len(table.label) == 1:
        yield Mention(table.label[0])


@RULES.rule("count", cost=COSTS.implied)
def _bare_count(table: NamedTable, _: Cue) -> Iterator[Measure]:
    yield Measure((COUNT,), bare=True)


@RULES.rule("count", Subject)
def _count_rows(table: NamedTable, _: Cue, subject: Subject) -> Iterator[Measure]:
    yield Measure((COUNT,))


@RULES.rule("count", "distinct", Subject, cost=COSTS.implied)
def _count_distinct_rows(table: NamedTable, _: Cue, distinct: Cue, subject: Subject) -> Iterator[Measure]:
    # Where names repeat, or no one column is the key, it is unclear what makes two rows different.
    if len(table.table.primary_key) == 1 and all(field.unique for field in table.label):
        yield Measure((COUNT,))


@RULES.rule("count", Mention, cost=COSTS.implied)
def _count_column(table: NamedTable, _: Cue, mention: Mention) -> Iterator[Measure]:
    if mention.tally:
        yield Measure((Aggregate("sum", mention.field),))
    elif not mention.field.is_amount and mention.field.kind != "boolean":
        yield Measure((Aggregate("count", mention.field, distinct=True),))


@RULES.rule("count", "distinct", Mention)
def _count_values(table: NamedTable, _: Cue, distinct: Cue, mention: Mention) -> Iterator[Measure]:
    yield Measure((Aggregate("count", mention.field, distinct=True),))


@RULES.rule("function")
def _function(table: NamedTable, cue: Cue) -> Iterator[Functions]:
    yield Functions((cue.value,), cue.field)


@RULES.rule(Functions, "comma", "and", "function")
@RULES.rule(Functions, "and", "function")
def _functions(table: NamedTable, first: Functions, *cues: Cue) -> Iterator[Functions]:
    if first.field == cues[-1].field and cues[-1].value not in first.names:
        yield replace(first, names=(*first.names, cues[-1].value))


@RULES.rule(Functions, "count", Mention)
@RULES.rule(Functions, Mention)
def _aggregate(table: NamedTable, functions: Functions, *rest: Cue | Mention) -> Iterator[Measure]:
    mention = rest[-1]
    if not isinstance(mention, Mention) or functions.field not in (None, mention.field):
        return
    if all(takes(name, mention.field) for name in functions.names) and (len(rest) == 1 or mention.tally):
        yield Measure(tuple(Aggregate(name, mention.field) for name in functions.names))


@RULES.rule(Measure, "and", Mention, adjacent=True, cost=COSTS.implied)
def _same_aggregate(table: NamedTable, measure: Measure, _: Cue, mention: Mention) -> Iterator[Measure]:
    functions = {aggregate.function for aggregate in measure.aggregates}
    if len(functions) == 1 and "count" not in functions and mention.field.is_amount:
        added = Aggregate(functions.pop(), mention.field)
        if added not in measure.aggregates:
            yield Measure((*measure.aggregates, added))


@RULES.rule("by", Mention, cost=COSTS.implied)
@RULES.rule("each", "distinct", Mention)
@RULES.rule("each", Mention)
def _each(table: NamedTable, *meanings: Cue | Mention) -> Iterator[Grouping]:
    if isinstance(mention := meanings[-1], Mention):
        yield Grouping((mention.field,), mention.needs_join)


@RULES.rule(Grouping, "and", Mention, adjacent=True, cost=COSTS.implied)
def _each_pair(table: NamedTable, grouping: Grouping, _: Cue, mention: Mention) -> Iterator[Grouping]:
    if len(grouping.fields) == 1 and mention.field not in grouping.fields and not mention.needs_join:
        yield replace(grouping, fields=(*grouping.fields, mention.field))


@RULES.rule("each", Subject)
def _each_row(table: NamedTable, _: Cue, subject: Subject) -> Iterator[Grouping]:
    yield Grouping(())
