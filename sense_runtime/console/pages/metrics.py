"""The Metrics page: pick metrics, a period and dimensions, and see what the `metrics` tool gives."""

from collections.abc import Iterator, Sequence
from itertools import islice

from starlette.responses import Response

from sense_runtime.console.page import Page
from sense_runtime.console.rows import rows_of, whole_result
from sense_runtime.errors import SenseError
from sense_runtime.sql.query import tables_of
from sense_runtime.sql.semantics.model import SemanticModel, semantic_model

_MAX_DIMENSIONS = 300


def metrics(page: Page) -> Response:
    model = semantic_model(page.stores)
    chosen, by, period = page.texts("metric") or list(model.metrics)[:1], page.texts("by"), page.texts("period")
    context = {"model": model, "chosen": chosen, "by": by, "rows": None}
    if not chosen:
        return page.render("metrics", **context)
    offered = dict.fromkeys([*islice(_dimensions(model, chosen), _MAX_DIMENSIONS), *by])
    context["dimensions"] = [(name, name) for name in offered]
    try:
        data = whole_result(
            page,
            "metrics",
            metrics=chosen,
            by=[*period, *dict.fromkeys(by)],
            segments=page.texts("segment"),
            compare=page.text("compare") or None,
            order=f"-{chosen[0]}" if by and not period else None,
        )
    except SenseError as error:
        return page.render("metrics", 400, **context, error=str(error))
    return page.render("metrics", **context | {"rows": rows_of(data), "sql": data["sql"]})


def _dimensions(model: SemanticModel, chosen: Sequence[str]) -> Iterator[str]:
    """The columns of text and flags that the metrics' keys lead to, the nearest first."""
    schema = model.schema
    roots = [table for name in chosen if name in model.metrics for table in tables_of(model.metrics[name].expression)]
    for name in (name for root in dict.fromkeys(roots) for name in schema.parents(root) if name not in schema.roles):
        columns = schema.tables[name].columns
        yield from (f"{schema.name(name)}.{one.name}" for one in columns if one.is_text or one.type == "BOOLEAN")
