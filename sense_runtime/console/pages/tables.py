"""The pages of tables: their list with a diagram of their keys, one table with its profile, and the SQL editor."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from starlette.responses import Response

from sense_runtime.artifacts.catalog import Catalog, Table, quote
from sense_runtime.console.drawing.diagrams import Diagram, Node, key_diagram
from sense_runtime.console.page import Page
from sense_runtime.console.rows import rows_of, whole_result
from sense_runtime.errors import SenseError
from sense_runtime.sql.semantics.listing import described
from sense_runtime.sql.semantics.model import semantic_model

_TABLES_LISTED = 50
_TABLES_DRAWN = 16
_ROWS_SHOWN = 25


def tables(page: Page) -> Response:
    catalog, wanted = page.stores.catalog, page.text("q").casefold()
    found = [one for one in catalog.tables if any(wanted in name.casefold() for name in _names(one))]
    window, joined = page.window(len(found), _TABLES_LISTED), _joined(catalog)
    keyed = [one.id for one in found if joined[one.id]]
    return page.render(
        "tables",
        tables=[described(semantic_model(page.stores), one) for one in found[window.start : window.stop]],
        window=window,
        diagram=_diagram(page, _best_joined(keyed, joined)) if len(keyed) > 1 else None,
        keyed=len(keyed),
    )


def table(page: Page) -> Response:
    catalog = page.stores.catalog
    found = described(semantic_model(page.stores), catalog.table(page.text("id")))
    window, query = page.window(found.rows, _ROWS_SHOWN), f"SELECT * FROM {quote(found.source, found.name)}"
    result = page.stores.database.query(f"{query} LIMIT {_ROWS_SHOWN} OFFSET {window.start}")
    related = list(dict.fromkeys([found.id, *(key.table for key in found.foreign_keys), *_joined(catalog)[found.id]]))
    return page.render(
        "table",
        table=found,
        references={column: key for key in found.foreign_keys for column in key.columns},
        rows=rows_of(vars(result), charted=False),
        window=window,
        query=f"{query} LIMIT 100",
        diagram=_diagram(page, related, found.id) if len(related) > 1 else None,
        keyed=len(related),
    )


def sql(page: Page) -> Response:
    try:
        rows = rows_of(whole_result(page, "sql", query=query)) if (query := page.text("sql")) else None
    except SenseError as error:
        return page.render("sql", 400, rows=None, error=str(error))
    return page.render("sql", rows=rows)


def _names(table: Table) -> list[str]:
    return [table.id, *(column.name for column in table.columns)]


def _joined(catalog: Catalog) -> dict[str, list[str]]:
    """For each table, those that a key joins it to."""
    joined = defaultdict(list)
    for one in catalog.tables:
        for key in one.foreign_keys:
            joined[one.id].append(key.table)
            joined[key.table].append(one.id)
    return joined


def _best_joined(ids: Sequence[str], joined: Mapping[str, Sequence[str]]) -> list[str]:
    """The tables with the most keys, each time preferring one that is joined to those already chosen."""
    chosen: list[str] = []
    near: set[str] = set()
    for _ in ids[:_TABLES_DRAWN]:
        chosen.append(max((one for one in ids if one not in chosen), key=lambda one: (one in near, len(joined[one]))))
        near.update(joined[chosen[-1]])
    return chosen


def _diagram(page: Page, ids: Sequence[str], current: str = "") -> Diagram:
    catalog = page.stores.catalog
    nodes = {
        name: Node(catalog.short_name(catalog.table(name)), page.url("table", id=name), "answer" * (name == current))
        for name in ids[:_TABLES_DRAWN]
    }
    return key_diagram(catalog, nodes)
