import os

import pytest
from mcp import Client, StdioServerParameters

from sense_runtime.server.protocol import create_server

pytestmark = pytest.mark.anyio

ITEMS = {"items": [{"id": "note", "text": "Wedge the clay first."}]}


@pytest.fixture(scope="module")
def studio(make_pack):
    return make_pack({"d/kiln.md": "The kiln cools overnight."}, sources={"d": {"type": "documents", "path": "d"}})


async def data(client, tool, arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content[0].text
    return result.structured_content


async def test_over_stdio_calls_share_the_default_session_and_may_ingest(studio, sense_command):
    home = {"SENSE_HOME": os.environ["SENSE_HOME"]}
    arguments = ["serve", studio.name, "--tools", "navigation"]
    async with Client(StdioServerParameters(command=sense_command, args=arguments, env=home)) as client:
        await data(client, "sense_ingest", ITEMS)
        await data(client, "sense_move", {"target": "to_point:kiln.md"})
        seen = await data(client, "sense_look", {"query": "clay"})
        advice = await data(client, "sense_suggest", {"query": "Why must the clay be wedged before it is thrown?"})
    assert (seen["session"], seen["position"], seen["hits"][0]["id"]) == ("default", "kiln", "note")
    assert [call["tool"] for call in advice["calls"]] == ["sense_look"]
    assert studio.navigate().status().data["position"] == "kiln"


async def test_over_http_a_move_mints_a_session_that_another_connection_can_use(serve, studio):
    with serve("http", studio.name) as (_, address):
        async with Client(address) as client:
            first, second = [await client.call_tool("sense_move", {"target": f"toward:{to}"}) for to in ("a", "b")]
            refused = [
                await client.call_tool(*call) for call in (("sense_ingest", ITEMS), ("sense_forget", {"ids": ["note"]}))
            ]
            nameless = await client.call_tool("sense_remember", {"name": "here"})
        session = first.structured_content["session"]
        async with Client(address) as client:
            named, unnamed = [await data(client, "sense_status", given) for given in ({"session": session}, {})]
    assert session in first.content[0].text and session not in ("default", second.structured_content["session"])
    assert (named["position"], unnamed["position"], unnamed["session"]) == ("50% 'a'", "the origin", None)
    assert all(result.is_error and "--allow-ingest" in result.content[0].text for result in refused)
    assert nameless.is_error and "sense_move returns one" in nameless.content[0].text


async def test_what_a_server_acknowledged_outlives_its_being_killed(serve, studio):
    with serve("http", studio.name, "--allow-ingest") as (process, address):
        async with Client(address) as client:
            [id_] = (await data(client, "sense_ingest", {"items": '[{"text": "Cobalt turns blue."}]'}))["ids"]
            await data(client, "sense_remember", {"name": "last", "session": "s"})
            process.kill()
    assert studio.search("cobalt").data["hits"][0]["id"] == id_
    forgotten = studio.navigate().forget([id_], bookmarks=["last"]).data
    assert (forgotten["ids"], forgotten["bookmarks"]) == ([id_], ["last"])


async def test_each_served_pack_has_its_own_sessions(atlas, blank):
    async with Client(create_server([atlas, blank])) as client:
        await data(client, "sense_move", {"target": "to_point:film", "pack": atlas.name})
        assert (await data(client, "sense_status", {"pack": blank.name}))["position"] == "the origin"
