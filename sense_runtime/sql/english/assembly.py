"""Decides what a reading returns, groups by and sorts by, or refuses it where its meaning stays open."""

from collections.abc import Callable
from dataclasses import replace

from sense_runtime.sql.english.clauses import BeyondScope, Clauses, require
from sense_runtime.sql.english.grammar.measures import EXTREMES
from sense_runtime.sql.english.keys import Path, path_to, rooted
from sense_runtime.sql.english.query import COUNT, Aggregate, Condition, Field, Order, Query, Term
from sense_runtime.sql.english.scope import Scope
from sense_runtime.sql.english.symbols import Sorting


class Assembly:
    """The result is a flat query: it has every join of the tree, whether or not that repeats rows."""

    def __init__(self, scope: Scope, clauses: Clauses, joins: Path) -> None:
        self._scope = scope
        self._clauses = _lifted(clauses, joins)
        self._joins = joins
        self._head = (clauses.subjects or clauses.present.tables)[0]

    def query(self) -> Query:
        clauses = self._clauses
        outputs = list(dict.fromkeys(clauses.outputs))
        if counted := self._groups_counted(outputs):
            listed = replace(clauses, outputs=list(counted), subjects=[counted[0].table, *clauses.subjects])
            return replace(Assembly(self._scope, listed, self._joins).query(), counted=True)
        order, limit = self._order(outputs)
        distinct = "distinct" in clauses.roles
        query = Query(self._head, tuple(outputs), tuple(clauses.present.conditions), (), order, limit, distinct)
        query = self._with_counts(replace(query, joins=rooted(self._joins, self._head)))
        self._check_outputs(query)
        if clauses.rankings and clauses.groupings:
            return self._ranked_within(query)
        query = self._grouped(query) if aggregates(query) else self._listed(query)
        restated = query.select and set(query.select) <= _fixed(query)
        require(not restated, "it would only return a value that it already states")
        return query

    def _groups_counted(self, outputs: list[Term]) -> tuple[Field, ...]:
        """For "how many customers have over five orders", the columns that tell those customers apart."""
        clauses, count = self._clauses, outputs[0] if len(outputs) == 1 else None
        if not isinstance(count, Aggregate) or count.function != "count" or not count.table:
            return ()
        tested = [test.term for one in clauses.present.conditions if one.on_groups for test in one.tests]
        if not tested or count in tested or clauses.groupings or clauses.rankings or clauses.sortings:
            return ()
        return () if count.field else self._scope[count.table].identity

    def _determines(self, table: str, other: str) -> bool:
        """Whether a row of `table` has one row of `other` at the most, by the keys and not by chance."""
        path = path_to(rooted(self._joins, table), other)
        return all(join.to_parent or join.far == self._scope[join.table].identity for join in path)

    def _with_counts(self, query: Query) -> Query:
        """Say what a bare count counts: what the question's other count does, or else the most numerous rows."""
        if COUNT not in (found := aggregates(query)):
            return query
        others = [one for one in found if one.function == "count" and one != COUNT]
        finest = [table for table in query.tables if all(self._determines(table, other) for other in query.tables)]
        require(others or finest, "it does not say what to count")
        count = others[0] if others else Aggregate("count", rows=finest[0])
        return with_terms(query, lambda term: count if term == COUNT else term)

    def _check_outputs(self, query: Query) -> None:
        clauses, outputs = self._clauses, query.select
        figures = [term for term in outputs if isinstance(term, Aggregate)]
        require(outputs or clauses.subjects or clauses.groupings, "it does not say what to return")
        require("everything" not in clauses.roles or not outputs, "it asks for every column and for particular ones")
        if clauses.computed and len(outputs) == 1 and not clauses.groupings and not query.order:
            one_row = any(self._names_a_row(condition, outputs[0].table) for condition in query.conditions)
            require(one_row, "it is unclear whether it asks for each row's value or for one figure")
        # "How many staff does Ann have" is not about the one row that is called Ann.
        for table in (self._scope[figure.rows] for figure in figures if figure.rows):
            own_key = any(key.table == table.table.id for key in table.table.foreign_keys)
            if table.label and (own_key or any(field.unique for field in table.label)):
                reason = "it would count the one row that it names, so it probably means rows that refer to that one"
                require(not _fixed(query).issuperset(table.label), reason)
        for counted in (one.field for one in figures if one.field and one.distinct):
            if (target := self._scope.column(counted).refers_to) and (label := self._scope[target.id].label):
                require(not _fixed(query).issuperset(label), "it would count the one row that it names")
        require("overall" not in clauses.roles or figures, "it is unclear what to add up")
        require(
            not query.distinct or not figures or len(figures) < len(outputs), "it is unclear what has to be distinct"
        )

    def _names_a_row(self, condition: Condition, table: str) -> bool:
        return all(
            test.operator == "in"
            and isinstance(test.term, Field)
            and (test.term.unique or test.term in self._scope[test.term.table].label)
            and self._determines(test.term.table, table)
            for test in condition.tests
        )

    def _order(self, outputs: list[Term]) -> tuple[tuple[Order, ...], int | None]:
        clauses = self._clauses
        require(len(clauses.rankings) + len(clauses.sortings) <= 1, "it asks for more than one order")
        require(len(clauses.takes) <= 1, "it asks for more than one order")
        take = clauses.takes[0] if clauses.takes else None
        if clauses.rankings:
            ranking = clauses.rankings[0]
            term = self._summed(ranking.term) if ranking.adds_up else ranking.term
            return (Order(term, ranking.descending),), take.count if take else ranking.count or 1
        told = "sortVerb" in clauses.roles
        if not clauses.sortings:
            require(not take and not told, "it does not say which rows come first")
            return (), None
        sorting, default = clauses.sortings[0], take.descending if take else None
        require(not sorting.weak or default is not None or told, "it is unclear what 'by' asks for")
        keys = [(term or self._sole_key(outputs, sorting), descending) for term, descending in sorting.keys]
        if sorting.weak and take and isinstance(keys[0][0], Field):
            # "The top countries by amount" adds amounts up, where "the top orders by amount" does not.
            require(clauses.subjects, "it is unclear whether to rank single rows or their totals")
            keys[0] = self._summed(keys[0][0]), keys[0][1]
        order = tuple(Order(term, bool(default if descending is None else descending)) for term, descending in keys)
        return order, take.count if take else None

    def _summed(self, term: Term) -> Term:
        """The sum of an amount where the thing that is ranked has several, as a customer or a category does."""
        if not isinstance(term, Field) or not term.is_amount:
            return term
        clauses = self._clauses
        fields = [one for one in clauses.outputs if isinstance(one, Field)]
        category = not clauses.subjects and fields and not any(one.unique or one == term for one in fields)
        return Aggregate("sum", term) if category or not self._determines(self._head, term.table) else term

    def _sole_key(self, outputs: list[Term], sorting: Sorting) -> Term:
        """What "in descending order" sorts by when it names no column."""
        keys = outputs or list(self._scope[self._head].label)
        if sorting.alphabetical:
            keys = [key for key in keys if isinstance(key, Field) and key.kind == "text"]
        require(len(keys) == 1, "it does not say what to sort by")
        return keys[0]

    def _listed(self, query: Query) -> Query:
        clauses = self._clauses
        require(not any(one.fields for one in clauses.groupings), "it does not say what to work out for each group")
        select = list(query.select)
        for table in (one.subject.table for one in clauses.groupings if one.subject):
            if not any(term.table == table for term in select):
                require(select and not clauses.computed, "it does not say what to work out for each group")
                select = [*self._scope[table].label, *select]
        if not select and "everything" not in clauses.roles:
            select = list(self._scope[self._head].label)
        if query.limit and query.limit > 1:
            reason = "it is unclear whether to rank single rows or their totals"
            require(all(self._determines(self._head, key.term.table) for key in query.order), reason)
        # "Which cities have a shop" asks for each city once.
        of_values = not clauses.subjects and not query.order and len(select) == 1
        once = of_values and isinstance(select[0], Field) and not select[0].unique and not select[0].is_amount
        tests = [test for condition in query.conditions for test in condition.tests]
        if once and any(test.negated and test.values and test.term not in select for test in tests):
            raise BeyondScope("it is unclear whether its 'not' speaks of one row or of all rows with the same value")
        query = replace(query, select=tuple(select), distinct=query.distinct or once)
        # Rows that tie come in the order of their key, so that the same question always gets the same rows.
        key = self._scope[self._head].identity
        if query.order and not query.distinct and len(key) == 1 and _may_tie(query.order[-1].term):
            query = replace(query, order=(*query.order, Order(key[0], descending=False)))
        return query

    def _ranked_within(self, query: Query) -> Query:
        """For "the tallest plant of each kind", the first rows of each group."""
        [grouping, *others] = self._clauses.groupings
        owner = self._scope[grouping.subject.table] if grouping.subject else None
        within = owner.identity if owner else grouping.fields
        select = query.select or self._scope[self._head].label
        single = all(self._determines(self._head, term.table) for term in (*within, query.order[0].term))
        if others or aggregates(query) or not (within and select and single) or query.distinct:
            raise BeyondScope("it asks for the first of each group, and it is unclear of which rows")
        require(not any(field.unique and field.table == self._head for field in within))
        shown = owner.label or within if owner else within
        return replace(query, select=tuple(dict.fromkeys([*shown, *select])), within=within)

    def _grouped(self, query: Query) -> Query:
        clauses = self._clauses
        plain = [term for term in query.select if isinstance(term, Field)]
        shown = [term for term in query.select if isinstance(term, Aggregate)]
        hidden = aggregates(replace(query, select=()))
        counts = {term for term in (*shown, *hidden) if term.function == "count"}
        require(len(counts) <= 1, "it asks for several counts, which may be over different rows")
        stated = [field for grouping in clauses.groupings for field in grouping.fields]
        entities = [grouping.subject.table for grouping in clauses.groupings if grouping.subject]
        if not clauses.groupings and (plain or hidden):
            entities = self._implied_entity(plain, [*shown, *hidden])
            # "Each kind and its count" implies groups; "the highest price and its name" does not.
            whole = not hidden and not entities and "each" not in clauses.roles and not query.distinct
            mixes = whole and (query.select[0] in shown or any(term.function in EXTREMES for term in shown))
            require(not mixes, "it mixes single rows with figures for the whole table")
            if hidden and shown and not plain and not set(shown) & set(hidden):
                raise BeyondScope("it asks for a figure over groups, which takes a nested query")
        names = [
            field
            for table in entities
            if not any(self._determines(table, field.table) for field in plain)
            for field in self._scope[table].label or self._scope[table].identity
        ]
        keys = [*stated, *(field for table in entities for field in self._scope[table].identity)]
        if stated:
            settled = [field.table for field in stated if field.unique] + entities
            loose = [
                one for one in plain if one not in stated and not any(self._determines(t, one.table) for t in settled)
            ]
            require(not loose, "it mixes single rows with figures for groups")
        group = tuple(dict.fromkeys([*keys, *names, *plain]))
        require(group or not (hidden or query.order or "each" in clauses.roles), "it does not say what to group by")
        sorted_by = [key.term for key in query.order if isinstance(key.term, Field) and key.term not in group]
        reason = "it mixes single rows with figures for groups"
        require(all(any(self._determines(table, key.table) for table in entities) for key in sorted_by), reason)
        self._check_group(query, group, counts)
        select = tuple(dict.fromkeys([*names, *(field for field in stated if field not in plain), *query.select]))
        return replace(query, select=select, group=(*group, *sorted_by), distinct=query.distinct and not shown)

    def _implied_entity(self, plain: list[Field], figures: list[Aggregate]) -> list[str]:
        """The table whose rows are the groups, where the question names one, or shows its name."""
        named = [field.table for field in plain if field in self._scope[field.table].label]
        for table in [*self._clauses.subjects[:1], *named]:
            apart = not any(self._determines(table, figure.table) for figure in figures)
            if apart and all(self._determines(table, field.table) for field in plain):
                return [table]
        return []

    def _check_group(self, query: Query, group: tuple[Field, ...], counts: set[Aggregate]) -> None:
        require(_fixed(query).isdisjoint(group), "it groups by a column that it also sets to one value")
        for count in counts:
            table = self._scope[count.table]
            single = bool(table.identity) and set(table.identity) <= set(group)
            single |= any(field.unique and field in table.label for field in group) or count.field in group
            # Beside a key to other rows, "name" is more likely the name of those.
            mixed = not set(group).isdisjoint(table.label) and not set(group) <= set(table.label)
            require(not single and not mixed, "its groups would be single rows")


