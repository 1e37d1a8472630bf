"""Settles comparisons: between alternatives, with a total, and with earlier periods."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from itertools import combinations

from sense_runtime.sql import comparisons
from sense_runtime.sql.english.building.draft import Draft, SortKey
from sense_runtime.sql.english.meanings import Attribute, Entity, Measure, single, tables_in
from sense_runtime.sql.query import (
    TIME,
    Aggregate,
    Exists,
    Expr,
    Field,
    Output,
    Period,
    Query,
    Test,
    Time,
    filtered,
    find,
    operation,
    tables_of,
)

_MAX_DAYS = {"day": 0, "week": 6, "month": 30, "quarter": 91, "year": 365}
_COMPARISONS = ("versus", "difference", "ratio", "growth", "between")


def alternatives(draft: Draft) -> Iterator[Draft]:
    """Conditions that no one row can meet, as in "Peru and Kenya", ask for either, each, both or a comparison."""
    if not draft.operators.keys().isdisjoint(("growth", "difference")) and not draft.groups:
        draft = draft._replace(where=tuple(end for one in draft.where for end in _ends(one)))
    tests = [one for one in draft.where if isinstance(one, Test) and not one.negated]
    pair = next((pair for pair in combinations(tests, 2) if _exclude_one_another(*pair)), None)
    if not pair:
        yield from _two_figures(draft)
        return
    rivals = [one for one in tests if one is pair[0] or _exclude_one_another(pair[0], one)]
    rest = draft._replace(where=tuple(one for one in draft.where if one not in rivals))
    is_time = any(find(Time, pair[0])) or _unit(pair[0]) is not None
    cue = next((role for role in ("both", *_COMPARISONS) if role in draft.operators), "none")
    shown = [one for one in draft.shown if isinstance(one, Measure)]
    is_compared = len(rivals) == 2 and not draft.operators.keys().isdisjoint(("difference", "ratio", "growth"))
    if is_compared and not draft.measures and draft.related:
        shown = [single(Aggregate("count", draft.related[0]), "count", "count")]
        rest = rest.but("compare|counts", shown=tuple(one for one in rest.shown if not isinstance(one, Entity)))
    if is_compared and len(shown) == 1:
        yield _compared(rest, shown[0], sorted(rivals, key=_start, reverse=True) if is_time else rivals)
        return
    either = rest.but(where=(*rest.where, _either(rivals)), used=("versus", "both", "between"))
    yield either.but(f"alternatives|either|{cue}|figures={bool(shown)}")
    if draft.measures and (dimension := _dimension(draft, pair[0])) and dimension not in draft.dimensions:
        yield either.but(f"alternatives|each|{cue}|time={is_time}", groups=(dimension, *draft.groups))
    if len(rivals) == 2 and cue in ("both", "none") and not is_time:
        yield from _both(rest.but(used=("both",)), rivals, cue)


def _ends(condition: Expr) -> list[Expr]:
    """A change "from 2023 to 2024" is between the two years."""
    if isinstance(condition, Test) and isinstance(condition.term, Period) and condition.operator == "between":
        return [Test(condition.term, "in", (year,)) for year in condition.operands]
    return [condition]


def _exclude_one_another(first: Test, second: Test) -> bool:
    terms = [one.term.time if isinstance(one.term, Period) else one.term for one in (first, second)]
    if terms[0] != terms[1] or first == second or "null" in (first.operator, second.operator):
        return False
    lower, upper = sorted((first, second), key=lambda one: one.operator[0] != ">")
    if (lower.operator[0], upper.operator[0]) == (">", "<"):
        low, high = lower.operands[0], upper.operands[0]
        return type(low) is type(high) and isinstance(low, int | date) and low >= high  # type: ignore[operator]
    return {first.operator, second.operator} <= {"in", "between"} and (
        first.term == second.term or not _nest(first, second)
    )


def _nest(first: Test, second: Test) -> bool:
    return _start(first)[:4] == _start(second)[:4]


def _start(test: Test) -> str:
    return str(test.operands[0])


def _either(tests: Sequence[Test]) -> Expr:
    if all(one.operator == "in" and one.term == tests[0].term for one in tests):
        return Test(tests[0].term, "in", tuple(value for one in tests for value in one.operands))
    return operation("OR", *tests)


def _unit(test: Test) -> str | None:
    """The calendar unit that a test of a time picks one of."""
    if isinstance(test.term, Period):
        return test.term.unit if test.operator == "in" and len(test.operands) == 1 else None
    first, last = test.operands[0], test.operands[-1]
    if not (isinstance(first, date) and isinstance(last, date)) or test.operator not in ("in", "between"):
        return None
    return next((unit for unit, days in _MAX_DAYS.items() if (last - first).days <= days), None)


def _dimension(draft: Draft, test: Test) -> Attribute | None:
    if unit := _unit(test):
        return Attribute(Period(test.term.time if isinstance(test.term, Period) else test.term, unit), unit, "period")
    return draft.known.column(test.term).attribute if isinstance(test.term, Field) and test.operator == "in" else None


def _both(draft: Draft, rivals: Sequence[Test], cue: str) -> Iterator[Draft]:
    if not (subject := draft.subject):
        return
    if not draft.determines(subject, *rivals):
        shared = [one for one in draft.where if not draft.determines(subject, one)]
        each = [Exists(subject, (*shared, rival), joins=draft.joins) for rival in rivals]
        related = tuple(one for one in draft.related if draft.relation(subject, one) == "parent")
        where = (*(one for one in draft.where if one not in shared), *each)
        yield draft.but(f"alternatives|related rows|{cue}", where=where, related=related)
    if isinstance(first := (draft.shown or [None])[0], Attribute) and tables_in(first) and not draft.measures:
        others = Query((Output(first.expression),), subject, (*draft.where, rivals[1]), joins=draft.joins)
        where = (*draft.where, rivals[0], Test(first.expression, "in", (others,)))
        yield draft.but(f"alternatives|shared value|{cue}", where=where, operators={**draft.operators, "distinct": ""})


def _compared(draft: Draft, measure: Measure, sides: Sequence[Test]) -> Draft:
    first, second = (filtered(measure.expressions[0], side) for side in sides)
    names = tuple(f"{measure.names[0]} {' to '.join(map(str, side.operands))}" for side in sides)
    return _side_by_side(draft.but("compare|alternatives"), [measure], Measure((first, second), names, "compared"))


def _two_figures(draft: Draft) -> Iterator[Draft]:
    shown = [one for one in draft.shown if isinstance(one, Measure)]
    figures = tuple(one for measure in shown for one in measure.expressions)
    if len(figures) == 2 and ("difference" in draft.operators or "ratio" in draft.operators):
        pair = Measure(figures, tuple(name for one in shown for name in one.names), "compared")
        yield _side_by_side(draft.but("compare|figures"), shown, pair)
    elif "ratio" in draft.operators:
        yield draft.but("ratio as a share", operators={**draft.operators, "share": "1"}).but(used=("ratio",))
    else:
        yield (
            draft.but("compare|side by side", used=("versus",))
            if len(figures) > 1 and "versus" in draft.operators
            else draft
        )


def _side_by_side(draft: Draft, replaced: Sequence[Measure], pair: Measure) -> Draft:
    """Shows two figures with their ratio, or with their difference and, for growth, that as a percentage."""
    first, second = pair.expressions
    results = (
        {"ratio": operation("/", first, second)}
        if "ratio" in draft.operators
        else {"change": operation("-", first, second)}
    )
    if "growth" in draft.operators:
        results["growth_percent"] = operation("*", 100, comparisons.growth(first, second))
    result = Measure((*pair.expressions, *results.values()), (*pair.names, *results), "compared")
    ranked = single(result.expressions[-1], result.names[-1], "compared")
    return draft.but(
        used=(*_COMPARISONS, *["share"] * ("growth" in draft.operators)),
        shown=(*(one for one in draft.shown if one not in replaced), result),
        keys=tuple(SortKey(ranked if term in replaced else term, descending) for term, descending in draft.keys),
    )


def shares(draft: Draft) -> Iterator[Draft]:
    """Of the conditions, some pick the part and the rest the whole. With none for the part, each group is one."""
    if "share" not in draft.operators or "growth" in draft.operators:
        # Growth is given as a difference and in percent anyway.
        yield draft.but(used=("share", *["difference"] * ("growth" in draft.operators)))
        return
    scale = int(draft.operators["share"])
    draft = draft.but(used=("share",))
    if not draft.measures and (
        tables := [*(one.table for one in draft.entities if one.table in draft.related), *tables_of(*draft.where)]
    ):
        draft = draft.but(
            "share|of rows", shown=(*draft.shown, single(Aggregate("count", tables[0]), "count", "count"))
        )
    if len(draft.measures) not in (1, 2):
        return
    measure, figure = draft.measures[0], draft.measures[0].expressions[0]
    conditions = [one for one in draft.where if not _is_period(one)]

    def shown(result: Expr, feature: str, where: Sequence[Expr]) -> Draft:
        name = "share" if scale == 1 else "percent"
        ratio = single(result if scale == 1 else operation("*", scale, result), name, "share")
        kept = (measure,) if feature == "share|of groups" else ()
        return draft.but(
            feature,
            shown=(*(one for one in draft.shown if one != measure), *kept, ratio),
            keys=tuple(SortKey(ratio if term == measure else term, descending) for term, descending in draft.keys),
            where=tuple(where),
        )

    if len(draft.measures) == 2:
        yield shown(operation("/", figure, draft.measures[1].expressions[0]), "share|of a figure", draft.where)
        return
    if draft.dimensions:
        whole = Query((), where=draft.where, joins=draft.joins)
        yield shown(comparisons.share(figure, whole), "share|of groups", draft.where).but(
            f"share|conditions={bool(conditions)}"
        )
    parts = (
        {"all": conditions, "last": conditions[-1:], "first": conditions[:1]}
        if conditions[1:]
        else {"only": conditions or list(draft.where) * (not draft.dimensions)}
    )
    for name, part in parts.items() if parts.get("only", True) else ():
        rest = [one for one in draft.where if one not in part]
        # A parcel that has not arrived is neither late nor on time.
        compared = [test for test in find(Test, *part) if any(find(Field, *test.operands))]
        rest += [Test(one, "null", negated=True) for one in find(Field, *compared) if one.nullable]
        yield shown(operation("/", filtered(figure, *part), figure), f"share|part|{name}", rest)


def _is_period(condition: Expr) -> bool:
    return isinstance(condition, Test) and condition.operator != "null" and _unit(condition) is not None


def trends(draft: Draft) -> Iterator[Draft]:
    """Growth on the period before, and running totals."""
    if draft.operators.keys().isdisjoint(("growth", "running")):
        yield draft
        return
    if len(draft.measures) != 1:
        return
    [measure], [figure] = draft.measures, draft.measures[0].expressions[:1]
    periods = [
        one.expression
        for one in draft.dimensions
        if isinstance(one, Attribute) and (one.is_time or one.tag == "period")
    ]
    if "running" in draft.operators:
        total = single(comparisons.running(figure), f"running_{measure.names[0]}", "running")
        yield from [draft.but("running", used=("running",), shown=(*draft.shown, total))] * bool(periods)
        return
    spans = [unit for one in draft.where if isinstance(one, Test) and any(find(Time, one)) and (unit := _unit(one))]
    grouped = [one.unit for one in periods if isinstance(one, Period)]
    unit = (draft.operators["growth"], *grouped, *spans, "year")[not draft.operators["growth"]]
    if not grouped and (not spans or list(_MAX_DAYS).index(unit) < list(_MAX_DAYS).index(spans[0])):
        if draft.limit:
            return
        draft = draft.but("growth|by period", groups=(*draft.groups, Attribute(Period(TIME, unit), unit, "period")))
    before = comparisons.earlier(figure, *(("week", 52) if unit == "year" and grouped == ["week"] else (unit, 1)))
    pair = Measure((figure, before), (measure.names[0], f"previous_{unit}"), "compared")
    yield _side_by_side(
        draft.but("growth", shown=tuple(dict.fromkeys([*draft.shown, replace(measure)]))), [measure], pair
    )
