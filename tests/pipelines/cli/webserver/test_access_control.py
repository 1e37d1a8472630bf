"""Who may reach a UI that is open to other machines."""

import socket

import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from sense_pipelines.cli.webserver.access_control import AccessControl
from sense_runtime.errors import SenseError
from sense_runtime.server.http.hosts import Binding

PASSWORD = "correct horse: battery"


def guarded():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        access_control = AccessControl(Binding(listener, "127.0.0.1"), ["builds.example.org"])
    return TestClient(access_control.wrap(PlainTextResponse("data")), "https://builds.example.org")


def test_a_host_that_other_machines_can_reach_needs_a_password(own_home, cli):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    cli("ui", "--host", "0.0.0.0", "--port", port, fails="Set SENSE_UI_PASSWORD")


def test_with_a_password_every_request_must_give_it(monkeypatch):
    monkeypatch.setenv("SENSE_UI_PASSWORD", PASSWORD)
    client = guarded()
    assert client.get("/", auth=("ana", PASSWORD), headers={"Origin": "https://builds.example.org"}).text == "data"
    refused = [
        client.get("/"),
        client.get("/", auth=("ana", "correct")),
        client.get("/", headers={"Authorization": "Basic x"}),
    ]
    assert [(answer.status_code, answer.headers["WWW-Authenticate"][:5]) for answer in refused] == [(401, "Basic")] * 3


def test_a_short_password_is_refused(monkeypatch):
    monkeypatch.setenv("SENSE_UI_PASSWORD", "admin")
    with pytest.raises(SenseError, match="16 characters or more"):
        guarded()
