"""Runs a request, and renders its rows."""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow.compute as pc

from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import suggest
from sense_runtime.routing.evidence import Evidence, Renderer
from sense_runtime.routing.rendering.rows import show_rows
from sense_runtime.sql.metrics.planner import Plan, plan
from sense_runtime.sql.metrics.request import MetricsRequest
from sense_runtime.sql.query import Field, Test, find
from sense_runtime.sql.semantics.model import semantic_model

# Finding similar spellings is slow.
_MAX_SUGGESTION_CANDIDATES = 2_000
_MAX_VALUES_CHECKED = 10


def answer(stores: Stores, request: MetricsRequest) -> Renderer:
    planned = plan(semantic_model(stores), request)
    sql, unknown = planned.statement.sql, list(_unknown_values(stores, planned))
    result = stores.database.query(sql)
    result = replace(result, tables=planned.statement.tables)
    status = "partial" if unknown or planned.is_time_guessed else "found"

    def render(budget: int) -> Evidence:
        shown = show_rows(sql, result, budget)
        data = {"sql": sql, **shown.data, "status": status}
        return replace(shown, data=data, notes=(*shown.notes, *unknown, *planned.notes))

    return render


def _unknown_values(stores: Stores, planned: Plan) -> Iterator[str]:
    """A note on each text that a filter asks for and its column does not hold."""
    for test in find(Test, *planned.query.where):
        if test.operator != "in" or not isinstance(field := test.term, Field) or field.kind != "text":
            continue
        table, index = planned.schema.tables[field.table], stores.values.table
        is_own = pc.and_(pc.equal(index["table"], table.id), pc.equal(index["column"], field.column))
        # The index leaves out long values, and the rarest of a large column.
        if len(stored := index["value"].filter(is_own).to_pylist()) == planned.schema.column(field).distinct:
            for value in (str(one) for one in test.operands[:_MAX_VALUES_CHECKED] if one not in stored):
                advice = suggest(value, stored[:_MAX_SUGGESTION_CANDIDATES])
                yield f"No row of {table.name} has the {field.column} '{value}'. {advice}"
