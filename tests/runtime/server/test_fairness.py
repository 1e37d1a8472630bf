"""One caller's slow calls, and a slow model, hold nobody else up."""

import os
import sys
import threading
from contextlib import asynccontextmanager

import anyio
import pytest
from anyio.to_thread import run_sync
from mcp import Client

from sense_runtime.concurrency.fair_semaphore import FairSemaphore
from sense_runtime.engine.pack import leased_build, open_build
from sense_runtime.models.embedding.hashing import HashEmbedder
from sense_runtime.server.http.tokens import Tokens, add_token
from sense_runtime.server.protocol import create_server

pytestmark = pytest.mark.anyio

ENDLESS = {"query": "SELECT max(a.range + b.range) FROM range(100000000) a, range(100000000) b"}


@pytest.fixture
def unopened(plant):
    """The plant, with none of its stores open yet."""
    with leased_build(plant) as build, open_build(build.folder) as engine:
        yield engine


@pytest.fixture
def flooded(host, connect, until, unopened, notes, tmp_path, monkeypatch):
    """A server on which `ana` has 24 statements that never end. It gives a client for her and one for `bo`."""
    for name, value in {"SQL_SECONDS": 3600, "SQL_WORKERS": 1, "QUEUED_CALLS": 25}.items():
        monkeypatch.setenv(f"SENSE_MAX_{name}", str(value))
    file = tmp_path / "tokens.json"
    tokens = [add_token(file, name, (unopened.name, notes.name)) for name in ("ana", "bo")]

    @asynccontextmanager
    async def clients():
        with host([unopened, notes], access=Tokens(file)) as (app, address):
            async with connect(address, tokens[0]) as ana, connect(address, tokens[1]) as bo:
                async with anyio.create_task_group() as tasks:

                    async def flood(count):
                        for _ in range(count - len(app.queue)):
                            tasks.start_soon(ana.call_tool, "sql", ENDLESS | {"pack": unopened.name})
                        await run_sync(until, lambda: len(app.queue) == count)

                    await flood(24)
                    with anyio.fail_after(120):
                        yield ana, bo, flood
                    tasks.cancel_scope.cancel()
                await run_sync(until, lambda: not app.queue)

    return clients


async def test_slow_statements_leave_room_for_searches_and_for_other_callers(flooded, plant, notes):
    search = {"query": "kiln", "pack": notes.name}
    async with flooded() as (ana, bo, flood):
        for client in (bo, ana):
            assert "cools overnight" in (await client.call_tool("vector_search", search)).content[0].text
        await flood(25)
        assert "busy" in (await ana.call_tool("vector_search", search)).content[0].text
        counted = await bo.call_tool("sql", {"query": "SELECT count(*) FROM parts", "pack": plant.name})
        assert counted.structured_content["rows"] == [[3]]


def test_a_free_permit_goes_to_the_caller_that_holds_the_fewest():
    permits = FairSemaphore(2)
    first, second, third = (permits.request("ana") for _ in range(3))
    spare, late = permits.request("bo"), permits.request("cy")
    assert [permit.granted.done() for permit in (first, second, third, spare, late)] == [True, True, False, True, False]
    first.release()
    first.release()
    assert late.granted.done() and not third.granted.done()
    spare.release()
    late.release()
    assert third.granted.done()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has priority classes")
def test_statements_run_at_a_lower_priority(unopened):
    unopened.call("sql", {"query": "SELECT 1"})
    with leased_build(unopened) as build:
        [worker] = build.stores.database._idle
        assert os.getpriority(os.PRIO_PROCESS, worker._process.pid) == max(8, os.nice(0))


@pytest.mark.parametrize("slow", ["__init__", "encode"])
async def test_a_search_goes_by_keyword_while_the_model_loads_and_says_so(unopened, until, monkeypatch, slow):
    loaded, method = threading.Event(), getattr(HashEmbedder, slow)
    monkeypatch.setattr(HashEmbedder, slow, lambda *given: method(*given) if loaded.wait(120) else None)
    monkeypatch.setenv("SENSE_MAX_MODEL_WAIT_SECONDS", "1")
    async with Client(create_server([unopened])) as client:
        try:
            search = await client.call_tool("vector_search", {"query": "goggles"})
            asked = await client.call_tool("ask", {"question": "Explain the goggles"})
            dense = await client.call_tool("vector_search", {"query": "goggles", "mode": "dense"})
            look = await client.call_tool("sense_look", {"query": "goggles"})
        finally:
            loaded.set()
        with leased_build(unopened) as build:
            await run_sync(build.stores.model_loader.loading().result)
        later = await client.call_tool("vector_search", {"query": "goggles"})
    for result in (search, asked):
        assert "Wear goggles" in result.content[0].text and "by keyword only" in result.content[0].text
        assert "still loading" in result.structured_content["notes"][0]
    assert all(result.is_error and "still loading" in result.content[0].text for result in (dense, look))
    assert later.structured_content["notes"] == [] and len(later.structured_content["hits"]) > 1
