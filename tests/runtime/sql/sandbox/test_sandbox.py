import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sense_runtime.errors import LimitError, SenseError
from sense_runtime.sql.sandbox import Sandbox, process

ENDLESS = "SELECT sum(a.range * b.range) FROM range(100000000) a, range(100000000) b"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT * FROM '{folder}/other.csv'", "Files and URLs cannot be read"),
        ("SELECT * FROM read_text('{folder}/other.csv')", "'read_text' is not allowed"),
        ("SELECT (SELECT count(*) FROM glob('{folder}/*'))", "'glob' is not allowed"),
        ("COPY notes TO '{folder}/copy.csv'", "Only a query that reads"),
        ("ATTACH '{folder}/new.duckdb'", "Only a query that reads"),
        ("CREATE TEMP TABLE kept AS SELECT 1", "Only a query that reads"),
        ("SET threads = 1", "Only a query that reads"),
        ("WITH gone AS (DELETE FROM shop.notes RETURNING *) SELECT * FROM gone", "Only a query that reads"),
        ("SELECT 1; SELECT 2", "exactly one statement"),
        ("-- nothing", "exactly one statement"),
        ("SELECT * FROM query('SELECT 1')", "'query' is not allowed"),
        ("SELECT current_setting('allowed_paths')", "'current_setting' is not allowed"),
        ("SELECT path FROM duckdb_databases", "'duckdb_databases' is not allowed"),
        ("SELECT 1\0", "NUL"),
        ("SELEC 1", "does not parse"),
        ("SELECT nose FROM notes", '"note".*`describe`'),
    ],
)
def test_refuses_all_but_one_reading_statement(database, database_file, sql, message):
    folder = database_file.parent
    with pytest.raises(SenseError, match=message) as refusal:
        database.query(sql.format(folder=folder))
    assert str(folder) not in str(refusal.value)
    assert sorted(file.name for file in folder.iterdir()) == ["_sense.duckdb", "other.csv"]
    assert database.query("SELECT count(*) FROM notes").rows == [[2]]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id FROM notes WHERE note = 'drop off'",
        "-- DELETE é first\nSELECT min(id) FROM shop.notes; -- the end",
        "WITH first AS (FROM notes ORDER BY id LIMIT 1) SELECT id FROM first",
        ";WITH one AS (SELECT 1) FROM one;\u200b",
        "SELECT * FROM range(1, 2)",
        "SELECT count(*) FROM (DESCRIBE notes) WHERE column_name = 'note'",
    ],
)
def test_admits_queries_that_only_read(database, sql):
    assert database.query(sql).rows == [[1]]


def test_values_are_exact_json_and_repeated_names_are_kept(database):
    result = database.query(
        "SELECT 9100000000000000007, 'nan'::DOUBLE, 1.50, 1.00000000000000000001, 'infinity'::DATE, INTERVAL 1 MONTH,"
        " [0.5, '-inf'::DOUBLE], {'a': NULL}, TIMESTAMPTZ '2031-03-04 12:00:00+02', false, 'Fern' AS n, 'Dock' AS n"
    )
    assert json.loads(json.dumps(result.rows[0], allow_nan=False)) == [
        *(9100000000000000007, "NaN", 1.5, "1.00000000000000000001", "infinity", "1 month"),
        *([0.5, "-Infinity"], {"a": None}, "2031-03-04 10:00:00+00", False, "Fern", "Dock"),
    ]
    assert result.columns[-2:] == ["n", "n"]
    assert not result.truncated


def test_a_huge_cross_join_is_cut_off(limited):
    database = limited(SQL_ROWS=3)
    result = database.query("SELECT * FROM range(100000000) a, range(100000000) b")
    assert (len(result.rows), result.truncated) == (3, True)
    assert "SENSE_MAX_SQL_ROWS" in result.notes[0]
    assert not database.query("FROM range(3)").truncated


