import json
import subprocess

import pytest
from click.testing import CliRunner

from sense_runtime.cli import main
from sense_runtime.cli.output import print_text


def sense(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_ask_prints_the_evidence_or_its_json(plant):
    text = sense("ask", plant.name, "How many parts are red?").stdout
    data = json.loads(sense("ask", plant.name, "How many parts are red?", "--json").stdout)
    assert text.endswith("\n2\n") and text == data["context"] + "\n"
    assert data["route"] == ["nl2sql"]


def test_ask_keeps_to_the_budget(plant):
    assert 100 < len(sense("ask", plant.name, "How do I turn the priming wheel?", "--budget", 50).stdout) <= 201


def test_call_runs_any_tool(plant):
    result = sense("call", plant.name, "sql", '{"query": "SELECT sum(price) FROM parts"}', "--json")
    assert json.loads(result.stdout)["rows"] == [[106]]
    assert "A pumping station" in sense("call", plant.name, "describe").stdout


def test_signals_explains_a_route(plant):
    text = sense("signals", plant.name, "How many parts are red?").stdout
    assert text.startswith("nl2sql: 4 points, found 1 of 1\n  +2 phrasing: how many\n  +2 lexicon: parts, red\n")
    assert "vector_search: 0 points, not run" in text and "+-" not in text


def test_signals_lists_what_each_tool_learned(plant):
    tools = json.loads(sense("signals", plant.name, "--json").stdout)["tools"]
    learned = {tool["tool"]: tool["lexicon_sample"] for tool in tools}
    assert "colour" in learned["nl2sql"] and "priming" in learned["vector_search"]
    assert "Acme" in learned["knowledge_graph"]
    assert "Acme" in sense("signals", plant.name).stdout


@pytest.mark.parametrize(
    "arguments", [["ask", "why"], ["call", "describe"], ["signals"], ["serve", "--transport=http"]]
)
def test_a_pack_that_is_not_built_names_the_command_that_builds_it(write_pack, arguments):
    folder = write_pack().folder
    result = sense(arguments[0], folder, *arguments[1:])
    assert result.exit_code == 1 and "sense build" in result.stderr and str(folder) in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ask", ""], "must not be empty"),
        (["ask", "seal", "--budget", "0"], "at least 1"),
        (["signals", " "], "must not be empty"),
        (["call", "reed"], "Did you mean 'read'"),
        (["call", "read", "{id: 1}"], "not JSON"),
        (["call", "read", "[1]"], "must be a JSON object"),
        (["call", "sql", '{"query": "DROP TABLE parts"}'], "SELECT"),
    ],
)
def test_a_mistake_gets_one_message_and_a_failing_exit(plant, arguments, message):
    result = sense(arguments[0], plant.name, *arguments[1:])
    [line] = result.stderr.splitlines()
    assert (result.exit_code, result.stdout) == (1, "") and message in line


def test_a_misspelt_command_gets_the_nearest():
    result = sense("serv")
    assert result.exit_code == 2 and "Did you mean 'serve'?" in result.stderr


def test_control_characters_in_data_do_not_reach_the_terminal(capsys):
    print_text("a\x1b]0;title\x07\tb\r\nc")
    assert capsys.readouterr().out == "a\ufffd]0;title\ufffd\tb\nc\n"


def test_demo_answers_a_question_of_each_kind(demo, sense_command, tmp_path):
    done = subprocess.run([sense_command, "demo"], capture_output=True, encoding="utf-8", cwd=tmp_path, timeout=300)
    assert done.returncode == 0, done.stderr
    for shown in ("by nl2sql", "status = 'cancelled'", "by vector_search", "60%", "by knowledge_graph", "Nordkapp"):
        assert shown in done.stdout
    assert json.loads(done.stdout.splitlines()[-3])["mcpServers"]["sense"]["args"] == ["serve", "demo"]
    assert done.stdout.splitlines()[-1].endswith(" console demo")


def test_a_flag_for_the_network_is_refused_over_stdio(plant):
    assert "--port is of no use over stdio" in sense("serve", plant.name, "--port", 4000).stderr


def test_a_token_for_a_misspelt_pack_comes_with_a_note(plant, tmp_path):
    made = sense("token", tmp_path / "tokens.json", "ana", plant.name, plant.name + "x")
    assert made.stdout.startswith("sense_") and made.stderr.count("Note: no pack called") == 1
