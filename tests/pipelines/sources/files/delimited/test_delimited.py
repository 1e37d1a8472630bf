import csv
import io
from datetime import date, datetime, time
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sense_pipelines.sources.files.delimited.tokenizer import split_rows
from sense_pipelines.sources.files.delimited.well_formed import parse_well_formed
from sense_runtime.errors import SenseError

STOCK = [{"shed": "north", "kind": "rake", "qty": 3}, {"shed": "east", "kind": "fork", "qty": 5}]
PLAIN = "shed,kind,qty\nnorth,rake,3\neast,fork,5\n"


@pytest.fixture
def rows(read_files):
    return lambda content, **spec: read_files("tables", {"t.csv": content}, tables={"t": spec})["t"]


@pytest.fixture
def column(rows):
    def run(values, **spec):
        return [row["v"] for row in rows("k;v\n" + "".join(f"x;{value}\n" for value in values), **spec)]

    return run


@pytest.mark.parametrize(
    "content",
    [
        *(PLAIN.replace(",", separator) for separator in ",;\t|"),
        *(PLAIN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",\n", "\n,,\n")),
        "sep=:\n" + PLAIN.replace(",", ":"),
        PLAIN.replace(",", " , "),
        PLAIN.rstrip(),
        '"shed" , "kind" , "qty"\n"north" , "rake" , "3" \n"east" , "fork" , "5"\n',
        ",shed,,kind,qty\n,north,,rake,3\n,east,,fork,5\n",
    ],
)
def test_layout_does_not_change_the_rows(rows, report, content):
    assert rows(content) == STOCK
    assert report.notes == []


@pytest.mark.parametrize(
    ("content", "noted"),
    [
        ("Stock report,,\n\nshed,kind,qty\nnorth,rake,3\n\neast,fork,5\n", "line 1 ('Stock report')"),
        ("Stock report\nAs of:,2031-04-03\n\n" + PLAIN, "line 2 ('As of:')"),
        ("# made by hand, in May\n" + PLAIN, "line 1"),
        ("Where,,Count\n" + PLAIN, "line 1 ('Where')"),
        (PLAIN + "Exported 2 rows\n", "line 4 ('Exported 2 rows')"),
        (PLAIN + "Exported 2 rows,,\n", "line 4 ('Exported 2 rows')"),
        (PLAIN + "Total,,8\n", "line 4 ('Total'), which is a row of totals"),
        (PLAIN.replace("north", ",,(pieces)\nnorth"), "line 2 ('(pieces)'), which is a row of units"),
        (PLAIN.replace("east", "shed,kind,qty\neast"), "line 3 ('shed'), which is the header again"),
    ],
)
def test_lines_around_the_table_are_left_out_and_reported(rows, report, content, noted):
    assert rows(content) == STOCK
    assert noted in " ".join(report.notes)


def test_lines_that_are_left_out_are_all_counted_but_not_all_quoted(rows, report):
    assert len(rows("Stock report\n" + PLAIN * 50 + "Exported 100 rows\n")) == 100
    counts = {one.reason: one.count for one in report.left_out if one.part == "shop.t"}
    assert counts == {"above the header": 1, "the header again": 49, "a closing line": 1}
    assert len(report.notes) == 12


def test_a_name_that_repeats_takes_the_name_of_its_group(rows):
    assert rows("shed,May,,June,\n,in,out,in,out\nnorth,1,2,3,4\n") == [
        {"shed": "north", "May in": 1, "May out": 2, "June in": 3, "June out": 4}
    ]


def test_codes_and_countries_are_both_text(rows):
    assert rows("code,land\n01234,NO\n1E5,NO\n") == [{"code": "01234", "land": "NO"}, {"code": "1E5", "land": "NO"}]


