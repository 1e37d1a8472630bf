"""The queue, cancellation, and what is recorded of each call."""

import json
import logging
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import anyio
import httpx2
import pytest
from anyio.to_thread import run_sync
from mcp import Client, MCPError
from prometheus_client.parser import text_string_to_metric_families

from sense_runtime.concurrency.cancellation import Cancellation, Cancelled, raise_if_cancelled
from sense_runtime.engine.pack import leased_build, live_build, open_build
from sense_runtime.engine.watcher import ReleaseWatcher
from sense_runtime.retrieval import query
from sense_runtime.server.http.logs import JsonLines
from sense_runtime.server.protocol import Handlers, ServerOptions
from sense_runtime.tools.describe import Describe

pytestmark = pytest.mark.anyio

ENDLESS = "SELECT max(a.range + b.range) FROM range(100000000) a, range(100000000) b"


@pytest.fixture
def patient(plant, monkeypatch):
    """An engine on which no statement runs out of time, and its database, which runs one at a time."""
    monkeypatch.setenv("SENSE_MAX_SQL_SECONDS", "3600")
    monkeypatch.setenv("SENSE_MAX_SQL_WORKERS", "1")
    with leased_build(plant) as build, open_build(build.folder) as engine, leased_build(engine) as own:
        database = own.stores.database
        yield engine, database
        database.close()


@pytest.mark.parametrize(("over_http", "mode"), [(False, "legacy"), (True, "auto"), (True, "legacy")])
async def test_a_call_that_its_client_gives_up_ends_the_sql_worker(host, until, patient, over_http, mode):
    engine, database = patient
    with ExitStack() as stack:
        if over_http:
            handlers, server = stack.enter_context(host([engine]))
        else:
            server = (handlers := Handlers([engine], ServerOptions())).server()
        async with Client(server, mode=mode) as client:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(client.call_tool, "sql", {"query": ENDLESS})
                [worker] = await run_sync(until, database._busy.copy)
                tasks.cancel_scope.cancel()
            # In the older protocol over HTTP, a notice names no connection. What counts is that the client leaves.
            if (over_http, mode) != (True, "legacy"):
                await run_sync(until, lambda: not handlers.queue)
        await run_sync(until, lambda: not handlers.queue)
    assert worker._process.poll() is not None


def test_a_statement_waits_for_a_worker_and_can_be_cancelled_there_too(until, patient):
    _, database = patient
    running, waiting = Cancellation(), Cancellation()
    with ThreadPoolExecutor(3) as pool:
        first = pool.submit(running.run, lambda: database.query(ENDLESS))
        until(lambda: database._busy)
        second = pool.submit(waiting.run, lambda: database.query("SELECT 2"))
        third = pool.submit(database.query, "SELECT 3")
        until(lambda: len(database._slots.waiting) == 2)
        waiting.cancel()
        assert isinstance(second.exception(), Cancelled) and not third.done()
        running.cancel()
        assert isinstance(first.exception(), Cancelled) and third.result().rows == [[3]]


async def test_a_full_queue_refuses_at_once_and_cancelled_calls_make_room(notes, until, monkeypatch):
    monkeypatch.setenv("SENSE_MAX_QUEUED_CALLS", "3")
    monkeypatch.setenv("SENSE_MAX_RUNNING_CALLS", "2")
    started = []

    def endless(*arguments):
        started.append(threading.current_thread())
        until(raise_if_cancelled)

    monkeypatch.setattr(Describe, "execute", endless)
    handlers = Handlers([notes], ServerOptions())
    async with Client(handlers.server(), mode="legacy") as client:
        async with anyio.create_task_group() as tasks:
            for _ in range(3):
                tasks.start_soon(client.call_tool, "describe", {})
            await run_sync(until, lambda: (len(handlers.queue), len(started)) == (3, 2))
            refused = await client.call_tool("read", {"id": "kiln.md"})
            assert len(started) == 2
            tasks.cancel_scope.cancel()
        await run_sync(until, lambda: not handlers.queue)
        assert not (await client.call_tool("read", {"id": "kiln.md"})).is_error
    assert refused.is_error and "SENSE_MAX_QUEUED_CALLS" in refused.content[0].text


async def test_calls_are_counted_and_logged_without_their_text_unless_that_is_asked_for(
    host, atlas, caplog, monkeypatch
):
    secret = "xyzzy"
    monkeypatch.setattr(Describe, "execute", lambda *arguments: {}[secret])
    caplog.set_level(logging.INFO, "sense_runtime")
    watcher = ReleaseWatcher(live_build(atlas))
    with host([atlas], watchers=[watcher]) as (_, address):
        async with Client(address) as client:
            found = await client.call_tool("vector_search", {"query": f'{secret}"\n'})
            with pytest.raises(MCPError):
                await client.call_tool(secret, {})
            for tool, arguments in (("read", {"id": secret}), ("ask", {"pack": secret}), ("describe", {})):
                assert (await client.call_tool(tool, arguments)).is_error
        metrics = httpx2.get(address.replace("/mcp", "/metrics"), trust_env=False, verify=False).text
    build = found.structured_content["build"]
    quiet, full = ([JsonLines(on).format(record) for record in caplog.records] for on in (False, True))
    calls = [line for line in map(json.loads, quiet) if line["message"] == "call"]
    expected = [("vector_search", "ok"), ("", "refused"), ("read", "refused"), ("", "refused"), ("describe", "failed")]
    assert [(call["tool"], call["outcome"]) for call in calls] == expected
    assert (calls[0]["caller"], calls[0]["pack"], calls[0]["build"]) == ("local", atlas.name, build)
    assert secret not in "".join([*quiet, metrics]) and '"exception": "KeyError"' in "".join(quiet)
    assert json.loads(json.loads(full[0])["arguments"]) == {"query": f'{secret}"\n'} and "\n" not in "".join(full)

    samples = [sample for family in text_string_to_metric_families(metrics) for sample in family.samples]
    counted = {(s.labels["tool"], s.labels["outcome"]): s.value for s in samples if s.name == "sense_calls_total"}
    assert counted == Counter(expected)
    assert [s.labels["build"] for s in samples if s.name == "sense_build_info"] == [build]


async def test_answers_are_counted_and_logged_by_status_and_route(host, plant, caplog):
    caplog.set_level(logging.INFO, "sense_runtime")
    with host([plant]) as (_, address):
        async with Client(address) as client:
            for question in ("How many parts are red?", "Who painted the Sistine Chapel?"):
                await client.call_tool("ask", {"question": question})
            await client.call_tool("describe", {})
        metrics = httpx2.get(address.replace("/mcp", "/metrics"), trust_env=False, verify=False).text
    lines = [json.loads(JsonLines(False).format(record)) for record in caplog.records]
    logged = [(line["status"], line.get("route", "")) for line in lines if "status" in line]
    assert logged == [("found", "nl2sql"), ("not_found", "")]

    samples = [sample for family in text_string_to_metric_families(metrics) for sample in family.samples]
    counted = {(s.labels["status"], s.labels["route"]): s.value for s in samples if s.name == "sense_answers_total"}
    assert counted == Counter(logged)


@pytest.mark.parametrize(
    ("tool", "argument"), [("vector_search", "query"), ("sense_look", "query"), ("ask", "question")]
)
def test_a_search_stops_at_its_next_step(plant, monkeypatch, tool, argument):
    cancellation, embed = Cancellation(), query.Query.embed
    monkeypatch.setattr(query.Query, "embed", lambda *given: cancellation.cancel() or embed(*given))
    with pytest.raises(Cancelled):
        cancellation.run(lambda: plant.call(tool, {argument: "zzz"}))
