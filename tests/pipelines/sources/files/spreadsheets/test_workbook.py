import io
import zipfile
from datetime import date, datetime, time, timedelta

import pytest
from openpyxl import Workbook

from sense_pipelines.sources.base import Triple
from sense_runtime.errors import LimitError, SenseError

STOCK = [["shed", "qty"], ["north", 3], ["east", 5]]
ROWS = [{"shed": "north", "qty": 3}, {"shed": "east", "qty": 5}]


def xlsx(sheets, edit=None):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if edit:
        edit(book)
    book.save(file := io.BytesIO())
    return file.getvalue()


def rewritten(content, old, new):
    """openpyxl cannot write a formula's result."""
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(file := io.BytesIO(), "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return file.getvalue()


@pytest.fixture
def rows(read_files):
    return lambda cells, edit=None, **spec: read_files(
        "tables", {"t.xlsx": xlsx({"Sheet1": cells}, edit)}, tables={"t": spec}
    )["t"]


def test_null_spellings_and_errors_among_numbers_under_a_title_are_counted(rows, report):
    cells = [["Stock report"], [], *STOCK, ["west", "n/a"], ["south", "#DIV/0!"], ["Total", 8], [], ["Exported today"]]
    found = rows(cells, lambda book: book.active.merge_cells("A1:B2"))
    assert found == [*ROWS, {"shed": "west", "qty": None}, {"shed": "south", "qty": None}]
    assert "shop:t.xlsx, sheet 'Sheet1': column 'qty' has 2 values such as 'n/a'" in report.notes[-1]
    assert "left out row 8 ('Total')" in report.notes[1]
    assert [(one.reason, one.count) for one in report.left_out] == [
        ("above the header", 1),
        ("a row of totals", 1),
        ("a closing line", 1),
    ]


def test_a_table_may_start_anywhere(rows):
    assert rows([[]] * 300 + [[None, None, *row] for row in STOCK]) == ROWS


def test_stray_text_among_numbers_is_not_lost(rows, report):
    assert [row["qty"] for row in rows([*STOCK, ["west", "a few"]])] == ["3", "5", "a few"]
    assert "'a few' is not written like" in report.notes[0]


def test_cells_keep_their_values(rows):
    values = {
        "day": date(2031, 4, 3),
        "moment": datetime(2031, 4, 3, 9, 30, 5),
        "clock": time(9, 30),
        "done": True,
        "third": 0.3333333333333333,
        "tiny": 1e-07,
        "long": 4111111111111111,
        "code": "01234",
    }
    (found,) = rows([[*values, "spent"], [*values.values(), timedelta(hours=30)]])
    assert found == values | {"spent": "30:00:00"}
    assert [type(found[name]) for name in values] == list(map(type, values.values()))


def test_a_number_is_not_read_by_the_marks_of_text_nor_text_by_a_number(rows):
    assert rows([["kg", "price"], [1.234, "7,25"]]) == [{"kg": 1.234, "price": 7.25}]
    assert rows([["kg", "price"], [1.5, "1.234"]]) == [{"kg": 1.5, "price": "1.234"}]


def test_zeros_that_a_format_shows_are_kept(rows):
    def pad(book):
        book.active["B2"].number_format = book.active["B3"].number_format = "00000"

    assert [row["qty"] for row in rows(STOCK, pad)] == ["00003", "00005"]


def test_a_formula_gives_its_saved_result_and_one_without_is_reported(read_files, report):
    content = xlsx({"s": [["shed", "qty"], ["north", "=1+2"], ["east", "=2+3"]]})
    content = rewritten(content, b"<f>1+2</f>", b"<f>1+2</f><v>3</v><!--")
    content = rewritten(rewritten(content, b"<!--<v></v>", b""), b"<!--<v/>", b"")
    assert [row["qty"] for row in read_files("tables", {"t.xlsx": content})["t"]] == [3, None]
    assert "1 formula with no saved result, the first in row 3" in report.notes[0]


def test_merged_cells_name_columns_and_hold_for_each_of_their_rows(rows, report):
    def merge(book):
        for cells in ("A1:A2", "B1:C1", "D1:E1", "A3:A4"):
            book.active.merge_cells(cells)

    cells = [["shed", "May", None, "June"], [None, "in", "out", "in", "out"], ["north", 1, 2, 3, 4], [None, 5, 6, 7, 8]]
    assert rows(cells, merge)[1] == {"shed": "north", "May in": 5, "May out": 6, "June in": 7, "June out": 8}
    assert "repeated the value of 1 merged cell" in report.notes[-1]


def test_sheets_are_tables_under_their_own_names_while_those_are_telling(read_files, report):
    def hide(book):
        book["pay"].sheet_state = "hidden"

    files = {
        "a.xlsx": xlsx({"stock": STOCK, "Orders": STOCK, "Sheet3": STOCK, "blank": [], "pay": STOCK}, hide),
        "b.xlsx": xlsx({"only": STOCK, "blank": []}),
        "c.xlsx": xlsx({"blank": []}),
        "orders.csv": "shed,qty\nnorth,3\neast,5\n",
    }
    assert read_files("tables", files) == dict.fromkeys(["stock", "a_Orders", "a_Sheet3", "b", "orders"], ROWS)
    assert report.notes == ["shop:a.xlsx, sheet 'pay': left out, because it is hidden."]
    assert [file.file for file in report.skipped] == ["c.xlsx"]


def test_patterns_select_sheets_and_columns(read_files):
    files = {"a.xlsx": xlsx({"stock": STOCK, "pay": STOCK}), "broken.xlsx": b"PK\x03\x04"}
    assert read_files("tables", files, exclude=["pay", "stock.shed", "broken"]) == {"stock": [{"qty": 3}, {"qty": 5}]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (xlsx({"s": STOCK})[:2_000], "t.xlsx cannot be read: it is damaged"),
        (rewritten(xlsx({"s": STOCK}), b"</sheetData>", b"<"), "sheet 's' cannot be read: it is damaged"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "or has a password"),
        (xlsx({"s": STOCK}, lambda book: book.active.cell(900_000, 9_000, "x")), "reaches to row 900,000"),
        (xlsx({"s": []}), "is empty"),
    ],
    ids=["cut short", "broken sheet", "xls", "stray cell", "empty"],
)
def test_a_workbook_that_cannot_be_read_is_refused_with_its_cause(read_files, content, message):
    with pytest.raises(SenseError, match=message):
        read_files("tables", {"t.xlsx": content})


