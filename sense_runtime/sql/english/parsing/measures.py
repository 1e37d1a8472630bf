"""The combinators that make measures, computed columns and rankings."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any

from sense_runtime.sql.english.linking.implied import assumption, elapsed, revenues
from sense_runtime.sql.english.meanings import (
    Attribute,
    Condition,
    Entity,
    Measure,
    Operator,
    Ranking,
    is_additive,
    single,
)
from sense_runtime.sql.english.parsing.grammar import GRAMMAR, Qualified, Scope
from sense_runtime.sql.english.wording import ENGLISH, units
from sense_runtime.sql.query import (
    TIME,
    Aggregate,
    Call,
    Field,
    Period,
    Related,
    Test,
    filtered,
    find,
    operation,
    tables_of,
)
from sense_runtime.sql.wording import name_stems
from sense_runtime.text.words import spell_out

ANY_COUNT = Aggregate("count", "")
"""A count that does not say what it counts."""
THE_TIME = Attribute(TIME, "time", "time")
IS_NEW = Test(TIME, "null", negated=True)
"""Stands among the conditions for "new", which says that a period is about the rows' own time."""
_EXTREMES = ("max", "min")


@GRAMMAR.combines("period")
def period_of(scope: Scope | None, operator: Operator, time: Attribute = THE_TIME) -> Iterator[Attribute]:
    weekday = Call("dayname({})", (time.expression,), "text")
    yield Attribute(
        weekday if operator.value == "weekday" else Period(time.expression, operator.value), operator.value, "period"
    )


@GRAMMAR.combines("period", Attribute)
def _period_of_column(scope: Scope, operator: Operator, time: Attribute) -> Iterator[Attribute]:
    return period_of(scope, operator, time) if time.tag == "time" else iter(())


@GRAMMAR.combines("distinct", Attribute, ordered=True)
def _distinct(scope: Scope, _: Operator, attribute: Attribute) -> Iterator[Attribute]:
    yield replace(attribute, distinct=True)


@GRAMMAR.combines("distinct", Entity, ordered=True)
def _distinct_rows(scope: Scope, _: Operator, entity: Entity) -> Iterator[Entity]:
    yield replace(entity, tag="distinct entities")


@GRAMMAR.combines(Entity, (Attribute, Measure, "serial"), ordered=True)
def _compound(scope: Scope, owner: Entity, owned: Any) -> Iterator[Any]:
    """ "Customer name", "order number", and "order value", which may be a sum over the order's lines."""
    if isinstance(owned, Operator):
        yield from (scope.known.column(key).attribute for key in scope.known.schema.identity(owner.table)[:1])
    elif isinstance(owned, Attribute) and tables_of(owned.expression)[:1] == [owner.table]:
        yield owned
    elif isinstance(owned, Attribute) and owned.is_amount and _is_subtype(scope, owner.table, owned):
        yield Qualified(owned, (Related(owner.table),))
    elif isinstance(owned, Attribute) and owned.name == "amount" and owner.tag != "sale":
        yield from (replace(one, per=owner) for one in _summed(scope, owned))
    elif isinstance(owned, Measure) and not owned.per and tables_of(*owned.expressions) != [owner.table]:
        yield from [replace(owned, per=owner)] * (owned.tag in ("implied sum", "revenue", "metric", "units"))


def _is_subtype(scope: Scope, table: str, attribute: Attribute) -> bool:
    """Whether the table only marks some of the rows of the attribute's, as `refunds` may of `payments`."""
    joins = scope.known.schema.leaving(table)
    return any([one.table] == tables_of(attribute.expression) and one.to_parent and not one.fans_in for one in joins)


@GRAMMAR.combines("periodic", Measure, ordered=True)
def _periodic(scope: Scope, operator: Operator, measure: Measure) -> Iterator[Measure]:
    yield from (replace(measure, per=period) for period in period_of(scope, operator) if not measure.per)


@GRAMMAR.combines(Entity)
def _implied_count(scope: Scope, entity: Entity) -> Iterator[Qualified]:
    """ "Orders per month"."""
    for found in count_of(scope, entity) if entity.tag != "sale" else ():
        measure, _, notes = found if isinstance(found, Qualified) else Qualified(found)
        yield Qualified(replace(measure, tag="implied count"), notes=notes)


