"""What Dagster's history holds of a pack's data."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import dagster as dg
import pytest

from sense_pipelines.build.step_table import STEPS
from sense_pipelines.defs.resources.privacy import before_any_data
from sense_pipelines.defs.run import build_pack
from sense_pipelines.maintenance.dagster_instance import retention
from sense_pipelines.maintenance.dagster_instance.redaction import REMOVED
from sense_pipelines.maintenance.dagster_instance.storage import open_instance
from sense_runtime.errors import SenseError
from sense_runtime.models.http_client import HttpStatusError

FILES = {
    "data/staff.csv": "id,name,ssn\n1,Ann,SSN-4471\n2,Bob,SSN-4471\n",
    "docs/kept.md": "# Valve\n\nGrease the valve.",
    "docs/xylocarp.md": "# Quokka\n\nThe quokka merger is on Monday.",
}
SECRETS = [b"ssn-4471", b"quokka", b"xylocarp"]
UNIQUE = {"staff": [{"type": "expect_column_values_to_be_unique", "kwargs": {"column": "ssn"}}]}


@pytest.fixture
def staff(write_pack, own_home):
    sources = {"hr": {"type": "tables", "path": "data"}, "docs": {"type": "documents", "path": "docs"}}
    return write_pack(FILES, sources=sources)


def secrets_under(folder):
    stored = b"".join(file.read_bytes().lower() for file in folder.rglob("*") if file.is_file())
    return [secret for secret in SECRETS if secret in stored]


def build(pack, instance):
    return build_pack(pack.load(), instance=instance).manifest.id


def fail(pack, instance, **mistake):
    sound = dict(pack.json)
    with pytest.raises(SenseError, match="SSN-4471"):
        build(pack.write(**mistake), instance)
    pack.json = sound
    pack.write()


def keyed_by_ssn(pack):
    sources = pack.json["sources"]
    return sources | {"hr": sources["hr"] | {"tables": {"staff": {"primaryKey": ["ssn"]}}}}


def shown(instance, *key):
    return instance.get_latest_materialization_event(dg.AssetKey(key)).asset_materialization.metadata


def test_gc_leaves_no_byte_of_removed_data_but_keeps_the_record_of_runs(staff, own_home, cli):
    with open_instance() as instance, closing(sqlite3.connect(own_home / "dagster/history/runs/index.db")) as bystander:
        bystander.execute("SELECT count(*) FROM event_logs").fetchall()  # An open connection keeps the log's file.
        old = build(staff, instance)
        fail(staff, instance, expectations=UNIQUE)
        instance.delete_run(instance.get_runs()[0].run_id)  # As the UI does, which leaves the check's result.
        fail(staff, instance, sources=keyed_by_ssn(staff))
        (printed := own_home / "dagster/storage" / instance.get_runs()[0].run_id / "compute_logs/a.err").parent.mkdir(
            parents=True
        )
        printed.write_text("SSN-4471")
        assert secrets_under(own_home / "dagster") == SECRETS

        (staff.folder / "docs/xylocarp.md").unlink()
        staff.json["sources"]["hr"]["exclude"] = ["staff.ssn"]
        build(staff.write(), instance)
        cli("gc", "--keep", "0")
        assert secrets_under(own_home / "dagster") == []

        runs = instance.get_runs()
        assert [run.status.value for run in runs] == ["SUCCESS", "FAILURE", "SUCCESS"]
        assert "| 1 | Ann |" in shown(instance, staff.name, "tables")["preview"].value
        (failure,) = instance.all_logs(runs[1].run_id, dg.DagsterEventType.STEP_FAILURE)
        assert (failure.step_key, failure.dagster_event.step_failure_data.error.message) == (
            f"{staff.name}__tables",
            REMOVED,
        )
        first = instance.all_logs(runs[2].run_id, dg.DagsterEventType.ASSET_MATERIALIZATION)[-1].asset_materialization
        assert (first.metadata["build"].value, first.metadata["documents"].value) == (old, 2)


@pytest.mark.parametrize("is_purged", [True, False])
def test_the_last_failure_keeps_its_cause_until_its_pack_is_purged_or_deleted(staff, own_home, cli, is_purged):
    with open_instance() as instance:
        fail(staff, instance, sources=keyed_by_ssn(staff))
    retention.prune_runs()
    assert b"ssn-4471" in secrets_under(own_home / "dagster")
    if is_purged:
        cli("gc", "--keep", "0")
    else:
        shutil.rmtree(own_home / "packs" / staff.name)
        retention.prune_runs()
    assert secrets_under(own_home if is_purged else own_home / "dagster") == []


def test_only_the_latest_runs_of_each_job_are_kept(own_home, monkeypatch):
    @dg.op
    def nothing():
        pass

    @dg.graph
    def graph():
        nothing()

    monkeypatch.setattr(retention, "RUNS_KEPT", 2)
    with open_instance() as instance:
        runs = [graph.to_job(name).execute_in_process(instance=instance).run_id for name in "abbbb"]
        retention.prune_runs()
        kept = {runs[0], *runs[-2:]}
        assert set(instance.get_run_ids()) == kept
        assert {file.stem for file in own_home.glob("dagster/history/runs/*-*")} == kept
        assert all(instance.get_job_snapshot(run.job_snapshot_id) for run in instance.get_runs())


def test_a_history_that_gc_cannot_clean_is_given_no_data_but_the_terminal_is(staff, own_home, tmp_path, monkeypatch):
    (theirs := tmp_path / "theirs").mkdir()
    monkeypatch.setenv("DAGSTER_HOME", str(theirs))
    with open_instance() as instance:
        build(staff, instance)
        tables = shown(instance, staff.name, "tables")
        assert tables["dagster/row_count"].value == 2
        assert "| 1 | Ann |" in Path(tables["previews"].value).read_text(encoding="utf-8")
        fail(staff, instance, sources=keyed_by_ssn(staff))
        fail(staff, instance, expectations=UNIQUE)
        (end,) = instance.all_logs(instance.get_runs()[0].run_id, dg.DagsterEventType.RUN_FAILURE)
        cause = end.dagster_event.job_failure_data.first_step_failure_event.step_failure_data.error.message
        assert cause.startswith("staff: expected column 'ssn' values to be unique, but 2 of 2 rows failed …")

        def crash(*arguments):
            raise ValueError(FILES["data/staff.csv"])

        with monkeypatch.context() as patch:
            patch.setitem(STEPS, "tables", replace(STEPS["tables"], settings=crash))
            fail(staff, instance)
    assert secrets_under(theirs) == []
    retention.prune_runs()
    (last,) = retention.failures_folder(staff.name).glob("*/*")
    assert "ValueError" in last.read_text(encoding="utf-8")
    staff.build()
    retention.prune_runs()
    assert not last.exists()


@pytest.mark.parametrize(
    ("message", "start"),
    [
        ("Source 'hr': the importance 'O'Neil' is no number.", "Source 'hr': the importance "),
        ("hr.staff cannot hold 'two\nlines'.", "hr.staff cannot hold "),
        ("hr.staff cannot be read: Row 7: Ann, 4471", "hr.staff cannot be read"),
        ("1 question lost evidence:\n- Who is Ann?", "1 question lost evidence:"),
        ("The pack's source 'docs' gave no text.", "The pack's source 'docs' gave no text."),
    ],
)
def test_a_message_is_cut_where_it_may_first_quote_data(staff, message, start):
    assert before_any_data(message, staff.load().pack) == start


@pytest.mark.parametrize(
    ("error", "message", "start"),
    [
        (
            ValueError("Code 7: bad cell SSN-4471\nTrace"),
            "a.xlsx is damaged (bad cell SSN-4471).",
            "a.xlsx is damaged (",
        ),
        (KeyError(4471), "a.csv has no 4471.", "a.csv has no "),
        (SenseError("Ann has SSN-4471."), "Source 'hr': Ann has SSN-4471.", "Source 'hr': "),
        (HttpStatusError("", 400, "Too long:\nSSN-4471"), "It answered 400: Too long: SSN-4471.", "It answered 400: "),
        (OSError(28, "No space left"), "Source 'hr': No space left.", "Source 'hr': No space left."),
    ],
)
def test_a_message_is_cut_where_it_repeats_a_library_a_plug_in_or_a_server(staff, error, message, start):
    with pytest.raises(type(error)):
        raise error
    (own := SenseError(message)).__context__ = error
    assert before_any_data(message, staff.load().pack, own) == start


def test_after_a_rollback_the_release_asset_shows_the_live_build(write_notes, own_home, cli):
    notes = write_notes()
    with open_instance() as instance:
        first = build(notes, instance)
        build(notes.write({"docs/b.md": "Friday"}), instance)
        cli("rollback", notes.name)
        release = shown(instance, notes.name, "release")
        assert (release["build"].value, release["documents"].value) == (first, 1)
