import signal
import socket
import subprocess
import sys

import httpx2
import pytest

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
ACCEPT = {"Accept": "application/json, text/event-stream"}


@pytest.fixture(scope="module", params=["http", "sse"])
def address(request, serve, notes):
    with serve(request.param, notes.name, SENSE_MAX_REQUEST_BYTES="2000") as (_, address):
        yield address


def opened(address, headers=None):
    method, body = ("GET", None) if address.endswith("/sse") else ("POST", PING)
    return httpx2.stream(method, address, json=body, headers=ACCEPT | (headers or {}), timeout=30, trust_env=False)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": "http://localhost:6274"}, 200),
        ({"Host": "elsewhere.example"}, 421),
        ({"Origin": "http://elsewhere.example"}, 403),
    ],
)
def test_on_loopback_a_foreign_host_or_origin_is_refused(address, headers, status):
    with opened(address, headers) as response:
        assert response.status_code == status


def test_an_oversized_request_is_refused_with_its_setting(address):
    target = address.replace("/sse", "/messages/")
    response = httpx2.post(target, json=PING | {"params": {"pad": "x" * 2_000}}, headers=ACCEPT, trust_env=False)
    assert response.status_code == 413 and "SENSE_MAX_REQUEST_BYTES" in response.text


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
@pytest.mark.parametrize("transport", ["http", "sse"])
def test_ctrl_c_stops_the_server_quietly_with_a_client_connected(serve, notes, transport):
    with serve(transport, notes.name) as (process, address), opened(address):
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[1], process.returncode) == ("", 0)


def test_a_taken_port_gets_one_message(notes, sense_command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        command = [sense_command, "serve", notes.name, "--transport", "http", "--port", port]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    [message] = done.stderr.splitlines()
    assert done.returncode == 1 and f"port {port}" in message and "--port" in message