def test_a_sparse_last_row_is_still_a_row(rows):
    assert rows(PLAIN + "far west,,\n")[-1] == {"shed": "far west", "kind": None, "qty": None}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN + "south,hoe,4,spare\n", "shop:t.csv, line 4: the row has 4 fields but the header has 3"),
        (PLAIN + "south,hoe\nwest,axe,1\n", "line 4: the row has 2 fields but the header has 3"),
        (PLAIN + "south\n", "line 4: the row has 1 field but"),
        ("a,b\nx,2,3\ny,5,6\n", "line 2: the row has 3 fields but the header has 2"),
        (PLAIN + 'south,"hoe,4\nwest,axe,1\n', "line 4: a quoted value is not closed"),
        ("", "is empty"),
        (b"PK\x03\x04 a workbook", "damaged, or is not xlsx"),
        (bytes(range(256)), "binary data"),
        ("<!DOCTYPE html>\n<p>Sign in</p>", "a web page"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(rows, content, message):
    with pytest.raises(SenseError, match=message):
        rows(content)


def test_one_column_may_hold_separators(rows):
    assert [row["name"] for row in rows("name\nFern\nDock, broad\nMoss\nSedge\n")][1] == "Dock, broad"
    assert rows("price\n1,5\n2,25\n") == [{"price": 1.5}, {"price": 2.25}]


def test_a_file_without_a_header_keeps_its_first_row(rows, report):
    assert rows("north,3\neast,5\n")[0] == {"column_1": "north", "column_2": 3}
    assert "line 1 holds values" in report.notes[0]
    assert rows("land,2030,2031\nNO,4,5\n") == [{"land": "NO", "2030": 4, "2031": 5}]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_a_german_export(rows, encoding):
    content = "art;preis\nSäge;1.234,50\nÖl;7,25\n".encode(encoding)
    assert rows(content) == [{"art": "Säge", "preis": 1234.5}, {"art": "Öl", "preis": 7.25}]


@pytest.mark.parametrize(
    ("name", "written", "values"),
    [
        ("firmware", ["2.10", "2.1", "2.9"], ["2.10", "2.1", "2.9"]),
        ("app_version", ["2.10", "2.50"], ["2.10", "2.50"]),
        ("python", ["3.9", "3.10", "3.11"], ["3.9", "3.10", "3.11"]),
        ("version", ["2.1", "2.9"], [2.1, 2.9]),
        ("price", ["2.10", "2.1"], [2.1, 2.1]),
        ("v", ["2.10", "3.20"], [2.1, 3.2]),
        ("v", ["2.50", "2.5", "3.05"], [2.5, 2.5, 3.05]),
    ],
)
def test_versions_are_not_fractions(rows, name, written, values):
    content = f"k,{name}\n" + "".join(f"x,{one}\n" for one in written)
    assert [row[name] for row in rows(content)] == values
    assert [float(row[name]) for row in rows(content, types={name: "DOUBLE"})] == list(map(float, written))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.lists(st.text('x ,"\n\r\t\xa0', max_size=3), min_size=1, max_size=3), max_size=4), st.booleans())
def test_arrow_and_the_tokenizer_agree_on_rows_and_lines(written, is_quoted):
    file = io.StringIO(newline="")
    if is_quoted:
        csv.writer(file).writerows([*row, "", ""][:3] for row in written)
    else:
        file.writelines(",".join(row) + "\n" for row in written)
    block = ["a,b,c\n", *io.StringIO(file.getvalue(), newline="")]
    parsed = parse_well_formed(data := "".join(block).encode(), ",", 1)
    assert parsed is not None or not is_quoted or "\r" in "".join(map("".join, written))
    if parsed is not None:
        frame, plan = parsed
        assert [(line, cells) for line, _, *cells in frame.rows()] == list(split_rows(block, ",", "", 1, len(block)))
        assert plan.parse(data).equals(frame)
        assert plan.lines[-1] == len(block) + 1


def test_a_fault_far_into_a_file_is_named_by_its_line(rows):
    content = "id,text\n" + f'1,"{"x" * 500}\nmore"\n' * 10_000
    assert len(rows(content + '2,a 5" pipe\n')) == 10_001
    with pytest.raises(SenseError, match="line 20002: the row has 3 fields"):
        rows(content + "2,a,b\n3,c\n")


def test_a_late_fraction_survives(column):
    assert column(["4"] * 40_000 + ["2.6"])[-2:] == [4, 2.6]


