import hashlib
import io
import json
import shutil
import subprocess
import sys
import zipfile
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

from sense_pipelines.build.cache import StepCache
from sense_pipelines.build.locks import cache_read_lock
from sense_pipelines.build.publish import release
from sense_pipelines.build.workspace import end_run
from sense_pipelines.cli.watch import watch
from sense_pipelines.sources.fetch.cache import cached_path
from sense_runtime import open_pack
from sense_runtime.artifacts.manifest import read_manifest
from sense_runtime.cli import main
from sense_runtime.hashing import files_under
from sense_runtime.releases.pointers import build_folder, builds_folder, pointer_path

HOLDER = "import sys, sense_runtime; pack = sense_runtime.open_pack(sys.argv[1]); print(flush=True); sys.stdin.read()"


def sense(*arguments, fails=None):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == (1 if fails else 0), result.output
    assert (fails or "") in result.stderr
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def states(pack):
    return [(build["build"], build["state"]) for build in sense("builds", pack.name, "--json")["builds"]]


def finished(work):
    end_run(work.pack.name, work.run_folder.name)
    return work


def edition(number):
    return f"This is edition {number}."


@pytest.fixture(scope="module")
def five_releases(write_pack, run_steps, tmp_path_factory):
    home, pack = tmp_path_factory.mktemp("upkeep"), write_pack(sources={"d": {"type": "documents", "path": "d"}})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SENSE_HOME", str(home))
        pack.ids = [release(finished(run_steps(pack.write({"d/a.md": edition(n)}))))[0].build for n in range(5)]
    return home, pack


@pytest.fixture
def pack(five_releases, tmp_path, monkeypatch):
    """A pack with five releases, the oldest first in `ids`, in a home of its own."""
    home, pack = five_releases
    shutil.rmtree(pack.folder / "d")
    monkeypatch.setenv("SENSE_HOME", str(shutil.copytree(home, tmp_path / "home")))
    return pack.write({"d/a.md": edition(4)})


def test_rollbacks_go_further_back_and_can_be_undone_and_an_open_pack_follows(pack):
    with open_pack(pack.name) as engine:
        for arguments, number in [((), 3), ((), 2), ((pack.ids[4][:6],), 4), ((pack.ids[0],), 0)]:
            assert f"Build {pack.ids[number]} of {pack.name} is live" in sense("rollback", pack.name, *arguments)
            assert engine.call("read", {"id": "a.md"}).data["text"] == edition(number)
    expected = [(0, "live"), (4, "rolled back"), (2, "rolled back"), (3, "rolled back"), (1, "rolled back")]
    assert states(pack) == [(pack.ids[number], state) for number, state in expected]
    sense("rollback", pack.name, fails="no earlier build")
    assert f"{pack.ids[0]}  live  " in sense("builds")


def test_no_rollback_to_a_build_that_is_damaged_unreleased_or_gone(pack, run_steps):
    unreleased = run_steps(pack.write({"d/a.md": edition(5)})).ref("candidate")
    sense("rollback", pack.name, unreleased, fails="was never released")
    (build_folder(pack.name, pack.ids[3]) / "index/vectors.arrow").unlink()
    sense("rollback", pack.name, fails="index/vectors.arrow is missing or has changed")
    sense("rollback", pack.name, "../..", fails="has no build '../..'")
    sense("rollback", pack.name, "", fails="several builds")
    sense("gc", "--keep", "0")
    sense("rollback", pack.name, fails="no earlier build")
    assert states(pack) == [(pack.ids[4], "live"), (unreleased, "never released")]


def test_verify_names_each_file_that_changed_even_at_the_same_size(pack):
    assert "is sound" in sense("verify", pack.name)
    (build_folder(pack.name, pack.ids[0]) / "manifest.json").write_text("{")
    assert "its manifest cannot be read" in sense("builds", pack.name)
    assert "- manifest.json" in sense("verify", pack.name, pack.ids[0], fails="cannot be rolled back to")
    file = build_folder(pack.name, pack.ids[4]) / "chunks/passages.arrow"
    file.write_bytes(file.read_bytes().replace(b"edition", b"EDITION"))
    found = sense("verify", pack.name, "--all", "--json", fails=f"Repair it with: sense build {pack.name}")
    assert [build["damaged"] for build in found["builds"]] == [["chunks/passages.arrow"], [], [], [], ["manifest.json"]]


