"""The `sql` tool: runs the agent's own query, and notes its likely mistakes."""

from dataclasses import replace
from functools import partial

from sense_runtime.artifacts.stores import Stores
from sense_runtime.pack.base import Strict
from sense_runtime.routing.evidence import Renderer
from sense_runtime.routing.rendering.rows import show_rows
from sense_runtime.tools.protocol import Tool


class SqlParams(Strict):
    query: str
    """One SELECT statement in DuckDB's dialect."""


class Sql(Tool[SqlParams]):
    name = "sql"
    description = (
        "Run one read-only DuckDB query on the pack's tables. "
        "Get table and column names, joins and stored spellings from `nl2sql` or `describe` first."
    )
    params = SqlParams

    def execute(self, stores: Stores, params: SqlParams) -> Renderer:
        stores.database.start()
        from sense_runtime.sql.lint import lint  # SQLGlot is slow to import, and a server lists its tools at once.

        result = stores.database.query(params.query)
        findings = lint(stores, params.query) if result.tables else []
        notes = [*result.notes, *(finding.note for finding in findings)]
        tables = stores.catalog.ids_of(result.tables)
        return partial(show_rows, params.query, replace(result, tables=tables, notes=notes))
