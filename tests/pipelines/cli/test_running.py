"""`sense ui` and `sense build` where the machine is not as they expect."""

import shutil
import signal
import socket
import subprocess
import sys

import pytest
from click.testing import CliRunner

from sense_pipelines.discovery import discover_packs
from sense_runtime.cli import main
from sense_runtime.releases.pointers import Pointer, write_pointer


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("SENSE_HOME", str(tmp_path))


def test_the_ui_refuses_a_taken_port(sense_command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [sense_command, "ui", "--port", str(taken.getsockname()[1])]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and "Change --host or --port" in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
def test_watching_ends_on_sigterm_even_if_started_with_ctrl_c_ignored(write_pack, sense_command):
    command = ["sh", "-c", 'trap "" INT; exec "$0" build "$1" --watch', sense_command, write_pack().folder]
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as watcher:
        try:
            assert any(line.startswith("Watching") for line in watcher.stderr)
            watcher.terminate()
            assert watcher.wait(timeout=30) in (1, -signal.SIGTERM)
        finally:
            watcher.kill()


def test_a_built_pack_stands_in_for_the_bundled_one_of_its_name_until_its_folder_goes(write_pack):
    own = write_pack(name="shop").folder / "pack.json"
    for name in ("demo", "shop"):
        write_pointer(name, Pointer(build="0", earlier=[], pack_file=str(own)))
    assert own in discover_packs()[0] and "demo" not in [path.parent.name for path in discover_packs()[0]]
    shutil.rmtree(own.parent)
    assert f"was built from {own}, which is gone" in CliRunner().invoke(main, ["build", "shop"]).stderr
