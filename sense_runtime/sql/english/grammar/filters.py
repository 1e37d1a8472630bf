"""Conditions on rows."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from sense_runtime.sql.english.chart import Rules
from sense_runtime.sql.english.costs import COSTS
from sense_runtime.sql.english.grammar.bounds import tests_of
from sense_runtime.sql.english.query import Condition, Field, Query, Test
from sense_runtime.sql.english.scope import Scope
from sense_runtime.sql.english.symbols import Bound, Cue, Filter, Mention, Qualified, Quoted, Stored, Subject

RULES = Rules()
COMBINING = Rules()
"""They apply to conditions on groups too, so they come after those."""
# A smaller number with no word of time about it is more likely an id.
_FIRST_IMPLIED_YEAR = 1500


def filters(tests: Iterable[Test]) -> Iterator[Filter]:
    return (Filter((Condition((test,)),)) for test in tests)


def _only_test(found: Filter) -> list[Test]:
    tests = [test for condition in found.conditions for test in condition.tests]
    return tests if len(tests) == 1 else []


@RULES.rule(Stored, "or", Stored)
@RULES.rule(Stored, "comma", Stored, adjacent=True)
def _listed(scope: Scope, first: Stored, _: Cue, second: Stored) -> Iterator[Stored]:
    if first.field == second.field and set(first.values).isdisjoint(second.values):
        yield Stored(first.field, first.values + second.values, first.contested or second.contested)


@RULES.rule(Stored, "comma", "or", Stored, adjacent=True)
def _list_end(scope: Scope, first: Stored, _: Cue, joiner: Cue, second: Stored) -> Iterator[Stored]:
    return _listed(scope, first, joiner, second)


@RULES.rule(Stored, "and", Stored, cost=COSTS.stand_in)
def _several_rows(scope: Scope, first: Stored, joiner: Cue, second: Stored) -> Iterator[Stored]:
    # "A and B" may ask for what has both, so a list is only the reading to fall back on.
    return _listed(scope, first, joiner, second) if first.field.unique else iter(())


@RULES.rule("by", Stored)
@RULES.rule("equals", Stored)
@RULES.rule("either", Stored)
def _introduced(scope: Scope, _: Cue, stored: Stored) -> Iterator[Stored]:
    yield stored


@RULES.rule(Stored, "noun", adjacent=True)
def _with_noun(scope: Scope, stored: Stored, _: Cue) -> Iterator[Stored]:
    yield stored


@RULES.rule(Stored)
def _value(scope: Scope, stored: Stored) -> Iterator[Filter]:
    # Digits alone are a number until a column's name says that they are a code.
    if not stored.contested and not all(value.replace(".", "").isdecimal() for value in stored.values):
        yield from filters([Test(stored.field, "in", stored.values)])


@RULES.rule(Stored, Stored, adjacent=True)
def _person(scope: Scope, first: Stored, last: Stored) -> Iterator[Filter]:
    if scope[first.field.table].label == (first.field, last.field):
        yield Filter(tuple(Condition((Test(part.field, "in", part.values),)) for part in (first, last)))


@RULES.rule(Stored, cost=COSTS.implied)
def _rows_of_category(scope: Scope, stored: Stored) -> Iterator[Qualified]:
    if stored.plural and not stored.field.unique and not stored.field.key:
        yield Qualified(Subject(stored.field.table), (Condition((Test(stored.field, "in", stored.values),)),))


@RULES.rule(Mention, Filter, adjacent=True)
def _refers_to_own_row(scope: Scope, mention: Mention, found: Filter) -> Iterator[Filter]:
    # In "reports to Ann", the name is that of another row of the same table.
    table = scope[mention.field.table]
    if all(test.term in table.label and not test.negated for one in found.conditions for test in one.tests):
        for key in table.table.foreign_keys:
            if key.table == table.table.id and key.columns == (mention.field.column,):
                other = Query(key.table, (table.columns[key.references[0]].field,), found.conditions)
                yield from filters([Test(mention.field, "in", against=other)])


@RULES.rule(Mention, Stored)
def _column_value(scope: Scope, mention: Mention, stored: Stored) -> Iterator[Filter]:
    if mention.field == stored.field:
        yield from filters([Test(stored.field, "in", stored.values)])


@RULES.rule(Stored, Mention)
def _value_column(scope: Scope, stored: Stored, mention: Mention) -> Iterator[Filter]:
    return _column_value(scope, mention, stored)


@RULES.rule(Mention, "not", Stored)
def _column_not_value(scope: Scope, mention: Mention, cue: Cue, stored: Stored) -> Iterator[Filter]:
    for found in _column_value(scope, mention, stored):
        yield from _negated(scope, cue, found)


@RULES.rule(Quoted, "or", "literally", Quoted)
@RULES.rule(Quoted, "or", Quoted)
def _either_text(scope: Scope, first: Quoted, *rest: Cue | Quoted) -> Iterator[Quoted]:
    if isinstance(last := rest[-1], Quoted):
        yield Quoted(first.texts + last.texts)


@RULES.rule("literally", Quoted)
def _the_word(scope: Scope, _: Cue, quoted: Quoted) -> Iterator[Quoted]:
    yield quoted


@RULES.rule(Mention, "literally", Quoted)
def _has_text(scope: Scope, mention: Mention, _: Cue, quoted: Quoted) -> Iterator[Filter]:
    return _like(scope, mention, Cue("like", "%{}%"), quoted)


@RULES.rule("like", Quoted, Mention)
def _like_before(scope: Scope, cue: Cue, quoted: Quoted, mention: Mention) -> Iterator[Filter]:
    return _like(scope, mention, cue, quoted)


@RULES.rule("like", "literally", Quoted, cost=COSTS.implied)
def _name_like(scope: Scope, cue: Cue, _: Cue, quoted: Quoted) -> Iterator[Filter]:
    for table in (table for table in scope.searched if len(table.label) == 1):
        yield from _like(scope, Mention(table.label[0]), cue, quoted)


@RULES.rule(Quoted, "within", Mention)
def _within(scope: Scope, quoted: Quoted, cue: Cue, mention: Mention) -> Iterator[Filter]:
    return _like(scope, mention, cue, quoted)


@RULES.rule(Mention, "like", Quoted)
def _like(scope: Scope, mention: Mention, cue: Cue, quoted: Quoted) -> Iterator[Filter]:
    if mention.field.kind == "text":
        patterns = (cue.value.format(re.sub(r"[%_\\]", r"\\\g<0>", text)) for text in quoted.texts)
        yield Filter((Condition(tuple(Test(mention.field, "like", (pattern,)) for pattern in patterns)),))


@RULES.rule(Mention, "not", "like", Quoted)
def _unlike(scope: Scope, mention: Mention, negation: Cue, cue: Cue, quoted: Quoted) -> Iterator[Filter]:
    for found in _like(scope, mention, cue, quoted):
        yield from _negated(scope, negation, found)


@RULES.rule(Mention, cost=COSTS.implied)
def _flag(scope: Scope, mention: Mention) -> Iterator[Filter]:
    if truth := scope.column(mention.field).truth:
        yield from filters([Test(mention.field, "in", truth)])


@RULES.rule(Mention, "null")
def _is_null(scope: Scope, mention: Mention, cue: Cue) -> Iterator[Filter]:
    return filters([Test(mention.field, "null", negated=cue.value == "not")])


@RULES.rule("without", Mention)
def _missing(scope: Scope, _: Cue, mention: Mention) -> Iterator[Filter]:
    # "No children" may be a zero, and "no discount" a false.
    named = scope.column(mention.field)
    may_be_zero = mention.field.is_amount and float(named.column.minimum or 0) <= 0
    if named.truth and not named.column.nulls:
        yield from filters([Test(mention.field, "in", named.truth, negated=True)])
    elif named.column.nulls and not may_be_zero and not named.truth:
        yield from filters([Test(mention.field, "null")])


@RULES.rule(Mention, Bound, adjacent=True)
def _numbered_other_row(scope: Scope, mention: Mention, bound: Bound) -> Iterator[Filter]:
    return filters(tests_of(mention.field, bound) if mention.stand_in and bound.bare else ())


@RULES.rule(Mention, Bound)
def _column_bound(scope: Scope, mention: Mention, bound: Bound) -> Iterator[Filter]:
    # "The price in 2020" is not a price of 2020, and "stores with over 3" is not about their keys.
    year = bound.bare and bound.constants[0].may_be_year and mention.field.is_amount
    return filters(() if year or mention.stand_in else tests_of(mention.field, bound))


@RULES.rule(Bound, Mention, adjacent=True)
def _bound_column(scope: Scope, bound: Bound, mention: Mention) -> Iterator[Filter]:
    # "More than 3 stores" counts them, and does not compare their keys.
    if mention.field.is_amount and (mention.tally or not bound.bare):
        yield from _column_bound(scope, mention, bound)


@RULES.rule(Bound)
def _implied_column(scope: Scope, bound: Bound) -> Iterator[Filter]:
    return filters(tests_of(bound.field, bound) if bound.field else ())


@RULES.rule(Bound, cost=COSTS.implied)
def _implied_by_unit(scope: Scope, bound: Bound) -> Iterator[Filter]:
    return filters(test for field in (scope.fields if bound.unit else ()) for test in tests_of(field, bound))


@RULES.rule(Bound, cost=COSTS.implied)
def _implied_time(scope: Scope, bound: Bound) -> Iterator[Filter]:
    # "Over 2000" is an amount.
    early = bound.bare and any(isinstance(one.low, int) and one.low < _FIRST_IMPLIED_YEAR for one in bound.constants)
    if (bound.of_time or bound.operator in ("in", "between")) and not early:
        yield from filters(test for field in scope.times for test in tests_of(field, bound))


@RULES.rule(Subject, Bound, adjacent=True, cost=COSTS.implied)
def _numbered_row(scope: Scope, subject: Subject, bound: Bound) -> Iterator[Filter]:
    if bound.bare and not subject.via and len(key := scope[subject.table].identity) == 1:
        yield from (replace(found, names_rows=True) for found in filters(tests_of(key[0], bound)))


@RULES.rule(Filter, Subject, adjacent=True, cost=COSTS.light_word)
def _adjective(scope: Scope, found: Filter, subject: Subject) -> Iterator[Qualified]:
    tests = _only_test(found)
    numbered = any(isinstance(test.term, Field) and test.term.key and test.term.kind == "number" for test in tests)
    if all(test.operator == "in" and not test.negated for test in tests) and not found.names_rows and not numbered:
        yield Qualified(subject, found.conditions)


@COMBINING.rule("not", Filter)
def _negated(scope: Scope, _: Cue, found: Filter) -> Iterator[Filter]:
    return filters(replace(test, negated=True) for test in _only_test(found) if not test.negated)


@COMBINING.rule("without", Filter)
def _lacking_text(scope: Scope, cue: Cue, found: Filter) -> Iterator[Filter]:
    return _negated(scope, cue, found) if any(test.operator == "like" for test in _only_test(found)) else iter(())


@COMBINING.rule(Filter, "or", Bound)
@COMBINING.rule(Filter, "and", Bound)
def _second_bound(scope: Scope, first: Filter, joiner: Cue, bound: Bound) -> Iterator[Filter]:
    for test in _only_test(first) if not bound.bare else ():
        for second in filters(tests_of(test.term, bound)):
            yield from (
                _either(scope, first, joiner, second)
                if joiner.role == "or"
                else [Filter(first.conditions + second.conditions)]
            )


@COMBINING.rule(Filter, "or", Filter)
def _either(scope: Scope, first: Filter, _: Cue, second: Filter) -> Iterator[Filter]:
    for one, other in zip(_only_test(first), _only_test(second), strict=False):
        # How far a "not" reaches over an "or" is unclear.
        if one.negated or type(one.term) is not type(other.term):
            return
        if one.term == other.term and one.operator == other.operator == "in" and not other.negated:
            yield from filters([replace(one, values=one.values + other.values)])
        else:
            yield Filter((Condition((one, other)),))


@COMBINING.rule("by", Filter)
@COMBINING.rule("some", Filter)
@COMBINING.rule("either", Filter)
def _introduced_filter(scope: Scope, _: Cue, found: Filter) -> Iterator[Filter]:
    yield found
