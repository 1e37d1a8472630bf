import json
import time

import httpx2
import pytest
from click.testing import CliRunner
from mcp import MCPError

from sense_runtime import SenseError
from sense_runtime.cli import main
from sense_runtime.server.http.tokens import Tokens, add_token

pytestmark = pytest.mark.anyio

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
ITEMS = {"items": [{"id": "note", "text": "Wedge the clay first."}]}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "tokens.json"


def ping(address, authorization=None):
    headers = {"Accept": "application/json"} | ({"Authorization": authorization} if authorization else {})
    return httpx2.post(address, json=PING, headers=headers, trust_env=False, verify=False)


def test_the_command_prints_a_token_that_the_file_does_not_hold(file):
    done = CliRunner().invoke(main, ["token", str(file), "ana", "shop", "mill", "--ingest"])
    token = done.stdout.strip()
    grant = Tokens(file).grant(token)
    assert (grant.caller.name, grant.packs, grant.caller.may_ingest, grant.metrics) == (
        "ana",
        {"shop", "mill"},
        True,
        False,
    )
    assert token not in file.read_text() and json.loads(file.read_text())["format"] == 1


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["ana"], "Name the packs"),
        (["local", "shop"], "no token"),
        (["ana", "*"], "packs.0"),
        (["", "shop"], "subject"),
        (["ana", "shop", "--expires", "soon"], "such as 90d"),
        (["ana", "shop", "--expires", "2020-01-01"], "has passed"),
    ],
)
def test_a_token_that_could_not_work_is_not_made(file, arguments, advice):
    done = CliRunner().invoke(main, ["token", str(file), *arguments])
    assert done.exit_code and advice in done.stderr and not file.exists()


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("sense_hunter2", "not valid JSON"),
        ('{"format": 2}', "Upgrade Sense"),
        ('{"tokens": [{"subject": "ana", "sha256": "sense_hunter2"}]}', "tokens.0.sha256"),
        ('{"tokens": [{"subject": "ana", "pack": "shop"}]}', "Did you mean 'packs'"),
    ],
)
def test_a_bad_file_is_refused_and_left_alone(file, text, advice):
    file.write_text(text)
    for use in (Tokens, lambda file: add_token(file, "bo", ("shop",))):
        with pytest.raises(SenseError, match=advice) as raised:
            use(file)
        assert "hunter2" not in str(raised.value) and file.read_text() == text


def test_a_request_needs_a_token_and_the_file_is_followed(host, notes, file, caplog):
    first = add_token(file, "ana", (notes.name,))
    with host([notes], access=Tokens(file)) as (_, address):
        for refused in (ping(address, header) for header in (None, "Bearer", f"Basic {first}", f"Bearer {first}x")):
            assert refused.status_code == 401 and refused.headers["www-authenticate"].startswith("Bearer")
        assert ping(address, f"bearer {first}").status_code == 200
        second = add_token(file, "bo", (notes.name,))
        file.write_text(json.dumps({"tokens": json.loads(file.read_text())["tokens"][1:]}))
        assert [ping(address, f"Bearer {token}").status_code for token in (first, second)] == [401, 200]
        file.write_text(file.read_text() + ",")
        assert [ping(address, f"Bearer {token}").status_code for token in (first, second)] == [401, 200]
    assert caplog.text.count("Only the earlier tokens") == 1


def test_a_token_stops_working_when_it_expires(file, cli, monkeypatch):
    spans = (["--expires", "2h"], ["--expires", "2200-01-01"], [])
    made = [cli("token", file, "ana", "shop", *span).strip() for span in spans]
    tokens, now = Tokens(file), time.time()

    def valid(at):
        monkeypatch.setattr(time, "time", lambda: at)
        return [tokens.grant(token) is not None for token in made]

    assert valid(now + 7_100) == [True, True, True]
    assert valid(now + 7_201) == valid(7_258_118_399) == [False, True, True]
    assert valid(7_258_118_400) == [False, False, True]
    assert "expires" not in json.loads(file.read_text())["tokens"][2]


def test_a_revocation_holds_even_if_it_breaks_or_removes_the_file(file, monkeypatch):
    first, second = (add_token(file, name, ("shop",)) for name in ("ana", "bo"))
    tokens, saved = Tokens(file), time.time()

    def valid(seconds_later):
        monkeypatch.setattr(time, "time", lambda: saved + seconds_later)
        return [tokens.grant(token) is not None for token in (first, second)]

    file.write_text(json.dumps({"tokens": json.loads(file.read_text())["tokens"][1:]}).replace("[", "[,", 1))
    assert (valid(0), valid(600)) == ([True, True], [False, True])
    file.unlink()
    assert (valid(0), valid(600)) == ([True, True], [False, False])