@GRAMMAR.combines("count")
def count_of(
    scope: Scope, counted: Entity | Attribute | Operator, may_be_singular: bool = False
) -> Iterator[Measure | Qualified]:
    if isinstance(counted, Operator):
        yield single(ANY_COUNT, "count", "any count")
    elif isinstance(counted, Entity) and counted.tag != "full name":
        yield _declared_count(scope, counted.table) or single(
            Aggregate("count", counted.table), "count", "count rows" if counted.tag == "distinct entities" else "count"
        )
    elif isinstance(counted, Attribute) and (tables := tables_of(counted.expression)):
        if counted.is_amount and not counted.distinct:
            yield from (replace(one, tag="sum") for one in _summed(scope, counted))
        elif counted.distinct or counted.is_plural or (may_be_singular and counted.tag not in ("flag", "time")):
            yield single(Aggregate("count", tables[0], counted.expression, distinct=True), "count", "count values")


def _declared_count(scope: Scope, table: str) -> Qualified | None:
    """A metric such as `order_count` says what "how many orders" means."""
    own = scope.known.tables[table].stems | ENGLISH.stems("tallyWords")
    for metric, names in scope.known.definitions:
        figure = getattr(metric, "expression", None)
        is_count = isinstance(figure, Aggregate) and (figure.function, figure.table) == ("count", table)
        if figure and is_count and any(own.issuperset(name) for name in names):
            return Qualified(single(figure, metric.name, "count"), notes=(metric.note,))
    return None


@GRAMMAR.combines(Measure)
def _of_each_row(scope: Scope, metric: Measure) -> Iterator[Qualified]:
    """A metric such as `avg(days)` also gives a name to what it aggregates."""
    figure = metric.expressions[0]
    if metric.tag != "metric" or not isinstance(figure, Aggregate) or figure.argument is None:
        return
    if figure.function == "avg" or (figure.function == "sum" and isinstance(figure.argument, Field)):
        unit = next((word for word in spell_out(metric.names[0]).split() if word in units()), "")
        yield Qualified(Attribute(figure.argument, metric.names[0], "level", unit), figure.where)


@GRAMMAR.combines(Condition)
def _segment_rows(scope: Scope, segment: Condition) -> Iterator[Qualified]:
    """A segment such as "backlog", or a category such as "ferns", is a noun for its rows too."""
    if segment.tag in ("segment", "value-plural"):
        yield Qualified(Entity(tables_of(*segment.tests)[0], "entities"), segment.tests)


@GRAMMAR.combines(Attribute)
def _events(scope: Scope, time: Attribute) -> Iterator[Measure]:
    """ "Hires" are the rows that have a date of hire."""
    if time.tag == "time" and isinstance(field := time.expression, Field):
        yield single(Aggregate("count", field.table, field), "count", "events")


@GRAMMAR.combines(Entity)
def _money_of(scope: Scope, entity: Entity) -> Iterator[Qualified]:
    """ "Expenses" are rows, and also the money that they come to."""
    subtyped = [one.table for one in scope.known.schema.leaving(entity.table) if one.to_parent and not one.fans_in]
    owners = [entity.table, *subtyped][: 2 if len(scope.known.schema.fields[entity.table]) == 1 else 1]
    if entity.tag != "sale" and (amount := scope.known.model.conventions.amount(owners[-1])):
        own = filtered(Aggregate("sum", amount.table, amount.expression), *[Related(entity.table)] * (len(owners) - 1))
        yield Qualified(
            single(own, scope.known.schema.tables[entity.table].name.lower(), "money"),
            notes=(assumption(amount, "The amount", scope.known),),
        )


@GRAMMAR.combines(Attribute)
def _averaged(scope: Scope, attribute: Attribute) -> Iterator[Measure]:
    """ "Rating by product" asks for a mean."""
    if (attribute.tag == "level" and isinstance(attribute.expression, Field)) or attribute.name in ("days", "hours"):
        yield from (
            replace(one, tag="implied avg") for one in _aggregated(scope, Operator("function", "avg"), attribute)
        )


@GRAMMAR.combines(Attribute, "unit", ordered=True)
def _converted(scope: Scope, attribute: Attribute, unit: Operator) -> Iterator[Attribute]:
    """ "Length in minutes"."""
    if attribute.unit and not unit.attribute and units()[attribute.unit][0] == units()[unit.value][0]:
        divisor = units()[unit.value][1] / units()[attribute.unit][1]
        expression = (
            operation("/", attribute.expression, Decimal(f"{divisor:f}")) if divisor != 1 else attribute.expression
        )
        yield replace(attribute, expression=expression, name=unit.value, unit=unit.value)