def test_gc_keeps_the_live_build_the_three_before_it_and_all_that_a_rebuild_needs(pack, tmp_path):
    def sizes():
        return {name: file.stat().st_size for name, file in files_under(tmp_path).items()}

    (builds_folder(pack.name) / ".tmp-killed").mkdir()
    before = sizes()
    planned = sense("gc", "--dry-run", "--json")
    assert sizes() == before
    done = sense("gc", "--json")
    assert done == planned | {"dry_run": False}
    assert done["builds"] == [f"{pack.name}/{pack.ids[0]}"]
    left = sizes()
    assert done["bytes"] == sum(size - left.get(name, 0) for name, size in before.items())
    assert sorted(folder.name for folder in builds_folder(pack.name).iterdir()) == sorted(pack.ids[1:])
    cached = [cached_path(hashlib.sha256(edition(number).encode()).hexdigest()).exists() for number in range(5)]
    assert cached == [False, False, False, False, True]
    kept = StepCache(pack.name).entries()
    assert len(kept) == len({result.parent for result in kept})
    assert (pack.build().changed, StepCache(pack.name).entries()) == (False, kept)
    sense("verify", pack.name, "--all")


def test_gc_spares_a_build_until_the_last_process_that_has_it_open_is_gone(pack):
    held = f"{pack.name}/{pack.ids[1]}"
    sense("rollback", pack.name, pack.ids[1])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, pack.name], **pipes) as holder, open_pack(pack.name) as engine:
        assert holder.stdout.readline()
        sense("rollback", pack.name, pack.ids[4])
        assert engine.call("describe").data["build"] == pack.ids[4]
        assert sense("gc", "--keep", "0", "--json")["in_use"] == [held]
        assert f"{pack.ids[1]}  earlier, in use" in sense("builds", pack.name)
        holder.kill()
        holder.wait()
        assert sense("gc", "--keep", "0", "--json")["builds"] == [held]


def test_an_open_pack_holds_the_repaired_copy_of_its_build(pack, run_steps):
    with open_pack(pack.name) as engine:
        (build_folder(pack.name, pack.ids[4]) / "index/vectors.arrow").unlink()
        release(run_steps(pack))
        engine.call("describe")
        assert "live, in use" in sense("builds", pack.name)


def test_gc_spares_what_a_run_under_way_has_made(pack, run_steps):
    under_way = run_steps(pack.write({"d/a.md": edition(5)}))
    finished(run_steps(pack.write({"d/a.md": edition(6)})))
    with cache_read_lock():
        during_a_step = sense("gc", "--json")
    assert (during_a_step["step_results"], during_a_step["cached_files"]) == (0, 0)
    assert "A build is running" in during_a_step["notes"][0]
    assert sense("gc", "--keep", "0", "--json")["cached_files"] == 6
    release(under_way)
    with open_pack(pack.name) as engine:
        assert engine.call("read", {"id": "a.md"}).data["text"] == edition(5)


def test_gc_keeps_a_pinned_archive_and_frees_a_source_that_was_taken_out(pack, write_pack, run_steps):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as writer:
        writer.writestr("b.md", "A pinned note.")
    other = write_pack({"notes.zip": archive.getvalue(), "old.md": "An old note."})
    pin = {"url": (other.folder / "notes.zip").as_uri(), "sha256": hashlib.sha256(archive.getvalue()).hexdigest()}
    sources = {"pinned": {"type": "documents", **pin}}
    release(finished(run_steps(other.write(sources=sources | {"old": {"type": "documents", "path": "old.md"}}))))
    release(finished(run_steps(other.write(sources=sources))))
    (other.folder / "notes.zip").unlink()
    sense("gc", other.name)
    assert not cached_path(hashlib.sha256(b"An old note.").hexdigest()).exists()
    assert cached_path(hashlib.sha256(edition(0).encode()).hexdigest()).exists()
    assert run_steps(other, "pinned").output("source-pinned").reused


def test_watching_removes_its_own_old_builds_and_no_others(pack, run_steps):
    newest = release(finished(run_steps(pack.write({"d/a.md": edition(5)}))))[0].build
    made_while_watching = [*pack.ids[1:], newest]

    def build():
        if not made_while_watching:
            raise KeyboardInterrupt
        pack.write({f"d/{len(made_while_watching)}.md": "A change."})
        manifest = read_manifest(build_folder(pack.name, made_while_watching.pop(0)))
        return manifest.model_copy(update={"created": datetime.now(UTC)})

    with pytest.raises(KeyboardInterrupt):
        watch(pack.folder / "pack.json", build, sleep=lambda seconds: None)
    assert [build for build, _ in states(pack)] == [newest, pack.ids[4], pack.ids[3], pack.ids[2], pack.ids[0]]


def test_gc_removes_no_build_of_a_pack_whose_pointer_is_damaged(pack):
    pointer_path(pack.name).write_text("{")
    assert "were left alone. Cannot read" in sense("gc", "--keep", "0")
    assert len(list(builds_folder(pack.name).iterdir())) == 5
