"""Derives the grain of each SELECT: which columns determine which rows, as functional dependencies.

They come from keys and column profiles, from equalities in ON and WHERE, and from GROUP BY, DISTINCT and row_number().
A subquery that only joins and filters is seen through, so its tables count as tables of the query that reads it.
An outer join's equalities are taken to hold in every row, which can hide a fault but never invents one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from sqlglot import exp
from sqlglot.optimizer.scope import Scope, find_all_in_scope, walk_in_scope

from sense_runtime.artifacts.catalog import Catalog, Column, Table
from sense_runtime.lazy import lazy
from sense_runtime.sql.lint.dependencies import ROW, Attribute, Dependencies, under
from sense_runtime.sql.lint.statement import normalize, stored_table

EQUALITIES = (exp.EQ, exp.NullSafeEQ)


@dataclass(frozen=True)
class Origin:
    """The stored column whose values a query's column passes on unchanged."""

    table: Table
    column: Column


@dataclass
class Relation:
    """What is known of a table or of a query's result. With the defaults, nothing is known."""

    dependencies: Dependencies = field(default_factory=Dependencies)
    rows: list[Attribute] = field(default_factory=lambda: [(ROW,)])
    """The row identities that together make up one of its rows: its own, or one for each relation that it joins."""
    owners: dict[str, set[Attribute]] = field(default_factory=dict)
    """For each column, the identities of the rows that its value comes from. By default, all of `rows`."""
    origins: dict[str, Origin] = field(default_factory=dict)
    table: Table | None = None
    block: "Block | None" = None
    """The SELECT that it is the result of, if that is seen through."""


class Block:
    """One SELECT, and the dependencies that hold in its joined and filtered rows before any grouping."""

    def __init__(self, scope: Scope, select: exp.Select, sources: dict[str, Relation]) -> None:
        self.scope = scope
        self.select = select
        self.sources = sources
        self.rows = [row for alias, source in sources.items() for row in under((alias,), source.rows)]
        self.joins: list[exp.Join] = list(scope.find_all(exp.Join))
        clauses = [select.args.get("where"), *(join.args.get("on") for join in self.joins)]
        self.conditions = [condition for clause in clauses for condition in _conjuncts(clause)]
        self.dependencies = Dependencies()
        for alias, source in sources.items():
            self.dependencies.include(source.dependencies, alias)
        for column in self.columns(select):
            self.dependencies.add([(column.table, ROW)], [(column.table, column.name)])
        for condition in self.conditions:
            self._add_equality(condition, self.dependencies)
        for join in self.joins:
            if join.method == "ASOF" and (on := join.args.get("on")):
                left = [self.attribute(one) for one in self.columns(on) if one.table != join.alias_or_name]
                self.dependencies.add(left, [(join.alias_or_name, ROW)])

    def columns(self, node: exp.Expr) -> list[exp.Column]:
        """Return the columns under `node` that belong to this SELECT's own sources."""
        return [column for column in find_all_in_scope(node, exp.Column) if column.table in self.sources]

    @lazy
    def laterals(self) -> dict[str, set[str]]:
        """The sources, such as an unnest, that are computed anew for each row of others, and those others' aliases."""
        found = {}
        for alias, (node, _) in self.scope.selected_sources.items():
            own = {one.alias_or_name for one in node.find_all(exp.Table, exp.Subquery)}
            if referred := {one.table for one in node.find_all(exp.Column)}.intersection(self.sources) - own:
                found[alias] = referred
        return found

    def origin(self, node: exp.Expr) -> Origin | None:
        node = unwrap(node)
        source = self.sources.get(node.table) if isinstance(node, exp.Column) else None
        return source.origins.get(node.name) if source else None

    def owners(self, node: exp.Expr) -> set[Attribute]:
        """Return the identities of the rows that an expression takes its value from. A CASE's tests do not count."""
        if node.find(exp.Query, exp.Window) or any(one.table in self.laterals for one in self.columns(node)):
            return set(self.rows)
        found: set[Attribute] = set()
        for one in walk_in_scope(node, prune=_is_test):
            if isinstance(one, exp.Column) and not _is_test(one) and (source := self.sources.get(one.table)):
                found.update(under((one.table,), source.owners.get(one.name, source.rows)))
        return found

    def attribute(self, node: exp.Expr) -> Attribute:
        """Return the attribute for a column or an expression, and record what determines an expression."""
        node = unwrap(node)
        if isinstance(node, exp.Column) and node.table in self.sources:
            return (node.table, node.name)
        attribute = (f"<{hash(node)}>",)
        if isinstance(node, exp.Window) and isinstance(node.this, exp.RowNumber):
            partition = map(self.attribute, node.args.get("partition_by") or ())
            self.dependencies.add([attribute, *partition], [(ROW,)])
        if not self._varies(node):
            self.dependencies.add(map(self.attribute, self.columns(node)), [attribute])
        return attribute

    @lazy
    def group_by(self) -> list[exp.Expr] | None:
        """The grouping expressions, or None if the SELECT does not aggregate."""
        group = self.select.args.get("group")
        if group and group.args.get("all"):
            return [one.unalias() for one in self.select.selects if not any(map(is_aggregate, walk_in_scope(one)))]
        if group:
            nested = (exp.Group, exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple)
            parts = group.walk(prune=lambda node: not isinstance(node, nested))
            return [node for node in parts if not isinstance(node, nested)]
        return [] if any(map(is_aggregate, self.scope.walk())) else None

    @lazy
    def result(self) -> Relation:
        """The SELECT's result, as a query that reads it sees it."""
        outputs = {one.alias_or_name: one.unalias() for one in self.select.selects}
        origins = {name: origin for name, node in outputs.items() if (origin := self.origin(node))}
        dependencies = self._result_dependencies(outputs)
        if self.group_by is not None or self.select.args.get("distinct") or not self.rows:
            return Relation(dependencies, origins=origins)
        dependencies.add([(ROW,)], self.rows)
        dependencies.add(self.rows, [(ROW,)])
        owners = {name: self.owners(node) for name, node in outputs.items()}
        return Relation(dependencies, self.rows, owners, origins, block=self)

    def _result_dependencies(self, outputs: dict[str, exp.Expr]) -> Dependencies:
        found, row = Dependencies(), [(ROW,)]
        for name, node in outputs.items():
            found.add([attribute := self.attribute(node)], [(name,)])
            found.add([(name,)], [attribute])
            found.add(row, [attribute])
        for key in self._result_keys(list(outputs.values())):
            found.add(map(self.attribute, key), row)
        for clause in ("having", "qualify"):
            for condition in _conjuncts(self.select.args.get(clause)):
                self._add_equality(condition, found)
        found.include(self.dependencies)
        return found

    def _result_keys(self, outputs: list[exp.Expr]) -> Iterator[Sequence[exp.Expr]]:
        if self.group_by is not None and not self.scope.find(exp.Rollup, exp.Cube, exp.GroupingSets):
            yield self.group_by
        if distinct := self.select.args.get("distinct"):
            yield distinct.args["on"].expressions if distinct.args.get("on") else outputs
        if (limit := self.select.args.get("limit")) and limit.expression == exp.Literal.number(1):
            yield []

    def _add_equality(self, condition: exp.Expr, dependencies: Dependencies) -> None:
        if isinstance(condition, EQUALITIES):
            sides = [condition.this, condition.expression]
        elif isinstance(condition, exp.In) and len(condition.expressions) == 1:
            sides = [condition.this, condition.expressions[0]]
        else:
            return
        left, right = map(self.attribute, sides)
        dependencies.add([left], [right])
        dependencies.add([right], [left])

    def _varies(self, node: exp.Expr) -> bool:
        """Whether the expression depends on more than this row's own columns."""
        queries = [one for one in self.scope.subquery_scopes if one.is_correlated_subquery]
        return any(
            is_aggregate(one) or isinstance(one, exp.Window) or any(one is query.expression for query in queries)
            for one in walk_in_scope(node)
        )


