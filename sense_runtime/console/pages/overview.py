"""What a build holds, and its load report."""

from starlette.responses import Response

from sense_runtime.console.page import Page

_LINES_SHOWN = 100


def overview(page: Page) -> Response:
    manifest, tables = page.build.manifest, page.stores.catalog.tables
    rows = {name: [table.rows for table in tables if table.source == name] for name in manifest.sources}
    return page.render("overview", manifest=manifest, rows=rows)


def report(page: Page) -> Response:
    found = page.build.manifest.report
    # The counts of rows have a table of their own.
    remarks = found.model_copy(update={"tables": [], "records": [], "left_out": []}).remarks()
    counts = sorted(found.row_counts().items(), key=lambda item: -item[1].left_out.total())
    window = page.window(max(len(remarks), len(counts)), _LINES_SHOWN)
    shown = slice(window.start, window.stop)
    return page.render("report", remarks=remarks[shown], counts=counts[shown], window=window)
