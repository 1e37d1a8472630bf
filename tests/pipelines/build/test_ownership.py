"""A name belongs to one pack."""

import json
import shutil
import sqlite3
import subprocess
import zipfile
from contextlib import closing, nullcontext
from types import SimpleNamespace

import pytest

from scripts.redis_server import MISSING, redis_program, redis_server
from sense_pipelines import discovery
from sense_pipelines.build.ownership import claim_name, require_owner
from sense_pipelines.build.publish import release
from sense_pipelines.build.workspace import end_run
from sense_runtime import SenseError, open_pack
from sense_runtime.hashing import files_under
from sense_runtime.pack.loading import load_pack
from sense_runtime.releases.lookup import resolve_built
from sense_runtime.releases.pointers import pointer_path, read_pointer, write_pointer

pytestmark = pytest.mark.usefixtures("own_home")

SOURCES = {"docs": {"type": "documents", "path": "docs"}}


@pytest.fixture
def publish(run_steps):
    def publish(pack, claim=None):
        with claim_name(pack.load(), claim):
            work = run_steps(pack)
            end_run(work.pack.name, work.run_folder.name)
            return release(work)[0].build

    return publish


@pytest.fixture
def write_docs(write_pack):
    """Packs whose pack.json and file names are the same."""
    return lambda text, name="docs": write_pack({"docs/note.md": text}, name=name, sources=SOURCES)


@pytest.fixture
def apples(write_docs, publish):
    pack = write_docs("Apples are sour.")
    pack.first = publish(pack)
    pack.second = publish(pack.write({"docs/note.md": "Apples are ripe."}))
    return pack


@pytest.fixture
def pears(write_docs):
    return write_docs("Pears are soft.")


def note(pack):
    with open_pack(pack) as engine:
        return engine.call("read", {"id": "note.md"}).data["text"]


def remember(word):
    with open_pack("docs") as engine:
        walk = engine.navigate()
        walk.ingest([{"id": word, "text": f"A memo on {word}."}])
        walk.remember(word)


def remembered():
    with open_pack("docs") as engine:
        items = [hit["id"] for hit in engine.search("memo", mode="keyword").data["hits"]]
        assert items == [bookmark["name"] for bookmark in engine.navigate().history().data["bookmarks"]]
        return items


def history(cli):
    return [build["build"] for build in cli("builds", "docs", "--json")["builds"]]


def elsewhere(pack, folder, move):
    move(pack.folder, folder)
    pack.folder = folder
    return pack


def clone_and_delete(origin, target):
    shutil.copytree(origin, target, copy_function=shutil.copyfile)
    shutil.rmtree(origin)


def test_a_copy_cannot_be_built_over_its_original_or_touch_its_files(apples, cli, own_home, tmp_path):
    def contents():
        return {name: file.read_bytes() for name, file in files_under(own_home / "packs").items()}

    original, before = apples.folder, contents()
    copy = elsewhere(apples, tmp_path / "trial", shutil.copytree)
    copy.write({"gold.json": '{"sets": {"gold": [{"question": "Apples?", "documents": ["note.md"]}]}}'})
    for command in ("build", "sweep"):
        error = cli(command, copy.folder, fails=f"belongs to the pack in {original}, so {copy.folder} cannot")
        assert f"sense build {copy.folder} --replace" in error
    with pytest.raises(SenseError, match="belongs to the pack in"):
        copy.build()
    assert contents() == before


def test_a_folder_never_stands_for_another_folders_pack(apples, pears, cli, sense_command, tmp_path):
    commands = [("ask", "Apples?"), ("call", "describe"), ("rollback",), ("gc",), ("push", tmp_path / "to")]
    for command, *arguments in commands:
        cli(command, pears.folder, *arguments, fails=f"The one called 'docs' was built from {apples.folder}.")
    served = subprocess.run([sense_command, "serve", pears.folder], input="", capture_output=True, text=True)
    assert (served.returncode, "is not built" in served.stderr) == (1, True)
    shutil.rmtree(apples.folder)
    cli("ask", pears.folder, "Apples?", fails="which is gone")
    cli("build", pears.folder, fails="which is gone")
    assert note("docs") == "Apples are ripe."


def test_of_two_first_builds_only_one_is_released(write_docs, pears, run_steps):
    winner, loser = run_steps(write_docs("Apples are ripe.")), run_steps(pears)
    release(winner)
    with pytest.raises(SenseError, match="belongs to the pack in"):
        release(loser)
    assert note("docs") == "Apples are ripe."


