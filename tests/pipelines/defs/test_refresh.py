import os
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import dagster as dg
import pytest
from dagster._core.test_utils import create_run_for_test

from sense_pipelines.build.publish import release
from sense_pipelines.cli.watch import watch
from sense_pipelines.defs.factory import pack_definitions
from sense_pipelines.defs.run import BuildInterruptedError
from sense_pipelines.maintenance.builds import roll_back
from sense_pipelines.sources.fetch.change_detection import source_stamp
from sense_runtime.errors import SenseError
from sense_runtime.releases.pointers import live_pointer

DOCS = {"docs": {"type": "documents", "path": "docs", "exclude": ["drafts/**"]}}
SERVER = {"crm": {"type": "postgres", "dsn": "${CRM_URL}"}}


@pytest.fixture
def notes(write_pack):
    return write_pack({"docs/a.md": "Monday"}, sources=DOCS, schedule="0 2 * * *")


def test_a_stamp_changes_with_the_files_that_a_build_would_read_and_no_others(notes):
    stamps = [source_stamp("docs", notes.load())]

    def changed():
        stamps.append(source_stamp("docs", notes.load()))
        return stamps[-1] != stamps[-2]

    notes.write({"docs/drafts/b.md": "Draft", "docs/.a.md.swp": "Swap", "docs/~$a.docx": "Lock"})
    assert not changed()
    notes.write({"docs/more/b.md": "New"})
    assert changed()
    before = (file := notes.folder / "docs/a.md").stat()
    while file.stat().st_ctime_ns == before.st_ctime_ns:  # The clock of a file system moves in steps.
        file.write_text("Friday")
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert changed()
    file.rename(file.with_name("c.md"))
    assert changed()
    shutil.rmtree(notes.folder / "docs")
    assert (changed(), changed()) == (True, False)


