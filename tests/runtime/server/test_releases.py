"""A running server follows a pack's releases."""

import json
import shutil

import anyio
import pytest
from anyio.to_thread import run_sync
from mcp import Client

from sense_pipelines.maintenance.builds import roll_back
from sense_pipelines.maintenance.gc import collect
from sense_runtime import Engine, SenseError, open_pack
from sense_runtime.engine.pack import leased_build, live_build, open_build
from sense_runtime.engine.watcher import ReleaseWatcher
from sense_runtime.releases.pointers import build_folder, pointer_path
from sense_runtime.server.listing import ToolListing
from sense_runtime.state.sqlite import SqliteState

SOURCES = {"d": {"type": "documents", "path": "d"}, "t": {"type": "tables", "path": "t.csv"}}


def release(pack, edition):
    pack.write({"d/a.md": f"The kiln is {edition}.", "t.csv": f"id,edition\n1,{edition}\n"})
    return pack.release().id


def edition(engine):
    page = engine.call("read", {"id": "a.md"}).data
    return page["build"], page["text"][-4:-1]


def corrupt(pack, build):
    """Keeps the file's size."""
    file = build_folder(pack.name, build) / "chunks/documents.arrow"
    changed = file.read_bytes().replace(b"The kiln", b"The kilt")
    file.unlink()  # It may be a link to the cache's copy.
    file.write_bytes(changed)


@pytest.mark.anyio
async def test_during_a_rebuild_each_call_sees_one_whole_build_and_later_calls_the_new_one(write_pack, serve):
    pack = write_pack(sources=SOURCES)
    editions = {await run_sync(release, pack, "old"): "old"}
    seen = {"auto": [], "legacy": []}

    async def look(client, mode):
        page = (await client.call_tool("read", {"id": "a.md"})).structured_content
        rows = (await client.call_tool("sql", {"query": "SELECT edition FROM t"})).structured_content
        seen[mode] += [(page["build"], page["text"][-4:-1]), (rows["build"], rows["rows"][0][0])]

    async def look_until_new(client, mode):
        while seen[mode][-2][1] != "new":
            await anyio.sleep(0.3)
            await look(client, mode)

    with serve("http", pack.name) as (_, address), anyio.fail_after(300):
        async with (
            Client(address) as first,
            Client(address, mode="legacy") as second,
            anyio.create_task_group() as tasks,
        ):
            for client, mode in ((first, "auto"), (second, "legacy")):
                await look(client, mode)
                tasks.start_soon(look_until_new, client, mode)
            editions[await run_sync(release, pack, "new")] = "new"
    for calls in seen.values():
        assert all(editions[build] == edition for build, edition in calls)
        assert [edition for _, edition in calls] == sorted((edition for _, edition in calls), reverse=True)
        assert calls[0][1] == "old"


def test_a_server_keeps_the_old_build_until_a_corrupt_release_is_repaired_and_follows_a_rollback(write_pack, caplog):
    pack = write_pack(sources=SOURCES)
    old = release(pack, "old")
    with open_pack(pack.name) as engine, open_pack(pack.name) as unverified:
        watcher, late = ReleaseWatcher(live_build(engine)), ReleaseWatcher(live_build(unverified))

        def served():
            watcher.poll()
            return *edition(engine), watcher.behind

        assert not watcher.ready and served() == (old, "old", False) and watcher.ready
        new = release(pack, "new")
        assert edition(engine) == (old, "old")
        corrupt(pack, new)
        assert [served(), served()] == [(old, "old", True)] * 2
        with_history = pointer_path(pack.name).read_text()
        pointer_path(pack.name).write_text("{")
        assert served() == (old, "old", True)
        pack.release()
        assert served() == (new, "new", False)

        pointer_path(pack.name).write_text(with_history)
        roll_back(pack.name)
        assert served() == (old, "old", False)
        damaged, unreadable = (record.message for record in caplog.records if "Still serving" in record.message)
        assert f"build {old}" in damaged and "documents.arrow" in damaged and "live.json" in unreadable

        corrupt(pack, old)
        late.poll()
        assert not late.ready
        with pytest.raises(SenseError, match=r"documents\.arrow is missing or has changed"):
            edition(unverified)
        roll_back(pack.name, new)
        late.poll()
        assert late.ready and edition(unverified) == (new, "new")
        assert collect([pack.name], keep=0).in_use == [f"{pack.name}/{old}"]
        assert served() == (new, "new", False)
        assert collect([pack.name], keep=0).builds == [f"{pack.name}/{old}"]


@pytest.mark.parametrize("pack", ["built_blank", "plant"])
def test_warming_suits_any_pack_and_writes_nothing(request, pack, tmp_path):
    state = SqliteState(tmp_path / "state")
    with leased_build(request.getfixturevalue(pack)) as build, Engine(lambda: build.folder, state) as engine:
        (watcher := ReleaseWatcher(live_build(engine))).poll()
    assert watcher.ready and list(tmp_path.iterdir()) == []


def test_opening_a_build_leaves_its_source_files_unread_and_refuses_a_later_format(notes, tmp_path):
    with leased_build(notes) as build:
        file = shutil.copytree(build.folder, tmp_path / "build") / "manifest.json"
    manifest = json.loads(file.read_bytes())
    file.write_text(json.dumps(manifest | {"sources": "unread"}))
    with open_build(file.parent) as engine:
        assert ToolListing("all").tools([engine]) and "kiln" in engine.call("read", {"id": "kiln.md"}).text
        with pytest.raises(SenseError, match=r"Cannot read .*manifest\.json: sources"):
            engine.call("describe")
    file.write_text(json.dumps(manifest | {"format": 99}))
    with pytest.raises(SenseError, match=r"has format 99.* Upgrade Sense"):
        open_build(file.parent)


def test_a_call_under_way_keeps_its_build_through_a_release_and_a_close(write_pack):
    pack = write_pack(sources=SOURCES)
    release(pack, "old")
    with open_pack(pack.name) as engine, leased_build(engine) as build:
        database = build.stores.database
        release(pack, "new")
        assert engine.call("sql", {"query": "SELECT edition FROM t"}).data["rows"] == [["new"]]
        engine.close()
        assert list(database.query("SELECT edition FROM t").rows[0]) == ["old"]
    with pytest.raises(SenseError, match="has been closed"):
        engine.call("describe")
