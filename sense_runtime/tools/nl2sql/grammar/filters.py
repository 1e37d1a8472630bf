"""Conditions on rows and on groups."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from sense_runtime.tools.nl2sql.chart import Rules
from sense_runtime.tools.nl2sql.costs import COSTS
from sense_runtime.tools.nl2sql.grammar.bounds import tests_of
from sense_runtime.tools.nl2sql.linker import time_fields
from sense_runtime.tools.nl2sql.query import COUNT, Condition, Test
from sense_runtime.tools.nl2sql.symbols import Bound, Cue, Filter, Measure, Mention, Quoted, Stored, Subject
from sense_runtime.tools.nl2sql.vocabulary import NamedTable

RULES = Rules()


def _filters(tests: Iterable[Test]) -> Iterator[Filter]:
    return (Filter((Condition((test,)),)) for test in tests)


def _only_test(found: Filter) -> list[Test]:
    tests = [test for condition in found.conditions for test in condition.tests]
    return tests if len(tests) == 1 else []


@RULES.rule(Stored, "or", Stored)
@RULES.rule(Stored, "comma", Stored, adjacent=True)
def _listed(table: NamedTable, first: Stored, _: Cue, second: Stored) -> Iterator[Stored]:
    if first.field == second.field and set(first.values).isdisjoint(second.values):
        yield Stored(first.field, first.values + second.values, first.contested or second.contested)


@RULES.rule(Stored, "comma", "or", Stored, adjacent=True)
def _list_end(table: NamedTable, first: Stored, _: Cue, joiner: Cue, second: Stored) -> Iterator[Stored]:
    return _listed(table, first, joiner, second)


@RULES.rule(Stored, "and", Stored)
def _several_rows(table: NamedTable, first: Stored, joiner: Cue, second: Stored) -> Iterator[Stored]:
    # Of values that many rows share, "A and B" may ask for what has both, or for each apart.
    if first.field.unique:
        yield from _listed(table, first, joiner, second)


@RULES.rule("by", Stored)
@RULES.rule("equals", Stored)
@RULES.rule("either", Stored)
def _introduced(table: NamedTable, _: Cue, stored: Stored) -> Iterator[Stored]:
    yield stored


@RULES.rule(Stored, "noun", adjacent=True)
def _with_noun(table: NamedTable, stored: Stored, _: Cue) -> Iterator[Stored]:
    yield stored


@RULES.rule(Stored)
def _value(table: NamedTable, stored: Stored) -> Iterator[Filter]:
    # Digits alone are a number until a column's name says that they are a code.
    if not stored.contested and not all(value.replace(".", "").isdecimal() for value in stored.values):
        yield from _filters([Test(stored.field, "in", stored.values)])


@RULES.rule(Mention, Stored)
def _column_value(table: NamedTable, mention: Mention, stored: Stored) -> Iterator[Filter]:
    if mention.field == stored.field:
        yield from _filters([Test(stored.field, "in", stored.values)])


@RULES.rule(Stored, Mention)
def _value_column(table: NamedTable, stored: Stored, mention: Mention) -> Iterator[Filter]:
    return _column_value(table, mention, stored)


@RULES.rule(Mention, "not", Stored)
def _column_not_value(table: NamedTable, mention: Mention, cue: Cue, stored: Stored) -> Iterator[Filter]:
    for found in _column_value(table, mention, stored):
        yield from _negated(table, cue, found)


@RULES.rule("literally", Quoted)
def _the_word(table: NamedTable, _: Cue, quoted: Quoted) -> Iterator[Quoted]:
    yield quoted


@RULES.rule(Mention, "like", Quoted)
def _like(table: NamedTable, mention: Mention, cue: Cue, quoted: Quoted) -> Iterator[Filter]:
    if mention.field.kind == "text":
        yield from _filters(
            [Test(mention.field, "like", (cue.value.format(re.sub(r"[%_\\]", r"\\\g<0>", quoted.text)),))]
        )


@RULES.rule(Mention, "not", "like", Quoted)
def _unlike(table: NamedTable, mention: Mention, negation: Cue, cue: Cue, quoted: Quoted) -> Iterator[Filter]:
    for found in _like(table, mention, cue, quoted):
        yield from _negated(table, negation, found)


@RULES.rule(Mention, cost=COSTS.implied)
def _flag(table: NamedTable, mention: Mention) -> Iterator[Filter]:
    if mention.field.kind == "boolean":
        yield from _filters([Test(mention.field, "in", (True,))])


@RULES.rule("without", Mention)
def _missing(table: NamedTable, _: Cue, mention: Mention) -> Iterator[Filter]:
    # "No children" may be a zero, and "no discount" a false.
    if (
        table.columns[mention.field.column].column.nulls
        and not mention.field.is_amount
        and mention.field.kind != "boolean"
    ):
        yield from _filters([Test(mention.field, "null")])


@RULES.rule(Mention, Bound, adjacent=True)
def _numbered_other_row(table: NamedTable, mention: Mention, bound: Bound) -> Iterator[Filter]:
    return _filters(tests_of(mention.field, bound) if mention.stand_in and bound.bare else ())


@RULES.rule(Mention, Bound)
def _column_bound(table: NamedTable, mention: Mention, bound: Bound) -> Iterator[Filter]:
    # "The price in 2020" is not a price of 2020, and "stores with over 3" is not about their keys.
    year = bound.bare and bound.constants[0].may_be_year and mention.field.is_amount
    return _filters(() if year or mention.stand_in else tests_of(mention.field, bound))


@RULES.rule(Bound, Mention, adjacent=True)
def _bound_column(table: NamedTable, bound: Bound, mention: Mention) -> Iterator[Filter]:
    # "More than 3 stores" counts them, and does not compare their keys.
    if mention.field.is_amount and (mention.tally or not bound.bare):
        yield from _column_bound(table, mention, bound)


@RULES.rule(Bound)
def _implied_column(table: NamedTable, bound: Bound) -> Iterator[Filter]:
    return _filters(tests_of(bound.field, bound) if bound.field else ())


@RULES.rule(Bound, cost=COSTS.implied)
def _implied_time(table: NamedTable, bound: Bound) -> Iterator[Filter]:
    # "Over 2000" is an amount.
    if bound.of_time or bound.operator in ("in", "between"):
        yield from _filters(test for field in time_fields(table) for test in tests_of(field, bound))


@RULES.rule(Subject, Bound, adjacent=True, cost=COSTS.implied)
def _numbered_row(table: NamedTable, _: Subject, bound: Bound) -> Iterator[Filter]:
    if bound.bare and len(key := table.table.primary_key) == 1:
        yield from (replace(found, names_rows=True) for found in _filters(tests_of(table.columns[key[0]].field, bound)))


@RULES.rule(Bound, Subject, adjacent=True)
def _group_size(table: NamedTable, bound: Bound, _: Subject) -> Iterator[Filter]:
    return _filters(() if bound.bare else tests_of(COUNT, bound))


@RULES.rule(Measure, Bound)
def _group_measure(table: NamedTable, measure: Measure, bound: Bound) -> Iterator[Filter]:
    if len(measure.aggregates) == 1 and not bound.bare:
        yield from _filters(tests_of(measure.aggregates[0], bound))


@RULES.rule("not", Filter)
def _negated(table: NamedTable, _: Cue, found: Filter) -> Iterator[Filter]:
    return _filters(replace(test, negated=True) for test in _only_test(found) if not test.negated)


@RULES.rule(Filter, "or", Bound)
@RULES.rule(Filter, "and", Bound)
def _second_bound(table: NamedTable, first: Filter, joiner: Cue, bound: Bound) -> Iterator[Filter]:
    for test in _only_test(first) if not bound.bare else ():
        for second in _filters(tests_of(test.term, bound)):
            yield from (
                _either(table, first, joiner, second)
                if joiner.role == "or"
                else [Filter(first.conditions + second.conditions)]
            )


@RULES.rule(Filter, "or", Filter)
def _either(table: NamedTable, first: Filter, _: Cue, second: Filter) -> Iterator[Filter]:
    for one, other in zip(_only_test(first), _only_test(second), strict=False):
        # How far a "not" reaches over an "or" is unclear.
        if one.negated or type(one.term) is not type(other.term):
            return
        if one.term == other.term and one.operator == other.operator == "in" and not other.negated:
            yield from _filters([replace(one, values=one.values + other.values)])
        else:
            yield Filter((Condition((one, other)),))


@RULES.rule("by", Filter)
@RULES.rule("either", Filter)
def _introduced_filter(table: NamedTable, _: Cue, found: Filter) -> Iterator[Filter]:
    yield found