@pytest.mark.parametrize(("transport", "mode"), [("http", "auto"), ("http", "legacy"), ("sse", "legacy")])
async def test_a_token_learns_nothing_of_other_packs(host, connect, notes, plant, file, transport, mode):
    token, stranger = add_token(file, "ana", (notes.name,)), add_token(file, "bo", ("absent",))

    async def answer(client, tool, arguments):
        try:
            return (await client.call_tool(tool, arguments)).content[0].text
        except MCPError as error:
            return error.message

    async def told(engines, token):
        with host(engines, transport, Tokens(file)) as (_, address):
            async with connect(address, token, mode) as client:
                calls = [("read", {"id": "kiln.md"}), ("sql", {"query": "SELECT 1"})]
                calls += [("describe", {"pack": pack}) for pack in (plant.name, plant.name + "x")]
                texts = [await answer(client, *call) for call in calls]
                return client.instructions, (await client.list_tools()).tools, texts

    instructions, tools, texts = await told([plant, notes], token)
    assert (instructions, tools, texts) == await told([notes], token)
    assert notes.name in instructions and "The kiln cools" in texts[0] and "is not served here" in texts[2]
    if mode == "auto":
        instructions, tools, texts = await told([plant, notes], stranger)
        assert instructions.endswith("Packs:") and tools == [] and all("none of the packs" in text for text in texts)


async def test_callers_have_their_own_sessions_and_bookmarks_and_ingest_is_a_right(host, connect, atlas, file):
    tokens = [add_token(file, name, (atlas.name,), ingest=name == "ana") for name in ("ana", "ana", "bo")]
    with host([atlas], access=Tokens(file)) as (_, address):
        async with (
            connect(address, tokens[0]) as ana,
            connect(address, tokens[1], "legacy") as ana_again,
            connect(address, tokens[2]) as bo,
        ):
            await ana.call_tool("sense_move", {"target": "to_point:film", "session": "s"})
            await ana.call_tool("sense_remember", {"name": "film", "session": "s"})
            own, other = [
                (await c.call_tool("sense_history", {"session": "s"})).structured_content for c in (ana_again, bo)
            ]
            refused, added = [await client.call_tool("sense_ingest", ITEMS) for client in (bo, ana)]
            kept = await bo.call_tool("sense_forget", {"ids": ["note"]})
            seen = await bo.call_tool("read", {"id": "note"})
    assert (own["position"], [mark["name"] for mark in own["bookmarks"]]) == ("Glass Meridian", ["film"])
    assert (other["position"], other["bookmarks"], other["trail"]) == ("the origin", [], [])
    assert [result.is_error for result in (refused, added, kept, seen)] == [True, False, True, False]


def test_an_sse_connection_takes_messages_only_from_the_caller_who_opened_it(host, notes, file):
    ana, bo = (f"Bearer {add_token(file, name, (notes.name,))}" for name in ("ana", "bo"))
    with (
        host([notes], "sse", Tokens(file)) as (_, address),
        httpx2.stream("GET", address, headers={"Authorization": ana}, trust_env=False, verify=False) as stream,
    ):
        lines = stream.iter_lines()
        path = next(line for line in lines if line.startswith("data: ")).removeprefix("data: ")
        assert [ping(address.replace("/sse", path), who).status_code for who in (None, bo, ana)] == [401, 404, 202]


def test_metrics_are_a_right_of_their_own(host, notes, file):
    reader, scraper = add_token(file, "ana", (notes.name,)), add_token(file, "prometheus", (), metrics=True)
    with host([notes], access=Tokens(file)) as (_, address), httpx2.Client(trust_env=False, verify=False) as http:
        responses = [
            http.get(address.replace("/mcp", "/metrics"), headers={"Authorization": f"Bearer {token}", "Host": "pod"})
            for token in ("none", reader, scraper)
        ]
    assert [response.status_code for response in responses] == [401, 403, 200]
    assert 'sense_refused_requests_total{status="403"} 1.0' in responses[2].text


def test_a_revocation_outlasts_a_passing_failure_to_read_the_file(tmp_path, monkeypatch):
    secret = add_token(file := tmp_path / "tokens.json", "ana", ("demo",))
    tokens = Tokens(file)
    file.write_text('{"format": 1, "tokens": []}')

    def unreadable(file):
        raise SenseError("Too many open files")

    with monkeypatch.context() as patch:
        patch.setattr("sense_runtime.server.http.tokens._load", unreadable)
        assert tokens.grant(secret)
    assert tokens.grant(secret) is None
