"""Settles which date a period is about, where the question does not name one."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from typing import Any

from sense_runtime.sql.english.building.draft import Draft, SortKey
from sense_runtime.sql.english.meanings import Attribute
from sense_runtime.sql.english.parsing.measures import IS_NEW, THE_TIME
from sense_runtime.sql.english.sentence import VERB
from sense_runtime.sql.query import Aggregate, Expr, Field, Period, Test, Time, find, rewrite, tables_of
from sense_runtime.sql.wording import name_stems


def times(draft: Draft) -> Iterator[Draft]:
    if draft.operators.get("wanted") == "time":
        has_time = any(isinstance(one, Attribute) and (one.is_time or one.tag == "period") for one in draft.shown)
        has_time |= any(one.tag == "extreme" for one in draft.measures)
        ranked = [key.term for key in draft.keys if isinstance(key.term, Attribute) and key.term.is_time]
        added = () if has_time else tuple(ranked[:1]) or (THE_TIME,)
        draft = draft.but(f"when|shown={has_time}", used=("wanted",), shown=(*added, *draft.shown))
    is_new = IS_NEW in draft.where
    draft = draft._replace(where=tuple(one for one in draft.where if one != IS_NEW))
    inner = [part for one in find(Aggregate, *draft.figures) for part in (one.argument, *one.where) if part is not None]
    if not any(find(Time, *draft.expressions, *inner)) and draft.operators.keys().isdisjoint(("growth", "running")):
        yield from [draft] * (not draft.time and not is_new)
        return
    for time, kind in _options(draft, is_new):
        # "Delivered in May" is not about the date on which the row came to be.
        is_other_event = draft.verb == VERB and kind not in ("event", "named") and not draft.joins
        if _is_precise_enough(draft, time) and not is_other_event:
            yield _at(
                draft.but(f"time|{kind}", f"time|{kind.partition('|')[0]}|{draft.verb}"),
                time,
            )


def _options(draft: Draft, is_new: bool) -> Iterator[tuple[Field | None, str]]:
    """None leaves each aggregate its own time."""
    model = draft.known.model
    if draft.time:
        yield draft.time, "named"
        return
    aggregates = list(find(Aggregate, *draft.figures))
    if is_new:
        tables = [one.table for one in draft.entities] or [draft.subject]
        yield from ((time, "new") for table in tables[:1] if table and (time := model.own_time(table)))
        return
    own = [one.time if isinstance(one.time, Field) else model.time(one.table) for one in aggregates]
    own = own or [model.time(draft.subject) if draft.subject else None]
    found: dict[Field | None, str] = dict.fromkeys(_events(draft, aggregates), "event")
    # The day on which its sales agent was hired says nothing of a customer.
    if (
        own[0]
        and all(own)
        and (_distance(draft, own[0], aggregates) == "same" or not draft.known.tables[own[0].table].holds_people)
    ):
        is_alone = not found and not any(
            model.time(one) not in (None, *own)
            for one in draft.related
            if draft.relation(draft.subject or one, one) != "parent"
        )
        kind = f"own|{is_alone}|{_distance(draft, own[0], aggregates)}"
        found.setdefault(own[0] if len(set(own)) == 1 else None, kind)
    for table in dict.fromkeys([*draft.related[::-1], *tables_of(*draft.expressions), *(j.table for j in draft.joins)]):
        if (time := model.time(table)) and (time.table == table or not draft.known.tables[time.table].holds_people):
            found.setdefault(
                time, f"{'named' if table in draft.related else 'other'} table|{_distance(draft, time, aggregates)}"
            )
    # "Customers in 2024" may be those who bought something then.
    sold = [model.time(amount.table) for amount in model.conventions.sales[:1]]
    yield from found.items() or ((time, "sales") for time in sold if time)


def _events(draft: Draft, aggregates: list[Aggregate]) -> Iterator[Field]:
    """The dates that the question speaks of, and those that share a word with a condition, as `closed_at` may."""
    arguments = [
        one.argument for one in aggregates if one.argument is not None and one.function in ("count", "min", "max")
    ]
    yield from (one for one in find(Field, *draft.expressions, *arguments) if one.kind in ("date", "timestamp"))
    for test in find(Test, *draft.where):
        if isinstance(field := test.term, Field) and field.kind == "text" and not test.negated:
            values = " ".join(map(str, test.operands))
            words = {*name_stems(values), *name_stems(field.column if values.endswith("ed") else "")}
            words -= draft.known.tables[field.table].stems
            times = draft.known.model.conventions.times(field.table)
            yield from (one for one in times if words.intersection(name_stems(one.column)))


def _distance(draft: Draft, time: Field | None, aggregates: list[Aggregate]) -> str:
    start = aggregates[0].table if aggregates else draft.subject
    return draft.relation(start, time.table) if time and start else ""


def _is_precise_enough(draft: Draft, time: Field | None) -> bool:
    """A column of years has no months."""
    if not time or not time.year:
        return True
    spans = [one.operands for one in find(Test, *draft.where) if isinstance(one.term, Time)]
    days = [day for span in spans for day in span if isinstance(day, date)]
    is_whole = all((day.month, day.day) in ((1, 1), (12, 31)) for day in days)
    return is_whole and all(one.unit == "year" for one in find(Period, *draft.expressions))


def _at(draft: Draft, time: Field | None) -> Draft:
    model = draft.known.model
    if time is None:
        return draft.with_measures(model.timed).but(note="Each figure is placed in time by its own table's date.")
    if not model.is_declared_time(time) and (
        len(model.conventions.times(time.table)) > 1 or time.table != draft.subject
    ):
        draft = draft.but(note=f"The date used is {model.schema.tables[time.table].name}.{time.column}.")
    if "growth" in draft.operators:
        # The compiler moves an aggregate's time, so the conditions must go on speaking of that.
        return draft.with_measures(lambda figure: rewrite(figure, Aggregate, lambda one: replace(one, time=time)))

    def fixed(expression: Expr) -> Expr:
        return rewrite(rewrite(expression, Aggregate, fixed_aggregate), Time, lambda _: time)

    def fixed_aggregate(one: Aggregate) -> Aggregate:
        return replace(one, argument=one.argument and fixed(one.argument), where=tuple(map(fixed, one.where)))

    def fixed_term(term: Any) -> Any:
        if not isinstance(term, Attribute):
            return term
        return replace(term, expression=fixed(term.expression), name=time.column if term == THE_TIME else term.name)

    draft = draft.with_measures(fixed)
    return draft._replace(
        shown=tuple(map(fixed_term, draft.shown)),
        groups=tuple(map(fixed_term, draft.groups)),
        where=tuple(map(fixed, draft.where)),
        keys=tuple(SortKey(fixed_term(term), descending) for term, descending in draft.keys),
    )
