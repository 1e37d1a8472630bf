"""A file that is read in many blocks, and read again for each pass, gives what it gives in one."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sense_pipelines.sources.base import Fetched, SourceFile
from sense_pipelines.sources.files.delimited import reader
from sense_pipelines.sources.files.layout import grid
from sense_pipelines.sources.files.tables.reader import read_tables
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError
from sense_runtime.pack.sources import TablesSource
from tests.properties import seeded

PIECES = ["x,y\n", "é,1\r\n", '"a\nb",c\n', ' x ,"q""q"\n', "\n", "\r", '"', ",", "\0", "\ufeff", "x"]
CLEAN = "id,day,kg,note\n" + "".join(
    f'{n},2031-03-{n % 28 + 1:02},{n % 7}.5,"row {n}, café"\n' for n in range(1, 6_001)
)


def in_small_blocks(monkeypatch, size):
    monkeypatch.setattr(reader, "BLOCK_BYTES", size)
    monkeypatch.setattr(reader, "_MAX_BLOCK_BYTES", size)
    monkeypatch.setattr(grid, "_IN_MEMORY_BYTES", 0)


def cells(file):
    try:
        with grid.open_grid(reader.read_delimited(file, "t.csv", [])) as found:
            rows = [row for frame in found.frames(range(10**6)) for row in frame.rows()]
    except SenseError as error:
        return str(error)
    return [(line, [*values, *[""] * width][:width]) for line, width, *values in rows]


@seeded(150)
@given(st.lists(st.sampled_from(PIECES), max_size=12), st.integers(1, 12), st.sampled_from(["utf-8-sig", "utf-16"]))
def test_blocks_may_end_anywhere(tmp_path_factory, pieces, size, encoding):
    path = tmp_path_factory.getbasetemp() / "blocks"
    path.write_bytes(("sep=,\na,b\n" + "".join(pieces)).encode(encoding))
    file = SourceFile("t.csv", "", path, encoding)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(reader, "parse_well_formed", lambda *given: None)
        tokenized = cells(file)
    with pytest.MonkeyPatch.context() as monkeypatch:
        in_small_blocks(monkeypatch, size)
        assert cells(file) == tokenized


@pytest.fixture
def load(tmp_path, monkeypatch):
    in_small_blocks(monkeypatch, 20_000)

    def run(late, encoding="utf-8"):
        (path := tmp_path / "t").write_bytes((CLEAN + late + CLEAN.split("\n", 5_000)[-1]).encode(encoding))
        source = Fetched("s", TablesSource(type="tables", path="."), (SourceFile("t.csv", "", path),))
        (rows,) = (table.rows.read_all().to_pylist() for table in read_tables(source, LoadReport()))
        return rows

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_long_clean_file_is_typed(load, encoding):
    rows = load("", encoding)
    assert len(rows) == 7_001
    assert rows[-1] == {"id": 6_000, "day": date(2031, 3, 9), "kg": 1.5, "note": "row 6000, café"}


@pytest.mark.parametrize(
    ("late", "column", "first", "own"),
    [
        ("0123,2031-03-01,1.5,x\n", "id", "1", "0123"),
        (f"{'9' * 19},2031-03-01,1.5,x\n", "id", "1", "9" * 19),
        ('1,2031-03-01,"1,5",x\n', "kg", "1.5", "1,5"),
        ("1,2031-03-01, $2.5 ,x\n", "kg", 1.5, 2.5),
        ("1,2031-03-01,n/a,x\n", "kg", 1.5, None),
        ("1,2031-02-30,1.5,x\n", "day", "2031-03-02", "2031-02-30"),
        ("1,25/04/2031,1.5,x\n", "day", date(2031, 3, 2), date(2031, 4, 25)),
    ],
)
def test_one_late_value_decides_its_column(load, late, column, first, own):
    rows = load(late)
    assert (rows[0][column], rows[6_000][column]) == (first, own)


def test_a_late_total_is_left_out_and_a_late_ragged_row_is_named(load):
    assert len(load("Total,,21000,\n")) == 7_001
    with pytest.raises(SenseError, match="line 6002: the row has 3 fields"):
        load("1,2031-03-01,1.5\n")