def test_a_result_is_cut_off_at_a_32nd_of_the_memory(limited):
    # A row counts as 2,048 characters, with its separator, so 1,024 of them make 2 MB.
    result = limited(SQL_MEMORY_MB=64).query("SELECT repeat('x', 2047) FROM range(1100)")
    assert (len(result.rows), result.truncated) == (1_024, True)
    assert result.notes == ["The result was cut off at row 1,024 (SENSE_MAX_SQL_MEMORY_MB)."]


def test_a_huge_cell_is_clipped(database):
    result = database.query("SELECT repeat('x', 400000)")
    assert (result.rows, result.truncated) == ([["x" * 4000 + "…"]], True)
    assert "SENSE_MAX_SQL_CELL_CHARS" in result.notes[0]


def test_a_slow_statement_is_stopped_and_the_next_one_runs(limited):
    database = limited(SQL_SECONDS=1)
    with pytest.raises(LimitError, match="SENSE_MAX_SQL_SECONDS"):
        database.query(ENDLESS)
    assert database.query("SELECT 1").rows == [[1]]


def test_a_caller_can_set_a_shorter_time_limit(limited):
    with pytest.raises(LimitError, match=r"after 0\.1 s"):
        limited(SQL_SECONDS=600).query(ENDLESS, timeout=0.1)


@pytest.mark.parametrize("as_on_macos", [False, True])
def test_a_scalar_expression_cannot_take_the_memory(limited, monkeypatch, as_on_macos):
    if as_on_macos:
        monkeypatch.setattr(process, "_HAS_MEMORY_CAP", False)
        monkeypatch.setattr(process, "_START", process._START.replace("; main()", "; sys.platform = 'darwin'; main()"))
    database = limited(SQL_MEMORY_MB=64)
    with pytest.raises(SenseError, match="SENSE_MAX_SQL_MEMORY_MB"):
        database.query("SELECT len(range(100000000))")
    assert database.query("SELECT 1").rows == [[1]]


def test_a_long_statement_is_refused(limited):
    with pytest.raises(LimitError, match="SENSE_MAX_SQL_CHARS"):
        limited(SQL_CHARS=5).query("SELECT 1")


def test_each_thread_gets_its_own_rows(limited):
    database = limited(SQL_WORKERS=2)
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda number: database.query(f"SELECT {number}").rows, range(40))
    assert list(results) == [[[number]] for number in range(40)]


def test_a_closed_database_refuses(limited):
    database = limited()
    database.query("SELECT 1")
    database.close()
    with pytest.raises(SenseError, match="closed"):
        database.query("SELECT 1")


def test_a_missing_file_is_reported_without_its_folder(tmp_path):
    with pytest.raises(SenseError, match="Build the pack again") as failure:
        Sandbox(tmp_path / "_sense.duckdb").query("SELECT 1")
    assert str(tmp_path) not in str(failure.value)


def test_modules_in_the_working_directory_are_not_imported(limited, tmp_path, monkeypatch):
    (tmp_path / "duckdb.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert limited().query("SELECT 1").rows == [[1]]


@on_linux
def test_a_worker_gets_no_secrets_and_dies_with_its_parent(database_file):
    import select

    script = (
        "import sys, pathlib; from sense_runtime.sql.sandbox import Sandbox;"
        "database = Sandbox(pathlib.Path(sys.argv[1])); database.query('SELECT 1');"
        f"print(database._idle[0]._process.pid, flush=True); database.query('{ENDLESS}')"
    )
    environment = {"API_TOKEN": "hush", "SENSE_MAX_SQL_SECONDS": "600"}
    with subprocess.Popen(
        [sys.executable, "-c", script, database_file], stdout=subprocess.PIPE, env=environment
    ) as parent:
        try:
            worker = int(parent.stdout.readline())
            handle = os.pidfd_open(worker)
            assert b"hush" not in Path(f"/proc/{worker}/environ").read_bytes()
        finally:
            parent.kill()
    assert select.select([handle], [], [], 60)[0] == [handle]
    os.close(handle)
