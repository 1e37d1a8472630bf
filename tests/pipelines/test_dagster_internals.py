import re
from pathlib import Path
from queue import SimpleQueue

import dagster as dg

import sense_pipelines
from sense_pipelines.dagster_internals import instance_without_log_capture, pooled_event_log

PRIVATE = re.compile(r"\b(dagster|dg)\._(?!_)|\bdagster_(shared|webserver|graphql)\b|from dagster import .*\b_")


def test_one_module_holds_every_use_of_dagsters_private_modules():
    package = Path(sense_pipelines.__file__).parent
    users = [file for file in package.rglob("*.py") if PRIVATE.search(file.read_text(encoding="utf-8"))]
    assert users == [package / "dagster_internals.py"]


def test_the_ui_sees_each_event_of_a_pooled_event_log_at_once(tmp_path):
    seen = SimpleQueue()
    with (
        instance_without_log_capture(tmp_path) as build,
        instance_without_log_capture(tmp_path) as ui,
        pooled_event_log(build),
    ):
        run = build.add_run(dg.DagsterRun("job"))
        build.report_engine_event("First", run)
        ui.watch_event_logs(run.run_id, None, lambda event, cursor: seen.put(event.message))
        build.report_engine_event("Second", run)
        assert [seen.get(timeout=30) for _ in range(2)] == ["First", "Second"]
