"""One real `sense ui`, with its daemons. The tests share it, in order, while they wait for its schedule's minute."""

import os
import signal
import socket
import subprocess
from contextlib import ExitStack, suppress

import httpx2
import psutil
import pytest
from tenacity import Retrying, retry_if_exception_type, retry_if_not_result, stop_after_delay, wait_fixed
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from sense_pipelines.defs.run import build_pack
from sense_pipelines.maintenance.dagster_instance.storage import open_instance
from sense_runtime.errors import SenseError
from sense_runtime.releases.pointers import live_pointer

LOCATION = 'repositoryLocationName: "sense_pipelines.definitions", repositoryName: "__repository__"'
STARTED = "{ __typename ... on LaunchRunSuccess { run { id } } }"


def until(is_so):
    again = retry_if_not_result(bool) | retry_if_exception_type(httpx2.TransportError)
    return Retrying(retry=again, wait=wait_fixed(0.3), stop=stop_after_delay(240))(is_so)


class Ui:
    def __init__(self, command, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx2.Client(base_url=self.url, timeout=120, trust_env=False, headers={"Connection": "close"})
        self.process = subprocess.Popen([command, "ui", "--port", str(self.port)], cwd=folder, start_new_session=True)

    def ask(self, query):
        answer = self.http.post("/graphql", json={"query": query})
        assert answer.status_code == 200, answer.text
        (data,) = answer.json()["data"].values()
        return data

    def runs(self, job):
        fields = "... on Runs { results { id status } }"
        runs = self.ask(f'{{ runsOrError(filter: {{pipelineName: "{job}"}}) {{ {fields} }} }}')
        return {run["id"]: run["status"] for run in runs["results"]}

    def launch(self, job):
        selector = f'{{{LOCATION}, jobName: "{job}"}}'
        return self.ask(f"mutation {{ launchRun(executionParams: {{selector: {selector}}}) {STARTED} }}")["run"]["id"]

    def execute_again(self, run):
        parent = f'{{parentRunId: "{run}", strategy: ALL_STEPS}}'
        return self.ask(f"mutation {{ launchRunReexecution(reexecutionParams: {parent}) {STARTED} }}")

    def live_build(self, pack):
        latest = "assetMaterializations(limit: 1) { metadataEntries { label ... on TextMetadataEntry { text } } }"
        key = f'{{path: ["{pack}", "release"]}}'
        node = self.ask(f"{{ assetNodeOrError(assetKey: {key}) {{ ... on AssetNode {{ {latest} }} }} }}")
        entries = node["assetMaterializations"][0]["metadataEntries"]
        return next(entry["text"] for entry in entries if entry["label"] == "build")

    def last_event(self, run):
        failure = "... on RunFailureEvent { error { message stack } }"
        query = f'{{ logsForRun(runId: "{run}") {{ ... on EventConnection {{ events {{ __typename {failure} }} }} }} }}'
        ends = ("RunSuccessEvent", "RunFailureEvent")
        return until(lambda: [event for event in self.ask(query)["events"] if event["__typename"] in ends])[0]

    def processes(self):
        return [process := psutil.Process(self.process.pid), *process.children(recursive=True)]

    def close(self):
        self.http.close()
        with self.process, suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)