@pytest.mark.parametrize("how", ["renamed and edited", "cloned again", "said to be the same"])
def test_a_pack_that_has_moved_carries_on(apples, publish, cli, tmp_path, how):
    remember("cider")
    move = {"renamed and edited": shutil.move, "cloned again": clone_and_delete}.get(how, shutil.copytree)
    elsewhere(apples, tmp_path / "new", move)
    if how == "said to be the same":
        cli("build", apples.folder, "--same-pack")
    else:
        if how == "renamed and edited":
            (apples.folder / "docs/note.md").write_text("Apples are red.")
        assert note(apples.folder) == "Apples are ripe."
        with nullcontext() if how == "renamed and edited" else pytest.raises(SenseError, match="which is gone"):
            require_owner(apples.load(), unattended=True)  # It could be a trial copy, and the original on a share.
        publish(apples)
    assert read_pointer("docs").pack_file == str(apples.folder / "pack.json")
    assert (history(cli)[-2:], remembered()) == ([apples.second, apples.first], ["cider"])


def write_client(folder, word, case):
    """Two packs of a case have the same pack.json, and all their files but one are the same too."""
    documents = {"type": "documents", "path": "docs"}
    sources = {
        "a shared file": {"docs": documents | {"path": "mixed"}},
        "a shared source": {"docs": documents, "own": documents | {"path": "mixed/own.md"}},
        "a path beside the folder": {"docs": documents | {"path": "../pack/mixed/own.md"}},
        "an archive": {"docs": documents | {"path": "own.zip"}},
        "sqlite": {"shop": {"type": "sqlite", "path": "shop.sqlite"}},
        "sqlite with a log": {"shop": {"type": "sqlite", "path": "shop.sqlite"}},
    }[case]
    pack = {"name": "docs", "sources": sources, "embedder": {"provider": "hash"}}
    files = {f"docs/{number}.md": "Wash hands." for number in range(9)}
    files |= {"mixed/README.md": "Read me.", "mixed/own.md": word, "pack.json": json.dumps(pack)}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    with zipfile.ZipFile(folder / "own.zip", "w") as archive:
        archive.writestr("own.md", word)
    with closing(sqlite3.connect(folder / "shop.sqlite")) as database:
        database.execute(f"PRAGMA journal_mode = {'WAL' if 'log' in case else 'DELETE'}")
        database.executescript(f"CREATE TABLE fruit (name TEXT); INSERT INTO fruit VALUES ('{word}')")
    return SimpleNamespace(folder=folder, load=lambda: load_pack(folder / "pack.json"))


@pytest.mark.parametrize(
    "case",
    ["a shared file", "a shared source", "a path beside the folder", "an archive", "sqlite", "sqlite with a log"],
)
def test_a_pack_from_the_same_template_is_not_taken_for_one_that_is_gone(publish, cli, tmp_path, case):
    publish(first := write_client(tmp_path / "first/pack", "Apples", case))
    clone_and_delete(first.folder, clone := tmp_path / "clone/pack")
    other = write_client(tmp_path / "other/pack", "Pears", case).folder
    cli("ask", other, "Apples?", fails="which is gone")
    cli("build", other, fails="which is gone")
    if case != "an archive":
        assert resolve_built(clone) == "docs"


def test_a_pack_json_that_is_given_the_inode_and_time_of_a_deleted_one_proves_nothing(apples, pears, cli):
    (apples.folder / "pack.json").replace(pears.folder / "pack.json")
    cli("ask", pears.folder, "Apples?", fails="which is gone")


def test_a_clone_whose_data_lies_elsewhere_carries_on_though_that_has_changed(write_pack, apples, publish, tmp_path):
    pack = write_pack({}, name="far", sources={"docs": {"type": "documents", "path": str(apples.folder / "docs")}})
    publish(pack)
    apples.write({"docs/note.md": "Apples have fallen."})
    assert resolve_built(elsewhere(pack, tmp_path / "new", clone_and_delete).folder) == "far"


@pytest.fixture(params=["sqlite", "redis"])
def state(request, tmp_path, monkeypatch):
    if request.param == "redis" and not redis_program():
        pytest.skip(MISSING)
    with redis_server(tmp_path) if request.param == "redis" else nullcontext("") as url:
        monkeypatch.setenv("SENSE_STATE_URL", url)
        yield


def test_a_pack_that_takes_a_name_starts_afresh_and_the_old_one_can_come_back(state, apples, pears, publish, cli):
    remember("cider")
    with open_pack(apples.folder) as serving:
        taken = cli("build", pears.folder, "--replace", "--json")["build"]
        assert serving.call("read", {"id": "note.md"}).data["text"] == "Apples are ripe."
    assert (note("docs"), history(cli), remembered()) == ("Pears are soft.", [taken], [])
    cli("rollback", "docs", fails="no earlier build")
    cli("rollback", "docs", apples.second, fails="has no build")
    cli("ask", apples.folder, "Apples?", fails="is not built")
    remember("perry")
    assert f"Spared the builds and the state of the pack from {apples.folder}" in cli("gc", "--keep", "0")

    back = publish(apples, "another")
    assert (note("docs"), remembered()) == ("Apples are ripe.", ["cider"])
    assert history(cli) == [back, apples.second, apples.first]
    publish(pears, "another")
    assert remembered() == ["perry"]


