"""Rewrites SQL on a model's logical tables and fields as DuckDB SQL on the pack's tables."""

import sqlglot
from sqlglot import exp

from sense_pipelines.sources.definitions.model import Element, LogicalModel, LogicalTable, StoredQuery
from sense_runtime.artifacts.catalog import Table
from sense_runtime.errors import SenseError
from sense_runtime.sql.query import Field
from sense_runtime.sql.schema import Schema
from sense_runtime.sql.semantics.declarations import DIALECT

_FIELD = "field"
_OWNER = "owner"


class LogicalSql:
    def __init__(self, model: LogicalModel, schema: Schema) -> None:
        self._model, self._schema = model, schema

    def stored(self, table: LogicalTable) -> Table:
        try:
            return table.stored(self._schema.catalog)
        except SenseError as error:
            raise SenseError(f"It reads '{table.name}'. {error}") from None

    def expand(self, element: Element, table: LogicalTable | None, enclosing: tuple[Element, ...] = ()) -> exp.Expr:
        """The expression, with each logical name replaced by its definition, down to stored columns."""
        if element in enclosing:
            raise SenseError(f"'{element.name}' is defined by itself.")
        tree = parse(element.sql, element.dialect)
        if tree.find(exp.Query):
            raise SenseError("It holds a subquery.")
        for aggregate in tree.find_all(exp.AggFunc) if table else ():
            aggregate.meta[_OWNER] = table and self.stored(table).id
        inside = (*enclosing, element)
        return tree.transform(lambda node: self._column(node, table, inside) if isinstance(node, exp.Column) else node)

    def grain(self, tree: exp.Expr) -> str:
        """The table whose rows an aggregate or a condition is about: the one whose keys lead to all that it reads."""
        read = dict.fromkeys(field.table for field in fields_in(tree))
        owners = [node.meta[_OWNER] for node in tree.find_all(exp.AggFunc) if _OWNER in node.meta]
        if not read and not owners and len(self._model.tables) == 1:
            return self.stored(self._model.tables[0]).id
        for table in (*owners[:1], *read):
            if read.keys() <= set(self._schema.parents(table)):
                return str(table)
        raise SenseError(f"There is no telling which table's rows {tree.sql(DIALECT)} is about.")

    def write(self, tree: exp.Expr, table: str = "") -> str:
        """The columns of `table` have bare names, and all others are qualified."""

        def qualified(node: exp.Expr) -> exp.Expr:
            if not (field := field_of(node)) or field.table == table:
                return node
            name = self._name(self._schema.tables[field.table])
            return exp.column(field.column, table=name.name, db=name.db or None)

        return _duckdb(tree.transform(qualified))

    def statement(self, query: StoredQuery) -> str:
        """Each logical table becomes the stored one, with whichever logical fields the statement names."""
        tree = parse(query.sql, query.dialect)
        named = {column.name.lower() for column in tree.find_all(exp.Column)}
        own = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
        for node in list(tree.find_all(exp.Table)):
            if not node.name or (node.name.lower() in own and not node.db):
                continue
            # Snowflake marks a logical table with two underscores, where its name alone would be ambiguous.
            logical = None if node.db else self._model.table(node.name.removeprefix("__"))
            physical = (
                one for one in self._model.tables if [*map(str.lower, one.relation[-1:])] == [node.name.lower()]
            )
            stored = self.stored(logical or next(physical, LogicalTable(node.name, (node.db, node.name))))
            source = self._with_fields(logical, stored, named) if logical else self._name(stored)
            is_same = isinstance(source, exp.Table) and not node.alias and source.name.lower() == node.name.lower()
            node.replace(source if is_same else exp.alias_(source, node.alias_or_name, table=True))
        return _duckdb(tree)

    def _with_fields(self, logical: LogicalTable, stored: Table, named: set[str]) -> exp.Expr:
        fields = {}
        for element in (one for one in logical.elements if one.name.lower() in named and one.kind != "metric"):
            tree = self.expand(element, logical)
            if (field := field_of(tree)) and element.is_date and field.kind != "date":
                tree = exp.cast(tree, "DATE")
            elif field and field.column.lower() == element.name.lower():
                continue
            if any(one.table != stored.id for one in fields_in(tree)):
                raise SenseError(f"The field '{element.name}' reads another table.")
            fields[element.name.lower()] = exp.alias_(tree, element.name)
        if not fields:
            return self._name(stored)
        hidden = [exp.column(one.name) for one in stored.columns if one.name.lower() in fields]
        return exp.select(exp.Star(except_=hidden), *fields.values()).from_(self._name(stored)).subquery()

    def _column(self, column: exp.Column, table: LogicalTable | None, enclosing: tuple[Element, ...]) -> exp.Expr:
        """Resolve a name. A stored column comes first in a field's own definition, and a logical one anywhere else."""
        user, name = enclosing[-1], column.name
        tables = self._tables(column, table)
        is_field = user.kind not in ("metric", "filter") and tables == [table]
        # Outside an aggregate a metric's name is meant, and inside one a field's.
        wants_metric = user.kind == "metric" and not column.find_ancestor(exp.AggFunc)
        logical = [
            (element, owner)
            for owner, elements in [*((one, one.elements) for one in tables), (None, self._model.metrics)]
            for element in elements
            if element.name.lower() == name.lower() and element != user and (element.kind == "metric") == wants_metric
        ]
        stored = [] if logical and not is_field else self._stored_columns(tables, name)
        if len(stored or logical) > 1 and len(tables) > 1:
            raise SenseError(f"Several tables have a field '{name}'.")
        if stored:
            found = exp.column(stored[0].column)
            found.meta[_FIELD] = stored[0]
            return found
        if not logical:
            raise SenseError(f"The pack has no column '{name}'.")
        tree = self.expand(*logical[0], enclosing)
        return exp.paren(tree) if column.parent and isinstance(tree, exp.Binary | exp.Unary | exp.Predicate) else tree

    def _tables(self, column: exp.Column, table: LogicalTable | None) -> list[LogicalTable]:
        if not column.table:
            return [table] if table else self._model.tables
        if not (named := self._model.table(column.table)):
            raise SenseError(f"The model has no table '{column.table}'.")
        return [named]

    def _stored_columns(self, tables: list[LogicalTable], name: str) -> list[Field]:
        fields = (field for table in tables for field in self._schema.fields[self.stored(table).id].values())
        return list(dict.fromkeys(field for field in fields if field.column.lower() == name.lower()))

    def _name(self, table: Table) -> exp.Table:
        is_unique = self._schema.catalog.short_name(table) == table.name
        return exp.table_(table.name, db=None if is_unique else table.source)


def field_of(tree: exp.Expr) -> Field | None:
    """The stored column, if an expanded expression is no more than that."""
    return tree.meta.get(_FIELD) if isinstance(tree, exp.Column) else None


def fields_in(tree: exp.Expr) -> list[Field]:
    return list(filter(None, map(field_of, tree.find_all(exp.Column))))


def parse(sql: str, dialect: str) -> exp.Expr:
    try:
        return sqlglot.parse_one(sql, dialect)
    except (sqlglot.errors.SqlglotError, RecursionError):
        raise SenseError("Its SQL does not parse.") from None


def _duckdb(tree: exp.Expr) -> str:
    try:
        return tree.sql(DIALECT, comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE)
    except sqlglot.errors.UnsupportedError as error:
        raise SenseError(f"Its SQL cannot be translated to DuckDB's: {error}") from None
