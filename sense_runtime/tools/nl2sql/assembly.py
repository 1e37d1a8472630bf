"""Turns the clauses of a reading into a query, or refuses them where they leave its meaning open."""

from typing import Any

from sense_runtime.tools.nl2sql.clauses import NEEDS_JOIN, BeyondScope, Clauses, Refusal
from sense_runtime.tools.nl2sql.grammar.measures import EXTREMES
from sense_runtime.tools.nl2sql.query import COUNT, Aggregate, Condition, Field, Order, Query, Term, Test
from sense_runtime.tools.nl2sql.symbols import Sorting
from sense_runtime.tools.nl2sql.vocabulary import NamedTable


def assemble(table: NamedTable, clauses: Clauses) -> Query:
    _check_conditions(clauses)
    outputs = list(dict.fromkeys(clauses.outputs))
    order, limit = _order(table, clauses, outputs)
    group = _group(table, clauses, outputs, order)
    _check_outputs(table, clauses, outputs, limit)
    if not outputs and not group and "everything" not in clauses.roles:
        outputs = list(table.label)
    select = (*(field for field in group if field not in outputs), *outputs)
    if select and set(select) <= _fixed(clauses):
        raise Refusal("it would only return a value that it already states")
    if any(grouping.needs_join for grouping in clauses.groupings):
        raise BeyondScope(NEEDS_JOIN)
    distinct = "distinct" in clauses.roles and not group
    return Query(table.table.id, select, tuple(clauses.conditions), group, order, limit, distinct)


def _check_outputs(table: NamedTable, clauses: Clauses, outputs: list[Term], limit: int | None) -> None:
    figures = any(isinstance(term, Aggregate) for term in outputs)
    if not outputs and not clauses.names_rows:
        raise Refusal("it does not say what to return")
    if "everything" in clauses.roles and outputs:
        raise Refusal("it asks for every column and for particular ones")
    one_row = limit or any(_names_a_row(table, condition) for condition in clauses.conditions)
    if clauses.computed and len(outputs) == 1 and not one_row and not clauses.groupings:
        raise Refusal("it is unclear whether it asks for each row's value or for one figure")
    # "How many staff does Ann have" is not about the one row that is called Ann.
    alone = any(field.unique for field in table.label) or any(
        k.table == table.table.id for k in table.table.foreign_keys
    )
    if COUNT in outputs and table.label and alone and _fixed(clauses).issuperset(table.label):
        raise Refusal("it would count the one row that it names, so it probably means rows that refer to that one")
    if "overall" in clauses.roles and not figures:
        raise Refusal("it is unclear what to add up")
    if "distinct" in clauses.roles and figures and all(isinstance(term, Aggregate) for term in outputs):
        raise Refusal("it is unclear what has to be distinct")


def _fixed(clauses: Clauses) -> set[Term]:
    """The terms that a condition sets to one value."""
    tests = [condition.tests[0] for condition in clauses.conditions if len(condition.tests) == 1]
    return {test.term for test in tests if test.operator == "in" and len(test.values) == 1 and not test.negated}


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
        raise BeyondScope("it asks for something that is absent, which takes a subquery")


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
            raise BeyondScope("it asks for the first rows of each group, which takes a window")
        return (Order(clauses.rankings[0].term, clauses.rankings[0].descending),), take.count if take else 1
    if not clauses.sortings:
        if take or "sortVerb" in clauses.roles:
            raise Refusal("it does not say which rows come first")
        return (), None
    sorting = clauses.sortings[0]
    default = take.descending if take else None
    told = "sortVerb" in clauses.roles
    if sorting.weak and default is None and not told:
        raise Refusal("it is unclear what 'by' asks for")
    # "The top countries by amount" adds amounts up, where "the top orders by amount" does not.
    if sorting.weak and take and isinstance(sorting.keys[0][0], Field) and not clauses.names_rows:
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
    tested = [*(key.term for key in order), *(condition.tests[0].term for condition in clauses.conditions)]
    hidden = [term for term in tested if isinstance(term, Aggregate)]
    stated = tuple(dict.fromkeys(field for grouping in clauses.groupings for field in grouping.fields))
    group = stated or plain
    if not shown and not hidden:
        if stated or "each" in clauses.roles:
            raise Refusal("it does not say what to work out for each group")
        return ()
    if sum(term.function == "count" for term in shown) > 1:
        raise Refusal("it asks for several counts, which may be over different rows")
    if clauses.groupings and not stated:
        raise Refusal("it asks for a figure for each row of the table that it is worked out from")
    if not group and (hidden or order or "each" in clauses.roles):
        raise Refusal("it does not say what to group by")
    if not set(plain) <= set(group) or any(isinstance(key.term, Field) and key.term not in group for key in order):
        raise Refusal("it mixes single rows with figures for groups")
    # "Each kind and its count" implies groups; "the highest price and its name" does not.
    if plain and not stated and not hidden and (outputs[0] in shown or any(t.function in EXTREMES for t in shown)):
        raise Refusal("it mixes single rows with figures for the whole table")
    _check_group(table, clauses, group, counted=any(term.function == "count" for term in (*shown, *hidden)))
    return group


def _check_group(table: NamedTable, clauses: Clauses, group: tuple[Field, ...], counted: bool) -> None:
    if _fixed(clauses).intersection(group):
        raise Refusal("it groups by a column that it also sets to one value")
    identified = any(field.unique and (field.key or field in table.label) for field in group)
    # Beside a key to other rows, "name" is more likely the name of those.
    mixed = not set(group).isdisjoint(table.label) and not set(group) <= set(table.label)
    if mixed or (identified and counted):
        raise Refusal("its groups would be single rows, so it probably means rows of another table")
