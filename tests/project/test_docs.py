"""The manual is current, its links lead somewhere, and its examples run."""

import importlib.util
import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import click
import jsonschema
import pytest
from click.testing import CliRunner

import sense_pipelines
import sense_runtime
from benchmarks.__main__ import main as benchmarks
from scripts import reference
from sense_runtime.cli import main as sense
from sense_runtime.engine.pack import leased_build, open_build
from sense_runtime.evaluation.gold import Gold
from sense_runtime.pack.model import Pack

ROOT = Path(__file__).parents[2]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
}
MANUAL = "\n".join(PAGES.values())


def blocks(language, text=MANUAL):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def prose(page):
    return re.sub(r"^```.*?^```", "", PAGES[page], flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each target as a path from the root, with its anchor."""
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`.*?`", "", prose(page))):
        yield ((ROOT / page).parent / target if target else ROOT / page).resolve().relative_to(ROOT).as_posix(), anchor


def test_the_generated_pages_are_current():
    stale = [path.name for path, text in reference.pages().items() if path.read_text("utf-8") != text]
    assert stale == [], "Run `make docs`."


def test_the_published_schema_is_current():
    printed = subprocess.run([sys.executable, "-m", "sense_runtime.pack"], capture_output=True, check=True).stdout
    assert json.loads((ROOT / "docs/pack.schema.json").read_bytes()) == json.loads(printed), "Run `make docs`."


@pytest.mark.parametrize("pack", sorted(ROOT.glob("packs/*/pack.json")), ids=lambda path: path.parent.name)
def test_the_schema_takes_each_shipped_pack_and_refuses_an_unknown_key(pack):
    validator = jsonschema.Draft202012Validator(json.loads((ROOT / "docs/pack.schema.json").read_bytes()))
    assert validator.is_valid(json.loads(pack.read_bytes()))
    assert not validator.is_valid(json.loads(pack.read_bytes()) | {"sorces": {}})


def test_every_pack_source_and_gold_file_in_the_manual_is_valid():
    examples = [json.loads(block) for block in blocks("json")]
    keys = Pack.model_json_schema()["properties"].keys()
    packs = [example for example in examples if example.keys() <= keys - {"extends"}]
    sources = [{"sources": {"one": example}} for example in examples if "type" in example]
    golds = [example for example in examples if "sets" in example]
    assert packs and sources and golds
    for pack in packs + sources:
        Pack.model_validate({"name": "example", "sources": {}} | pack)
    for gold in golds:
        Gold.model_validate(gold)


def test_every_tool_and_public_name_is_documented(demo):
    with leased_build(demo) as build:
        assert build.tools.keys() <= anchors("docs/reference/tools.md")
    names = [*sense_runtime.__all__, *sense_pipelines.__all__]
    assert [name for name in names if not re.search(rf"`{name}\b", PAGES["docs/reference/python.md"])] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_and_paths_lead_somewhere(page):
    assert [target for target, _ in links(page) if not (ROOT / target).exists()] == []
    assert [(target, anchor) for target, anchor in links(page) if anchor and anchor not in anchors(target)] == []
    paths = re.findall(r"`((?:sense_runtime|pipelines|benchmarks|scripts|tests|deploy|docs)/[\w/.]+)`", prose(page))
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_every_page_is_linked_from_another():
    linked = {target for page in PAGES for target, _ in links(page) if target != page}
    assert PAGES.keys() - linked <= {"README.md"}


@pytest.mark.parametrize(("program", "group"), [("sense", sense), ("python -m benchmarks", benchmarks)])
def test_every_command_line_has_a_command_and_options_that_exist(program, group):
    lines = re.findall(rf"^(?:\$ )?{program} (.*?)&?$", "".join(blocks("(?:sh|console)")), re.MULTILINE)
    assert lines
    for line in lines:
        name, *arguments = shlex.split(line, comments=True)
        command = group.get_command(click.Context(group), name)
        command.make_parser(click.Context(command)).parse_args(arguments)


def test_every_module_that_the_manual_runs_exists():
    modules = set(re.findall(r"(?:python|dagster dev) -m ([\w.]+)", MANUAL))
    assert modules
    assert [module for module in modules if not importlib.util.find_spec(module)] == []


@pytest.mark.parametrize("page", [page for page in PAGES if blocks("console", PAGES[page])])
def test_console_examples_print_what_they_show(demo, monkeypatch, page):
    """An ellipsis stands for anything. The calls get a state store of their own, since they move and ingest."""
    examples = re.split(r"^\$ sense ", "".join(blocks("console", PAGES[page])), flags=re.MULTILINE)
    assert examples[0] == ""
    with leased_build(demo) as build, open_build(build.folder) as engine:
        monkeypatch.setattr("sense_runtime.engine.open_pack", lambda pack: nullcontext(engine))
        for line, shown in (example.split("\n", 1) for example in examples[1:]):
            result = CliRunner().invoke(sense, shlex.split(line))
            assert result.exit_code == 0, result.output
            for part in re.split("[…\n]", shown):
                assert part.strip() in result.output, line


@pytest.mark.parametrize(("number", "printed"), [(0, "Nordkapp Energy"), (1, "Pennock Forge")])
def test_the_python_examples_run(demo, capsys, number, printed):
    exec(blocks("python", PAGES["docs/reference/python.md"])[number], {})
    assert printed in capsys.readouterr().out


def test_the_tutorials_mcp_client_finds_the_maker(demo, sense_command):
    (program,) = blocks("python", PAGES["docs/tutorial.md"])
    environment = os.environ | {"PATH": f"{Path(sense_command).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, encoding="utf-8")
    assert "Pennock Forge" in done.stdout, done.stderr
