"""Killed runs in a Dagster project of the user's, where only the pack's schedule and sensor can end them."""

from datetime import UTC, datetime

import dagster as dg
from dagster._core.test_utils import create_run_for_test

from sense_pipelines import add_packs
from sense_pipelines.maintenance.dagster_instance.storage import open_instance


def test_a_schedule_ends_killed_builds_but_neither_live_ones_nor_the_projects_own_runs(
    write_notes, held_builds, own_home, tmp_path, monkeypatch
):
    (theirs := tmp_path / "theirs").mkdir()
    monkeypatch.setenv("DAGSTER_HOME", str(theirs))
    monkeypatch.setattr("sense_pipelines.maintenance.dagster_instance.dead_runs._LOCKING_SECONDS", 0)
    notes = write_notes(schedule="0 2 * * *")
    (schedule,) = add_packs(dg.Definitions(), notes.folder).schedules

    def statuses_after_a_tick():
        with dg.build_schedule_context(instance, datetime(2031, 1, 1, 2, tzinfo=UTC)) as context:
            assert schedule.evaluate_tick(context).run_requests
        return [run.status.value for run in instance.get_runs()]

    with open_instance() as instance:
        elsewhere = create_run_for_test(instance, job_name="build_reports", status=dg.DagsterRunStatus.STARTED)
        instance.report_engine_event("It runs on another machine.", elsewhere)
        with held_builds(notes, 2):
            assert statuses_after_a_tick() == ["STARTED"] * 3
        assert statuses_after_a_tick() == ["FAILURE", "FAILURE", "STARTED"]
    assert not list(own_home.glob("running/*"))


def test_the_sensor_tries_files_again_after_a_killed_run_but_not_for_ever(write_notes, own_home):
    notes = write_notes()
    notes.build()
    definitions, instance = add_packs(dg.Definitions(), notes.folder), dg.DagsterInstance.ephemeral()
    (sensor,) = definitions.sensors
    notes.write({"docs/b.md": "New"})
    cursor, requested = None, []
    for _ in range(5):
        tick = sensor.evaluate_tick(dg.build_sensor_context(instance, cursor, definitions=definitions))
        cursor = tick.cursor
        requested.append(len(tick.run_requests))
        if tick.run_requests:
            instance.report_run_failed(create_run_for_test(instance, tags=dg.DagsterRun.tags_for_sensor(sensor)))
    assert requested == [0, 1, 1, 1, 0]
