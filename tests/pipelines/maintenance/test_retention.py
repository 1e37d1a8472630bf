"""Nothing grows without bound while a pack is rebuilt with nobody watching."""

import os
import uuid

import pytest

from sense_pipelines.build.cache import StepCache
from sense_pipelines.build.publish import release
from sense_pipelines.build.workspace import end_run
from sense_pipelines.defs.factory import pack_definitions
from sense_pipelines.maintenance.dagster_instance.run_locks import hold_run_lock
from sense_pipelines.progress import LoggedProgress
from sense_pipelines.steps.embeddings.build import embed_once
from sense_runtime.releases.pointers import build_folders, read_pointer

pytestmark = pytest.mark.usefixtures("own_home")

SOURCES = {"docs": {"type": "documents", "path": "a.md"}}


@pytest.fixture
def publish(run_steps):
    def publish(pack, edition):
        work = run_steps(pack.write({"a.md": f"Edition {edition}."}))
        end_run(pack.name, work.run_folder.name)
        return release(work)[0].build

    return publish


def on_disk(pack):
    return {folder.name for folder in build_folders(pack.name)}


@pytest.mark.parametrize(("setting", "kept"), [({}, 3), ({"keepBuilds": 1}, 1)])
def test_a_scheduled_release_removes_old_builds_with_their_steps_and_files(
    write_pack, publish, own_home, setting, kept
):
    pack = write_pack(sources=SOURCES, **setting)
    by_hand = [publish(pack, edition) for edition in range(kept + 2)]
    assert on_disk(pack) == set(by_hand)
    job = pack_definitions(pack.write({"a.md": "Tonight's edition."}).load()).resolve_job_def(f"build_{pack.name}")
    assert job.execute_in_process(tags={"dagster/schedule_name": "nightly"}).success
    assert on_disk(pack) == {read_pointer(pack.name).build, *by_hand[-kept:]}
    assert len(StepCache(pack.name).entries()) == len({result.parent for result in StepCache(pack.name).entries()})
    assert [file.read_text() for file in own_home.glob("cache/files/*/*")] == ["Tonight's edition."]


def test_a_schedule_that_keeps_failing_holds_on_to_its_last_attempt_only(write_pack, publish, own_home):
    pack = write_pack(sources=SOURCES, keepBuilds=0)
    released = [publish(pack, edition) for edition in range(2)]
    gold = '{"sets": {"gold": [{"question": "Edition?", "documents": ["gone.md"]}]}}'
    pack.write({"gold.json": gold}, gate={"set": "gold", "minEvidenceRecall": 1})
    job = pack_definitions(pack.load()).resolve_job_def(f"build_{pack.name}")
    for night in ("Monday", "Tuesday"):
        pack.write({"a.md": night})
        with hold_run_lock(run := str(uuid.uuid4())):  # As the job's executor does, which Dagster sets aside here.
            tags = {"dagster/schedule_name": "nightly"}
            assert not job.execute_in_process(tags=tags, run_id=run, raise_on_error=False).success
    assert len(on_disk(pack) - set(released)) == len(on_disk(pack)) - 2 == 1
    assert sorted(file.read_text() for file in own_home.glob("cache/files/*/*")) == ["Edition 1.", "Tuesday"]


def test_gc_keeps_as_many_as_the_pack_says_even_while_its_file_is_broken(write_pack, publish, cli):
    pack = write_pack(sources=SOURCES)
    builds = [publish(pack, edition) for edition in range(3)]
    assert publish(pack.write(keepBuilds=1), 2) == builds[2]
    (pack.folder / "pack.json").write_text("{")
    assert cli("gc", pack.name, "--json")["builds"] == [f"{pack.name}/{builds[0]}"]


def test_vectors_that_no_build_has_go_after_a_while_and_so_do_old_results(
    write_pack, publish, run_steps, cli, own_home
):
    pack = write_pack(sources=SOURCES, keepBuilds=1)
    for edition in range(3):
        publish(pack, edition)
    for number in range(22):
        (own_home / f"packs/{pack.name}/results/bench-{number:02}").mkdir(parents=True)
    collected = cli("gc", "--json")
    assert (collected["vectors"], collected["results"]) == (0, 2)
    assert min(folder.name for folder in own_home.glob("packs/*/results/*")) == "bench-02"
    for use in own_home.glob("cache/embeddings/*/used/*"):
        os.utime(use, (0, 0))
    assert cli("gc", "--dry-run", "--json")["vectors"] == cli("gc", "--json")["vectors"] == 1
    embedder = run_steps(pack, "docs").embedder
    texts = [f"a\nEdition {edition}." for edition in range(3)]
    assert [embed_once([text], embedder, LoggedProgress(print))[1] for text in texts] == [1, 0, 0]