@pytest.fixture(scope="module")
def packs(write_notes, tmp_path_factory):
    """`demo` is the user's own, and has the name of a pack that ships with Sense."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SENSE_HOME", str(tmp_path_factory.mktemp("ui_home")))
        packs = {name: write_notes(name=name) for name in ("demo", "notes", "killed")}
        packs["nightly"] = write_notes(name="nightly", schedule="* * * * *")
        with open_instance() as instance:
            build_pack(packs["demo"].load(), instance=instance)
            build_pack(packs["notes"].load(), instance=instance)
        yield packs


@pytest.fixture(scope="module")
def ten_builds(packs, held_builds):
    with ExitStack() as held:
        held.enter_context(held_builds(packs["killed"], 10))
        yield held


@pytest.fixture(scope="module")
def ui(packs, ten_builds, sense_command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "packs").mkdir()
    (folder / "packs/nightly").symlink_to(packs["nightly"].folder)
    ui = Ui(sense_command, folder)
    try:
        until(lambda: ui.process.poll() is not None or ui.ask("{ version }"))
        yield ui
    finally:
        ui.close()


@pytest.fixture(scope="module")
def free_queue(ui, ten_builds):
    """The statuses of ten builds beside the UI, just before they were killed."""
    before = list(ui.runs("build_killed").values())
    ten_builds.close()
    return before


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": "http://127.0.0.1:{port}", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "localhost:{port}", "Origin": "http://localhost:{port}"}, 200),
        ({"Host": "evil.example:{port}"}, 421),
        ({"Host": "evil.example:{port}", "Origin": "http://evil.example:{port}"}, 421),
        ({"Origin": "http://evil.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "image"}, 403),
    ],
)
def test_only_the_uis_own_pages_are_answered(ui, headers, status):
    headers = {name: value.format(port=ui.port) for name, value in headers.items()}
    with httpx2.Client(base_url=ui.url, headers=headers, trust_env=False, timeout=120) as client:
        answers = [client.get("/runs"), client.post("/graphql", json={"query": "{ version }"})]
    assert [answer.status_code for answer in answers] == [status] * 2


def test_a_link_from_elsewhere_opens_the_ui_but_changes_nothing(ui):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    with httpx2.Client(base_url=ui.url, headers=link, trust_env=False, timeout=120) as client:
        assert client.get("/runs").status_code == 200
        assert client.get("/graphql", params={"query": "mutation { __typename }"}).status_code == 405


def test_only_the_uis_own_pages_may_open_a_websocket(ui):
    def open_from(origin):
        return connect(f"ws://127.0.0.1:{ui.port}/graphql", origin=origin, subprotocols=["graphql-ws"], proxy=None)

    with open_from(ui.url) as websocket:
        websocket.send('{"type": "connection_init"}')
        assert "connection_ack" in websocket.recv()
    for origin in ("http://evil.example", "http://127.0.0.1:1"):
        with pytest.raises(InvalidStatus, match="403"):
            open_from(origin)


def test_no_other_port_is_open_behind_the_guard(ui):
    connections = [connection for process in ui.processes() for connection in process.net_connections("tcp")]
    assert [connection.laddr.port for connection in connections if connection.status == "LISTEN"] == [ui.port]


def test_live_builds_are_left_alone_and_ended_once_they_are_killed(ui, free_queue):
    assert free_queue == ["STARTED"] * 10
    until(lambda: list(ui.runs("build_killed").values()) == ["FAILURE"] * 10)


def test_a_run_of_sense_build_can_be_executed_again(ui, free_queue):
    (run,) = ui.runs("build_notes")
    assert ui.last_event(ui.execute_again(run)["run"]["id"])["__typename"] == "RunSuccessEvent"


def test_re_executing_a_run_of_a_pack_that_is_not_shown_is_refused_plainly(ui, free_queue):
    with open_instance() as instance:  # Half of them were recorded as Sense 0.1 did, with no origin.
        until(lambda: all(run.remote_job_origin for run in instance.get_runs()))
    assert {ui.execute_again(run)["__typename"] for run in ui.runs("build_killed")} == {"PipelineNotFoundError"}


def test_a_renamed_folder_gives_a_failed_run_that_names_it_and_no_other_packs_build(ui, packs, free_queue):
    live, folder = live_pointer("demo").build, packs["demo"].folder
    folder.rename(folder.with_suffix(".old"))
    error = ui.last_event(ui.launch("build_demo"))["error"]
    assert error["message"].startswith(f"There is no longer a pack.json in {folder}.") and error["stack"] == []
    assert live_pointer("demo").build == live


def test_a_failed_check_ends_its_run_with_what_it_found(ui, packs):
    packs["killed"].write({"docs/a.md": ""})
    with open_instance() as instance, pytest.raises(SenseError):
        build_pack(packs["killed"].load(), instance=instance)
    error = ui.last_event(next(iter(ui.runs("build_killed"))))["error"]
    assert error["message"].startswith("The source 'docs' gave no text at all.") and error["stack"] == []


def test_a_build_that_becomes_live_without_a_run_is_shown(ui, packs, free_queue):
    first = ui.live_build("notes")
    second = packs["notes"].write({"docs/b.md": "Friday"}).build().manifest.id
    until(lambda: ui.live_build("notes") == second != first)


def test_runs_can_still_be_read_after_gc_beside_the_ui(ui, cli):
    cli("gc", "--keep", "0")
    assert ui.last_event([*ui.runs("build_notes")][-1])["__typename"] == "RunSuccessEvent"


def test_a_schedule_fires_by_itself_after_ten_killed_builds(ui, free_queue):
    until(lambda: "SUCCESS" in ui.runs("build_nightly").values())
    assert live_pointer("nightly")


def test_closing_the_terminal_leaves_no_process_and_no_run_behind(ui, free_queue):
    run = ui.launch("build_notes")
    until(lambda: ui.runs("build_notes")[run] not in ("QUEUED", "STARTING"))
    processes = ui.processes()
    ui.process.send_signal(signal.SIGHUP)
    assert ui.process.wait(timeout=120) == 0
    assert [process for process in processes if process.is_running() and process.status() != "zombie"] == []
    with open_instance() as instance:
        assert instance.get_run_by_id(run).is_finished
