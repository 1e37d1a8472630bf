import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

import sense_pipelines
import sense_runtime
from sense_runtime import plugins
from sense_runtime.engine.arguments import input_schema
from sense_runtime.engine.pack import leased_build, open_build
from sense_runtime.limits import Limit
from sense_runtime.pack.model import Pack

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def test_the_table_of_limits_is_the_one_in_the_code():
    rows = [line for line in page("reference/limits.md").splitlines() if line.startswith("| `SENSE_MAX_")]
    assert rows == [f"| `{limit.setting}` | {limit.default:,} | {limit.help} |" for limit in Limit]


def test_the_published_schema_is_current():
    printed = subprocess.run([sys.executable, "-m", "sense_runtime.pack"], capture_output=True, check=True).stdout
    assert json.loads(page("pack.schema.json")) == json.loads(printed), "Run `make schema`."


@pytest.mark.parametrize("pack", sorted(ROOT.glob("packs/*/pack.json")), ids=lambda path: path.parent.name)
def test_the_schema_takes_each_shipped_pack_and_refuses_an_unknown_key(pack):
    validator = jsonschema.Draft202012Validator(json.loads(page("pack.schema.json")))
    assert validator.is_valid(json.loads(pack.read_bytes()))
    assert not validator.is_valid(json.loads(pack.read_bytes()) | {"sorces": {}})


def test_every_whole_pack_in_the_docs_is_valid():
    blocks = [block for path in PAGES for block in re.findall(r"```json\n(.*?)```", path.read_text("utf-8"), re.DOTALL)]
    packs = [Pack.model_validate_json(block) for block in blocks if '"name"' in block and '"sources"' in block]
    assert len(packs) >= 2


def test_every_command_tool_argument_and_public_name_is_documented(demo):
    manual = "\n".join(path.read_text("utf-8") for path in PAGES)
    with leased_build(demo) as build:
        arguments = [name for tool in build.tools.values() for name in input_schema(tool)["properties"]]
        names = [*build.tools, *arguments, *sense_runtime.__all__, *sense_pipelines.__all__]
    names += [f"sense {command}" for command in plugins.installed("commands")]
    assert [name for name in names if not re.search(rf"`{name}\b", manual)] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_between_pages_lead_somewhere(path):
    targets = re.findall(
        r"\]\((?!https?:|#)([^)#]+)", re.sub(r"```.*?```|`.*?`", "", path.read_text("utf-8"), flags=re.S)
    )
    assert [target for target in targets if not (path.parent / target).exists()] == []


@pytest.mark.parametrize(("number", "printed"), [(0, "Nordkapp Energy"), (1, "Pennock Forge")])
def test_the_python_examples_run(demo, capsys, number, printed):
    exec(re.findall(r"```python\n(.*?)```", page("reference/python.md"), re.DOTALL)[number], {})
    assert printed in capsys.readouterr().out


def test_the_navigation_examples_run_and_find_what_they_show(demo):
    examples = "".join(re.findall(r"```console\n(.*?)```", page("reference/navigation.md"), re.DOTALL))
    calls = re.findall(r"^\$ sense call demo (\w+) '(.*)'\n((?:(?!\$).*\n)*)", examples, re.MULTILINE)
    assert len(calls) == examples.count("$ ")
    with leased_build(demo) as build, open_build(build.folder) as engine:
        for tool, arguments, shown in calls:
            text = engine.call(tool, json.loads(arguments)).text
            assert [hit for hit in re.findall(r"^\[\w+\] .*", shown, re.MULTILINE) if hit not in text] == []
