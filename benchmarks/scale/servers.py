"""Measures servers over stdio: the time to list tools, and the memory that a second one adds."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from typing import Any

import anyio
import psutil
from mcp import Client
from mcp.client.stdio import StdioServerParameters

from benchmarks.launch import EMPTY, launch_times
from benchmarks.scale import names
from benchmarks.scale.timing import Sample
from sense_runtime import open_pack
from sense_runtime.artifacts import layout
from sense_runtime.engine.pack import leased_build
from sense_runtime.errors import SenseError

_QUESTIONS = 50


def launches(packs: Mapping[int, str]) -> list[Sample]:
    times = launch_times(list(packs.values()))
    return [
        Sample(names.LAUNCH, size, system, times[key])
        for size, pack in packs.items()
        for system, key in ((names.SENSE, pack), (names.EMPTY, EMPTY))
    ]


def two_servers(pack: str, questions: Sequence[str]) -> list[Sample]:
    """Both get the same calls, so every page of the build that the second reads is one that they share."""
    with open_pack(pack) as engine, leased_build(engine) as build:
        size = len(build.stores.index)
        held = {names.MAPPED: sum(file.stat().st_size for file in build.stores.folder(layout.INDEX).iterdir())}
    private = anyio.run(_second_server, pack, questions[:_QUESTIONS])
    return [Sample(names.MEMORY, size, name, [amount]) for name, amount in ({names.PRIVATE: private} | held).items()]


async def _second_server(pack: str, questions: Sequence[str]) -> int:
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "sense_runtime.cli", "serve", pack], env=dict(os.environ)
    )
    async with AsyncExitStack() as servers:
        for _ in range(2):
            others = set(psutil.Process().children(recursive=True))
            await _explore(await servers.enter_async_context(Client(server)), questions)
        own = set(psutil.Process().children(recursive=True)) - others
        return sum(process.memory_full_info().uss for process in own)


async def _explore(client: Client, questions: Sequence[str]) -> None:
    async def call(tool: str, **arguments: Any) -> Any:
        result = await client.call_tool(tool, arguments)
        if result.is_error:
            raise SenseError(f"{tool} failed: {result.content}")
        return result.structured_content

    for question, other in zip(questions, questions[::-1], strict=True):
        hits = (await call("vector_search", query=question))["hits"]
        await call("sense_look", query=question)
        await call("sense_zoom", query=question)
        await call("sense_intersect", concepts=[question, other])
        await call("sense_move", target=f"to_point:{hits[0]['id']}", step=1)
        await call("sense_look", query=question)
        await call("sense_move", target="origin", step=1)
