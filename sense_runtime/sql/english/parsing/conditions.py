"""The combinators that make conditions."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sense_runtime.sql.english.linking.implied import price_of
from sense_runtime.sql.english.meanings import (
    Attribute,
    Bound,
    Condition,
    Constant,
    Entity,
    Measure,
    Operator,
    Text,
    Values,
    condition,
    negation,
)
from sense_runtime.sql.english.parsing.bounds import bound_test
from sense_runtime.sql.english.parsing.grammar import GRAMMAR, Qualified, Scope
from sense_runtime.sql.english.parsing.measures import ANY_COUNT, IS_NEW, THE_TIME, count_of
from sense_runtime.sql.query import Aggregate, Expr, Field, Test, find, is_aggregated, operation

# "More than 3 payments" counts them, and "payments over 500" does not.
_MIN_MONEY = 20
# With nothing to say that it is a year, a smaller number is an id.
_MIN_BARE_YEAR = 1700
_LISTS = ("or", ",")


@GRAMMAR.combines(Constant)
def _bare(scope: Scope, constant: Constant) -> Iterator[Bound]:
    yield Bound("in", (constant,), is_bare=True)


@GRAMMAR.combines("new")
def _new(scope: Scope, _: Operator) -> Iterator[Condition]:
    yield Condition((IS_NEW,), "flag")


@GRAMMAR.combines(Condition, Attribute)
def _restated(scope: Scope, found: Condition, attribute: Attribute) -> Iterator[Condition]:
    """ "Weighs over 5 kg in weight" names its column twice."""
    if not found.tag.startswith("value") and getattr(found.tests[0], "term", None) == attribute.expression:
        yield found


@GRAMMAR.combines("several")
def _several(scope: Scope, _: Operator) -> Iterator[Bound]:
    yield Bound(">", (Constant(1, 1),))


@GRAMMAR.combines(Constant, "unit", ordered=True)
@GRAMMAR.combines("period", Constant, ordered=True)
def _with_unit(scope: Scope, *pair: Any) -> Iterator[Constant]:
    constant, operator = pair if isinstance(pair[0], Constant) else pair[::-1]
    if not constant.unit and not operator.attribute and (operator.role == "unit" or constant.may_be_year):
        yield replace(constant, unit=operator.value)


@GRAMMAR.combines(Bound, ("unit", "orBeyond"), ordered=True)
def _completed(scope: Scope, bound: Bound, operator: Operator) -> Iterator[Bound]:
    if operator.attribute and not bound.attribute:
        yield replace(bound, attribute=operator.attribute)
    elif operator.role == "orBeyond" and bound.is_bare and len(bound.operands) == 1:
        yield replace(bound, operator=operator.value, is_bare=False)


@GRAMMAR.connects((Bound,), (Constant,))
def _constants(scope: Scope, first: Bound, connective: Operator, last: Constant) -> Iterator[Bound]:
    if first.operator != "in" or (first.operands[0].tag == "days") != (last.tag == "days"):
        return
    if connective.value in _LISTS:
        yield replace(first, operands=(*first.operands, last))
    elif connective.value in ("to", "-", "and") and len(first.operands) == 1:
        ends = tuple(sorted((first.operands[0], last), key=lambda constant: constant.low))
        yield Bound("and" if connective.value == "and" else "between", ends)


@GRAMMAR.combines("between", Bound, ordered=True)
def _between(scope: Scope, _: Operator, bound: Bound) -> Iterator[Bound]:
    if bound.operator in ("and", "between"):
        yield replace(bound, operator="between")


@GRAMMAR.combines(
    ("compare", "compareTime"), (Constant, Attribute, Measure, Condition, "function", "repeats"), ordered=True
)
def _compared(scope: Scope, operator: Operator, operand: Any) -> Iterator[Bound | Operator | Condition]:
    sign = "in" if operator.value == "=" else operator.value
    if isinstance(operand, Operator) and operand.role == "repeats":
        yield condition(Test(ANY_COUNT, sign, (int(operand.value),)), tag="having")
    elif (
        getattr(operand, "tag", "") == "days" and operator.role == "compare" and sign != "in" and not operator.attribute
    ):
        return  # "Over the last week" is no comparison.
    elif not isinstance(operand, Condition) or operand.tag.startswith(("value", "id")):
        yield Bound(sign, (operand,), operator.attribute, is_of_time=operator.role == "compareTime")
    if isinstance(operand, Attribute) and operand.is_amount and not operator.attribute:
        yield replace(operator, attribute=operand)  # "A higher price than 5"


@GRAMMAR.combines(("compare", "compareTime"), Entity, ordered=True)
def _compared_with_rows(scope: Scope, operator: Operator, _: Entity) -> Iterator[Operator]:
    """In "taller than the plant Old Man", the noun adds nothing to the name."""
    yield operator


@GRAMMAR.combines("not", (Bound, Values, Text), ordered=True)
def _negated(scope: Scope, _: Operator, meaning: Bound | Values | Text) -> Iterator[Bound | Values | Text]:
    if not meaning.negated:
        yield replace(meaning, negated=True)


@GRAMMAR.combines((Attribute, Measure), Bound)
def _bounded(scope: Scope, term: Attribute | Measure, bound: Bound) -> Iterator[Condition]:
    is_one = isinstance(term, Attribute) or (len(term.expressions) == 1 and not term.is_averaged)
    # A number with no word of comparison is seldom what a figure comes to, and "in 2025" never is.
    is_one &= (
        not bound.is_bare
        or isinstance(term, Attribute)
        or (term.tag.startswith("count") and bound.tag == "bare-number")
    )
    is_one &= bound.tag != "bare-yearlike" or not getattr(term, "is_amount", False)
    is_one &= (
        term.tag != "money"
        or getattr(bound.operands[0], "unit", "") == "money"
        or bound.tag != "bound-number"
        or bound.operands[0].low >= _MIN_MONEY
    )
    if isinstance(term, Measure) and getattr(bound.operands[0], "unit", "") == "money":
        arguments = [one.argument for one in find(Aggregate, *term.expressions) if isinstance(one.argument, Field)]
        is_one &= not any(scope.known.column(one).attribute.unit for one in arguments)
    if is_one and bound.operator != "and" and (test := bound_test(scope.known.schema, term, bound)):
        yield condition(test, tag="id" if term.tag == "key" else "time" if term.tag in ("time", "year") else "compare")


@GRAMMAR.combines(Bound)
def _implied_column(scope: Scope, bound: Bound) -> Iterator[Condition]:
    first = bound.operands[0]
    if bound.attribute:
        yield from _bounded(scope, bound.attribute, bound)
    elif isinstance(first, Constant):
        if not (bound.is_bare and isinstance(first.low, int) and first.low < _MIN_BARE_YEAR):
            yield from _bounded(scope, THE_TIME, bound)
        for table in scope.tables if first.unit or bound.operands[-1].unit else ():
            amount = scope.known.model.conventions.amount(table.id) if first.unit == "money" else None
            measured = [one.attribute for one in table.columns.values() if one.attribute.unit]
            measured += filter(None, [price_of(table, scope.known)] if first.unit == "money" else ())
            for attribute in [Attribute(amount.expression, "amount", "amount")] if amount else measured:
                yield from _bounded(scope, attribute, bound)


@GRAMMAR.combines(Bound, (Entity, Attribute, "times"), ordered=True)
def _counted(scope: Scope, bound: Bound, counted: Entity | Attribute | Operator) -> Iterator[Condition]:
    """ "More than 3 orders"."""
    for measure in count_of(scope, counted):
        if isinstance(measure, Measure) and measure.tag != "sum":
            yield from _bounded(scope, measure, bound)


@GRAMMAR.combines(Entity, Bound, ordered=True)
def _numbered(scope: Scope, entity: Entity, bound: Bound) -> Iterator[Qualified]:
    """ "Order 7"."""
    if bound.is_bare and len(key := scope.known.schema.identity(entity.table)) == 1:
        for found in _bounded(scope, scope.known.column(key[0]).attribute, bound):
            yield Qualified(entity, found.tests)


@GRAMMAR.connects((Values,))
@GRAMMAR.connects((Text,))
def _listed(scope: Scope, first: Any, connective: Operator, second: Any) -> Iterator[Values | Text]:
    if second.negated or connective.value not in (*_LISTS, "and"):
        return
    if isinstance(first, Text):
        yield from [replace(first, texts=first.texts + second.texts)] * (connective.value == "or")
    elif first.field == second.field and set(first.values).isdisjoint(second.values):
        # "A and B" is a list only under a "not". Otherwise it may ask for what has both.
        yield from [replace(first, values=first.values + second.values)] * (connective.value != "and" or first.negated)


@GRAMMAR.combines(Values)
def _value(scope: Scope, values: Values) -> Iterator[Condition]:
    yield Condition((Test(values.field, "in", values.values, values.negated),), values.tag)


@GRAMMAR.combines(Values, Values)
def _person(scope: Scope, first: Values, last: Values) -> Iterator[Condition]:
    if set(scope.known.tables[first.field.table].label) == {first.field, last.field} and first.field != last.field:
        yield Condition(tuple(Test(part.field, "in", part.values) for part in (first, last)), "value-person")


@GRAMMAR.combines(Attribute, Values)
def _column_value(scope: Scope, attribute: Attribute, values: Values) -> Iterator[Condition]:
    if attribute.expression == values.field:
        yield from (replace(found, tag="value-named") for found in _value(scope, values))


@GRAMMAR.combines(("literally", "like"), Text, ordered=True)
def _pattern(scope: Scope, operator: Operator, text: Text) -> Iterator[Text]:
    yield replace(text, pattern=operator.value or text.pattern or "%{}%")


@GRAMMAR.combines(Attribute, Text)
def _like(scope: Scope, attribute: Attribute, text: Text) -> Iterator[Condition]:
    if attribute.tag in ("text", "label", "key") and getattr(attribute.expression, "kind", "") == "text":
        patterns = ((text.pattern or "%{}%").format(re.sub(r"[%_\\]", r"\\\g<0>", one)) for one in text.texts)
        tests = [Test(attribute.expression, "like", (pattern,), text.negated) for pattern in patterns]
        yield Condition((operation("AND" if text.negated else "OR", *tests),), "like" if text.pattern else "like-bare")


@GRAMMAR.combines(Text)
def _name_like(scope: Scope, text: Text) -> Iterator[Condition]:
    for table in (table for table in scope.tables if len(table.label) == 1 and text.pattern):
        yield from _like(scope, scope.known.column(table.label[0]).attribute, text)


@GRAMMAR.combines(Attribute)
def _holds(scope: Scope, attribute: Attribute) -> Iterator[Condition]:
    """A flag that is set, an event that has happened, or an amount that there is some of."""
    if not (field := _stored(scope, attribute)):
        return
    if (yes := scope.known.model.conventions.true_value(field)) is not None:
        yield Condition((Test(field, "in", (yes,)),), "flag")
    elif field.kind == "number" and attribute.is_amount and scope.known.schema.column(field).minimum in ("0", "0.0"):
        yield Condition((Test(field, ">", (0,)),), "positive")
    elif field.nullable:
        yield Condition((Test(field, "null", negated=True),), "event" if attribute.is_time else "known")


def _stored(scope: Scope, attribute: Attribute) -> Field | None:
    """The column itself, also where the attribute is that column in other units."""
    fields = find(Field, attribute.expression)
    return next((one for one in fields if scope.known.column(one).attribute.expression == attribute.expression), None)


@GRAMMAR.combines(Attribute, ("null", "without"))
def _missing(scope: Scope, attribute: Attribute, operator: Operator) -> Iterator[Condition]:
    if not (field := _stored(scope, attribute)):
        return
    if operator.role == "null":
        yield Condition((Test(field, "null", negated=operator.value == "not"),), "null")
    for found in _holds(scope, attribute) if operator.role == "without" else ():
        absent: list[Expr] = [Test(field, "in", (0,))] if found.tag == "positive" else [negation(found.tests[0])]
        absent += [Test(field, "null")] * (found.tag == "positive" and field.nullable)
        yield Condition((operation("OR", *absent),), "null")


@GRAMMAR.connects((Condition,), (Condition, Bound))
def _either(scope: Scope, first: Condition, connective: Operator, second: Condition | Bound) -> Iterator[Condition]:
    test = first.tests[-1]
    if isinstance(second, Bound):
        if not isinstance(test, Test) or second.is_bare or connective.value not in ("or", "and"):
            return
        term = scope.known.column(test.term).attribute if isinstance(test.term, Field) else None
        measure = Measure((test.term,), ("",), "count") if isinstance(test.term, Aggregate) else None
        for other in _bounded(scope, term or measure, second) if term or measure else ():  # type: ignore[arg-type]
            is_both = connective.value == "and"
            yield from (
                [Condition(first.tests + other.tests, first.tag)]
                if is_both
                else _either(scope, first, connective, other)
            )
    elif connective.value == "or" and is_aggregated(test) == is_aggregated(second.tests[0]):
        sides = [operation("AND", *one.tests) for one in (first, second)]
        yield condition(operation("OR", *sides), tag="either")


@GRAMMAR.combines(
    ("count", "function", "extreme", "timeExtreme", "commonest", "by", "each", Bound), Condition, ordered=True
)
def _modified(scope: Scope, waiting: Operator | Bound, modifier: Condition) -> Iterator[Qualified]:
    """Lets an operator reach its noun across an adjective, as in "how many red products"."""
    if modifier.tag.startswith(("value", "flag", "segment", "event", "period")) and not getattr(
        waiting, "is_bare", False
    ):
        yield Qualified(waiting, modifier.tests)
