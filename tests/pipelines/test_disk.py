import sqlite3

import duckdb
import pytest

from sense_pipelines.disk import explain_disk_full
from sense_runtime.errors import SenseError


def test_a_step_that_runs_out_of_space_says_so_without_a_traceback(write_pack, monkeypatch):
    def fail(*arguments):
        raise duckdb.IOException('IO Error: Could not write file "_sense.duckdb": No space left on device')

    monkeypatch.setattr("sense_pipelines.steps.tables.build.build_tables", fail)
    with pytest.raises(SenseError, match=r"Nothing was released\.\nCannot write under .*Free some space.*again\.$"):
        write_pack().build()


def test_a_full_run_history_is_explained_and_other_faults_are_not():
    database = sqlite3.connect(":memory:")
    database.execute("PRAGMA max_page_count = 1")
    with pytest.raises(SenseError, match="disk is full"), explain_disk_full():
        database.execute("CREATE TABLE runs (id)")
    with pytest.raises(sqlite3.OperationalError), explain_disk_full():
        database.execute("SELECT * FROM runs")
