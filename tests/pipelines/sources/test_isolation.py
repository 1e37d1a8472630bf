import os

import psutil
import pytest

from benchmarks.costly.files import COSTLY, ENDLESS_VIEW, database, text_row, workbook
from sense_pipelines.sources.isolation import quota
from sense_pipelines.sources.isolation.messages import ReadAborted
from sense_pipelines.sources.isolation.process import isolated
from sense_runtime.errors import SenseError


def run(code):
    """Runs statements as the reader of a small file."""
    return list(isolated(map, exec, [f"import {quota.__name__} as a; a.begin('s:f.bin', 10)\n{code}"], [{}]))


def worker_id():
    return next(isolated(map, eval, ["__import__('os').getpid()"]))


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import re; re.match('(a+)+b', 'a' * 99)", "more time to read .* SENSE_MAX_READ_SECONDS"),
        ("while True: a.credit(10**6)", "more time to read"),
        ("held = []\nwhile True: held.append(b'x' * 10**7)", "more memory to read .* SENSE_MAX_READ_MEMORY_MB"),
        ("import os; os._exit(7)", "the process that read it ended with the status 7"),
        ("def down(): down()\ndown()", "it is nested too deeply"),
        ("{}['shed']", r"Sense met an internal error \('KeyError: 'shed'', at .*may well be sound"),
    ],
)
def test_a_reader_that_goes_astray_is_stopped_by_the_name_of_its_file_and_the_next_runs(monkeypatch, code, reason):
    monkeypatch.setenv("SENSE_MAX_READ_SECONDS", "1")
    monkeypatch.setenv("SENSE_MAX_READ_MEMORY_MB", "100")
    with pytest.raises(ReadAborted, match=f"s:f.bin was not read: .*{reason}"):
        run(code)
    assert run("pass") == [None]


def test_time_without_the_processor_does_not_count(monkeypatch):
    monkeypatch.setenv("SENSE_MAX_READ_SECONDS", "1")
    assert run("import time; time.sleep(1.1)") == [None]


def test_one_worker_serves_file_after_file_and_is_replaced_if_it_dies():
    first = worker_id()
    assert worker_id() == first != os.getpid()
    psutil.Process(first).kill()
    os.waitid(os.P_PID, first, os.WEXITED | os.WNOWAIT)
    assert worker_id() != first


def test_a_broken_installation_is_not_blamed_on_the_file():
    with pytest.raises(ImportError, match="no_such_parser"):
        run("import no_such_parser")


@pytest.mark.parametrize("kind", ["tables", "records"])
def test_json_that_is_nested_too_deeply_is_refused_by_name(read_files, kind):
    deep = '[{"id": 1, "text": "x", "a": ' + '{"a": ' * 600 + "1" + "}" * 601 + "]"
    with pytest.raises(SenseError, match=r"shop:deep\.json .* nested too deeply"):
        read_files(kind, {"deep.json": deep})


@pytest.mark.parametrize("name", ["wide.csv", "keys.json", "lists.json"])
def test_a_file_with_columns_beyond_number_is_refused_by_name(read_files, name):
    with pytest.raises(SenseError, match=f"shop:{name} .* SENSE_MAX_TABLE_COLUMNS"):
        read_files("tables", {name: COSTLY[name]()})


def test_a_view_that_never_ends_is_refused_by_name_and_can_be_excluded(read_files, monkeypatch):
    monkeypatch.setenv("SENSE_MAX_READ_SECONDS", "1")
    files = {"a.db": database(f"{ENDLESS_VIEW}; CREATE TABLE t (a); INSERT INTO t VALUES (1)")}
    with pytest.raises(SenseError, match=r"shop:a\.db, table 'v', was not read"):
        read_files("sqlite", files)
    assert read_files("sqlite", files, exclude=["v"]) == {"t": [{"a": 1}]}


def test_a_sheet_with_a_far_cell_is_read_in_little_memory_with_its_real_row_numbers(read_files, report, monkeypatch):
    monkeypatch.setenv("SENSE_MAX_READ_MEMORY_MB", "200")
    rows = text_row(3, A="2") + text_row(500_000, A="3", B="hoe") + text_row(1_000_000, AU="Printed on Monday")
    content = workbook(rows, after='<mergeCells><mergeCell ref="B2:B3"/></mergeCells>')
    expected = [{"id": 1, "name": "rake"}, {"id": 2, "name": "rake"}, {"id": 3, "name": "hoe"}]
    assert read_files("tables", {"t.xlsx": content}) == {"t": expected}
    assert any("left out row 1000000 ('Printed on Monday')" in note for note in report.notes)
