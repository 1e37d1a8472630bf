import logging
import shutil
import signal
import subprocess
import threading
from contextlib import closing
from pathlib import Path
from queue import SimpleQueue
from types import SimpleNamespace

import pytest
from tenacity import retry, retry_if_result, stop_after_delay, wait_fixed

from sense_runtime import SenseError
from sense_runtime.artifacts.manifest import read_manifest
from sense_runtime.engine.pack import check_opens
from sense_runtime.releases.leases import Lease
from sense_runtime.releases.pointers import Pointer, build_folder, builds_folder, read_pointer, write_pointer
from sense_runtime.releases.remote import follow
from sense_runtime.releases.remote.follow import RemoteFollower
from sense_runtime.releases.remote.release import read_release


@pytest.fixture
def follower(origin, folder):
    origin.push(0, folder)
    follower = RemoteFollower(origin.name, folder, check_opens, threading.Event())
    follower.poll()
    return follower


def push_under_id(origin, storage, build):
    """One more release, at less cost than a build."""
    with origin.at(0):
        copy = shutil.copytree(build_folder(origin.name, origin.ids[0]), build_folder(origin.name, build))
        (copy / "manifest.json").write_text(read_manifest(copy).model_copy(update={"id": build}).model_dump_json())
    type(origin)(origin.home, origin.name, [build]).push(0, storage)
    shutil.rmtree(copy)


def on_disk(origin):
    return {folder.name for folder in builds_folder(origin.name).iterdir()}


def test_a_follower_keeps_two_builds_and_any_that_is_open(origin, folder, follower):
    ids = [str(number) * 12 for number in range(4)]
    with closing(Lease(build_folder(origin.name, origin.ids[0]))):
        for build in ids:
            push_under_id(origin, folder, build)
            follower.poll()
            assert read_pointer(origin.name).build == build
        assert on_disk(origin) == {origin.ids[0], *ids[2:]}
    follower.poll()
    assert on_disk(origin) == set(ids[2:])


def test_a_follower_spares_the_candidates_of_a_pack_that_is_built_here(origin, follower):
    build_folder(origin.name, "c" * 12).mkdir()
    write_pointer(origin.name, Pointer(build=origin.ids[0], earlier=[], pack_file="pack.json"))
    follower.poll()
    assert on_disk(origin) == {origin.ids[0], "c" * 12}


def test_a_damaged_release_is_logged_once_tried_ever_less_often_and_taken_when_repaired(
    origin, folder, follower, caplog, monkeypatch
):
    origin.push(1, folder)
    folder.remove(f"{origin.name}/pieces/{read_release(folder, origin.name).files['manifest.json'].pieces[0]}")
    pulls, pull = [], follow.pull_release
    monkeypatch.setattr(follow, "pull_release", lambda *arguments: pulls.append(1) or pull(*arguments))
    caplog.clear()
    for _ in range(8):
        follower.poll()
    (warning,) = [record.message for record in caplog.records if record.levelno == logging.WARNING]
    assert "stays on its build for now. The remote is damaged" in warning
    assert (len(pulls), origin.served()) == (4, 0)
    origin.push(1, folder)
    for _ in range(8):
        follower.poll()
    assert (len(pulls), origin.served()) == (5, 1)


def test_a_rollback_holds_until_a_pull_by_hand(origin, folder, follower, sense):
    origin.push(1, folder)
    follower.poll()
    sense("rollback", origin.name)
    follower.poll()
    assert origin.served() == 0
    sense("pull", origin.name, folder.address)
    assert origin.served() == 1


def test_a_remote_that_is_gone_stops_only_a_replica_with_nothing_to_serve(origin, folder, follower):
    shutil.rmtree(Path(folder.address))
    with follow.follow_remote(folder.address, [origin.name], check_opens):
        assert origin.served() == 0
    with (
        pytest.raises(SenseError, match="has no pack called 'other'"),
        follow.follow_remote(folder.address, ["other"], check_opens),
    ):
        pass


def test_a_follower_waits_the_stated_seconds_between_looks(origin, folder, monkeypatch):
    waits = SimpleQueue()

    class Stop(threading.Event):
        def wait(self, timeout):
            waits.put(timeout)
            return super().wait()

    origin.push(0, folder)
    monkeypatch.setenv("SENSE_MAX_FOLLOW_SECONDS", "37")
    monkeypatch.setattr(follow, "threading", SimpleNamespace(Event=Stop, Thread=threading.Thread))
    with follow.follow_remote(folder.address, [origin.name], check_opens):
        assert waits.get(timeout=60) == 37


def test_the_command_follows_a_bucket_until_it_is_stopped(origin, bucket, sense_command, monkeypatch):
    monkeypatch.setenv("SENSE_MAX_FOLLOW_SECONDS", "1")
    origin.push(0, bucket)
    command = [sense_command, "pull", origin.name, bucket.address, "--follow"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert origin.ids[0] in process.stderr.readline()
            origin.push(1, bucket)
            retry(retry=retry_if_result((0).__eq__), stop=stop_after_delay(60), wait=wait_fixed(0.1))(origin.served)()
        finally:
            process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 0
