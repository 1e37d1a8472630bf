"""Superlatives, sorting and how many rows to take."""

from collections.abc import Iterator
from dataclasses import replace

from sense_runtime.sql.english.chart import Rules
from sense_runtime.sql.english.costs import COSTS
from sense_runtime.sql.english.grammar.measures import EXTREMES, count_of, takes
from sense_runtime.sql.english.query import COUNT, YEARS, Aggregate, Term
from sense_runtime.sql.english.scope import Scope
from sense_runtime.sql.english.symbols import Constant, Cue, Measure, Mention, Ranking, Sorting, Subject, Take

RULES = Rules()


def _terms(key: Mention | Measure) -> list[Term]:
    if isinstance(key, Mention):
        return [] if key.needs_join else [key.field]
    return list(key.aggregates) if len(key.aggregates) == 1 else []


@RULES.rule("function")
def _implied_extreme(scope: Scope, cue: Cue) -> Iterator[Ranking]:
    if cue.field:
        yield Ranking(cue.field, cue.value == "max")


@RULES.rule("timeExtreme", Mention)
def _extreme_time(scope: Scope, cue: Cue, mention: Mention) -> Iterator[Ranking]:
    return _extreme(scope, cue, mention) if mention.field.is_time else iter(())


@RULES.rule(Mention, "timeExtreme", adjacent=True)
def _extreme_time_after(scope: Scope, mention: Mention, cue: Cue) -> Iterator[Ranking]:
    return (replace(ranking, trailing=True) for ranking in _extreme_time(scope, cue, mention))


@RULES.rule("function", Mention)
def _extreme(scope: Scope, cue: Cue, mention: Mention) -> Iterator[Ranking]:
    field = mention.field
    if cue.value in EXTREMES and takes(cue.value, field) and cue.field in (None, field) and not mention.needs_join:
        yield Ranking(field, cue.value == "max")


@RULES.rule("most", Measure)
@RULES.rule("function", Measure)
def _extreme_group(scope: Scope, cue: Cue, measure: Measure) -> Iterator[Ranking]:
    if cue.value in EXTREMES and cue.field is None:
        for term in _terms(measure):
            yield Ranking(term, cue.value == "max")


@RULES.rule("most", "count", Mention)
@RULES.rule("function", "count", Mention)
def _extreme_tally(scope: Scope, cue: Cue, _: Cue, mention: Mention) -> Iterator[Ranking]:
    if mention.field.is_amount:
        yield from _extreme(scope, cue, mention)


@RULES.rule("most", Mention)
def _most(scope: Scope, cue: Cue, mention: Mention) -> Iterator[Ranking]:
    field = mention.field
    if field.is_amount:
        yield Ranking(field, cue.value == "max", adds_up=True)
    elif field.key or (field.kind == "text" and not scope.column(field).as_number):
        yield Ranking(Aggregate("count", field, distinct=True), cue.value == "max")


@RULES.rule(Mention, "most")
@RULES.rule(Mention, "function")
def _extreme_after(scope: Scope, mention: Mention, cue: Cue) -> Iterator[Ranking]:
    # "Shipped the most" says how much or how often, and never how late.
    if cue.role != "most" or not mention.field.is_time:
        yield from (replace(one, trailing=True, adds_up=cue.role == "most") for one in _extreme(scope, cue, mention))


@RULES.rule("commonest")
@RULES.rule("most", Subject)
def _most_rows(scope: Scope, cue: Cue, *counted: Subject) -> Iterator[Ranking]:
    if not any(scope[subject.table].holds_counts for subject in counted):
        yield Ranking(count_of(counted[0]) if counted else COUNT, cue.value == "max")


@RULES.rule(Subject, "most", cost=COSTS.implied)
def _most_rows_after(scope: Scope, subject: Subject, cue: Cue) -> Iterator[Ranking]:
    """The table's name serves as a verb: "which room was booked most"."""
    return (replace(ranking, trailing=True) for ranking in _most_rows(scope, cue, subject))


