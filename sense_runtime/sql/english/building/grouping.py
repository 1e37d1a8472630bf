"""Settles what is counted, what a mean is taken over, and which conditions on groups need a query of their own."""

from collections.abc import Iterator
from dataclasses import replace

from sense_runtime.sql.english.building.draft import Draft, SortKey
from sense_runtime.sql.english.building.queries import include_empty
from sense_runtime.sql.english.linking.implied import units_sold
from sense_runtime.sql.english.meanings import Attribute, Entity, Measure, single, tables_in
from sense_runtime.sql.english.parsing.measures import ANY_COUNT
from sense_runtime.sql.query import (
    Aggregate,
    Expr,
    Field,
    Output,
    Query,
    Test,
    filtered,
    find,
    operation,
    rewrite,
    tables_of,
)


def counts(draft: Draft) -> Iterator[Draft]:
    """A count with no noun counts one of the tables in sight. Things that are sold may be counted in units."""
    aggregates = list(find(Aggregate, *draft.figures))
    if any(not one.table for one in aggregates):
        named = [one.table for one in draft.entities]
        tables = [*named, *tables_of(*draft.expressions), *(join.table for join in draft.joins)]
        grouped = [table for one in draft.dimensions for table in tables_in(one) if table]
        if len(alone := list(filter(None, dict.fromkeys(tables)))) == 1 and (grouped or not named):
            children = [join.table for join in draft.known.schema.leaving(alone[0]) if join.fans_out][:3]
            # Where "excavators" is the name of one category, it is what belongs to that which is counted.
            tables = children if draft.names_one_row(alone[0]) else [*alone, *(children if grouped else ())]
        for table in filter(None, dict.fromkeys(tables)):
            relation = draft.relation(grouped[0], table) if grouped else "alone"
            place = "first" if named[:1] == [table] else "named" if table in named else "unnamed"
            yield _counting(draft, table).but(f"count any|{place}|{relation}")
        for units in units_sold(draft.known) if any(one.tag == "sale" for one in draft.entities) else ():
            yield _replaced(draft, ANY_COUNT, units.meaning.expressions[0]).but("count any|units sold")
        return
    yield draft
    sales = [one.table for one in draft.entities if one.tag == "sale"]
    counted = [one for one in aggregates if one.function == "count" and one.argument is None]
    for units in units_sold(draft.known) if sales and counted else ():
        [figure] = units.meaning.expressions
        table = tables_of(figure)[0]
        if [join.to_parent for join in draft.known.schema.path(table, counted[0].table)] == [True]:
            is_header = draft.known.model.conventions.header(table) == counted[0].table
            if not is_header and not any(one.tag == "count rows" for one in draft.measures):
                found = _replaced(draft, counted[0], figure).but("count|units sold", note="Units sold are counted.")
                yield found._replace(notes=found.notes + units.notes)


def _counting(draft: Draft, table: str) -> Draft:
    return draft.with_measures(
        lambda figure: rewrite(figure, Aggregate, lambda one: replace(one, table=one.table or table))
    )


def _replaced(draft: Draft, old: Aggregate, new: Expr) -> Draft:
    def change(one: Aggregate) -> Expr:
        return filtered(new, *one.where) if one == old or not one.table else one

    return draft.with_measures(lambda figure: rewrite(figure, Aggregate, change))


def averages(draft: Draft) -> Iterator[Draft]:
    """ "Average revenue per customer" is the revenue divided by the number of customers that have any."""
    for ready in _with_loose_function(draft):
        measure = next((one for one in ready.measures if one.is_averaged), None)
        if not measure:
            implied = [one.per for one in ready.measures if one.per and one.per not in ready.dimensions]
            yield ready.but(*(f"per|grouped|{type(one).__name__}" for one in implied), groups=(*implied, *ready.groups))
            continue
        for unit, kind in _units_of_mean(ready, measure):
            yield from (
                done
                for mean in _mean(ready, measure, unit)
                for done in averages(mean.but(f"mean|{kind}|{measure.tag}"))
            )


