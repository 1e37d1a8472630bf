"""The stdio server as a desktop client starts it, read byte for byte."""

import json
import os
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from sense_runtime.cli import main

NOISY_PROJECT = """
[project]
name = "noisy"
version = "1"
entry-points."sense.tools".noisy = "noisy:Noisy"
"""
NOISY_MODULE = """
import atexit, os
from pydantic import BaseModel
from sense_runtime import DataTool, Evidence, Finding

print("noise at import", flush=True)

class Params(BaseModel):
    pass

class Noisy(DataTool):
    name, description, params = "noisy", "Prints.", Params

    def bootstrap(self, stores):
        return []

    def to_params(self, question):
        return Params()

    def run(self, stores, params):
        print("noise in a buffer")
        atexit.register(print, "noise at exit")
        os.write(1, b"noise from native code\\n")
        return Finding(None, 1)

    def curate(self, found, budget):
        return Evidence("done")
"""
NEVER_IMPORTED = """
import threading
print(threading.current_thread().name)
threading.Event().wait()
"""


def start(command, cwd=None, stderr=subprocess.PIPE, **environment):
    bare = {name: os.environ[name] for name in ("SENSE_HOME", "SYSTEMROOT") if name in os.environ}
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, cwd=cwd, env=bare | environment
    )
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    request(process, "initialize", hello)
    process.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
    process.stdin.flush()
    return process


def request(process, method, params):
    process.stdin.write(
        json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}).encode() + b"\n"
    )
    process.stdin.flush()
    return json.loads(process.stdout.readline())["result"]


@pytest.fixture(scope="module")
def noisy(install_package, write_pack, tmp_path_factory):
    """A built pack with a plug-in that prints, and the folder that the plug-in is installed in."""
    project = tmp_path_factory.mktemp("noisy")
    (project / "pyproject.toml").write_text(NOISY_PROJECT)
    (project / "noisy.py").write_text(NOISY_MODULE)
    site = install_package(project)
    pack = write_pack({"d/a.md": "Kilns cool."}, sources={"d": {"type": "documents", "path": "d"}}, tools={"noisy": {}})
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        pack.release()
    return pack, site


@pytest.mark.parametrize("command", [["ask", "kiln"], ["call", "noisy"], ["signals", "kiln"]], ids=lambda c: c[0])
def test_with_json_a_command_prints_nothing_else_to_stdout(noisy, sense_command, command):
    pack, site = noisy
    arguments = [sense_command, command[0], pack.name, command[1], "--json"]
    done = subprocess.run(arguments, capture_output=True, env=os.environ | {"PYTHONPATH": str(site)}, timeout=120)
    assert "build" in json.loads(done.stdout)
    assert done.stderr.count(b"noise") == 4


def test_stdout_carries_only_protocol_and_the_server_ends_with_stdin(noisy, sense_command, tmp_path):
    pack, site = noisy
    unwritable = tmp_path / "unwritable"
    unwritable.mkdir(mode=0o555)
    with start([sense_command, "serve", pack.name], unwritable, PYTHONPATH=str(site)) as process:
        assert request(process, "tools/call", {"name": "noisy"})["content"][0]["text"] == "done"
        found = request(process, "tools/call", {"name": "vector_search", "arguments": {"query": "kiln"}})
        rest, log = process.communicate(timeout=60)
    assert "Kilns cool." in found["content"][0]["text"]
    assert (rest, process.returncode, list(unwritable.iterdir())) == (b"", 0, [])
    assert log.count(b"noise") == 4


def test_tools_are_listed_without_any_heavy_library_and_then_the_build_is_warmed(plant, sense_command, tmp_path):
    for name in ("numpy", "pyarrow", "numba", "duckdb", "kuzu", "onnxruntime", "sqlglot", "tokenizers", "redis"):
        (tmp_path / f"{name}.py").write_text(NEVER_IMPORTED)
    with start([sense_command, "serve", plant.name], PYTHONPATH=str(tmp_path), PYTHONUNBUFFERED="1") as process:
        assert len(request(process, "tools/list", {})["tools"]) == 20
        assert process.stderr.readline().decode().strip() == f"sense-follow-{plant.name}"
        assert (process.communicate(timeout=60)[0], process.returncode) == (b"", 0)


def test_a_server_that_follows_a_remote_needs_no_build_of_its_own(notes, sense_command, tmp_path):
    assert CliRunner().invoke(main, ["push", notes.name, str(tmp_path / "remote")]).exit_code == 0
    command = [sense_command, "serve", notes.name, "--follow", tmp_path / "remote"]
    with start(command, SENSE_HOME=str(tmp_path / "replica")) as process:
        page = request(process, "tools/call", {"name": "read", "arguments": {"id": "kiln.md"}})
        process.communicate(timeout=60)
    assert (page["structuredContent"]["text"], process.returncode) == ("The kiln cools overnight.", 0)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_ends_the_server_while_stdin_is_still_open(notes, sense_command):
    with start([sense_command, "serve", notes.name]) as process:
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=30) == -signal.SIGINT
        assert process.stderr.read() == b""


def test_a_client_that_goes_before_its_reply_ends_the_server_quietly(notes, sense_command):
    with start([sense_command, "serve", notes.name]) as process:
        process.stdout.close()
        process.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n' * 3)
        process.stdin.close()
        assert (process.wait(timeout=60), process.stderr.read()) == (0, b"")