@GRAMMAR.combines(Attribute, "money", ordered=True)
def _valued(scope: Scope, tally: Attribute, _: Operator) -> Iterator[Qualified]:
    """ "Stock value" is the stock times the price."""
    if tally.is_amount and isinstance(field := tally.expression, Field):
        price = scope.known.model.conventions.price(field.table)
        if price and price != field and not tally.unit and scope.known.schema.column(field).is_integer:
            value = operation("*", scope.known.model.conventions.in_major_units(price), field)
            yield Qualified(
                Attribute(value, "value", "amount"),
                notes=(f"The value is taken to be {price.column} * {field.column}.",),
            )


@GRAMMAR.combines(Attribute, "serial", ordered=True)
def _as_number(scope: Scope, attribute: Attribute, _: Operator) -> Iterator[Attribute]:
    """ "Enrollment numbers"."""
    yield from [attribute] * (attribute.is_amount or attribute.tag == "key")


@GRAMMAR.combines((Entity, Attribute), "count", ordered=True)
def _count_after(scope: Scope, counted: Entity | Attribute, operator: Operator) -> Iterator[Any]:
    """ "Order count", which "order number" is not."""
    return _count(scope, operator, counted) if operator.words not in ENGLISH.phrases("serialPhrases") else iter(())


@GRAMMAR.combines("count", (Entity, Attribute, Measure), ordered=True)
def _count(scope: Scope, _: Operator, counted: Entity | Attribute | Measure) -> Iterator[Any]:
    if getattr(counted, "tag", "") == "level":
        return
    if isinstance(counted, Measure):
        if any(counted.expressions == one.meaning.expressions for one in revenues(scope.known)):
            return
        yield from [replace(counted, tag=counted.tag.replace("events", "count"))] * (
            counted.tag in ("units", "metric", "events")
        )
        return
    yield from count_of(scope, counted, may_be_singular=True)
    if isinstance(counted, Attribute) and counted.is_amount:
        yield counted  # "The number of seats of each hall" is a column.


@GRAMMAR.combines(Attribute)
def _summed(scope: Scope, attribute: Attribute) -> Iterator[Measure]:
    if attribute.is_amount and attribute.tag != "level":
        figure = Aggregate("sum", scope.known.schema.grain(attribute.expression), attribute.expression)
        yield single(figure, attribute.name, "implied sum")


@GRAMMAR.connects(("function", "extreme"))
def _functions(scope: Scope, first: Operator, connective: Operator, last: Operator) -> Iterator[Operator]:
    if connective.value in ("and", ",") and last.value not in first.value and first.attribute == last.attribute:
        yield replace(first, role="function", value=f"{first.value},{last.value}")
    elif connective.value == "to" and {first.value, last.value} == set(_EXTREMES):
        yield replace(first, role="direction")


@GRAMMAR.combines(("function", "extreme", "timeExtreme"), (Attribute, Measure, Entity))
def _aggregated(scope: Scope, operator: Operator, operand: Attribute | Measure | Entity) -> Iterator[Any]:
    functions = operator.value.split(",")
    if isinstance(operand, Entity) and operator.role == "function":
        if operator.value == "sum" and operand.tag not in ("sale", "sums"):
            yield from count_of(scope, operand)
        if amount := scope.known.model.conventions.amount(operand.table):
            for measure in _aggregated(scope, operator, Attribute(amount.expression, "amount", "amount")):
                yield Qualified(measure, notes=(assumption(amount, "The amount", scope.known),))
    elif isinstance(operand, Attribute) and tables_of(operand.expression):
        fits = operand.is_time if operator.role == "timeExtreme" else operand.is_amount
        fits |= (
            operand.tag in ("time", "year", "key")
            and set(functions) <= set(_EXTREMES)
            and operator.role != "timeExtreme"
        )
        if fits and (operator.attribute or operand).expression == operand.expression:
            figures = tuple(
                Aggregate(one, scope.known.schema.grain(operand.expression), operand.expression) for one in functions
            )
            tag = "extreme" if functions[0] in _EXTREMES else functions[0]
            yield Measure(figures, tuple(f"{one}_{operand.name}" for one in functions), tag)
    elif isinstance(operand, Measure) and operator.role == "function" and not operand.is_averaged:
        if operator.value == "sum" and operand.tag not in ("sum", "implied avg", "events", "money", "implied count"):
            yield replace(
                operand,
                tag=operand.tag.removeprefix("implied "),
                per=operand.per if isinstance(operand.per, Attribute) else None,
            )
        elif operator.value == "avg" and operand.tag != "implied avg":
            is_total = is_additive(operand) or all(
                one.function == "sum" for one in find(Aggregate, *operand.expressions)
            )
            yield from [replace(operand, is_averaged=is_total)] * (is_total or operand.tag == "metric")


