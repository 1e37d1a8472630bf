"""A new home is its owner's alone, whichever command makes it."""

import os
import stat
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="A folder in a Windows profile is private already")


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(folder):
    return stat.S_IMODE(folder.stat().st_mode)


def test_a_build_a_push_and_a_pull_make_private_folders(write_pack, own_home, cli, tmp_path, monkeypatch):
    pack = write_pack({"a.md": "Private."}, sources={"docs": {"type": "documents", "path": "a.md"}})
    cli("build", pack.folder)
    cli("push", pack.name, tmp_path / "remote")
    monkeypatch.setenv("SENSE_HOME", str(tmp_path / "deep/replica"))
    cli("pull", pack.name, tmp_path / "remote")
    assert [mode(folder) for folder in (own_home, tmp_path / "remote", tmp_path / "deep/replica")] == [0o700] * 3


@pytest.mark.parametrize(
    ("before", "is_empty", "after"),
    [(0o755, True, 0o700), (0o2775, True, 0o2770), (0o750, False, 0o750)],
    ids=["empty", "made for a group", "opened up later"],
)
def test_a_folder_that_exists_is_closed_only_while_it_is_empty(own_home, cli, before, is_empty, after):
    (own_home if is_empty else own_home / "packs").mkdir(parents=True)
    own_home.chmod(before)
    cli("gc")
    assert mode(own_home) == after
