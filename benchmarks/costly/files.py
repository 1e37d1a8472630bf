"""Small files that are costly to read, each in its own way."""

import io
import json
import sqlite3
import zipfile
import zlib
from collections.abc import Callable
from contextlib import closing

import docx

_SHEET = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
_OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_LINKS = '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{}</Relationships>'


def _zipped(parts: dict[str, str | bytes]) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return packed.getvalue()


def word_file(body: str) -> bytes:
    docx.Document().save(blank := io.BytesIO())
    with zipfile.ZipFile(blank) as archive:
        parts: dict[str, str | bytes] = {name: archive.read(name) for name in archive.namelist()}
    return _zipped(parts | {"word/document.xml": f"<w:document {_WORD}><w:body>{body}</w:body></w:document>"})


def workbook(rows: str, after: str = "", strings: str = "") -> bytes:
    """One sheet, with a header and a row above `rows`."""
    start = text_row(1, A="id", B="name") + text_row(2, A="1", B="rake")
    link = '<Relationship Id="a" Type="' + _OFFICE + '/{}" Target="{}"/>'
    sheets = '<sheets><sheet name="s" sheetId="1" r:id="a"/></sheets>'
    return _zipped(
        {
            "[Content_Types].xml": "<Types/>",
            "_rels/.rels": _LINKS.format(link.format("officeDocument", "xl/workbook.xml")),
            "xl/workbook.xml": f'<workbook {_SHEET} xmlns:r="{_OFFICE}">{sheets}</workbook>',
            "xl/_rels/workbook.xml.rels": _LINKS.format(link.format("worksheet", "worksheets/sheet1.xml")),
            "xl/sharedStrings.xml": f"<sst {_SHEET}>{strings}</sst>",
            "xl/worksheets/sheet1.xml": f"<worksheet {_SHEET}><sheetData>{start}{rows}</sheetData>{after}</worksheet>",
        }
    )


def text_row(number: int, **cells: str) -> str:
    written = (f'<c r="{column}{number}" t="inlineStr"><is><t>{text}</t></is></c>' for column, text in cells.items())
    return f'<row r="{number}">{"".join(written)}</row>'


def pdf_page(content: bytes) -> bytes:
    """One page. PDFium finds the objects without a table of them."""
    stream = zlib.compress(content)
    font = b"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R%b>>" % font,
        b"<</Filter/FlateDecode/Length %d>>stream\n%b\nendstream" % (len(stream), stream),
    ]
    body = b"".join(b"%d 0 obj\n%b\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R>>\n%%EOF"


def database(script: str) -> bytes:
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(script)
        return connection.serialize()


def _paragraph(text: str) -> str:
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


def _merged_down(text: str, rows: int) -> str:
    below = f"<w:tr><w:tc><w:tcPr><w:vMerge/></w:tcPr></w:tc><w:tc>{_paragraph('b')}</w:tc></w:tr>"
    return f"<w:tbl><w:tr><w:tc>{_paragraph(text)}</w:tc><w:tc>{_paragraph('a')}</w:tc></w:tr>{below * rows}</w:tbl>"


def _wide_csv(columns: int) -> str:
    return ",".join(f"c{number}" for number in range(columns)) + "\n" + ",".join("1" * columns)


ENDLESS_VIEW = "CREATE VIEW v AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"

COSTLY: dict[str, Callable[[], str | bytes]] = {
    "packed.docx": lambda: word_file("<w:p/>" * 20_000_000),
    "blank.docx": lambda: word_file("<w:p><w:r/></w:p>" * 1_000_000),
    "merged.docx": lambda: word_file(_merged_down("pump " * 100_000, 20_000)),
    "overprinted.pdf": lambda: pdf_page(b"BT /F 9 Tf 9 9 Td (pump) Tj ET\n" * 3_000_000),
    "paths.pdf": lambda: pdf_page(b"0 0 m 9 9 l S\n" * 10_000_000),
    "spans.html": lambda: "<table><tr>" + "<td colspan=100 rowspan=100>x" * 5_000 + "<tr>" * 100,
    "ragged.html": lambda: "<table><tr>" + "<td>x" * 10_000 + "<tr><td>y" * 10_000,
    "nested.html": lambda: "<table><tr><td>x" * 600,
    "menus.html": lambda: "<div class=nav>" * 2_000 + "<a>x</a>" * 20_000,
    "aliases.md": lambda: f"---\na: &a {'x' * 50_000}\nb: [{'*a,' * 10_000}]\n---\nText.",
    "brackets.md": lambda: "[](" * 30_000,
    "heading.md": lambda: f"# {'pump ' * 20_000}\n\n" + "Prime the pump with water.\n\n" * 2_000,
    "digits.txt": lambda: "7" * 200_000,
    "blanks.rst": lambda: " \n" * 100_000,
    "rules.rst": lambda: "+-+\n" * 30_000,
    "far.xlsx": lambda: workbook(text_row(1_000_000, AU="x")),
    "blank.xlsx": lambda: workbook(("<row>" + "<c/>" * 10_000 + "</row>") * 5_000),
    "strings.xlsx": lambda: workbook(
        '<row><c t="s"><v>0</v></c></row>' * 200_000, strings=f"<si><t>{'x' * 30_000}</t></si>"
    ),
    "deep.json": lambda: '[{"a":' + "[" * 600 + "]" * 600 + "}]",
    "keys.json": lambda: json.dumps([{f"k{number}": 1} for number in range(20_000)]),
    "lists.json": lambda: json.dumps([{f"k{number}": ["x"] for number in range(3_000)}]),
    "wide.csv": lambda: _wide_csv(50_000),
    "commas.csv": lambda: "a" + "," * 200_000 + "\nb" + "," * 200_000,
    "endless.sqlite": lambda: database(ENDLESS_VIEW),
}
