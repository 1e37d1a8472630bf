"""What DuckDB proves, Great Expectations passes."""

import duckdb
import pytest

from sense_pipelines.build.checks.expectations import suite
from sense_pipelines.build.checks.expectations.frames import Frames
from sense_pipelines.build.checks.expectations.proofs import is_proven
from sense_pipelines.build.checks.expectations.validation import validate
from sense_pipelines.steps.tables.profile import profile
from sense_runtime.artifacts.catalog import Column, Table
from sense_runtime.pack.model import Expectation

ROWS = """
SELECT n AS id, nullif(n, 1) AS gap, n // 2 AS half, if(n = 1, 'nan'::DOUBLE, n / 2) AS price, n / 2 AS kg,
    (n / 10)::DECIMAL(9, 2) AS cost, ['a', 'b', NULL, 'a'][n + 1] AS kind, 'c' || n AS code, uuid() AS token,
    if(n = 1, 'infinity', '2031-01-01')::DATE AS day, day::TIMESTAMP AS moment, (1::HUGEINT << 70) + n AS huge,
    (1::BIGINT << 60) + gap AS big, NULL::INTEGER AS nothing
FROM range(4) AS numbers(n)
"""
PROVEN = [
    *(("column_values_to_not_be_null", {"column": one}) for one in ("id", "kg", "cost", "code", "day", "moment")),
    *(("column_values_to_be_unique", {"column": one, "mostly": 0.5}) for one in ("gap", "code", "big", "token")),
    ("column_values_to_be_between", {"column": "gap", "min_value": 0, "max_value": 3.5, "strict_max": True}),
    ("column_values_to_be_between", {"column": "price", "max_value": 1.5, "min_value": None}),
    ("column_values_to_be_between", {"column": "cost", "max_value": 0.3}),
    ("column_values_to_be_in_set", {"column": "kind", "value_set": ["b", "a", "z"]}),
    ("column_values_to_be_in_set", {"column": "gap", "value_set": [0, 2, 3]}),
    ("table_row_count_to_be_between", {"min_value": 4}),
    ("table_row_count_to_equal", {"value": 4}),
    ("column_to_exist", {"column": "nothing"}),
]
UNPROVEN = [
    *(("column_values_to_not_be_null", {"column": one}) for one in ("gap", "price", "kind", "nothing")),
    *(("column_values_to_not_be_null", {"column": "id"} | one) for one in ({"mostly": 2}, {"mostlu": 1})),
    ("column_values_to_not_be_null", {}),
    *(("column_values_to_be_unique", {"column": one}) for one in ("half", "kind", "huge")),
    ("column_values_to_be_between", {"column": "id", "min_value": 0, "strict_min": True}),
    ("column_values_to_be_between", {"column": "cost", "max_value": 0.29}),
    ("column_values_to_be_between", {"column": "id", "max_value": "9"}),
    ("column_values_to_be_between", {"column": "nothing", "min_value": 2, "max_value": 1}),
    ("column_values_to_be_between", {"column": "id"}),
    ("column_values_to_be_in_set", {"column": "kind", "value_set": ["a", "B"]}),
    ("column_values_to_be_in_set", {"column": "half", "value_set": ["0", "1"]}),
    ("table_row_count_to_be_between", {"max_value": 4, "strict_max": True}),
    ("table_row_count_to_equal", {"value": 5}),
    ("column_to_exist", {"column": "absent"}),
    ("column_to_exist", {"column": "id", "column_index": 1}),
]


@pytest.fixture(scope="module")
def prepare():
    with duckdb.connect() as database:
        database.execute(f"CREATE SCHEMA s; CREATE TABLE s.t AS {ROWS}")
        columns = [Column(name=name, type=kind) for name, kind, *_ in database.sql("DESCRIBE s.t").fetchall()]
        table, _ = profile(database, Table(source="s", name="t", rows=4, columns=columns))

        def prepare(kind, kwargs):
            expectation = Expectation(type=f"expect_{kind}", kwargs=kwargs)
            return expectation, Frames(database, table, suite._columns_needed(table, expectation))

        yield prepare


@pytest.mark.parametrize(("kind", "kwargs"), PROVEN)
def test_great_expectations_passes_what_is_proven(prepare, kind, kwargs):
    assert is_proven(*prepare(kind, kwargs))
    assert validate(*prepare(kind, kwargs)).success


@pytest.mark.parametrize(("kind", "kwargs"), UNPROVEN)
def test_a_fault_or_an_odd_argument_is_left_to_great_expectations(prepare, kind, kwargs):
    assert not is_proven(*prepare(kind, kwargs))
