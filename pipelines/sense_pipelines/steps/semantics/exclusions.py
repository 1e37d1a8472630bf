"""Leaves out the definitions that read a table or a column which was excluded, or withheld as a credential.

They are no fault of their owner's, since one set of definitions may serve packs for several audiences. Left in, a bare
column name could also come to mean another table's column.
"""

from collections.abc import Iterable, Iterator, Sequence

import sqlglot
from sqlglot import exp

from sense_pipelines.sources.base import Fetched
from sense_pipelines.sources.names import NameSelection
from sense_runtime.artifacts.catalog import Catalog
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.pack.semantics import MetricSpec, Semantics, TableSemantics
from sense_runtime.sql.schema import Schema
from sense_runtime.sql.semantics.declarations import DIALECT, table_name, tables_behind


class Exclusions:
    def __init__(self, catalog: Catalog, sources: Sequence[Fetched], loaded: LoadReport, report: LoadReport) -> None:
        self._catalog, self._schema, self._loaded, self._report = catalog, Schema(catalog), loaded, report
        self._selections = {source.name.lower(): NameSelection(source) for source in sources}

    def apply(self, declared: Semantics) -> Semantics:
        tables = {name: self._table(name, one) for name, one in declared.tables.items() if not self._absent(name)}
        metrics = {
            name: one
            for name, one in declared.metrics.items()
            if self._keeps(f"metric '{name}'", self._in_metric(name, declared.metrics, set()))
        }
        segments = {
            name: one
            for name, one in declared.segments.items()
            if self._keeps(f"segment '{name}'", self._in_sql(one.table, one.where))
        }
        queries = [
            one
            for one in declared.queries
            if self._keeps(f"verified query '{one.questions[0]}'", self._in_sql(None, one.sql))
        ]
        return declared.model_copy(
            update={"tables": tables, "metrics": metrics, "segments": segments, "queries": queries}
        )

    def _keeps(self, definition: str, absent: Iterable[str | None]) -> bool:
        if part := next(filter(None, absent), None):
            self._report.notes.append(f"The {definition} is left out: it reads {part}, which is not loaded.")
        return not part

    def _table(self, name: str, declared: TableSemantics) -> TableSemantics:
        columns = {column: one for column, one in declared.columns.items() if not self._absent(name, column)}
        has_time = declared.time and self._keeps(f"time of '{name}'", [self._absent(name, declared.time)])
        return declared.model_copy(update={"columns": columns, "time": declared.time if has_time else None})

    def _in_metric(self, name: str, metrics: dict[str, MetricSpec], seen: set[str]) -> Iterator[str | None]:
        seen.add(name)
        metric = metrics[name]
        yield from (part for sql in (metric.sql, metric.where) if sql for part in self._in_sql(metric.table, sql))
        operands = {column.name.lower() for column in _parse(metric.formula or "").find_all(exp.Column)}
        for other in (other for other in metrics if other.lower() in operands and other not in seen):
            yield from self._in_metric(other, metrics, seen)

    def _in_sql(self, table: str | None, sql: str) -> Iterator[str | None]:
        """Yield `_absent` for each table and column that the SQL reads. Bare names are looked up from `table`."""
        tree = _parse(sql)
        yield from map(self._absent, filter(None, [table, *map(table_name, tree.find_all(exp.Table))]))
        parents = [parent for one in self._catalog.named(table or "") for parent in self._schema.parents(one.id)]
        for column in tree.find_all(exp.Column):
            owners = tables_behind(column) or [self._schema.tables[parent].id for parent in parents]
            for owner in owners:
                if self._has(owner, column.name):
                    break
                yield self._absent(owner, column.name)

    def _has(self, table: str, column: str) -> bool:
        """Whether the catalog has this column or, if `column` is empty, this table."""
        found = self._catalog.named(table)
        return any(not column or one.name.lower() == column.lower() for stored in found for one in stored.columns)

    def _absent(self, table: str, column: str = "") -> str | None:
        """The name of the table or the column, if it was kept out of the build. One that is misspelt was not."""
        if self._has(table, column):
            return None
        found = self._catalog.named(table)
        source, _, name = (found[0].id if found else table).partition(".")
        selection = self._selections.get(source.lower()) if name else None
        selections, name = ([selection], name) if selection else (list(self._selections.values()), table)
        part = f"{name}.{column}" if column else name
        is_excluded = any(one.excludes(name, column) for one in selections)
        return part if is_excluded or self._loaded.withheld_reason(part) else None


def _parse(sql: str) -> exp.Expr:
    """Parse SQL, or return a null expression if it is invalid. The step's check reports that."""
    try:
        return sqlglot.parse_one(sql, DIALECT)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return exp.Null()
