"""Whatever statement an agent sends, it only reads, and gives JSON or a refusal in words."""

import json

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sense_runtime import SenseError
from sense_runtime.sql.sandbox import Sandbox
from tests.properties import ODD_TEXTS, seeded, unless_refused

WRAPPERS = st.sampled_from(
    [
        "SELECT * FROM (@)",
        "WITH w AS (@) FROM w",
        "WITH notes AS MATERIALIZED (@) SELECT 1",
        "WITH RECURSIVE r AS (SELECT 1 WHERE EXISTS (@) UNION FROM r) FROM r",
        "SELECT id FROM shop.notes WHERE EXISTS (@)",
        "SELECT id FROM shop.notes ORDER BY (SELECT count(*) FROM (@))",
        "FROM range((SELECT count(*) FROM (@)))",
        "FROM shop.notes, LATERAL (@)",
        "(@) UNION ALL BY NAME SELECT 1 AS one",
        "FROM (DESCRIBE (@))",
        "/* ; */ (@\n) -- '\n",
    ]
)
FORBIDDEN = st.sampled_from(
    [
        "DELETE FROM shop.notes RETURNING *",
        "INSERT INTO shop.notes VALUES (3, 'x') RETURNING *",
        "COPY shop.notes TO '{folder}/copy.csv'",
        "FROM \"READ_TEXT\"('{folder}/other.csv')",
        "FROM system.main.read_csv('{folder}/other.csv')",
        "FROM query('SELECT 1')",
        "SELECT ('threads').current_setting()",
        "SELECT list_transform([0.5], lambda x: SetSeed(x))",
        "FROM system.main.duckdb_databases",
        "SELECT 1; SELECT 2",
    ]
)
LITERALS = st.sampled_from(
    [
        *("NULL", "0", "-1", "2", "1.5", "true", "''", "'a'", "'%Y'", "'day'", "note", "id", "chr(0)", "'nan'::DOUBLE"),
        *(
            "170141183460469231731687303715884105727",
            "'infinity'::TIMESTAMP",
            "DATE '0001-01-01 (BC)'",
            "'24:00'::TIME",
        ),
        *(
            "INTERVAL 1 MONTH",
            "[]",
            "[1, NULL]",
            "[1.5, 2]::FLOAT[2]",
            "{'a': ['-inf'::FLOAT]}",
            "MAP {[1]: 2}",
            "(1, 2)",
        ),
        *("'\\xFF'::BLOB", "'101'::BIT", "'{\"a\": 1e999}'::JSON", "union_value(a := 1)", "1::VARIANT", "1::BIGNUM"),
    ]
)
TOKENS = (
    "SELECT FROM WHERE WITH AS notes id note * , ( ) ; ' \" -- /* $$ $1 ? :: 1 ORDER BY LIMIT PIVOT ON SUMMARIZE SHOW"
)


@pytest.fixture(scope="module")
def functions():
    with duckdb.connect() as connection:
        found = connection.sql(
            "SELECT DISTINCT function_name, len(parameters) FROM duckdb_functions() "
            "WHERE function_type IN ('scalar', 'aggregate', 'macro') AND len(parameters) < 4 ORDER BY ALL"
        )
        return found.fetchall()


@pytest.fixture(scope="module")
def answer(database_file):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SENSE_MAX_SQL_SECONDS", "2")
        database = Sandbox(database_file)

    def answer(sql):
        with unless_refused():
            found = database.query(sql)
            assert all(len(row) == len(found.columns) for row in found.rows)
            written = json.dumps([found.columns, found.rows], allow_nan=False, ensure_ascii=False)
            assert str(database_file.parent).encode() not in written.encode()

    yield answer
    database.close()


def wrapped(sql, wrappers):
    for wrapper in wrappers:
        sql = wrapper.replace("@", sql)
    return sql


@seeded(40)
@given(FORBIDDEN, st.lists(WRAPPERS, max_size=3))
def test_what_is_forbidden_is_refused_at_any_depth(database, database_file, forbidden, wrappers):
    with pytest.raises(SenseError, match=r"is not allowed|Only a query that reads|does not parse|exactly one"):
        database.query(wrapped(forbidden.format(folder=database_file.parent), wrappers))


@seeded(15)
@given(st.lists(WRAPPERS, max_size=3))
def test_a_reading_query_is_admitted_at_any_depth(database, wrappers):
    assert database.query(wrapped("SELECT 'drop; delete' AS words", wrappers)).rows


@seeded(50)
@given(st.data())
def test_any_function_of_any_values(answer, functions, data):
    name, count = data.draw(st.sampled_from(functions))
    arguments = ", ".join(data.draw(st.lists(LITERALS, min_size=count, max_size=count)))
    answer(data.draw(st.sampled_from([f'SELECT "{name}"({arguments}) FROM notes', f"SELECT {arguments} FROM notes"])))


@seeded(50)
@given(st.lists(st.sampled_from(TOKENS.split()) | LITERALS | ODD_TEXTS, max_size=5), st.sampled_from(["", "SELECT "]))
def test_any_words(answer, words, start):
    answer(start + " ".join(words))
