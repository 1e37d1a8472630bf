import json

import pytest

from benchmarks.speed import report, runner
from benchmarks.speed.calls import calls
from benchmarks.speed.commands import UNTIMED, commands
from benchmarks.speed.pack import write_pack
from benchmarks.speed.runner import Timing
from sense_pipelines.progress import LoggedProgress
from sense_runtime.engine.pack import leased_build
from sense_runtime.plugins import built_in


@pytest.fixture(scope="module")
def company(make_pack, tmp_path_factory):
    write_pack(folder := tmp_path_factory.mktemp("company"), "company", 50)
    files = {str(file.relative_to(folder)): file.read_text() for file in folder.rglob("*.*")}
    pack = json.loads(files.pop("pack.json"))
    return make_pack(files, **{key: value for key, value in pack.items() if key != "name"})


def test_every_tool_is_timed_on_calls_that_it_can_answer(company):
    with leased_build(company) as build:
        assert {call.tool for call in calls(0)} == set(build.tools)
        assert len(build.stores.index) == 50 * 5 // 2
    statuses = {call.label: company.call(call.tool, call.arguments).data.get("status") for call in calls(3)}
    assert [label for label, status in statuses.items() if status == "not_found"] == []


def test_a_round_that_warms_up_is_not_counted(company):
    timings = list(runner.time_tools(LoggedProgress(lambda line: None), "Python", {50: company.name}, rounds=2))
    assert [(one.label, len(one.seconds)) for one in timings] == [(call.label, 2) for call in calls(0)]


def test_every_command_is_timed(tmp_path):
    timed = {command.label.partition(",")[0] for command in commands(tmp_path, "any", tmp_path)}
    assert timed | set(UNTIMED) == set(built_in("commands"))


@pytest.mark.parametrize(("scans", "growth", "is_steep"), [(True, 9, 0), (True, 11, 1), (False, 1.9, 0), (False, 3, 1)])
def test_a_time_may_grow_as_its_job_does(scans, growth, is_steep):
    timings = [Timing("Python", "read", 500, scans, [growth]), Timing("Python", "read", 50, scans, [0.5, 1, 7])]
    assert report.too_steep(timings) == [f"read ({growth:.1f} times)"] * is_steep