def _with_loose_function(draft: Draft) -> Iterator[Draft]:
    """ "On average" and "in total" may stand far from what they speak of."""
    if not (function := draft.operators.get("function")):
        yield draft
        return
    draft = draft.but(used=("function",))
    terms = [*draft.shown, *(key.term for key in draft.keys)]
    for term in [one for one in terms if isinstance(one, Measure) or getattr(one, "is_amount", False)][:1]:
        if isinstance(term, Attribute):
            figure = Aggregate(function, draft.known.schema.grain(term.expression), term.expression)
            yield _swapped(draft, term, single(figure, f"{function}_{term.name}", function)).but(
                "loose function|column"
            )
        elif isinstance(term, Measure) and function != "median":
            yield _swapped(draft, term, replace(term, is_averaged=function == "avg")).but(f"loose function|{function}")
    yield from [draft.but("loose function|having")] * (function == "sum" and bool(draft.having))


def _units_of_mean(draft: Draft, measure: Measure) -> Iterator[tuple[Entity | Attribute, str]]:
    if measure.per:
        yield measure.per, "compound"
        return
    grain = tables_of(*measure.expressions)[0]
    for at, group in enumerate(draft.groups):
        yield group, f"group {min(at, 1)}|{'each' in draft.operators}|{group.tag}"
    yield from ((Entity(table), "named") for table in draft.related if table != grain)
    if measure.tag in ("revenue", "metric"):
        yield Entity(draft.known.model.conventions.header(grain) or grain), "header"


def _mean(draft: Draft, measure: Measure, unit: Entity | Attribute) -> Iterator[Draft]:
    first = next(find(Aggregate, *measure.expressions))
    keys = draft.known.schema.identity(unit.table) if isinstance(unit, Entity) else (unit.expression,)
    if len(keys) != 1 or (tables_in(unit) == [first.table] and isinstance(unit, Entity) and first.function == "count"):
        return
    name = draft.known.schema.tables[unit.table].name if isinstance(unit, Entity) else unit.name
    count = Aggregate("count", first.table, keys[0], distinct=True, where=first.where, time=first.time)
    mean = single(operation("/", measure.expressions[0], count), f"avg_{measure.names[0]}", "mean")
    groups = tuple(one for one in draft.groups if one != unit)
    yield _swapped(draft, measure, mean).but(
        groups=groups, note=f"The average per {name} leaves out those that have no rows."
    )


def _swapped(draft: Draft, old: Attribute | Measure, new: Measure) -> Draft:
    return draft._replace(
        shown=tuple(new if one == old else one for one in draft.shown),
        keys=tuple(SortKey(new if term == old else term, descending) for term, descending in draft.keys),
    )


def subqueries(draft: Draft) -> Iterator[Draft]:
    """In "the orders of the customer who spent most", the groups only choose a customer, and are not what is shown."""
    yield draft
    is_ranked = bool(draft.limit) and isinstance(draft.keys[0].term, Measure)
    tested = [*draft.having, *(one.expression for one in draft.order[:1] if is_ranked)]
    if not tested:
        return
    grain = tables_of(*tested)[0]
    counted = [
        one.argument
        for measure in draft.shown
        if isinstance(measure, Measure) and measure.tag == "count values"
        for one in find(Aggregate, *measure.expressions)
    ]
    keys = [
        identity[0]
        for one in draft.entities
        if one.table != grain and len(identity := draft.known.schema.identity(one.table)) == 1
    ]
    shown = [table for one in draft.dimensions for table in tables_in(one)]
    for key in dict.fromkeys([*counted, *keys]):
        if not isinstance(key, Field) or (
            shown and all(draft.relation(key.table, one) in ("same", "parent") for one in shown)
        ):
            continue
        inner = tuple(one for one in draft.where if draft.determines(grain, one))
        is_same = grain in tables_of(*(one for m in draft.shown if isinstance(m, Measure) for one in m.expressions))
        chosen = Query((Output(key),), "", inner, (key,), draft.having, joins=draft.joins)
        chosen = replace(chosen, order=draft.order[:1], limit=draft.limit) if is_ranked else chosen
        chosen = include_empty(draft, chosen, key.table)
        yield draft.but(
            f"subquery|ranked={is_ranked}|shown={bool(shown)}",
            where=(*(one for one in draft.where if is_same or one not in inner), Test(key, "in", (chosen,))),
            having=(),
            related=tuple(one for one in draft.related if one != grain),
            keys=() if is_ranked else draft.keys,
            limit=None if is_ranked else draft.limit,
        )