def analyze(scopes: Sequence[Scope], catalog: Catalog) -> list[Block]:
    """Return a block for each SELECT among the scopes, which come innermost first."""
    blocks: dict[Scope, Block] = {}

    def relation(node: exp.Expr, source: exp.Expr | Scope) -> Relation:
        if isinstance(source, Scope) and source in blocks and not (node.args.get("pivots") or _renames(node)):
            return blocks[source].result
        table = stored_table(source, catalog)
        return _stored(table) if table else Relation()

    for scope in scopes:
        if isinstance(select := scope.expression, exp.Select):
            sources = {alias: relation(*found) for alias, found in scope.selected_sources.items()}
            blocks[scope] = Block(scope, select, sources)
    return list(blocks.values())


def is_aggregate(node: exp.Expr) -> bool:
    """Whether the node aggregates a group, as opposed to a window."""
    return isinstance(node, exp.AggFunc) and window_of(node) is None


def window_of(call: exp.Expr) -> exp.Window | None:
    while call.arg_key == "this" and isinstance(call.parent, exp.Filter | exp.IgnoreNulls | exp.RespectNulls):
        call = call.parent
    return call.parent if call.arg_key == "this" and isinstance(call.parent, exp.Window) else None


def unwrap(node: exp.Expr) -> exp.Expr:
    """Strip brackets, and the COALESCE of namesakes that SQLGlot writes for a USING column."""
    while isinstance(node, exp.Paren) or (
        isinstance(node, exp.Coalesce)
        and all(isinstance(one, exp.Column) and one.name == node.this.name for one in node.iter_expressions())
    ):
        node = node.this
    return node


def _stored(table: Table) -> Relation:
    origins = {normalize(column.name): Origin(table, column) for column in table.columns}
    relation = Relation(origins=origins, table=table)
    keys = [(column.name,) for column in table.columns if column.distinct == table.rows]
    for key in [*keys, table.primary_key] if table.primary_key else keys:
        relation.dependencies.add([(normalize(name),) for name in key], [(ROW,)])
    relation.dependencies.add([(ROW,)], [(name,) for name in origins])
    if table.rows <= 1:
        relation.dependencies.add([], [(ROW,)])
    return relation


def _renames(node: exp.Expr) -> bool:
    return isinstance(node, exp.Table) and bool(node.alias_column_names)


def _conjuncts(clause: exp.Expr | None) -> Iterator[exp.Expr]:
    if isinstance(clause, exp.Where | exp.Having | exp.Qualify | exp.Paren):
        yield from _conjuncts(clause.this)
    elif isinstance(clause, exp.And):
        for part in clause.flatten():
            yield from _conjuncts(part)
    elif clause:
        yield clause


def _is_test(node: exp.Expr) -> bool:
    return node.arg_key == "this" and isinstance(node.parent, exp.If | exp.Case)
