"""Makes a flat query count each row once: joins that would repeat rows become `EXISTS`, or a distinct count."""

from dataclasses import replace
from operator import ge, gt, le, lt
from typing import Any

from sense_runtime.sql.english.assembly import aggregates, with_terms
from sense_runtime.sql.english.clauses import BeyondScope, Related, require
from sense_runtime.sql.english.grammar.measures import EXTREMES
from sense_runtime.sql.english.keys import Path, path_to, rooted
from sense_runtime.sql.english.query import Aggregate, Condition, Exists, Field, Join, Order, Query, Term, Test
from sense_runtime.sql.english.scope import Scope

_NO_ROW = "it sets conditions on one column that no single row can meet together"
_COMPARE = {">": gt, ">=": ge, "<": lt, "<=": le}


def nest(scope: Scope, flat: Query, absent: list[Exists], both: bool) -> Query:
    """`both` says that the question has that word, which allows an intersection."""
    mixed = any(len({test.term for test in one.tests}) > 1 for one in flat.conditions)
    require(len(flat.conditions) <= 1 or not mixed, "it is unclear how its 'and' and 'or' nest")
    listed = any(test.operator == "in" and len(test.values) > 1 for one in flat.conditions for test in one.tests)
    require(not (both and listed), "it is unclear what 'both' asks for")
    again = any(join.table in flat.tables for exists in absent for join in exists.joins[:1])
    require(not again, "it is unclear how far its 'not' reaches")
    figures = aggregates(flat)
    root = flat.group[0].table if flat.group else figures[0].table if figures else flat.table
    joins = rooted(flat.joins, root)
    needed = {
        term.table for term in (*flat.select, *flat.group, *flat.within, *figures, *(key.term for key in flat.order))
    }
    needed |= {exists.joins[0].source for exists in absent}
    core = {join for table in needed for join in path_to(joins, table)}
    core |= {join for join in joins if all(step in core or _is_single(step) for step in path_to(joins, join.table))}
    conditions, related = list(flat.conditions), list(absent)
    for first in (join for join in joins if join not in core and set(path_to(joins, join.source)) <= core):
        branch = tuple(join for join in joins if first in path_to(joins, join.table))
        tables = {join.table for join in branch}
        inside = [one for one in conditions if one.tables & tables]
        conditions = [one for one in conditions if one not in inside]
        require(all(one.tables <= tables | {root} | {join.table for join in core} for one in inside))
        related += _exists(branch, inside)
    kept = tuple(join for join in joins if join in core)
    query = replace(flat, table=root, joins=kept, conditions=tuple(conditions), related=tuple(related))
    _check_negation(scope, query)
    return _intersected(_settled(_counted_once(scope, query)), both)


def absence(absent: Related, joins: Path) -> Exists:
    require(sum(join.source == absent.tables[0] for join in joins) == 1, "it is unclear how far its 'not' reaches")
    require(not any(one.on_groups or one.tests[0].negated for one in absent.conditions))
    require(len(_alternatives(absent.conditions)) == 1, _NO_ROW)
    return Exists(joins, tuple(absent.conditions), negated=True)


def _is_single(join: Join) -> bool:
    return join.to_parent and not join.fans_out


def _exists(branch: Path, conditions: list[Condition]) -> list[Exists]:
    tests = [test for condition in conditions for test in condition.tests]
    # A customer who did not order in May is one with no such order, and not one with an order in June.
    if any(test.negated for test in tests) and branch[0].fans_out:
        if len(tests) > 1:
            raise BeyondScope("it is unclear how far its 'not' reaches")
        return [Exists(branch, (Condition((replace(tests[0], negated=False),)),), negated=True)]
    # "Both red and blue" takes two related rows.
    return [Exists(branch, tuple(each)) for each in _alternatives(conditions)]


def _check_negation(scope: Scope, query: Query) -> None:
    """That a key occurs in a row which is not late does not mean that it occurs in no late row."""
    negated = {test.term.table for one in query.conditions for test in one.tests if test.negated and test.values}
    for term in query.select:
        field = term.field if isinstance(term, Aggregate) else term
        if field and field.table in negated and field.key and not field.unique:
            raise BeyondScope("it is unclear whether its 'not' speaks of one row or of all rows with the same key")


