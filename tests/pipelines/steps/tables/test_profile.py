from collections import Counter

import duckdb
import pytest

from sense_pipelines.steps.tables import profile as profiling
from sense_pipelines.steps.tables import repeats
from sense_runtime.artifacts.catalog import Column, Table

ROWS = """
SELECT n AS id, if(n % 500 = 499, NULL, if(n > 1990, n - 700, n)) AS near, if(n > 200, n % 900, n) AS later,
    CASE WHEN n = 1500 THEN '-0'::DOUBLE WHEN n > 1997 THEN 'nan'::DOUBLE ELSE n / 3 END AS price, n % 3 AS kind,
    'c' || n AS code, 'c' || near AS "near code", if(n = 1900, '--', repeat('x', n // 15) || near) AS long,
    'k' || kind AS word, NULL::VARCHAR AS nothing
FROM range(2000) AS numbers(n)
"""


@pytest.mark.parametrize("hashes_at_once", [700, 2_000])
def test_columns_that_seldom_repeat_are_counted_exactly(monkeypatch, hashes_at_once):
    for name, value in {"_MIN_ROWS": 0, "_FIRST_ROWS": 100, "_HASHES_AT_ONCE": hashes_at_once}.items():
        monkeypatch.setattr(repeats, name, value)
    monkeypatch.setattr(profiling, "VALUES_PER_COLUMN", 50)
    with duckdb.connect() as database:
        database.execute(f"CREATE SCHEMA s; CREATE TABLE s.t AS {ROWS}")
        columns = [Column(name=name, type=kind) for name, kind, *_ in database.sql("DESCRIBE s.t").fetchall()]
        table = Table(source="s", name="t", rows=2_000, columns=columns)
        sifted = [one.name for one in columns if repeats.find_repeats(database, table, one).singles]
        assert sifted == ["id", "near", "price", "code", "near code", "long"]
        table, values = profiling.profile(database, table)
        stored = database.sql("FROM s.t").to_arrow_table().to_pydict()

    for column in table.columns:
        counts = Counter(str(one).replace("-0.0", "0.0") for one in stored[column.name] if one is not None)
        assert (column.distinct, column.nulls) == (len(counts), 2_000 - counts.total())
        common = sorted((-count, text) for text, count in counts.items() if len(text) <= 120 and column.is_text)[:50]
        found = [(-row["count"], row["value"]) for row in values.to_pylist() if row["column"] == column.name]
        assert found == [one for one in common if one[1] != "--"]
