import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx2
import pytest

from sense_runtime import Engine, SenseError
from sense_runtime.engine.pack import leased_build, live_build
from sense_runtime.engine.watcher import ReleaseWatcher
from sense_runtime.home import pack_home
from sense_runtime.server.calls import Grant
from sense_runtime.server.http.auth import RequestGuard
from sense_runtime.server.http.run import HttpOptions, _access
from sense_runtime.server.http.tokens import add_token
from sense_runtime.state.sqlite import SqliteState

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
ACCEPT = {"Accept": "application/json, text/event-stream"}
JSON = {"Content-Type": "application/json"}

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send a signal to one process")


@pytest.fixture(scope="module")
def http():
    with httpx2.Client(headers=ACCEPT, timeout=120, trust_env=False) as client:
        yield client


@pytest.fixture(scope="module", params=["http", "sse"])
def address(request, host, notes):
    with host([notes], request.param, names=["sense.example"]) as (_, address):
        yield address


def opened(http, address, headers=None):
    method, body = ("GET", None) if address.endswith("/sse") else ("POST", PING)
    return http.stream(method, address, json=body, headers=headers)


def call(http, address, tool, arguments, headers=None):
    body = PING | {"method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    return http.post(address, json=body, headers=headers).json()["result"]


def probe(http, address, path="/readyz"):
    response = http.get(address.rpartition("/")[0] + path, headers={"Host": "pod"})
    return response.status_code, response.text


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": "http://localhost:6274"}, 200),
        ({"Host": "Sense.example:443", "Origin": "https://sense.example"}, 200),
        ({"Host": "sense.example.elsewhere.example"}, 421),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_a_foreign_host_or_origin_is_refused(http, address, headers, status):
    with opened(http, address, headers) as response:
        assert response.status_code == status
        assert status == 200 or b"--allow-host" in response.read()


def test_without_tokens_metrics_get_the_same_check(http, address):
    assert probe(http, address, "/metrics")[0] == 421


@pytest.mark.parametrize("name", ["*", "https://sense.example", "sense.example:443", ""])
def test_a_name_that_would_match_nothing_is_refused(name):
    with pytest.raises(SenseError, match="is not a host name"):
        RequestGuard([name], Grant())


def test_off_loopback_tokens_are_required_and_they_rule_out_allow_ingest(tmp_path):
    flags = {"host": "0.0.0.0", "port": 0, "allow_host": (), "drain": 0}
    with pytest.raises(SenseError, match="callers need tokens"):
        _access(HttpOptions(tokens=None, allow_ingest=False, **flags), loopback=False)
    with pytest.raises(SenseError, match="Leave out --allow-ingest"):
        _access(HttpOptions(tokens=tmp_path, allow_ingest=True, **flags), loopback=True)


def test_an_oversized_request_is_refused_with_its_setting(http, address, monkeypatch):
    monkeypatch.setenv("SENSE_MAX_REQUEST_BYTES", "2000")
    response = http.post(address.replace("/sse", "/messages/"), json=PING | {"params": {"pad": "x" * 2_000}})
    assert response.status_code == 413 and "SENSE_MAX_REQUEST_BYTES" in response.text


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_a_body_of_unstated_length_is_held_to_the_same_limit(http, host, notes, monkeypatch, transport):
    def post(address, size):
        body = json.dumps(PING).encode().ljust(size)
        response = http.post(address, content=iter([body[:1_000], body[1_000:]]), headers=JSON)
        assert "Content-Length" not in response.request.headers
        return response

    monkeypatch.setenv("SENSE_MAX_REQUEST_BYTES", "2000")
    with host([notes], transport) as (_, address), ExitStack() as streams:
        if transport == "sse":
            lines = streams.enter_context(http.stream("GET", address)).iter_lines()
            endpoint = next(line for line in lines if line.startswith("data: ")).removeprefix("data: ")
            address = address.replace("/sse", endpoint)
        assert post(address, 2_000).is_success
        assert post(address, 2_001).status_code == 413


def test_a_server_is_ready_once_its_builds_are_warm_and_while_its_state_can_be_read(http, host, notes, tmp_path):
    with leased_build(notes) as build, Engine(lambda: build.folder, SqliteState(tmp_path / "state")) as engine:
        watcher = ReleaseWatcher(live_build(engine))
        with host([engine], watchers=[watcher]) as (_, address):
            assert (probe(http, address, "/healthz")[0], probe(http, address)[0]) == (200, 503)
            watcher.poll()
            assert probe(http, address) == (200, "ready")
            (tmp_path / "state").write_text("Not a database. " * 100)
            assert probe(http, address) == (503, "the state store cannot be used")


@posix_only
def test_a_replica_serves_from_read_only_folders_and_drains(http, serve, until, plant, tmp_path):
    home = tmp_path / "home"
    shutil.copytree(pack_home(plant.name), home / "packs" / plant.name, ignore=shutil.ignore_patterns("state.*"))
    token = {"Authorization": f"Bearer {add_token(home / 'tokens.json', 'ana', (plant.name,), metrics=True)}"}
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    # Root ignores permissions only through its capabilities.
    prefix = ["setpriv", "--bounding-set", "-all", "--inh-caps", "-all"] if os.geteuid() == 0 else []
    flags = [plant.name, "--tokens", home / "tokens.json", "--drain", "3"]
    settings = {"SENSE_HOME": str(home), "HOME": str(home), "TMPDIR": str(home), "SENSE_MAX_SQL_SECONDS": "3"}
    with serve("http", *flags, prefix=prefix, **settings) as (process, address), ThreadPoolExecutor(1) as pool:
        until(lambda: probe(http, address)[0] == 200)
        for question, answer in (("What does Acme supply?", "Gasket"), ("How many parts are red?", "\n2")):
            assert answer in call(http, address, "ask", {"question": question}, token)["content"][0]["text"]
        assert "cannot be used" in call(http, address, "sense_move", {"target": "origin"}, token)["content"][0]["text"]

        endless = {"query": "SELECT max(a.range + b.range) FROM range(100000000) a, range(100000000) b"}
        under_way = pool.submit(call, http, address, "sql", endless, token)
        until(lambda: "sense_calls_under_way 1.0" in http.get(address.replace("mcp", "metrics"), headers=token).text)
        process.terminate()
        until(lambda: probe(http, address) == (503, "stopping"))
        assert not call(http, address, "read", {"id": "n1"}, token)["isError"]
        assert "stopped after 3 s" in under_way.result()["content"][0]["text"]
        assert process.wait(timeout=60) == 0
    lines = [json.loads(line) for line in process.log.read_text().splitlines()]
    assert {line["level"] for line in lines} == {"info"} and [line["caller"] for line in lines[1:]] == ["ana"] * 5


@posix_only
def test_ctrl_c_stops_the_server_quietly_with_a_client_connected(http, serve, notes):
    with serve("sse", notes.name) as (process, address), opened(http, address):
        process.send_signal(signal.SIGINT)
        assert (process.wait(timeout=60), process.log.read_text().splitlines()[1:]) == (0, [])


def test_a_taken_port_gets_one_message(notes, sense_command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        command = [sense_command, "serve", notes.name, "--transport", "http", "--port", port]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    [message] = done.stderr.splitlines()
    assert done.returncode == 1 and f"port {port}" in message and "--port" in message