def test_a_sheet_past_the_limit_on_cells_is_refused(rows, monkeypatch):
    monkeypatch.setenv("SENSE_MAX_SHEET_CELLS", "6")
    assert rows(STOCK) == ROWS
    with pytest.raises(LimitError, match=r"row 4 and column 2, which is over 6 cells.* SENSE_MAX_SHEET_CELLS"):
        rows([*STOCK, ["west"]])


def test_a_small_workbook_that_unpacks_past_the_limit_is_refused(read_files, monkeypatch):
    content = xlsx({"s": [["text"], *([f"{number} {'x' * 30_000}"] for number in range(40))]})
    assert len(content) < 100_000
    monkeypatch.setenv("SENSE_MAX_UNPACKED_MB", "2")
    assert len(read_files("tables", {"t.xlsx": content})["t"]) == 40
    monkeypatch.setenv("SENSE_MAX_UNPACKED_MB", "1")
    with pytest.raises(LimitError, match=r"unpacked size of shop:t.xlsx .* SENSE_MAX_UNPACKED_MB"):
        read_files("tables", {"t.xlsx": content})


def test_records_and_triples_come_from_sheets_too(read_files):
    (note,) = read_files("records", {"n.xlsx": xlsx({"May": [["id", "text", "kg"], [7, "It leaks.", 1.234]]})})
    assert (note.id, note.text, note.place, note.metadata) == ("7", "It leaks.", "sheet 'May', row 2", {"kg": 1.234})
    facts = xlsx({"s": [["Subject", "Relation", "Object"], ["Axe", "COSTS", 4]]})
    assert read_files("triples", {"f.xlsx": facts}) == [Triple("Axe", "COSTS", "4")]


def test_a_note_beside_one_row_does_not_move_the_header(rows):
    found = rows([*STOCK, [], ["west", 1, None, "check"], ["south", 2]])
    assert [row["shed"] for row in found] == ["north", "east", "west", "south"]
