import io
import re

import pytest
from openpyxl import Workbook
from openpyxl.styles import Font


def as_workbook(text):
    """A sheet with the cells of a CSV text. A star before a cell makes it bold."""
    book = Workbook()
    for row, line in enumerate(text.splitlines(), 1):
        for column, written in enumerate(line.split(","), 1):
            if value := written.removeprefix("**"):
                is_number = re.fullmatch(r"-?\d+(\.\d+)?", value)
                cell = book.active.cell(row, column, float(value) if is_number else value.replace(";", ","))
                cell.font = Font(bold=value != written)
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.fixture(params=["csv", "xlsx"])
def tables(request, read_files):
    """Reads rows that are written with ` / ` between them, as a CSV file and as a sheet. Rows come back as tuples."""

    def run(written, options=(), **spec):
        lines = [line.strip() for line in written.split("/")]
        if request.param == "csv" and ("**" in written or "=" in written):
            pytest.fail("A CSV file has no fonts or formulas.")
        text = "\n".join(lines) + "\n"
        content = text if request.param == "csv" else as_workbook(text)
        found = read_files("tables", {f"t.{request.param}": content}, tables={"t": spec}, **dict(options))
        return {name: [tuple(rows[0]), *(tuple(row.values()) for row in rows)] for name, rows in found.items() if rows}

    return run
