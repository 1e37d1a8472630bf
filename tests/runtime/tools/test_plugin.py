"""A tool from outside the package is built, routed to, explained and served, and the core never hears its name."""

import ast
import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters

import sense_runtime
from sense_runtime import SenseError, open_pack, plugins
from sense_runtime.cli import main

PROJECT = Path(__file__).parents[2] / "plugins/log_search"
FILES = {
    "logs/app.txt": "09:00 I100 started\n09:05 E042 disk full\n09:06 W007 slow reply\n09:30 E042 disk full again\n",
    "docs/disks.md": "# Replacing disks\n\nUnscrew the tray and slide the disk out. Z999 is the tray's part number.\n",
}
SOURCES = {"logs": {"type": "documents", "path": "logs"}, "docs": {"type": "documents", "path": "docs"}}


@pytest.fixture(scope="module")
def site(install_package):
    return install_package(PROJECT)


@pytest.fixture
def installed(site, monkeypatch):
    monkeypatch.syspath_prepend(site)


@pytest.fixture(scope="module")
def pack(site, write_pack):
    pack = write_pack(FILES, sources=SOURCES, tools={"log_search": {"source": "logs"}})
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        pack.release()
    return pack


def test_ask_routes_to_the_plugin(pack, installed):
    with open_pack(pack.name) as engine:
        result = engine.ask("When was E042 logged?")
        elsewhere = engine.ask("How do I replace disks?")
    assert result.text == "2 of 2 lines\napp.txt:2 09:05 E042 disk full\napp.txt:4 09:30 E042 disk full again"
    assert result.data["ran"] == ["log_search"]
    assert result.data["citations"][1] == {"tool": "log_search", "id": "app.txt", "location": "app.txt:4"}
    assert elsewhere.data["route"] == ["vector_search"]


def test_signals_shows_what_the_plugin_learned_from_its_own_source(pack, installed):
    learned = json.loads(CliRunner().invoke(main, ["signals", pack.name, "--json"]).stdout)["tools"]
    assert {tool["tool"]: tool["lexicon_sample"] for tool in learned}["log_search"] == ["E042", "I100", "W007"]
    assert CliRunner().invoke(main, ["signals", pack.name, "When was E042 logged?"]).stdout.splitlines()[:3] == [
        "log_search: 3 points, found 1 of 1",
        "  +2 phrasing: logged",
        "  +1 lexicon: E042",
    ]


@pytest.mark.anyio
async def test_the_plugin_is_listed_and_called_over_mcp(pack, site, sense_command):
    environment = {"SENSE_HOME": os.environ["SENSE_HOME"], "PYTHONPATH": str(site)}
    async with Client(
        StdioServerParameters(command=sense_command, args=["serve", pack.name], env=environment)
    ) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        result = await client.call_tool("log_search", {"codes": ["E042"], "budget": 12})
    assert set(tools["log_search"].input_schema["properties"]) == {"codes", "budget", "pack"}
    assert tools["log_search"].annotations is None
    assert result.content[0].text == "1 of 2 lines\napp.txt:2 09:05 E042 disk full"
    assert [line["location"] for line in result.structured_content["lines"]] == ["app.txt:2"]


def test_an_installed_plugin_is_off_until_a_pack_names_it(installed, write_pack):
    assert write_pack(FILES, sources=SOURCES).release().tools == ["vector_search"]


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        ({"log_search": {}}, "tools.log_search in pack.json is not valid: source: is required"),
        ({"log_search": {"source": "logs", "colour": 1}}, "tools.log_search in pack.json is not valid: colour"),
        ({"log_search": {"source": "lgos"}}, "'lgos', but no documents come from that source"),
        ({"log_serch": {}}, "No installed package provides 'log_serch'.*Did you mean 'log_search'"),
    ],
)
def test_a_mistake_under_tools_stops_the_build_with_its_cause(installed, pack, write_pack, tools, message):
    with pytest.raises(SenseError, match=message) as caught:
        write_pack(FILES, sources=SOURCES, tools=tools).build()
    assert "Traceback" not in str(caught.value) and "Stack Trace" not in str(caught.value)


def test_opening_a_build_whose_plugin_is_not_installed_names_the_plugin(pack):
    with pytest.raises(SenseError, match="No installed package provides 'log_search'"):
        open_pack(pack.name)


def test_a_plugin_that_cannot_be_imported_is_named_with_the_cause(pack, site, tmp_path, monkeypatch):
    broken = shutil.copytree(site, tmp_path / "site")
    (broken / "log_search.py").write_text("import a_missing_dependency")
    monkeypatch.syspath_prepend(broken)
    monkeypatch.delitem(sys.modules, "log_search")
    with pytest.raises(SenseError, match=r"'log_search' cannot be imported.*a_missing_dependency"):
        open_pack(pack.name)


def test_the_example_imports_only_public_names():
    nodes = ast.walk(ast.parse((PROJECT / "log_search.py").read_text()))
    [imported] = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.module.startswith("sense")]
    assert imported.module == "sense_runtime"
    assert {name.name for name in imported.names} <= set(sense_runtime.__all__)


def test_the_routing_code_names_no_tool():
    names = [*plugins.built_in("tools"), "log_search"]
    files = list((Path(sense_runtime.__file__).parent / "routing").glob("*.py"))
    assert files and "nl2sql" in names
    for file in files:
        code = file.read_text().lower().replace("_", "")
        assert [name for name in names if name.replace("_", "") in code] == [], file.name
