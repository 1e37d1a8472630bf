import itertools

import duckdb
import pytest

from sense_pipelines.steps.tables.profile import profile
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.catalog import Catalog, Column, Table
from sense_runtime.evaluation.diff.tables import diff_tables
from sense_runtime.evaluation.diff.text import describe_gross_shift

# Prices spread over three orders of magnitude.
PRICE = "round(exp(hash(i) % 700 / 100), 2)"


def rows(value, stop=200, start=0):
    return f"SELECT 'k' || i AS id, {value} AS v FROM range({start}, {stop}) AS t(i)"


@pytest.fixture
def compare(tmp_path):
    numbers = itertools.count()

    def store(query, key):
        (folder := tmp_path / f"it's {next(numbers)}").mkdir()
        with duckdb.connect(folder / layout.DATABASE_FILE) as database:
            database.execute(f"CREATE SCHEMA s; CREATE TABLE s.t AS {query}")
            stored = database.table("s.t")
            columns = [Column(name=n, type=str(t)) for n, t in zip(stored.columns, stored.types, strict=True)]
            table = Table(source="s", name="t", rows=len(stored), columns=columns, primary_key=key)
            table, _ = profile(database, table)
        (folder / layout.CATALOG_FILE).write_text(Catalog(tables=(table,)).model_dump_json())
        return folder

    return lambda before, after, key=("id",): diff_tables(store(before, key), store(after, key))


def gross(tables):
    return [describe_gross_shift(table, column) for table in tables for column in table.columns if column.gross]


@pytest.mark.parametrize("key", [("id",), ()], ids=["keyed", "keyless"])
@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        (rows(PRICE), rows(f"{PRICE} * 10", 230), "has had its values multiplied by 10."),
        (rows(PRICE, 3), rows(f"({PRICE} * 100)::BIGINT", 3), "has had its values multiplied by 100."),
        (rows(PRICE, 50_000), rows(f"-{PRICE} / 1000", 50_000), "has had its values divided by 1,000."),
        (rows(PRICE), rows(f"{PRICE} * 1024"), "has had its values multiplied by 1,020."),
        (rows(PRICE), rows("NULL::VARCHAR"), "is null in 200 of 200 rows, up from 0."),
        (rows(PRICE), rows(f"if(i < 20, {PRICE}, NULL)"), "is null in 180 of 200 rows, up from 0."),
        (rows(PRICE), rows("0.0"), "is now zero in every row."),
        (rows("'n' || i"), rows("''"), "is now blank in every row."),
        (rows(PRICE), f"SELECT id FROM ({rows(1)})", "is gone."),
    ],
)
def test_gross_shifts(compare, key, before, after, cause):
    assert gross(compare(before, after, key)) == [f"The column s.t.v {cause}"]


@pytest.mark.parametrize("key", [("id",), ()], ids=["keyed", "keyless"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param(rows(PRICE), rows(f"{PRICE} * 9"), id="less than tenfold"),
        pytest.param(rows("i * i", 20), rows("i * i", 2000), id="a running total grows"),
        pytest.param(rows(PRICE), rows(f"if(i < 200, {PRICE}, NULL)", 2000), id="new rows are not filled yet"),
        pytest.param(rows(PRICE), rows(PRICE, 400, 200), id="a window moves on"),
        pytest.param(rows("i", 20), rows("i", 2020, 2000), id="serial numbers move on"),
        pytest.param(rows("if(i < 4, 'late', NULL)"), rows("NULL::VARCHAR"), id="a sparse column empties"),
        pytest.param(rows(PRICE), rows(f"if(i = 7, 1e9, {PRICE})"), id="an outlier"),
        pytest.param(rows("if(i % 2, 'nan', 'inf')::DOUBLE"), rows("[i]"), id="odd values and types"),
    ],
)
def test_ordinary_changes_are_not_gross(compare, key, before, after):
    assert gross(compare(before, after, key)) == []


def test_a_shifted_distribution_is_measured_and_summarized(compare):
    before, after = (rows(f"if(i < {n}, 'open', 'shut') AS state, i % 100 + {n}") for n in (20, 70))
    (table,) = compare(before, after)
    state, number = table.columns
    assert (table.matched_rows, state.changed_rows, state.distance) == (200, 50, 0.25)
    assert "'open' 10%" in state.before.summary and "'open' 35%" in state.after.summary
    assert (number.distance, number.after.summary) == (0.5, "median 120 (quartiles 95 and 145)")
    assert compare(before, before) == []
