"""The `metrics` tool: declared metrics by any column that keys lead to. Its engine is imported on first use."""

from functools import partial

from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError, suggest
from sense_runtime.routing.evidence import Renderer
from sense_runtime.routing.rendering.listings import show_listings
from sense_runtime.sql.metrics.request import MetricsRequest
from sense_runtime.tools.protocol import Tool

_HEADING = (
    "Name `metrics` for their figures, `by` a period or any table.column that keys lead to. "
    "Put a verified query's question to `ask`."
)


class Metrics(Tool[MetricsRequest]):
    name = "metrics"
    description = (
        "Compute the owner's metrics, such as revenue, by any related column or period, with no double counting. "
        "Prefer it to `sql`. With no arguments, lists the definitions."
    )
    params = MetricsRequest

    def execute(self, stores: Stores, params: MetricsRequest) -> Renderer:
        if params.metrics:
            stores.database.start()
        from sense_runtime.sql.metrics.answer import answer
        from sense_runtime.sql.semantics.listing import definition_listings
        from sense_runtime.sql.semantics.model import semantic_model

        if params.metrics:
            return answer(stores, params)
        model = semantic_model(stores)
        if params != MetricsRequest():
            raise SenseError(f"`metrics` must name at least one metric. {suggest('', model.metrics)}")
        empty: dict[str, list[object]] = {"metrics": [], "segments": [], "verified_queries": []}
        return partial(show_listings, _HEADING, definition_listings(model), {**empty, "status": "found"})
