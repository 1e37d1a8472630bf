import json
import os
from contextlib import ExitStack, nullcontext

import jsonschema
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.types import INVALID_PARAMS

from sense_runtime.server.protocol import create_server

pytestmark = pytest.mark.anyio

WRITING = {f"sense_{name}" for name in ("move", "remember", "ingest", "forget")}
NAVIGATION = WRITING | {
    f"sense_{name}" for name in ("look", "scan", "focus", "path", "intersect", "zoom", "suggest", "history", "status")
}
ALWAYS = NAVIGATION | {"ask", "vector_search", "describe", "read"}
EVERY_TOOL = ALWAYS | {"nl2sql", "sql", "knowledge_graph"}


@pytest.fixture(scope="module")
def addresses(host, plant):
    with ExitStack() as servers:
        yield {name: servers.enter_context(host([plant], name))[1] for name in ("http", "sse")}


@pytest.fixture(scope="module")
def several(serve, plant, notes):
    with serve("http", plant.name, notes.name) as (_, address):
        yield address


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("transport", ["stdio", "http", "sse"])
async def test_each_transport_lists_answers_and_recovers_from_a_mistake(
    plant, addresses, sense_command, transport, mode
):
    if transport == "stdio":
        home = {"SENSE_HOME": os.environ["SENSE_HOME"]}
        server = StdioServerParameters(command=sense_command, args=["serve", plant.name], env=home)
    else:
        server = sse_client(addresses["sse"]) if transport == "sse" else addresses["http"]
    async with Client(server, mode=mode) as client:
        tools = (await client.list_tools()).tools
        mistake = await client.call_tool("vector_search", {"query": "seal", "filtr": {"site": "north"}})
        answer = await client.call_tool("ask", {"question": "How many parts are red?"})
        korean = await client.call_tool("read", {"id": "ko.md"})
    assert {tool.name for tool in tools} == EVERY_TOOL
    assert mistake.is_error and "Did you mean 'filter'?" in mistake.content[0].text
    assert answer.content[0].text == answer.structured_content["context"]
    assert answer.content[0].text.endswith("\n2")
    assert answer.structured_content["citations"][0]["location"].startswith("SELECT COUNT(*)")
    assert korean.structured_content["text"] == "창고에서 밸브를 교체했다"


@pytest.fixture
def tables(make_pack):
    return make_pack({"t.csv": "a,b\n1,2\n"}, sources={"t": {"type": "tables", "path": "t.csv"}})


@pytest.fixture
def graph(make_pack):
    facts = {"f.tsv": "subject\trelation\tobject\nAda\tKNOWS\tBo\n"}
    return make_pack(facts, sources={"f": {"type": "triples", "path": "f.tsv"}})


async def test_sql_and_graph_tools_are_listed_only_for_packs_that_have_such_data(notes, tables, graph):
    for engine, extra in ((notes, set()), (tables, {"nl2sql", "sql"}), (graph, {"knowledge_graph"})):
        async with Client(create_server([engine])) as client:
            assert {tool.name for tool in (await client.list_tools()).tools} == ALWAYS | extra


async def test_listings_suit_strict_clients(addresses):
    async with Client(addresses["http"]) as client:
        for tool in (await client.list_tools()).tools:
            jsonschema.Draft202012Validator.check_schema(tool.input_schema)
            properties = tool.input_schema["properties"]
            assert {"budget", "pack"} <= set(properties)
            assert all("items" in schema for schema in properties.values() if schema.get("type") == "array")
            assert len(tool.description.encode()) < 2_000
            assert tool.annotations.read_only_hint == (tool.name not in WRITING)


@pytest.mark.parametrize(
    ("group", "names", "tokens"),
    [
        ("all", EVERY_TOOL, 5_000),
        ("data", EVERY_TOOL - NAVIGATION, 1_800),
        ("navigation", NAVIGATION | {"read"}, 5_000),
    ],
)
async def test_a_group_of_tools_is_listed_within_its_tokens_and_no_other_can_be_called(plant, group, names, tokens):
    async with Client(create_server([plant], group)) as client:
        tools = (await client.list_tools()).tools
        for name in ("describe", "sense_status"):
            with nullcontext() if name in names else pytest.raises(MCPError, match=f"no tool '{name}'"):
                assert not (await client.call_tool(name, {})).is_error
        instructions = client.instructions
    assert {tool.name for tool in tools} == names
    assert (
        sum(len((tool.name + tool.description + json.dumps(tool.input_schema)).encode()) for tool in tools)
        <= 4 * tokens
    )
    assert ("`sense_move`" in instructions, "`ask`" in instructions) == ("sense_move" in names, "ask" in names)


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("ask", None, "question: is required"),
        ("ask", {"question": " "}, "must not be empty"),
        ("ask", {"question": "seal", "pack": "other"}, "'other' is not served here"),
        ("vector_search", {"query": "seal", "k": 9_999}, "SENSE_MAX_HITS"),
        ("sql", {"query": "SELECT prise FROM parts"}, "price"),
    ],
)
async def test_a_mistake_is_a_tool_error_that_says_what_to_try(addresses, tool, arguments, advice):
    async with Client(addresses["http"]) as client:
        result = await client.call_tool(tool, arguments)
    assert result.is_error and advice in result.content[0].text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_an_unknown_tool_is_a_protocol_error_that_offers_the_nearest(several, mode):
    async with Client(several, mode=mode) as client:
        with pytest.raises(MCPError, match=r"no tool 'discribe'\. Did you mean 'describe'") as raised:
            await client.call_tool("discribe", {})
    assert raised.value.code == INVALID_PARAMS


async def test_only_the_tools_that_can_remove_or_replace_something_are_destructive(plant):
    async with Client(create_server([plant])) as client:
        hints = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
    writing = {name: hint.destructive_hint for name, hint in hints.items() if not hint.read_only_hint}
    assert writing == {"sense_move": False, "sense_remember": True, "sense_ingest": True, "sense_forget": True}


async def test_null_arguments_and_objects_sent_as_text_are_understood(addresses):
    async with Client(addresses["http"]) as client:
        result = await client.call_tool("vector_search", {"query": "seal", "k": None, "filter": '{"site": "east"}'})
    assert [hit["document"] for hit in result.structured_content["hits"]] == ["n3"]


async def test_awkward_sql_values_arrive_exactly(addresses):
    query = "SELECT 9100000000000000007, 'Fern' AS n, 'Dock' AS n, 'nan'::double"
    async with Client(addresses["http"]) as client:
        [row] = (await client.call_tool("sql", {"query": query})).structured_content["rows"]
    assert row == ["9100000000000000007", "Fern", "Dock", "NaN"]


async def test_with_several_packs_each_call_names_one(several, plant, notes):
    async with Client(several) as client:
        tools = (await client.list_tools()).tools
        unnamed = await client.call_tool("describe", {})
        named = await client.call_tool("read", {"id": "kiln.md", "pack": notes.name})
        lacking = await client.call_tool("sql", {"query": "SELECT 1", "pack": notes.name})
    assert sorted(tool.name for tool in tools) == sorted(EVERY_TOOL)
    for tool in tools:
        assert "pack" in tool.input_schema["required"]
        assert tool.input_schema["properties"]["pack"]["enum"] == [plant.name, notes.name]
    assert unnamed.is_error and f"{plant.name}, {notes.name}" in unnamed.content[0].text
    assert named.structured_content["text"] == "The kiln cools overnight."
    assert lacking.is_error and "has no tool 'sql'" in lacking.content[0].text
