"""Each kind of workbook gives the same table, with the units that its number formats show."""

import io
import zipfile
from datetime import date

import pytest
import xlwt
from openpyxl import Workbook

from sense_pipelines.sources.base import Fetched, SourceFile
from sense_pipelines.sources.files.spreadsheets.number_formats import FRACTION, parse_format
from sense_pipelines.sources.files.tables.reader import read_tables
from sense_runtime.errors import LimitError
from sense_runtime.pack.sources import TablesSource

HEADER = ["firm", "price", "rate", "zip", "day"]
ROWS = [
    ["Alder", (900, "[$$-409]#,##0.00"), (0.075, "0.0%"), (123, "00000"), (date(2031, 4, 3), "yyyy-mm-dd")],
    ["Brook", (15000, "[$¥-411]#,##0"), (0.12, "0%"), (45678, "00000"), (date(2031, 4, 4), "yyyy-mm-dd")],
]


def cells(rows):
    for row, values in enumerate(rows):
        for column, cell in enumerate(values):
            yield row, column, *(cell if isinstance(cell, tuple) else (cell, "General"))


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def xlsx(rows, iso_dates=False):
    book = Workbook(iso_dates=iso_dates)
    for row, column, value, code in cells(rows):
        book.active.cell(row + 1, column + 1, value).number_format = code
    book.save(file := io.BytesIO())
    return file.getvalue()


def strict(rows):
    with zipfile.ZipFile(io.BytesIO(xlsx(rows, iso_dates=True))) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    for old, new in (("spreadsheetml/2006", "spreadsheetml"), ("officeDocument/2006", "officeDocument")):
        parts = {
            name: text.replace(f"schemas.openxmlformats.org/{old}", f"purl.oclc.org/ooxml/{new}")
            for name, text in parts.items()
        }
    return zipped(parts)


def xls(rows):
    sheet = (book := xlwt.Workbook()).add_sheet("Sheet1")
    for row, column, value, code in cells(rows):
        sheet.write(row, column, value, xlwt.easyxf(num_format_str=code))
    book.save(file := io.BytesIO())
    return file.getvalue()


def ods_cell(cell):
    value, code = cell if isinstance(cell, tuple) else (cell, "")
    if isinstance(value, str):
        return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
    if isinstance(value, date):
        return f'<table:table-cell office:value-type="date" office:date-value="{value}"/>'
    kind = '"percentage"' if "%" in code else f'"currency" office:currency="{code[2]}"' if "$" in code else '"float"'
    style = ' table:style-name="padded"' if code == "00000" else ""
    return f'<table:table-cell{style} office:value-type={kind} office:value="{value}"/>'


def ods(rows, repeats=1):
    names = {"office": "office", "table": "table", "text": "text", "style": "style", "number": "datastyle"}
    spaces = " ".join(f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in names.items())
    blank = '<table:table-cell table:number-columns-repeated="16000"/>'
    start = f'<table:table-row table:number-rows-repeated="{repeats}">'
    body = "".join(f"{start}{''.join(map(ods_cell, row))}{blank}</table:table-row>" for row in rows)
    content = (
        f"<office:document-content {spaces}><office:automatic-styles>"
        '<number:number-style style:name="N1"><number:number number:min-integer-digits="5"/></number:number-style>'
        '<style:style style:name="padded" style:data-style-name="N1"/></office:automatic-styles>'
        f'<office:body><office:spreadsheet><table:table table:name="Sheet1">{body}'
        f'<table:table-row table:number-rows-repeated="1048000">{blank}</table:table-row>'
        "</table:table></office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "content.xml": content, "META-INF/manifest.xml": "<manifest/>"})


@pytest.fixture
def table(tmp_path, report):
    """The rows of a workbook's only table, and the comments on its columns."""

    def run(name, content):
        (path := tmp_path / "cached").write_bytes(content)
        source = Fetched("shop", TablesSource(type="tables", path="."), (SourceFile(name, "", path),))
        [found] = [(one.rows.read_all().to_pydict(), one.column_comments) for one in read_tables(source, report)]
        return found

    return run


@pytest.mark.parametrize(
    ("name", "write"), [("t.xlsx", xlsx), ("t.xlsm", xlsx), ("t.xlsx", strict), ("t.xls", xls), ("t.ods", ods)]
)
def test_values_and_units_are_the_same_in_each_format(table, report, name, write):
    columns, comments = table(name, write([HEADER, *ROWS]))
    assert columns == {
        "firm": ["Alder", "Brook"],
        "price": [900, 15000],
        "rate": [0.075, 0.12],
        "zip": ["00123", "45678"],
        "day": [date(2031, 4, 3), date(2031, 4, 4)],
        "price_currency": ["$", "¥"],
    }
    assert comments["rate"] == "A percentage, as a fraction: 0.075 is 7.5%."
    assert "$, ¥" in comments["price"] and "'price' mixes $, ¥" in report.notes[0]


def test_one_currency_is_a_comment_even_if_only_the_first_row_shows_it(table):
    found = table("t.xlsx", xlsx([["firm", "price"], ["Alder", (9, '#,##0 "€"')], ["Brook", 5]]))
    assert found == ({"firm": ["Alder", "Brook"], "price": [9, 5]}, {"price": "In €."})


def test_the_dollars_of_two_countries_are_told_apart(table):
    rows = [["firm", "price"], ["Alder", (9, "[$$-409]0")], ["Brook", (5, "[$$-1009]0")]]
    assert table("t.xlsx", xlsx(rows))[0]["price_currency"] == ["$ (US)", "$ (CA)"]


def test_a_percentage_typed_as_text_is_on_the_scale_of_its_column(table):
    assert table("t.xlsx", xlsx([["firm", "rate"], ["a", (0.03, "0%")], ["b", "7.5%"]]))[0]["rate"] == [0.03, 0.075]


def test_percentages_among_plain_numbers_are_marked(table):
    columns, _ = table("t.xlsx", xlsx([["what", "value"], ["orders", 40], ["margin", (0.2, "0%")]]))
    assert columns["value_unit"] == [None, FRACTION]


def test_a_version_keeps_the_zero_that_its_format_shows(table):
    columns, _ = table("t.xlsx", xlsx([["unit", "version"], ["a", (2.1, "0.00")], ["b", 2.1]]))
    assert columns["version"] == ["2.10", "2.1"]


@pytest.mark.parametrize(
    ("code", "unit"),
    [
        ('_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$"),
        ("#,##0.00\\ [$CHF-807]", "CHF"),
        ("£#,##0;[Red]-£#,##0", "£"),
        ('0.0" kg"', "kg"),
        ('0"%"', "%"),
        ('$#,##0,"K"', "$"),
        ("[$-409]mmm\\ yy", ""),
        ("(000) 000-0000", ""),
        ("0.00E+00", ""),
    ],
)
def test_the_unit_of_a_format(code, unit):
    assert parse_format(code).unit == unit


def test_a_row_that_is_repeated_without_end_is_refused(table):
    with pytest.raises(LimitError, match="over 50,000,000 cells"):
        table("t.ods", ods([HEADER], repeats=900_000_000))
