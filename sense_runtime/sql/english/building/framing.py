"""Sorts the parts of a parse into a draft's clauses, for each way to join the tables and each reach of a "not"."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sense_runtime.sql.english.building.draft import Draft, SortKey
from sense_runtime.sql.english.building.joining import join_trees
from sense_runtime.sql.english.linking.linker import Linking
from sense_runtime.sql.english.meanings import Attribute, Entity, Measure, Operator, expressions_of, negation
from sense_runtime.sql.english.parsing.beam import CONTEXT, GROUP, KEY, LIMIT, NEGATIONS, RANK, SHOW, WHERE, Parse, Part
from sense_runtime.sql.english.parsing.measures import period_of
from sense_runtime.sql.english.sentence import CREATION, REQUEST, STOP, VERB
from sense_runtime.sql.english.wording import ENGLISH
from sense_runtime.sql.query import (
    Aggregate,
    Exists,
    Expr,
    Field,
    Output,
    Query,
    Related,
    Test,
    Time,
    filtered,
    find,
    is_aggregated,
    operation,
    rewrite,
    tables_of,
)

_DIRECTIONS = ("direction", "alphabetical")


def frames(linking: Linking, parse: Parse) -> Iterator[Draft]:
    parts = list(parse.parts)
    tables = list(dict.fromkeys(table for part in parts for table in part.tables))
    if not parts or sum(part.role == LIMIT for part in parts) > 1:
        return
    said = {token.stem for token in linking.sentence.tokens}
    opening = parse.gaps[0][0] if parse.gaps[0] else parse.parts[0].kind
    verb = next((one for one in (VERB, CREATION) if any(one in gap for gap in parse.gaps)), "")
    keys = [key for part in parts if (key := getattr(part.phrase.meaning, "key", None))]
    for joins, features in join_trees(linking.vocabulary, tables, said):
        if joins and not all(any(key in join.key for join in joins) for key in keys):
            continue
        empty = Draft(
            linking.vocabulary,
            joins,
            opening,
            features=(*features, *_ownership(linking, parts), *_requests(parse)),
            verb=verb,
        )
        for rest, draft in _without_negations(parts, empty):
            if framed := _framed(rest, draft):
                yield framed


def _ownership(linking: Linking, parts: Sequence[Part]) -> Iterator[str]:
    """Whether each column is of the table that is named after it, before it, or first."""
    named = [(at, part.tables[0]) for at, part in enumerate(parts) if _is_noun(part)]
    for at, part in enumerate(parts):
        if part.tables and not _is_noun(part):
            before, after = [one for place, one in named if place < at], [one for place, one in named if place > at]
            owners = "".join("-" if not one else "yn"[one[0] != part.tables[0]] for one in (before[-1:], after, before))
            yield f"owner|{part.kind}|{owners}"
            if part.tables[0] not in before + after:
                table = linking.vocabulary.tables[part.tables[0]]
                kind = "customer" if table.stems & ENGLISH.stems("customerWords") else "person" * table.holds_people
                yield from (f"owner|unnamed|{kind}", f"owner|unnamed|{part.tag}|{bool(named)}")


def _requests(parse: Parse) -> Iterator[str]:
    """In "Which shop is oldest? Give its address", the second sentence says what is shown."""
    opened = [at for at, gap in enumerate(parse.gaps[1:-1], 1) if STOP in gap or REQUEST in gap]
    if opened and any(part.role == SHOW for part in parse.parts[opened[-1] :]):
        also = "also" in parse.gaps[opened[-1]]
        yield from (f"before a request|{part.kind}|{also}" for part in parse.parts[: opened[-1]] if part.role == SHOW)


def _is_noun(part: Part) -> bool:
    figure = expressions_of(part.phrase.meaning)[:1]
    counted = [one for one in find(Aggregate, *figure) if one.argument is None and one.table]
    return isinstance(part.phrase.meaning, Entity) or bool(counted)


def _framed(parts: Sequence[Part], draft: Draft) -> Draft | None:
    by_role: dict[str, list[Part]] = {}
    for part in parts:
        by_role.setdefault(part.role, []).append(part)

    def meanings(role: str) -> tuple:  # type: ignore[type-arg]
        return tuple(dict.fromkeys(part.phrase.meaning for part in by_role.get(role, ())))

    # Beside other figures, "paid" in "paid invoices" is about one of them only.
    figures = [part for part in by_role.get(SHOW, ()) if isinstance(part.phrase.meaning, Measure)]
    own = figures if len(figures) > 1 else []
    shown = [_with_own_conditions(part) if part in own else part.phrase.meaning for part in by_role.get(SHOW, ())]
    tests = [test for part in parts if part not in own for test in part.phrase.conditions]
    tests += [test for one in meanings(WHERE) for test in one.tests]
    operators = [part.phrase.meaning for part in parts if isinstance(part.phrase.meaning, Operator)]
    periods = [period for one in operators if one.role == "periodic" for period in period_of(None, one)]
    draft = draft._replace(
        entities=tuple(Entity(part.tables[0], part.tag) for part in parts if _is_noun(part)),
        related=tuple(one.table for one in meanings(CONTEXT) if isinstance(one, Entity)),
        shown=tuple(dict.fromkeys(shown)),
        groups=(*periods, *meanings(GROUP)),
        where=tuple(dict.fromkeys([*(one for one in tests if not is_aggregated(one)), *draft.where])),
        having=(*draft.having, *filter(is_aggregated, tests)),
        rankings=meanings(RANK),
        keys=_sort_keys(parts),
        limit=next((one.low for one in meanings(LIMIT)), None),
        operators={
            one.role: one.value for one in sorted(operators, key=lambda one: one.value) if one.role != "periodic"
        }
        | ({"distinct": ""} if any(part.tag == "distinct entities" for part in parts) else {}),
        notes=draft.notes + tuple(note for part in parts for note in part.phrase.notes),
    )
    return _with_context(draft, [one for one in meanings(CONTEXT) if isinstance(one, Attribute)], len(shown))


def _with_context(draft: Draft, times: Sequence[Attribute], shown_count: int) -> Draft | None:
    fields = [one.expression for one in times if isinstance(one.expression, Field)]
    if len(times) > len(fields) or len(fields) > 1:
        return None
    return draft.but(*["shown twice"] * (shown_count - len(draft.shown)), time=fields[0] if fields else None)


def _with_own_conditions(part: Part) -> Measure:
    measure: Measure = part.phrase.meaning
    return replace(measure, expressions=tuple(filtered(one, *part.phrase.conditions) for one in measure.expressions))


def _sort_keys(parts: Sequence[Part]) -> tuple[SortKey, ...]:
    """A direction belongs to the key before it or, if that has one, to the key after it."""
    keys: list[SortKey] = []
    waiting: bool | None = None
    for part in parts:
        meaning = part.phrase.meaning
        if part.role == KEY:
            keys.append(SortKey(meaning, waiting))
            waiting = None
        elif part.role in _DIRECTIONS and meaning.attribute and not keys:
            keys.append(SortKey(meaning.attribute, meaning.value == "max"))
        elif part.role in _DIRECTIONS and keys and keys[-1].descending is None:
            keys[-1] = SortKey(keys[-1].term, meaning.value == "max")
        elif part.role in _DIRECTIONS:
            waiting = meaning.value == "max"
    return tuple(keys)


def _without_negations(parts: list[Part], draft: Draft) -> Iterator[tuple[list[Part], Draft]]:
    """Takes out each "not" with the parts that it reaches over, and adds the condition that they make."""
    at = next((at for at, part in enumerate(parts) if part.role in NEGATIONS), None)
    if at is None:
        yield parts, draft
        return
    end = next((end for end in range(at + 1, len(parts)) if parts[end].role not in (WHERE, CONTEXT)), len(parts))
    reaches = [(at, stop) for stop in dict.fromkeys([end, at + 2, end - 1]) if at + 1 < stop <= end]
    if at > 1 and parts[at - 1].kind == f"{CONTEXT} Entity":
        reaches.append((at - 1, end))  # "Bought nothing"
    if not reaches and (nouns := [part for part in parts[:at] if part.tables]):
        # In "shippers that we never used", the rows that are missing go unnamed.
        children = [join for join in draft.known.schema.leaving(nouns[0].tables[0]) if join.fans_out]
        for join in children[:2]:
            absent = Exists(join.source, (Related(join.table),), True, (join,))
            unused = draft.but(f"negation|unnamed|{min(len(children), 3)}", where=(*draft.where, absent))
            yield from _without_negations(parts[:at] + parts[at + 1 :], unused)
    for start, stop in reaches:
        inside = [part for part in parts[start:stop] if part is not parts[at]]
        rest = parts[:start] + parts[stop:]
        reach = f"negation|{parts[at].role}|from {start - at}|{'all' if stop == end else 'then ' + parts[stop].kind}"
        notes = tuple(note for part in inside for note in part.phrase.notes)
        for negated in _negated(inside, rest, start, draft.but(reach)._replace(notes=draft.notes + notes)):
            yield from _without_negations(rest, negated)


def _negated(inside: Sequence[Part], rest: Sequence[Part], at: int, draft: Draft) -> Iterator[Draft]:
    tests = [test for part in inside for test in part.phrase.conditions]
    tests += [test for part in inside if part.role == WHERE for test in part.phrase.meaning.tests]
    tables = [part.tables[0] for part in inside if isinstance(part.phrase.meaning, Entity)]
    nouns = [part for part in (*rest[:at], *rest[at:]) if part.tables and part.role != WHERE]
    if any(part.kind == f"{CONTEXT} Attribute" for part in inside):
        return
    if any(map(is_aggregated, tests)):
        yield from [draft.but("negation|having", having=(*draft.having, negation(tests[0])))] * (len(tests) == 1)
        return
    nearest = [part.tables[0] for part in rest[:at] if _is_noun(part)][-1:]
    for number, anchor in enumerate(dict.fromkeys([*(part.tables[0] for part in nouns[:1]), *nearest])):
        related = [Related(table) for table in tables if table != anchor and table not in tables_of(*tests)]
        if not (conditions := _timed(draft, [*tests, *related], [*tables, *tables_of(*tests)])):
            continue
        if not related and draft.determines(anchor, *conditions):
            found, kind = negation(operation("AND", *conditions)), f"row|{min(len(conditions), 2)}"
        else:
            found, kind = Exists(anchor, tuple(conditions), True, draft.joins), "no related rows"
        first = nouns[0].phrase.meaning if nouns else None
        # "Cities with no remote staff" is not about one member of staff.
        if not (anchor in tables and isinstance(first, Attribute) and first.tag == "text" and kind.startswith("row")):
            yield draft.but(f"negation|{kind}", f"negation|anchor {number}", where=(*draft.where, found))
        if not number and isinstance(first, Attribute) and nouns[0].role == SHOW and first.tag in ("text", "key"):
            # "Cities with no shop" are those that no row with a shop has.
            others = Query((Output(first.expression),), anchor, tuple(conditions), joins=draft.joins)
            absent = Test(first.expression, "in", (others,), negated=True)
            yield draft.but(f"negation|by value|{first.tag}|{kind}", where=(*draft.where, absent))


def _timed(draft: Draft, conditions: list[Expr], tables: Sequence[str]) -> list[Expr]:
    """Inside a "not", a period is that of the rows which are denied."""
    if not tables or not any(find(Time, *conditions)):
        return conditions
    time = next(filter(None, map(draft.known.model.time, [*tables, *(join.table for join in draft.joins[::-1])])), None)
    return [rewrite(one, Time, lambda _: time) for one in conditions] if time else []