@pytest.mark.parametrize(
    ("written", "values"),
    [
        (["1,234.50", "-7", "+3", "(2.5)", "1.5-", "\u22124"], [1234.5, -7.0, 3.0, -2.5, -1.5, -4.0]),
        (["1 234,5", "1'000", "1,5e3"], [1234.5, 1000.0, 1500.0]),
        (["$1,200.50", "-$3"], [1200.5, -3.0]),
        (["1,234,567", "12,34,567"], [1234567, 1234567]),
        (["9100000000000000007", "1"], [9100000000000000007, 1]),
        (["0.30000000000000004", "1e-05"], [0.30000000000000004, 1e-05]),
        (["12345678901234567890.12", "1"], [Decimal("12345678901234567890.12"), Decimal(1)]),
        (["TRUE", "false", ""], [True, False, None]),
        (["03/04/2031", "25/04/2031"], [date(2031, 4, 3), date(2031, 4, 25)]),
        (["3/4/2031", "4/25/2031"], [date(2031, 3, 4), date(2031, 4, 25)]),
        (["3 April 2031", "Sept 5th, 2031", "2031/4/3"], [date(2031, 4, 3), date(2031, 9, 5), date(2031, 4, 3)]),
        (["4/25/2031 12:05 AM", "2031-04-03"], [datetime(2031, 4, 25, 0, 5), datetime(2031, 4, 3)]),
        (["2031-04-03T01:00:00.5+02:00"], [datetime(2031, 4, 2, 23, 0, 0, 500_000)]),
        (["09:30:00", "1:05 pm"], [time(9, 30), time(13, 5)]),
    ],
)
def test_spellings_of_values(column, written, values):
    found = column(written)
    assert found == values
    assert list(map(type, found)) == list(map(type, values))


@pytest.mark.parametrize(
    "written",
    [["01234", "1E5"], ["1E5"], ["NO", "NA"], ["+4712345678"], ["$1", "€2"], ["1" * 25], ["2031-02-30"], ["3:45"]],
)
def test_codes_stay_as_written(column, written):
    assert column(written) == written


def test_null_spellings_among_numbers_are_counted(column, report):
    assert column(["4", "n/a", "-", "5"]) == [4, None, None, 5]
    assert "column 'v' has 2 values" in report.notes[0]


@pytest.mark.parametrize(
    ("written", "advice"),
    [
        (["03/04/2031", "05/06/2031"], "'dateFormat', such as '%d/%m/%Y' or '%m/%d/%Y'"),
        (["03.04.31"], "'%d.%m.%y'"),
        (["1.234", "2.500"], "'types'"),
        (["about 4", "5", "6"], "'about 4' is not written like"),
    ],
)
def test_doubtful_values_stay_text_with_advice(column, report, written, advice):
    assert column(written) == written
    assert advice in report.notes[0]


def test_other_evidence_settles_a_doubt(rows, column):
    assert rows("a;b\n1.234;7,25\n") == [{"a": 1234, "b": 7.25}]
    assert rows("a,b\n1.234,x\n") == [{"a": 1.234, "b": "x"}]
    assert column(["03/04/2031"], dateFormat="%m/%d/%Y") == [date(2031, 3, 4)]
    assert column(["20310403"], dateFormat="%Y%m%d") == [date(2031, 4, 3)]


def test_a_date_format_is_checked(column):
    with pytest.raises(SenseError, match="'DD/MM/YYYY' is not a dateFormat"):
        column(["03/04/2031"], dateFormat="DD/MM/YYYY")


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('xé ,;"\n\t|', max_size=6), min_size=2, max_size=12), st.sampled_from(",;\t|"))
def test_what_a_csv_writer_wrote_is_read_back(rows, texts, separator):
    written = [{"a": f"x{text}x", "b": f"y{text}y"} for text in texts]
    file = io.StringIO()
    writer = csv.DictWriter(file, ["a", "b"], delimiter=separator)
    writer.writeheader()
    writer.writerows(written)
    assert rows(file.getvalue()) == written
