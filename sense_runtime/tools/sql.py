"""The `sql` tool: the agent writes the query."""

from dataclasses import replace

from sense_runtime.pack.base import Strict
from sense_runtime.routing.protocol import Evidence, Tool
from sense_runtime.stores import Stores
from sense_runtime.tools.rows import show_rows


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

    def call(self, stores: Stores, params: SqlParams, budget: int) -> Evidence:
        result = stores.database.query(params.query)
        return show_rows(params.query, replace(result, tables=stores.catalog.ids_of(result.tables)), budget)
