"""Turns the clauses of a reading into a query, or refuses them where they leave its meaning open."""

from typing import Any

from sense_runtime.tools.nl2sql.clauses import Clauses, Refusal
from sense_runtime.tools.nl2sql.query import COUNT, Aggregate, Condition, Field, Order, Query, Term, Test
from sense_runtime.tools.nl2sql.symbols import Sorting
from sense_runtime.tools.nl2sql.vocabulary import NamedTable


def assemble(table: NamedTable, clauses: Clauses) -> Query:
    _check_conditions(clauses)
    outputs = list(dict.fromkeys(clauses.outputs))
    order, limit = _order(table, clauses, outputs)
    group = _group(table, clauses, outputs, order)
    if not outputs and not group:
        if not clauses.names_rows:
            raise Refusal("it does not say what to return")
        outputs = [] if "everything" in clauses.roles else list(table.label)
    elif "everything" in clauses.roles:
        raise Refusal("it asks for every column and for particular ones")
    one_row = limit or any(_names_a_row(table, condition) for condition in clauses.conditions)
    if clauses.computed and len(outputs) == 1 and not one_row and not clauses.groupings:
        raise Refusal("it is unclear whether it asks for each row's value or for one figure")
    distinct = "distinct" in clauses.roles and not group
    if distinct and any(isinstance(term, Aggregate) for term in outputs):
        raise Refusal("it is unclear what has to be distinct")
    select = (*(field for field in group if field not in outputs), *outputs)
    return Query(table.table.id, select, tuple(clauses.conditions), group, order, limit, distinct)


def _names_a_row(table: NamedTable, condition: Condition) -> bool:
    return all(
        test.operator == "in" and isinstance(test.term, Field) and (test.term.unique or test.term in table.label)
        for test in condition.tests
    )


def _check_conditions(clauses: Clauses) -> None:
    tests = [test for condition in clauses.conditions for test in condition.tests]
    for term in {test.term for test in tests}:
        on_term = [condition.tests for condition in clauses.conditions if condition.tests[0].term == term]
        if len(on_term) > 1 and not _narrow_one_another([test for group in on_term for test in group]):
            raise Refusal("it sets conditions on one column that no single row can meet together")
    if len(clauses.conditions) > 1 and any(len({test.term for test in each.tests}) > 1 for each in clauses.conditions):
        raise Refusal("it is unclear how its 'and' and 'or' nest")
    # That a customer has an order which is not late does not mean that they have no late order.
    keys = [term.field if isinstance(term, Aggregate) else term for term in clauses.outputs]
    if any(test.negated for test in tests) and any(key and key.key and not key.unique for key in keys):
        raise Refusal("it asks for something that is absent, which takes a subquery")


def _narrow_one_another(tests: list[Test]) -> bool:
    if all(test.negated for test in tests):
        return True
    lower = [test.values[0] for test in tests if test.operator in (">", ">=") and not test.negated]
    upper = [test.values[0] for test in tests if test.operator in ("<", "<=") and not test.negated]
    bounds: list[Any] = [*lower, *upper]
    return len(tests) == 2 and len(lower) == len(upper) == 1 and bool(bounds[0] < bounds[1])


def _order(table: NamedTable, clauses: Clauses, outputs: list[Term]) -> tuple[tuple[Order, ...], int | None]:
    if len(clauses.rankings) + len(clauses.sortings) > 1 or len(clauses.takes) > 1:
        raise Refusal("it asks for more than one order")
    take = clauses.takes[0] if clauses.takes else None
    if clauses.rankings:
        if any(grouping.fields for grouping in clauses.groupings):
            raise Refusal("it asks for the first rows of each group, which takes a window")
        return (Order(clauses.rankings[0].term, clauses.rankings[0].descending),), take.count if take else 1
    if not clauses.sortings:
        if take:
            raise Refusal("it does not say which rows come first")
        return (), None
    sorting = clauses.sortings[0]
    default = take.descending if take else None
    if sorting.weak and default is None:
        raise Refusal("it is unclear what 'by' asks for")
    # "The top countries by amount" adds amounts up, where "the top orders by amount" does not.
    if sorting.weak and isinstance(sorting.keys[0][0], Field) and not clauses.names_rows:
        raise Refusal("it is unclear whether to rank single rows or their totals")
    order = tuple(
        Order(term or _sole_key(table, outputs, sorting), bool(default if descending is None else descending))
        for term, descending in sorting.keys
    )
    return order, take.count if take else None


def _sole_key(table: NamedTable, outputs: list[Term], sorting: Sorting) -> Term:
    """What "in descending order" sorts by when it names no column."""
    keys = outputs or list(table.label)
    if sorting.alphabetical:
        keys = [key for key in keys if isinstance(key, Field) and key.kind == "text"]
    if len(keys) != 1:
        raise Refusal("it does not say what to sort by")
    return keys[0]


def _group(table: NamedTable, clauses: Clauses, outputs: list[Term], order: tuple[Order, ...]) -> tuple[Field, ...]:
    plain = tuple(term for term in outputs if isinstance(term, Field))
    shown = [term for term in outputs if isinstance(term, Aggregate)]
    on_groups = any(isinstance(key.term, Aggregate) for key in order) or any(c.on_groups for c in clauses.conditions)
    stated = tuple(dict.fromkeys(field for grouping in clauses.groupings for field in grouping.fields))
    if not shown and not on_groups:
        if stated or "each" in clauses.roles:
            raise Refusal("it does not say what to work out for each group")
        return ()
    if sum(term.function == "count" for term in shown) > 1:
        raise Refusal("it asks for several counts, which may be over different rows")
    if clauses.groupings and not stated:
        raise Refusal("it asks for a figure for each row of the table that it is worked out from")
    if not stated and not plain:
        if on_groups or order or "each" in clauses.roles:
            raise Refusal("it does not say what to group by")
        return ()
    group = stated or plain
    if not set(plain) <= set(group) or any(isinstance(key.term, Field) and key.term not in group for key in order):
        raise Refusal("it mixes single rows with figures for groups")
    if not stated and not on_groups and (outputs[0] in shown or any(term.function in ("max", "min") for term in shown)):
        raise Refusal("it mixes single rows with figures for the whole table")
    if any(field.unique and (field.key or field in table.label) for field in group) and COUNT in (
        *shown,
        *(key.term for key in order),
    ):
        raise Refusal("every group would be one row, so it probably means rows of another table")
    return group