def _alternatives(conditions: list[Condition]) -> list[list[Condition]]:
    """The conditions as they are, or as two sets where two of them exclude one another."""
    for term in dict.fromkeys(condition.tests[0].term for condition in conditions):
        rivals = list(dict.fromkeys(one for one in conditions if one.tests[0].term == term))
        if len(rivals) > 1 and not _narrow_one_another([test for one in rivals for test in one.tests]):
            require(len(rivals) == 2 and not any(one.tests[0].negated for one in rivals), _NO_ROW)
            rest = [one for one in conditions if one not in rivals]
            require(len(_alternatives(rest)) == 1, _NO_ROW)
            return [[*rest, rival] for rival in rivals]
    return [conditions]


def _narrow_one_another(tests: list[Test]) -> bool:
    if all(test.negated for test in tests):
        return True
    lower = [test.values[0] for test in tests if test.operator in (">", ">=") and test.values and not test.negated]
    upper = [test.values[0] for test in tests if test.operator in ("<", "<=") and test.values and not test.negated]
    bounds: list[Any] = [*lower, *upper]
    return len(tests) == 2 and len(lower) == len(upper) == 1 and bool(bounds[0] < bounds[1])


def _settled(query: Query) -> Query:
    """Groups that tie come in the order of their key, so that the same question always gets the same rows."""
    if not query.group or not query.order or any(key.term in query.group for key in query.order):
        return query
    return replace(query, order=(*query.order, Order(query.group[0], query.order[0].descending)))


def _intersected(query: Query, both: bool) -> Query:
    """For "cities with both a farm and a shop", the values that each set of conditions gives."""
    first, *others = _alternatives(list(query.conditions))
    if not others:
        return query
    shared = query.select and not any(
        isinstance(term, Aggregate) or (term.unique and term.table == query.table) for term in query.select
    )
    require(both and shared and not query.order and not query.group, _NO_ROW)
    query = replace(query, distinct=False)
    return replace(query, conditions=tuple(first), intersect=replace(query, conditions=tuple(others[0])))


def _counted_once(scope: Scope, query: Query) -> Query:
    outer = _zero_matters(query)
    if outer:
        plain = all(one.on_groups or one.tables == {query.table} for one in query.conditions)
        if not plain or any(exists.joins[0].source != query.table for exists in query.related):
            raise BeyondScope("it asks for the fewest of certain rows, which takes a nested query")

    def once(term: Term) -> Term:
        if isinstance(term, Field) or term.distinct or term.function in EXTREMES:
            return term
        repeating = [join for join in rooted(query.joins, term.table) if join.fans_out]
        if term.function != "count":
            if not all(_pairs_once(scope, query, join) for join in repeating):
                raise BeyondScope("its joins would count some amounts more than once")
            return term
        if not repeating:
            reaching = path_to(query.joins, term.table)
            return Aggregate("count", reaching[-1].far[0]) if outer and reaching else term
        identity = scope[term.table].identity
        require(len(identity) == 1, "its joins would count some rows more than once")
        return Aggregate("count", identity[0], distinct=True)

    return replace(with_terms(query, once), keeps_unmatched=outer)


def _pairs_once(scope: Scope, query: Query, into: Join) -> bool:
    """Whether a junction table pairs a row with a group once at the most."""
    identity = set(scope[into.table].identity)
    onward = [join for join in rooted(query.joins, into.table) if join.source == into.table and join.to_parent]
    grouped = [field for join in onward if set(join.far) <= set(query.group) for field in join.near]
    return bool(identity) and identity <= {*into.far, *grouped, *query.group}


def _zero_matters(query: Query) -> bool:
    """Whether a row with no related rows could be an answer: "the fewest", "fewer than three"."""

    def is_related_count(term: Term) -> bool:
        path = path_to(query.joins, term.table)
        return isinstance(term, Aggregate) and term.function == "count" and any(not join.to_parent for join in path)

    tests = [test for one in query.conditions for test in one.tests if is_related_count(test.term)]
    fewest = any(is_related_count(key.term) and not key.descending for key in query.order)
    return bool(query.limit and fewest) or any(map(_admits_zero, tests))


def _admits_zero(test: Test) -> bool:
    compare = _COMPARE.get(test.operator)
    if not test.values:
        return False
    value: Any = test.values[0]
    return bool(compare(0, value) if compare else 0 in test.values) != test.negated