@GRAMMAR.connects((Measure,), (Attribute,))
def _same_aggregate(scope: Scope, first: Measure, connective: Operator, more: Attribute) -> Iterator[Measure]:
    """ "The average price and weight"."""
    last = first.expressions[-1]
    if connective.value in ("and", ",") and isinstance(last, Aggregate) and first.tag in ("avg", "extreme", "median"):
        for added in _aggregated(scope, Operator("function", last.function), more):
            yield replace(first, expressions=first.expressions + added.expressions, names=first.names + added.names)


@GRAMMAR.connects((Measure,))
@GRAMMAR.connects((Attribute,))
def _arithmetic(scope: Scope, first: Any, connective: Operator, second: Any) -> Iterator[Attribute | Measure]:
    if (
        connective.value == "per"
        and isinstance(first, Measure)
        and second.tag in ("implied sum", "units", "metric")
        and is_additive(second)
    ):
        yield single(
            operation("/", first.expressions[0], second.expressions[0]), f"{first.names[0]}_per_unit", "formula"
        )
    elif connective.value not in "+-*/":
        return
    elif isinstance(first, Measure) and not (first.is_averaged or second.is_averaged):
        yield single(operation(connective.value, first.expressions[0], second.expressions[0]), "result", "formula")
    elif isinstance(first, Attribute) and first.is_amount and second.is_amount:
        yield Attribute(operation(connective.value, first.expression, second.expression), "result", "amount")


@GRAMMAR.combines("duration", Attribute)
def _duration(scope: Scope, operator: Operator, end: Attribute) -> Iterator[Qualified]:
    """ "Days to ship" run from the row's own time."""
    start = scope.known.model.time(end.expression.table) if isinstance(end.expression, Field) else None
    if start and end.tag == "time" and start != end.expression and not start.year:
        note = f"The time is counted from {start.column} to {end.name}."
        yield Qualified(elapsed(start, end.expression, operator.value), notes=(note,))


@GRAMMAR.connects((Attribute,))
def _interval(scope: Scope, start: Attribute, connective: Operator, end: Attribute) -> Iterator[Attribute]:
    if connective.value in ("to", "and") and start.tag == end.tag == "time" and start != end:
        yield replace(elapsed(start.expression, end.expression, "day"), tag="interval")


@GRAMMAR.combines(("duration", "between"), Attribute, ordered=True)
def _duration_between(scope: Scope, operator: Operator, interval: Attribute) -> Iterator[Attribute]:
    if interval.tag == "interval":
        start, end = find(Field, interval.expression)
        yield interval if operator.role == "between" else elapsed(start, end, operator.value)


@GRAMMAR.combines(("extreme", "timeExtreme", "commonest"))
def _superlative(scope: Scope, operator: Operator) -> Iterator[Ranking]:
    implied = {"timeExtreme": THE_TIME, "commonest": single(ANY_COUNT, "count", "any count")}.get(operator.role)
    term: Any = operator.attribute or implied
    yield Ranking(term, operator.value == "max", operator.words, is_implied=bool(operator.attribute))


@GRAMMAR.combines(("extreme", "timeExtreme"), (Attribute, Measure))
def _ranked(scope: Scope, operator: Operator, term: Attribute | Measure) -> Iterator[Ranking]:
    if isinstance(term, Measure):
        fits = operator.role == "extreme" and not operator.attribute and len(term.expressions) == 1
        fits &= term.tag not in ("extreme", "events")
        if term.tag == "money" and operator.words in ENGLISH.words("countingWords"):
            # "The most expenses" may be money, and "the most rentals" is a count.
            fits &= not ENGLISH.stems("moneyNouns").isdisjoint(name_stems(term.names[0]))
    else:
        fits = term.is_time if operator.role == "timeExtreme" else term.is_amount or term.tag in ("time", "year", "key")
        fits &= (operator.attribute or term).expression == term.expression
    if fits:
        yield Ranking(term, operator.value == "max", operator.words)
    elif isinstance(term, Attribute) and operator.role == "extreme" and not operator.attribute:
        for counted in count_of(scope, term):
            yield from _ranked(scope, operator, counted)  # type: ignore[arg-type]
