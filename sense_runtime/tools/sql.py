"""The `sql` tool: the agent writes the query."""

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
        result = stores.database.query(params.query)
        return partial(show_rows, params.query, replace(result, tables=stores.catalog.ids_of(result.tables)))