def _lifted(clauses: Clauses, joins: Path) -> Clauses:
    """Where a key is joined to the column that it refers to, that column stands for both."""
    parents: dict[Term, Field] = {}
    for join in (join if join.to_parent else join.reversed() for join in joins):
        if len(join.near) == 1 and join.near[0].kind == join.far[0].kind and not join.fans_out:
            parents[join.near[0]] = join.far[0]
    conditions = [
        Condition(tuple(replace(test, term=parents.get(test.term, test.term)) for test in condition.tests))
        for condition in clauses.present.conditions
    ]
    return replace(
        clauses,
        present=replace(clauses.present, conditions=conditions),
        outputs=[parents.get(term, term) for term in clauses.outputs],
        groupings=[replace(one, fields=tuple(parents.get(f, f) for f in one.fields)) for one in clauses.groupings],
    )


def aggregates(query: Query) -> list[Aggregate]:
    tested = [test.term for condition in query.conditions for test in condition.tests]
    terms = [*query.select, *(key.term for key in query.order), *tested]
    return [term for term in terms if isinstance(term, Aggregate)]


def with_terms(query: Query, change: Callable[[Term], Term]) -> Query:
    return replace(
        query,
        select=tuple(dict.fromkeys(map(change, query.select))),
        order=tuple(replace(key, term=change(key.term)) for key in query.order),
        conditions=tuple(
            Condition(tuple(replace(test, term=change(test.term)) for test in one.tests)) for one in query.conditions
        ),
    )


def _may_tie(term: Term) -> bool:
    return isinstance(term, Field) and not term.unique


def _fixed(query: Query) -> set[Term]:
    """The terms that a condition sets to one value."""
    tests = [condition.tests[0] for condition in query.conditions if len(condition.tests) == 1]
    return {test.term for test in tests if test.operator == "in" and len(test.values) == 1 and not test.negated}
