"""Turns a settled draft into queries, and describes their shape in features."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import eq, ge, gt, le, lt
from typing import NamedTuple

from sense_runtime.sql.english.building.draft import Draft, Shown
from sense_runtime.sql.english.meanings import Attribute, Entity, Features, Measure, tables_in
from sense_runtime.sql.english.sentence import VERB
from sense_runtime.sql.query import (
    Aggregate,
    Exists,
    Expr,
    Field,
    Order,
    Output,
    Period,
    Query,
    Related,
    Test,
    find,
    rewrite,
    tables_of,
)

_COMPARE = {">": gt, ">=": ge, "<": lt, "<=": le, "in": eq}
# A query that leaves any other operator unused has dropped a word that changes the meaning.
_OPTIONAL_OPERATORS = frozenset(("each", "by", "both", "distinct", "everything", "wanted"))


_IMPLIED = ("implied count", "implied sum", "implied avg", "events", "money")
_COUNTS = ("count", "count rows", "implied count", "count values", "any count", "events")


class Candidate(NamedTuple):
    query: Query
    features: Features
    notes: tuple[str, ...]
    figure: Output | None
    """What the rows are ranked by, if the question lists its columns and this is not among them."""


def candidates(draft: Draft) -> Iterator[Candidate]:
    if not _OPTIONAL_OPERATORS.issuperset(draft.operators):
        return
    tests = [one for one in draft.where if isinstance(one, Test) and one.operator == "in"]
    if len({(one.term, one.negated) for one in tests}) > len({one.term for one in tests}):
        return
    if draft.groups and not (draft.shown or draft.figures):
        if not (draft.limit and draft.entities and draft.entities[0] not in draft.groups):
            return
        draft = draft.but("nothing shown|first of each", shown=draft.entities[:1])
    if not draft.shown and not draft.groups:
        if not (implied := _unstated_subject(draft)):
            return
        draft = draft.but(f"nothing shown|{type(implied).__name__}|{'everything' in draft.operators}", shown=(implied,))
    if draft.verb and len(draft.shown) == 1 and not draft.joins and _shows_named_row(draft):
        return  # "Which firms work for Acme?" does not ask for Acme.
    if draft.verb == VERB and draft.opening == "what" and [one.tag for one in draft.shown] == ["events"]:
        return  # "What do we charge for a return?" does not ask how many there were.
    has_amount = any(
        (isinstance(one, Measure) and one.tag not in _COUNTS) or getattr(one, "is_amount", False) for one in draft.shown
    )
    if "wanted" in draft.operators and not has_amount:
        return
    draft = _without_deleted(draft.but(*_shape(draft)))
    for query, features in _grouped(draft) if draft.figures else _listed(draft):
        yield _with_figure(draft.but(*features, *_relations(draft, query)), query)


def _unstated_subject(draft: Draft) -> Shown | None:
    """What is shown where no word is: the rows that are spoken of, or else what a ranking is by."""
    if draft.entities:
        return draft.entities[0]
    if not (draft.keys and draft.limit):
        return None
    term = draft.keys[0].term
    kinds = [one.table for one in draft.fixed if isinstance(one, Field) and one.table in tables_in(term)]
    return Entity(kinds[0]) if kinds and isinstance(term, Attribute) and term.tag == "level" else term


def _shows_named_row(draft: Draft) -> bool:
    return any(draft.names_one_row(one.table) for one in draft.dimensions if isinstance(one, Entity))


def include_empty(draft: Draft, query: Query, table: str) -> Query:
    """A row with no related rows can be the answer to "the fewest" and to "fewer than three"."""
    tested = [one.term for one in find(Test, *query.having) if _admits_zero(one)]
    tested += [one.expression for one in query.order[:1] if query.limit and not one.descending]
    counts = [one for one in tested if isinstance(one, Aggregate) and one.function == "count"]
    is_needed = counts and draft.relation(table, counts[0].table) in ("child", "many")
    return replace(query, table=table) if is_needed and draft.determines(table, *query.group) else query


def _admits_zero(test: Test) -> bool:
    compare, value = _COMPARE.get(test.operator), test.operands[0] if test.operands else None
    return bool(compare and isinstance(value, int) and compare(0, value) != test.negated)


def _outputs(draft: Draft, shown: Shown) -> list[Output]:
    if isinstance(shown, Measure):
        return list(map(Output, shown.expressions, shown.names))
    if isinstance(shown, Attribute):
        return [Output(shown.expression, "" if isinstance(shown.expression, Field) else shown.name)]
    return list(map(Output, draft.known.tables[shown.table].label or draft.known.schema.identity(shown.table)))


def _select(draft: Draft) -> tuple[Output, ...]:
    """In "the id of each account", the id says which account a row is for."""
    telling = {table for one in draft.shown if one.tag in ("key", "label") for table in tables_in(one)}
    groups = [one for one in draft.groups if not (isinstance(one, Entity) and one.table in telling)]
    return tuple(dict.fromkeys(output for one in (*groups, *draft.shown) for output in _outputs(draft, one)))


def _keys(draft: Draft, shown: Entity | Attribute) -> list[Expr]:
    """What tells its groups apart. Two customers may have one name."""
    identity = draft.known.schema.identity(shown.table) if isinstance(shown, Entity) else ()
    return [*identity, *(one.expression for one in _outputs(draft, shown))]


def _conditions(draft: Draft, root: str, used: Sequence[Expr]) -> tuple[Expr, ...]:
    """With one for each table that is only named, unless every row has a row there."""
    reached = {root, *tables_of(*used, *draft.where)}
    reached |= {join.table for table in reached for join in draft.path(root, table)}
    paths = {table: draft.path(root, table) for table in draft.related if table not in reached}
    needed = [table for table, path in paths.items() if not all(j.to_parent and not j.near[0].nullable for j in path)]
    return (*draft.where, *map(Related, needed))


def _listed(draft: Draft) -> Iterator[tuple[Query, Features]]:
    outputs = _select(draft)
    shown_tables = [table for one in (*draft.shown, *draft.groups) for table in tables_in(one)]
    if not shown_tables or (draft.limit and "each" in draft.operators and not draft.groups):
        return
    root = shown_tables[0]
    used = [*(one.expression for one in outputs), *(one.expression for one in draft.order)]
    query = Query(
        outputs, root, _conditions(draft, root, used), order=draft.order, limit=draft.limit, joins=draft.joins
    )
    if draft.limit and draft.groups and draft.shown:
        within = tuple(key for group in draft.groups for key in _keys(draft, group)[:1])
        yield replace(query, within=within), ("list|first of each",)
        return
    is_distinct = "distinct" in draft.operators or any(
        getattr(one, "distinct", one.tag == "distinct entities") for one in draft.shown
    )
    identity = draft.known.schema.identity(root)
    if (
        query.order
        and not is_distinct
        and len(identity) == 1
        and not getattr(query.order[-1].expression, "unique", True)
    ):
        # Rows that tie come in the order of their key, so that the same question always gets the same rows.
        query = replace(query, order=(*query.order, Order(identity[0])))
    only = draft.shown[0] if len(draft.dimensions) == 1 and draft.shown else None
    if isinstance(only, Entity):
        # "Order 7" asks for more than the name of that order.
        is_whole = "everything" in draft.operators or (bool(identity) and set(draft.fixed).issuperset(identity))
        has_label = bool(draft.known.tables[root].label)
        if is_whole or not has_label:
            yield replace(query, select=()), (f"list|whole rows|asked={is_whole}",)
        if outputs and not is_whole:
            yield replace(query, distinct=is_distinct), (f"list|names={has_label}",)
    elif outputs and "everything" not in draft.operators:
        yield (
            replace(query, distinct=is_distinct),
            (f"list|grouped={bool(draft.groups)}|{any(isinstance(one, Entity) for one in draft.shown)}",),
        )
        if not is_distinct and not query.order and not any(getattr(one.expression, "unique", False) for one in outputs):
            yield (
                replace(query, distinct=True),
                (
                    f"list|made distinct|{only and only.tag}|named={bool(draft.entities)}",
                    f"list|made distinct|{draft.opening}",
                ),
            )


def _grouped(draft: Draft) -> Iterator[tuple[Query, Features]]:
    dimensions, figures = draft.dimensions, draft.figures
    sorted_by = [key.term for key in draft.keys if isinstance(key.term, Attribute) and key.term not in dimensions]
    group = [*(key for one in dimensions for key in _keys(draft, one))]
    if draft.limit:
        # In "the number of staff of the oldest shop", the shop is the group.
        group += [
            key for one in sorted_by for table in tables_in(one)[:1] for key in draft.known.schema.identity(table)
        ]
    group += [one.expression for one in sorted_by]
    if (
        "everything" in draft.operators
        or (not group and (draft.having or draft.keys))
        or (not group and "each" in draft.operators and all(one.tag != "mean" for one in draft.measures))
        or not all(_keys(draft, one) for one in dimensions)
    ):
        return
    counts = [one for one in find(Aggregate, *figures) if one.function == "count"]
    if any(one.argument in (*group, *draft.fixed) and one.distinct for one in counts):
        return
    grain = tables_of(*figures)[0]
    if draft.limit:
        # "The commonest reason" is not the lack of one.
        known = (Test(one, "null", negated=True) for one in group if getattr(one, "nullable", False))
        draft = draft._replace(where=(*draft.where, *known))
    select = _select(draft)
    query = Query(
        select,
        "",
        _conditions(draft, grain, [*group, *figures]),
        (),
        draft.having,
        draft.order,
        draft.limit,
        joins=draft.joins,
    )
    query = replace(query, keeps_unmatched=bool(group) and not draft.limit and not draft.having)
    owners = [one.table for one in (*dimensions, *draft.entities) if isinstance(one, Entity)]
    owners += [table for one in dimensions if one.tag == "label" for table in tables_in(one)]
    owner = next((one for one in owners if group and one != grain and draft.determines(one, *group)), None)
    options = {"as shown": group}
    if (
        owner
        and not set(group).issuperset(identity := draft.known.schema.identity(owner))
        and not any(getattr(one, "unique", False) and one.table == owner for one in find(Field, *group))
    ):
        options["by row"] = [*identity, *group]
        if any(one.tag == "label" for one in dimensions):
            del options["as shown"]
    for name, keys in options.items():
        grouped = replace(query, group=tuple(dict.fromkeys(keys)))
        table = owner or next(iter(tables_of(*group)), grain)
        grouped = _ordered(draft, include_empty(draft, grouped, table))
        identities = (draft.known.schema.identity(one.table) for one in find(Aggregate, *figures))
        is_single = any(one and set(keys).issuperset(one) for one in identities)
        is_single |= any(one.unique and one.table == grain for one in keys if isinstance(one, Field))
        features = (
            f"group|{name}|{len(options)}|stated={bool(draft.groups)}",
            f"group|of single rows={is_single}|{bool(counts)}",
            *["group|empty too"] * bool(grouped.table),
        )
        is_of_each = bool(draft.limit and draft.groups and len(dimensions) > len(draft.groups))
        if not (is_of_each and "each" in draft.operators):
            yield grouped, (*features, *["group|first across stated groups"] * is_of_each)
        if is_of_each:
            within = tuple(key for one in draft.groups for key in _keys(draft, one)[:1])
            yield replace(grouped, within=within, order=draft.order), (*features, "group|first of each")


def _ordered(draft: Draft, query: Query) -> Query:
    """Periods come in order, and other groups by their first figure. Ties come in the order of their key."""
    if query.order:
        is_settled = any(key.expression in query.group for key in query.order)
        return (
            query
            if is_settled
            else replace(query, order=(*query.order, Order(query.group[0], query.order[0].descending)))
        )
    periods = [one for one in query.group if isinstance(one, Period) or getattr(one, "year", False)]
    shown = [one.expressions[0] for one in draft.shown if isinstance(one, Measure)]
    order = [
        *map(Order, periods),
        *(Order(one, descending=True) for one in shown[:1] if len(query.group) > len(periods)),
    ]
    return replace(query, order=tuple(order))


def _with_figure(draft: Draft, query: Query) -> Candidate:
    """A ranking shows its figure, unless the question lists the very columns that it wants."""
    notes = (*draft.notes, *_null_notes(query))
    shown = [one.expression for one in query.select]
    if not draft.keys or not shown or draft.order[0].expression in shown or query.distinct:
        return Candidate(query, draft.features, notes, None)
    figure = _outputs(draft, draft.keys[0].term)[0]
    columns = [one for one in draft.shown if one.tag in ("label", "key", "full name")]
    if (
        (columns and draft.related)
        or len(draft.shown) > 1
        or not (draft.limit or isinstance(draft.keys[0].term, Measure))
    ):
        return Candidate(query, draft.features, notes, figure if draft.limit and not query.within else None)
    return Candidate(replace(query, select=(*query.select, figure)), draft.features, notes, None)


def _null_notes(query: Query) -> Iterator[str]:
    for test in find(Test, *query.where):
        if test.negated and test.operator in ("in", "like") and isinstance(test.term, Field) and test.term.nullable:
            yield f"Rows with no {test.term.column} are included."


def _without_deleted(draft: Draft) -> Draft:
    """Leaves out rows that are marked as deleted, unless the question or a declared metric speaks of them."""
    conventions, model = draft.known.model.conventions, draft.known.model
    spoken_of = set(find(Field, *draft.expressions))
    declared = {
        (one.function, one.table, one.argument)
        for metric in model.metrics.values()
        for one in find(Aggregate, metric.expression)
    }
    is_declared = any(" is defined as " in note for note in draft.notes)
    notes: dict[str, None] = {}

    def live(table: str) -> tuple[Expr, ...]:
        tests = [conventions.not_deleted(one) for one in filter(None, (table, conventions.header(table)))]
        kept = tuple(test for test in tests if test and spoken_of.isdisjoint(find(Field, test)))
        for field in find(Field, *kept):
            name = model.schema.tables[field.table].name
            notes[f"Rows of {name} that {field.column} marks as deleted are left out."] = None
        return kept

    def of_live_rows(one: Aggregate) -> Aggregate:
        is_given = is_declared and (one.function, one.table, one.argument) in declared
        return one if is_given else replace(one, where=tuple(dict.fromkeys(one.where + live(one.table))))

    def with_live_rows(one: Exists) -> Exists:
        return replace(one, where=one.where + tuple(test for table in tables_of(*one.where) for test in live(table)))

    if not conventions.has_deleted_rows:
        return draft
    draft = draft.with_measures(lambda figure: rewrite(figure, Aggregate, of_live_rows))
    listed = [one.table for one in draft.shown if isinstance(one, Entity)] if draft.figures else [draft.subject]
    where = tuple(rewrite(one, Exists, with_live_rows) for one in draft.where)
    where += tuple(test for table in listed[:1] if table and not draft.figures for test in live(table))
    return draft._replace(where=where, notes=(*draft.notes, *notes))


def _shape(draft: Draft) -> Iterator[str]:
    kinds = sorted({type(one).__name__ for one in draft.shown})
    order = "none" if not draft.keys else f"{type(draft.keys[0].term).__name__}{'+limit' * bool(draft.limit)}"
    shape = f"{'+'.join(kinds)}|group={bool(draft.groups)}"
    yield from (f"shape|{shape}", f"shape|{shape}|order={order}", f"shape|{shape}|having={bool(draft.having)}")
    yield f"shape|{draft.opening}|{type(draft.shown[0]).__name__ if draft.shown else ''}|{order != 'none'}"
    yield from (f"left over|{role}|{shape}" for role in draft.operators)
    yield from (f"left over|{role}" for role in draft.operators)
    if draft.verb:
        yield f"{draft.verb}|joins={bool(draft.joins)}|conditions={bool(draft.where or draft.keys or draft.groups)}"
    if draft.figures:
        stated = "stated" if draft.groups else "unstated" if draft.dimensions else "total"
        yield from (f"dimension|{one.tag}|stated={one in draft.groups}" for one in draft.dimensions)
        yield from (f"figure|{one.tag}|{one in draft.shown}|{stated}" for one in draft.measures)
        yield from (f"implied figure|{draft.opening}|{stated}" for one in draft.shown if one.tag in _IMPLIED)
        yield from (f"implied figure|{stated}" for one in draft.shown if one.tag in _IMPLIED)
        yield f"unstated dimensions={min(len(draft.dimensions) - len(draft.groups), 2)}|{stated}|{order}"
    fixed = draft.fixed
    yield from (
        f"shows what it fixes|{bool(draft.figures)}"
        for one in draft.dimensions
        if getattr(one, "expression", None) in fixed
    )
    if _shows_named_row(draft):
        yield f"shows the row that it names|{len(draft.shown) == 1}"
    owners = {table: one.tag for one in draft.shown if isinstance(one, Attribute) for table in tables_in(one)}
    yield from (
        f"row and its column|{owners[one.table]}"
        for one in draft.shown
        if isinstance(one, Entity) and one.table in owners
    )
    tables = [one.table for one in draft.entities]
    yield from ["table named twice"] * (len(tables) - len(set(tables)))


def _relations(draft: Draft, query: Query) -> Iterator[str]:
    """How the tables of the columns and conditions stand to the one that is listed or aggregated."""
    aggregates = list(find(Aggregate, *draft.figures))
    root = aggregates[0].table if aggregates else query.table
    kind = "list" if not aggregates else "count" if aggregates[0].function == "count" else "amount"
    for clause, expressions in (
        ("where", [one for one in query.where if not isinstance(one, Related)]),
        ("related", [one for one in query.where if isinstance(one, Related)]),
        ("shown", [*query.group, *(one.expression for one in query.select)]),
        ("order", [one.expression for one in draft.order]),
    ):
        yield from (
            f"{kind}|{clause}|{relation}" for relation in {draft.relation(root, one) for one in tables_of(*expressions)}
        )
    names = [
        one.term
        for one in draft.where
        if isinstance(one, Test) and one.operator == "in" and isinstance(one.term, Field)
    ]
    is_one = any(one.table == root and (one.unique or one in draft.known.tables[root].label) for one in names)
    yield from [f"{kind}|of one named row|{type(draft.shown[0]).__name__ if draft.shown else ''}"] * is_one
    if not aggregates and draft.limit and all(one.tag == "text" for one in draft.shown):
        yield f"list|ranks categories|{draft.keys[0].term.tag}|named={bool(draft.entities)}"
    if (
        any(getattr(one, "name", "") == "amount" for one in (*draft.shown, *(key.term for key in draft.keys)))
        and not aggregates
    ):
        yield "list|amount of a row"
    if not aggregates and any(getattr(one, "is_amount", False) for one in draft.shown):
        is_one |= bool(draft.limit)
        yield f"list|amounts|named={bool(draft.entities)}|one row={is_one}|columns={min(len(query.select), 2)}"