def test_a_replaced_pack_is_removed_only_on_request(apples, pears, publish, cli, own_home):
    remember("cider")
    publish(pears, "another")
    cli("gc", "--keep", "0", "--drop-replaced")
    stored = b"".join(file.read_bytes() for file in files_under(own_home).values())
    assert (b"Pears" in stored, b"Apples" in stored, b"cider" in stored) == (True, False, False)


def test_a_takeover_that_fails_changes_nothing(apples, pears, cli):
    shutil.rmtree(pears.folder / "docs")
    cli("build", pears.folder, "--replace", fails="does not exist")
    cli("build", pears.folder, fails="belongs to the pack in")
    assert (note(apples.folder), history(cli)) == ("Apples are ripe.", [apples.second, apples.first])


def test_a_schedule_cannot_use_a_persons_claim(apples, pears):
    with claim_name(pears.load(), "another"), pytest.raises(SenseError, match="belongs to the pack in"):
        require_owner(pears.load(), unattended=True)


def test_repairing_a_lost_pointer_does_not_bring_back_the_replaced_packs_items(apples, pears, publish):
    remember("cider")
    publish(pears, "another")
    remember("perry")
    pointer_path("docs").write_text("{")
    publish(pears)
    assert remembered() == ["perry"]


def test_a_replica_follows_a_takeover_and_keeps_each_packs_items_apart(apples, pears, publish, cli, tmp_path):
    def on_replica(action):
        cli("push", "docs", tmp_path / "remote")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SENSE_HOME", str(tmp_path / "replica"))
            cli("pull", "docs", tmp_path / "remote")
            return action()

    on_replica(lambda: remember("cider"))
    assert on_replica(lambda: note(apples.folder)) == "Apples are ripe."
    on_replica(lambda: cli("ask", pears.folder, "Apples?", fails="was pulled"))
    on_replica(lambda: cli("build", pears.folder, fails="pulled from a remote"))
    publish(pears, "another")
    assert on_replica(lambda: (note("docs"), remembered(), len(history(cli)))) == ("Pears are soft.", [], 1)
    publish(apples, "another")
    assert on_replica(remembered) == ["cider"]


def test_a_pull_takes_the_name_of_a_pack_built_here_only_on_request(apples, pears, publish, cli, tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SENSE_HOME", str(tmp_path / "builder"))
        publish(pears)
        cli("push", "docs", tmp_path / "remote")
    remember("cider")
    cli("pull", "docs", tmp_path / "remote", fails=f"belongs to the pack in {apples.folder}")
    cli("pull", "docs", tmp_path / "remote", "--replace")
    assert (note("docs"), remembered()) == ("Pears are soft.", [])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SENSE_HOME", str(tmp_path / "other builder"))
        publish(apples.write({"docs/note.md": "Apples have fallen."}))
        cli("push", "docs", tmp_path / "other")
    cli("pull", "docs", tmp_path / "other", fails=f"belongs to the pack that was pulled from {tmp_path / 'remote'}")


def test_the_bundled_demo_never_stands_in_for_ones_own(write_docs, publish, cli, tmp_path):
    own = write_docs("Apples are ripe.", name="demo")
    publish(own)
    gone = own.folder
    elsewhere(own, tmp_path / "renamed", shutil.move)
    assert "demo" not in [path.parent.name for path in discovery.discover_packs()[0]]
    assert [(pack.name, pack.path) for pack in discovery.discover_packs()[1]] == [("demo", gone / "pack.json")]
    cli("build", "demo", fails=f"was built from {gone / 'pack.json'}, which is gone")
    cli("demo", fails=f"belongs to the pack in {gone}, which is gone")
    assert note("demo") == "Apples are ripe."


def test_the_demo_of_an_earlier_installation_is_the_same_pack(write_docs, publish, tmp_path):
    publish(write_docs("An earlier demo.", name="demo"))
    earlier = tmp_path / "venv/site-packages/sense_pipelines/bundled/packs/demo/pack.json"
    write_pointer("demo", read_pointer("demo").model_copy(update={"pack_file": str(earlier)}))
    demo = load_pack(discovery.locate_pack("demo"))
    assert demo.folder == discovery.bundled("packs/demo")
    assert require_owner(demo, unattended=True) == ""
    earlier.parent.mkdir(parents=True)
    shutil.copyfile(demo.path, earlier)
    assert require_owner(demo, unattended=False) == ""
    with pytest.raises(SenseError, match="belongs to the pack in"):
        require_owner(demo, unattended=True)
