"""A running server follows a pack's releases."""

import anyio
import pytest
from anyio.to_thread import run_sync
from mcp import Client

from sense_pipelines.upkeep.garbage import collect
from sense_pipelines.upkeep.rollback import roll_back
from sense_runtime import SenseError, open_pack
from sense_runtime.artifacts.releases import build_folder, pointer_path
from sense_runtime.engine.pack import held_build

SOURCES = {"d": {"type": "documents", "path": "d"}, "t": {"type": "tables", "path": "t.csv"}}


def release(pack, edition):
    pack.write({"d/a.md": f"The kiln is {edition}.", "t.csv": f"id,edition\n1,{edition}\n"})
    return pack.build().manifest.id


@pytest.mark.anyio
async def test_during_a_rebuild_each_call_sees_one_whole_build_and_later_calls_the_new_one(write_pack, serve):
    pack = write_pack(sources=SOURCES)
    editions = {await run_sync(release, pack, "old"): "old"}
    seen = {"auto": [], "legacy": []}
    rebuilt = anyio.Event()

    async def look(client, mode):
        page = (await client.call_tool("read", {"id": "a.md"})).structured_content
        rows = (await client.call_tool("sql", {"query": "SELECT edition FROM t"})).structured_content
        seen[mode] += [(page["build"], page["text"][-4:-1]), (rows["build"], rows["rows"][0][0])]

    async def keep_looking(client, mode):
        while not rebuilt.is_set():
            await look(client, mode)
        await look(client, mode)

    with serve("http", pack.name) as (_, address):
        async with (
            Client(address) as first,
            Client(address, mode="legacy") as second,
            anyio.create_task_group() as tasks,
        ):
            for client, mode in ((first, "auto"), (second, "legacy")):
                await look(client, mode)
                tasks.start_soon(keep_looking, client, mode)
            editions[await run_sync(release, pack, "new")] = "new"
            rebuilt.set()
    for calls in seen.values():
        assert all(editions[build] == edition for build, edition in calls)
        assert [edition for _, edition in calls[:2] + calls[-2:]] == ["old", "old", "new", "new"]


@pytest.mark.anyio
async def test_the_old_build_serves_until_a_damaged_release_is_repaired_and_again_after_a_rollback(write_pack, serve):
    pack = write_pack(sources=SOURCES)
    old = await run_sync(release, pack, "old")
    with serve("http", pack.name) as (process, address):
        new = await run_sync(release, pack, "new")
        (build_folder(pack.name, new) / "chunks/documents.arrow").unlink()
        async with Client(address) as client:

            async def served():
                page = (await client.call_tool("read", {"id": "a.md"})).structured_content
                return page["build"], page["text"]

            assert [await served(), await served()] == [(old, "The kiln is old.")] * 2
            with_history = pointer_path(pack.name).read_text()
            pointer_path(pack.name).write_text("{")
            assert await served() == (old, "The kiln is old.")
            await run_sync(pack.build)
            assert await served() == (new, "The kiln is new.")
            pointer_path(pack.name).write_text(with_history)
            roll_back(pack.name)
            assert await served() == (old, "The kiln is old.")
            roll_back(pack.name, new)
            assert collect([pack.name], keep=0).in_use == [f"{pack.name}/{old}"]
            assert await served() == (new, "The kiln is new.")
            assert collect([pack.name], keep=0).builds == [f"{pack.name}/{old}"]
        process.kill()
        damaged, unreadable = process.stderr.read().splitlines()
    assert f"Still serving build {old}" in damaged and "documents.arrow" in damaged
    assert "live.json" in unreadable


def test_a_call_under_way_keeps_its_build_through_a_release_and_a_close(write_pack):
    pack = write_pack(sources=SOURCES)
    release(pack, "old")
    with open_pack(pack.name) as engine, held_build(engine) as build:
        database = build.stores.database
        release(pack, "new")
        assert engine.call("sql", {"query": "SELECT edition FROM t"}).data["rows"] == [["new"]]
        engine.close()
        assert list(database.query("SELECT edition FROM t").rows[0]) == ["old"]
    with pytest.raises(SenseError, match="has been closed"):
        engine.call("describe")