@RULES.rule("top", Constant, Ranking)
def _top_ranked(scope: Scope, cue: Cue, constant: Constant, ranking: Ranking) -> Iterator[Ranking]:
    return (replace(ranking, count=take.count) for take in _take(scope, constant))


@RULES.rule("top", Constant, adjacent=True)
def _top(scope: Scope, cue: Cue, constant: Constant) -> Iterator[Take]:
    return (replace(take, descending=cue.value == "max") for take in _take(scope, constant))


@RULES.rule(Constant)
def _take(scope: Scope, constant: Constant) -> Iterator[Take]:
    if isinstance(constant.low, int) and 0 < constant.low < YEARS.start:
        yield Take(constant.low)


@RULES.rule("function", "to", "function", adjacent=True)
def _scale_ends(scope: Scope, first: Cue, _: Cue, last: Cue) -> Iterator[Cue]:
    if first.field == last.field and {first.value, last.value} == set(EXTREMES):
        yield Cue("direction", first.value, first.field)


@RULES.rule("alphabetical")
@RULES.rule("direction")
def _direction(scope: Scope, cue: Cue) -> Iterator[Sorting]:
    yield Sorting(((cue.field, cue.value == "max"),), alphabetical=cue.role == "alphabetical")


@RULES.rule("by", Sorting)
@RULES.rule("sortVerb", Sorting)
@RULES.rule("sort", Sorting)
def _sorted_in_direction(scope: Scope, _: Cue, sorting: Sorting) -> Iterator[Sorting]:
    yield sorting


@RULES.rule(Sorting, "by", Measure)
@RULES.rule(Sorting, "by", Mention)
@RULES.rule(Sorting, Measure)
@RULES.rule(Sorting, Mention)
def _direction_then_key(scope: Scope, sorting: Sorting, *rest: Cue | Mention | Measure) -> Iterator[Sorting]:
    (term, descending), key = sorting.keys[0], rest[-1]
    if term is None and not isinstance(key, Cue):
        yield from (Sorting(((term, descending),)) for term in _terms(key))


@RULES.rule("by", Measure, cost=COSTS.implied)
@RULES.rule("by", Mention, cost=COSTS.implied)
@RULES.rule("sort", Measure)
@RULES.rule("sort", Mention)
def _key(scope: Scope, cue: Cue, key: Mention | Measure) -> Iterator[Sorting]:
    return (Sorting(((term, None),), weak=cue.role == "by") for term in _terms(key))


@RULES.rule(Sorting, "alphabetical")
@RULES.rule(Sorting, "direction")
def _key_then_direction(scope: Scope, sorting: Sorting, cue: Cue) -> Iterator[Sorting]:
    term, descending = sorting.keys[-1]
    if descending is None and cue.field in (None, term):
        yield Sorting((*sorting.keys[:-1], (term, cue.value == "max")))


@RULES.rule(Sorting, "and", Mention, "direction")
def _next_directed_key(scope: Scope, sorting: Sorting, _: Cue, mention: Mention, cue: Cue) -> Iterator[Sorting]:
    if len(sorting.keys) == 1 and None not in sorting.keys[0]:
        yield from (Sorting((*sorting.keys, (second, cue.value == "max"))) for second in _terms(mention))


@RULES.rule(Sorting, "comma", "then", Mention)
@RULES.rule(Sorting, "and", "then", Mention)
@RULES.rule(Sorting, "then", Mention)
@RULES.rule(Sorting, "and", Mention, cost=COSTS.implied)
def _next_key(scope: Scope, sorting: Sorting, *rest: Cue | Mention) -> Iterator[Sorting]:
    term, descending = sorting.keys[0]
    # Whether a stated direction carries over to the next key is unclear.
    if len(sorting.keys) == 1 and term and not descending and not sorting.weak and isinstance(rest[-1], Mention):
        yield from (Sorting((*sorting.keys, (second, None))) for second in _terms(rest[-1]))
