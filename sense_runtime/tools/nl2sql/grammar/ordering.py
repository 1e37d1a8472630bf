"""Superlatives, sorting and how many rows to take."""

from collections.abc import Iterator
from dataclasses import replace

from sense_runtime.tools.nl2sql.chart import Rules
from sense_runtime.tools.nl2sql.costs import COSTS
from sense_runtime.tools.nl2sql.grammar.measures import EXTREMES, takes
from sense_runtime.tools.nl2sql.query import COUNT, YEARS, Aggregate, Term
from sense_runtime.tools.nl2sql.symbols import Constant, Cue, Measure, Mention, Ranking, Sorting, Subject, Take
from sense_runtime.tools.nl2sql.vocabulary import NamedTable

RULES = Rules()


def _terms(key: Mention | Measure) -> list[Term]:
    if isinstance(key, Mention):
        return [] if key.needs_join else [key.field]
    return list(key.aggregates) if len(key.aggregates) == 1 else []


@RULES.rule("function")
def _implied_extreme(table: NamedTable, cue: Cue) -> Iterator[Ranking]:
    if cue.field:
        yield Ranking(cue.field, cue.value == "max")


@RULES.rule("function", Mention)
def _extreme(table: NamedTable, cue: Cue, mention: Mention) -> Iterator[Ranking]:
    field = mention.field
    if cue.value in EXTREMES and takes(cue.value, field) and cue.field in (None, field) and not mention.needs_join:
        yield Ranking(field, cue.value == "max")


@RULES.rule("most", Measure)
@RULES.rule("function", Measure)
def _extreme_group(table: NamedTable, cue: Cue, measure: Measure) -> Iterator[Ranking]:
    if cue.value in EXTREMES and cue.field is None:
        for term in _terms(measure):
            yield Ranking(term, cue.value == "max")


@RULES.rule("most", "count", Mention)
@RULES.rule("function", "count", Mention)
def _extreme_tally(table: NamedTable, cue: Cue, _: Cue, mention: Mention) -> Iterator[Ranking]:
    if mention.tally:
        yield from _extreme(table, cue, mention)


@RULES.rule("most", Mention)
def _most(table: NamedTable, cue: Cue, mention: Mention) -> Iterator[Ranking]:
    field = mention.field
    if field.is_amount or field.key:
        yield Ranking(field if field.is_amount else Aggregate("count", field, distinct=True), cue.value == "max")


@RULES.rule("commonest")
@RULES.rule("most", Subject)
def _most_rows(table: NamedTable, cue: Cue, *_: Subject) -> Iterator[Ranking]:
    yield Ranking(COUNT, cue.value == "max")


@RULES.rule("top", Constant, adjacent=True)
def _top(table: NamedTable, cue: Cue, constant: Constant) -> Iterator[Take]:
    return (replace(take, descending=cue.value == "max") for take in _take(table, constant))


@RULES.rule(Constant)
def _take(table: NamedTable, constant: Constant) -> Iterator[Take]:
    if isinstance(constant.low, int) and 0 < constant.low < YEARS.start:
        yield Take(constant.low)


@RULES.rule("alphabetical")
@RULES.rule("direction")
def _direction(table: NamedTable, cue: Cue) -> Iterator[Sorting]:
    yield Sorting(((None, cue.value == "max"),), alphabetical=cue.role == "alphabetical")


@RULES.rule("sortVerb", Sorting)
@RULES.rule("sort", Sorting)
def _sorted_in_direction(table: NamedTable, _: Cue, sorting: Sorting) -> Iterator[Sorting]:
    yield sorting


@RULES.rule(Sorting, "by", Measure)
@RULES.rule(Sorting, "by", Mention)
@RULES.rule(Sorting, Measure)
@RULES.rule(Sorting, Mention)
def _direction_then_key(table: NamedTable, sorting: Sorting, *rest: Cue | Mention | Measure) -> Iterator[Sorting]:
    (term, descending), key = sorting.keys[0], rest[-1]
    if term is None and not isinstance(key, Cue):
        yield from (Sorting(((term, descending),)) for term in _terms(key))


@RULES.rule("by", Measure, cost=COSTS.implied)
@RULES.rule("by", Mention, cost=COSTS.implied)
@RULES.rule("sort", Measure)
@RULES.rule("sort", Mention)
def _key(table: NamedTable, cue: Cue, key: Mention | Measure) -> Iterator[Sorting]:
    return (Sorting(((term, None),), weak=cue.role == "by") for term in _terms(key))


@RULES.rule(Sorting, "alphabetical")
@RULES.rule(Sorting, "direction")
def _key_then_direction(table: NamedTable, sorting: Sorting, cue: Cue) -> Iterator[Sorting]:
    term, descending = sorting.keys[-1]
    if descending is None:
        yield Sorting((*sorting.keys[:-1], (term, cue.value == "max")))


@RULES.rule(Sorting, "comma", "then", Mention)
@RULES.rule(Sorting, "and", "then", Mention)
@RULES.rule(Sorting, "then", Mention)
@RULES.rule(Sorting, "and", Mention, cost=COSTS.implied)
def _next_key(table: NamedTable, sorting: Sorting, *rest: Cue | Mention) -> Iterator[Sorting]:
    term, descending = sorting.keys[0]
    # Whether a stated direction carries over to the next key is unclear.
    if len(sorting.keys) == 1 and term and not descending and not sorting.weak and isinstance(rest[-1], Mention):
        yield from (Sorting((*sorting.keys, (second, None))) for second in _terms(rest[-1]))
