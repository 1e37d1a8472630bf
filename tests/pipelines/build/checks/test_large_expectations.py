"""A table that is validated in batches gets the verdict that Great Expectations gives the whole of it."""

import duckdb
import pytest

from sense_pipelines.build.checks.expectations import frames, suite
from sense_pipelines.build.checks.expectations.validation import validate
from sense_pipelines.steps.tables.profile import profile
from sense_runtime.artifacts.catalog import Column, Table
from sense_runtime.pack.model import Expectation

# Batches have 20 or 30 rows, so the faults lie across their borders.
ROWS = """
SELECT n AS id, if(n = 59, 0, n) AS code, if(n = 29, NULL, if(n = 30, 5, n)) AS level,
    CASE WHEN n = 7 THEN 'nan'::DOUBLE ELSE n / 2 END AS price, ['a', 'a', 'b'][n % 3 + 1] AS kind,
    DATE '2031-01-01' + n::INTEGER AS day
FROM range(60) AS numbers(n)
"""
ONLY_B = {"row_condition": 'kind == "b"', "condition_parser": "pandas"}


@pytest.fixture(scope="module")
def stored():
    with duckdb.connect() as database:
        database.execute(f"CREATE SCHEMA s; CREATE TABLE s.t AS {ROWS}")
        columns = [Column(name=name, type=kind) for name, kind, *_ in database.sql("DESCRIBE s.t").fetchall()]
        yield database, profile(database, Table(source="s", name="t", rows=60, columns=columns))[0]


@pytest.mark.parametrize(
    ("kind", "kwargs", "outcome"),
    [
        ("column_values_to_not_be_null", {"column": "price"}, "1 of 60 rows failed"),
        ("column_values_to_be_between", {"column": "level", "max_value": 50, "mostly": 0.84}, None),
        ("column_values_to_be_between", {"column": "level", "max_value": 50, "mostly": 0.85}, "9 of 60 rows"),
        ("column_values_to_be_between", {"column": "id", "max_value": 55, **ONLY_B}, "2 of 20 rows failed"),
        ("column_values_to_be_unique", {"column": "code"}, "2 of 60 rows failed, such as: 0"),
        ("compound_columns_to_be_unique", {"column_list": ["code", "kind"]}, None),
        ("column_values_to_be_increasing", {"column": "level"}, "1 of 60 rows failed, such as: 5"),
        ("column_values_to_be_increasing", {"column": "id", "strictly": True}, None),
        ("column_pair_values_to_be_equal", {"column_A": "id", "column_B": "code"}, "1 of 60 rows failed"),
        ("column_values_to_be_of_type", {"column": "level", "type_": "str"}, "found"),
        ("column_values_to_match_regex", {"column": "kind", "regex": "("}, "could not be checked"),
        ("table_row_count_to_equal", {"value": 61}, "found 60"),
        ("table_columns_to_match_set", {"column_set": ["id"], "exact_match": False}, None),
        ("column_sum_to_be_between", {"column": "price", "max_value": 1}, "found 881.5"),
        ("column_median_to_be_between", {"column": "id", "min_value": 29.5, "strict_min": True}, "found 29.5"),
        ("column_max_to_be_between", {"column": "day", "max_value": "2031-02-01"}, "found 2031-03-01"),
        ("column_proportion_of_unique_values_to_be_between", {"column": "level", "min_value": 1}, "found 0.98"),
        ("column_distinct_values_to_be_in_set", {"column": "kind", "value_set": ["a"]}, "1 value failed, such as: b"),
        ("column_distinct_values_to_contain_set", {"column": "kind", "value_set": ["c"]}, "lacks 1 value, such as: c"),
        ("column_most_common_value_to_be_in_set", {"column": "kind", "value_set": ["b"]}, "found ['a']"),
    ],
)
def test_batches_give_the_verdict_of_the_whole(stored, monkeypatch, kind, kwargs, outcome):
    database, table = stored
    expectation = Expectation(type=f"expect_{kind}", kwargs=kwargs)
    source = frames.Frames(database, table, suite._columns_needed(table, expectation))
    whole = validate(expectation, source)

    sizes, read = [], frames.Frames.rows
    monkeypatch.setattr(frames, "BATCH_CELLS", 40)
    monkeypatch.setattr(frames.Frames, "rows", lambda *given: sizes.append(len(frame := read(*given))) or frame)
    batched = validate(expectation, source)
    assert max(sizes, default=0) < 60
    assert batched.success == whole.success == (outcome is None)
    if outcome:
        assert outcome in suite._describe_outcome(batched)
        assert suite._describe_outcome(batched) == suite._describe_outcome(whole)