def test_a_stamp_sees_a_commit_to_a_databases_log_but_not_a_builds_reading(write_pack, run_steps):
    pack = write_pack(sources={"db": {"type": "sqlite", "path": "a.db"}})
    with closing(sqlite3.connect(pack.folder / "a.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE sheds (id)")
        before = source_stamp("db", pack.load())
        run_steps(pack, "db")
        assert source_stamp("db", pack.load()) == before
        database.execute("INSERT INTO sheds VALUES (1)")
        assert source_stamp("db", pack.load()) != before


def test_the_sensor_asks_for_one_run_once_changed_files_have_come_to_rest(notes):
    definitions, instance, cursor = pack_definitions(notes.load()), dg.DagsterInstance.ephemeral(), None
    (sensor,) = definitions.sensors

    def tick():
        nonlocal cursor
        result = sensor.evaluate_tick(dg.build_sensor_context(instance, cursor, definitions=definitions))
        cursor = result.cursor
        return result.skip_message or f"Run for {result.run_requests[0].tags['sense/changed']}"

    assert (sensor.job_name, sensor.default_status) == (f"build_{notes.name}", dg.DefaultSensorStatus.RUNNING)
    assert "no live build" in tick()
    notes.build()
    assert "No file has changed" in tick()
    for name in ("b", "c"):
        notes.write({f"docs/{name}.md": "New"})
        assert "Waiting for the files of docs" in tick()
    assert tick() == "Run for docs"
    assert "did not release these files" in tick()

    tags = dg.DagsterRun.tags_for_sensor(sensor)
    run = create_run_for_test(instance, status=dg.DagsterRunStatus.STARTED, tags=tags)
    notes.write({"docs/d.md": "New"})
    assert "still under way" in tick()
    instance.report_run_failed(run)
    restless = [notes.write({f"docs/busy{number}.md": "New"}) and tick() for number in range(21)]
    assert [tick.startswith("Run") for tick in restless] == [False] * 20 + [True]


def test_a_scheduled_run_leaves_a_rollback_in_place_but_a_build_by_hand_does_not(notes, run_steps):
    good = release(run_steps(notes))[0].build
    bad = release(run_steps(notes.write({"docs/a.md": "Wrong"})))[0].build
    roll_back(notes.name)
    definitions = pack_definitions(notes.load())
    (schedule,) = definitions.schedules
    assert (schedule.execution_timezone, schedule.default_status) == ("UTC", dg.DefaultScheduleStatus.RUNNING)
    night = dg.build_schedule_context(scheduled_execution_time=datetime(2031, 1, 1, 2, tzinfo=UTC))
    (request,) = schedule.evaluate_tick(night).run_requests
    result = definitions.resolve_job_def(schedule.job_name).execute_in_process(tags=request.tags, raise_on_error=False)
    (failure,) = result.get_step_failure_events()
    assert f"{bad}, which was rolled back" in failure.step_failure_data.user_failure_data.description
    assert live_pointer(notes.name).build == good
    assert release(run_steps(notes))[0].build == bad


def test_a_rollback_outlasts_an_upgrade_of_sense(notes, run_steps, monkeypatch):
    def nightly(files=None):
        work = run_steps(notes.write(files))
        work.unattended = True
        return release(work)[0].build

    nightly()
    bad = nightly({"docs/a.md": "Wrong"})
    roll_back(notes.name)
    monkeypatch.setattr("sense_pipelines.build.step.code_version", lambda *modules: "later")
    with pytest.raises(SenseError, match=f"{bad}, which was rolled back"):
        nightly()
    wanted = release(run_steps(notes))[0].build
    assert nightly() == wanted != bad


def test_the_sensor_watches_only_sources_that_have_local_files(write_pack):
    pinned = {"web": {"type": "documents", "url": "file:///a.md", "sha256": "0" * 64}}
    assert pack_definitions(write_pack(sources=SERVER | pinned).load()).sensors == []
    (sensor,) = pack_definitions(write_pack(sources=SERVER | pinned | DOCS).load()).sensors
    assert sensor.description.endswith("change: docs.")


def test_an_interruption_between_two_steps_is_not_taken_for_a_failure_to_watch_on_from(notes, monkeypatch):
    def press_ctrl_c(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("dagster._core.execution.api.log_dagster_event", press_ctrl_c)
    with pytest.raises(BuildInterruptedError, match="It was interrupted"):
        notes.build()


def test_watching_builds_once_for_each_burst_of_changes_and_outlasts_failures(notes, capsys):
    notes.write(sources=DOCS | SERVER)
    during_each_pause = iter(
        [
            *(None, None),
            *("docs/b.md", "docs/c.md", None),
            *(None, None),  # For the file that the second build saw appear.
            *("pack.json", None),
            *("gold.json", None),
        ]
    )
    pauses, built_after = [], []

    def sleep(seconds):
        pauses.append(seconds)
        if name := next(during_each_pause):
            (notes.folder / name).write_text("{")

    def build():
        built_after.append(len(pauses))
        if len(built_after) == 2:
            (notes.folder / "docs/late.md").write_text("Late")
        if len(built_after) == 5:
            raise BuildInterruptedError
        raise SenseError(f"Build {len(built_after)} failed.")

    with pytest.raises(BuildInterruptedError):
        watch(notes.folder / "pack.json", build, sleep)
    assert built_after == [0, 5, 7, 9, 11]
    said = capsys.readouterr().err
    assert "Watching pack.json, docs. Changes in crm are not seen" in said
    assert "Error: Build 4 failed.\nWatching pack.json. Stop" in said


def test_a_change_to_an_imported_file_wakes_the_sensor_and_ends_a_rollback(write_pack, run_steps):
    model = "tables: [{name: sheds, base_table: {table: sheds}, description: Wrong}]"
    sources = {"sheds": {"type": "tables", "path": "sheds.csv"}}
    pack = write_pack({"sheds.csv": "id\n1\n", "m.yaml": model}, sources=sources, semantics={"import": ["m.yaml"]})
    release(run_steps(pack.write({"m.yaml": model.replace("Wrong", "Old")})))
    pack.write({"m.yaml": model}).build()
    definitions = pack_definitions(pack.load())

    def tick():
        context = dg.build_sensor_context(dg.DagsterInstance.ephemeral(), definitions=definitions)
        return definitions.sensors[0].evaluate_tick(context).skip_message

    assert "No file has changed" in tick()
    pack.write({"m.yaml": model.replace("Wrong", "Put right")})
    assert "Waiting for the files of semantics.import" in tick()
    roll_back(pack.name)
    (work := run_steps(pack)).unattended = True
    assert release(work)[1]
