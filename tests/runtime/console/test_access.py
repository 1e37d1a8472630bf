"""What each kind of visitor may see and do, and what odd addresses get."""

import html
import re
import subprocess

import httpx2
import pytest

from sense_runtime.console.app import VIEWS
from sense_runtime.engine.pack import call_as, live_build
from sense_runtime.server.http.tokens import add_token
from sense_runtime.server.questions import record_question
from sense_runtime.tools.navigation.base import Caller

SYNONYM = {"kind": "synonym", "word": "takings", "target": "revenue"}


def client_of(url, **headers):
    return httpx2.Client(base_url=url, headers=headers, trust_env=False, verify=False, timeout=120)


@pytest.fixture(scope="module")
def owner(host_console, pottery, diary):
    with host_console(pottery.engine, diary) as url, client_of(url, origin=url) as client:
        yield client


@pytest.fixture(scope="module")
def ann(host_console, pottery, diary, tmp_path_factory):
    token = add_token(tokens := tmp_path_factory.mktemp("tokens") / "tokens.json", "ann", (pottery.name,))
    with (
        host_console(pottery.engine, diary, tokens=tokens) as url,
        client_of(url, origin=url, authorization=f"Bearer {token}") as client,
    ):
        yield client


def shown_form(client, pack, fields):
    page = client.get(f"/{pack.name}/teach", params=fields).text
    return {name: html.unescape(value) for name, value in re.findall(r'hidden" name="(\w+)" value="(.*?)"', page, re.S)}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "rebound.example"}, 421),
        ({"origin": "https://other.example"}, 403),
        ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "image"}, 403),
        ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}, 200),
    ],
)
def test_another_site_can_only_link_to_a_page(owner, pottery, headers, status):
    reply = owner.get(f"/{pottery.name}/data", headers=headers)
    assert reply.status_code == status
    assert reply.headers["content-security-policy"].startswith("default-src 'none'")


def test_a_token_sees_only_its_packs_sessions_and_questions(ann, owner, pottery, diary):
    for caller in ("ann", "bob"):
        with call_as(pottery.engine, Caller(caller), "sense_look", {"query": f"{caller}-looks", "session": "work"}):
            question, data = {"question": f"{caller}-asks"}, {"status": "partial", "build": "b"}
            record_question(live_build(pottery.engine).state, caller, "ask", question, data)
    views = ["questions", "questions?status=all", "map", "map?caller=bob&session=work"]
    for client, callers in [(ann, {"ann"}), (owner, {"ann", "bob"})]:
        for view in views[: 4 if client is ann else 3]:
            text = client.get(f"/{pottery.name}/{view}").text
            assert set(re.findall(r"(ann|bob)(?:-looks|-asks| / work)", text)) == callers, view
    for path in ("/{}", "/{}/ask", "/{}/point?row=0"):
        hidden, missing = (ann.get(path.format(name)) for name in (diary.name, "missing"))
        assert (hidden.status_code, hidden.text) == (404, missing.text)
    assert ann.get(f"/{pottery.name}/ask", headers={"authorization": ""}).status_code == 401


def test_a_token_sees_neither_the_packs_files_nor_old_builds_and_cannot_save(ann, owner, pottery):
    page = ann.get(f"/{pottery.name}/teach", params=SYNONYM).text
    assert "semantics.metrics.revenue.synonyms" in page
    assert "sum(amount)" not in page
    build = live_build(pottery.engine).current.header.id
    assert ann.get(f"/{pottery.name}/diff?before={build}&after={build}").status_code == 403
    for action in ("teach", "rebuild"):
        assert ann.post(f"/{pottery.name}/{action}", data=shown_form(owner, pottery, SYNONYM)).status_code == 403


@pytest.mark.parametrize(
    "headers", [{"origin": ""}, {"origin": "http://127.0.0.1:1"}, {"x-forwarded-for": "192.0.2.7"}], ids=str
)
def test_saving_needs_the_consoles_own_page_on_its_own_machine(owner, pottery, headers):
    form = shown_form(owner, pottery, SYNONYM)
    assert owner.post(f"/{pottery.name}/teach", data=form, headers=headers).status_code == 403
    assert "takings" not in (pottery.folder / "pack.json").read_text()


def test_a_file_that_was_edited_after_its_change_was_shown_is_left_alone(owner, pottery):
    form, file = shown_form(owner, pottery, SYNONYM), pottery.folder / "pack.json"
    file.write_text(edited := file.read_text() + "\n")
    assert "has changed" in owner.post(f"/{pottery.name}/teach", data=form).text
    assert file.read_text() == edited


@pytest.mark.parametrize(
    "target", ["//other.example", "/\\other.example", "/\t/other.example", "https://other.example"]
)
def test_signing_in_never_leads_to_another_site(ann, target):
    token = ann.headers["authorization"].split()[1]
    reply = ann.post("/-/sign-in", data={"token": token, "next": target})
    assert re.match(r"/[^/\\\t]", reply.headers["location"])


def test_no_address_is_an_internal_error(owner, pottery, diary):
    addresses = [
        *(
            "ask?q=kiln&budget=9",
            "map?step=look:kiln&at=1&passage=x&session=",
            "map?do=look&a=kiln&b=30",
            "point?row=0",
        ),
        *("tables?q=s&from=0", "table?id=sales&from=0", "sql?sql=FROM sales", "documents?q=k&source=notes&from=0"),
        *("metrics?metric=revenue&by=potters.town&period=year&segment=&compare=", "document?id=kiln.md&passage=&q=k"),
        *("graph?node=0:Market&list=SELLS&from=0&q=", "graph?type=potters", "diff?before=a&after=b", "report?from=0"),
        *("questions?status=all&from=0", "teach?kind=synonym&word=w&target=revenue&saved=", "teach?q=Who&sql=SELECT 1"),
        "teach?kind=gold&q=Who&facts=a&document=kiln.md&set=gold",
    ]
    odd = ["x", "-1", "9" * 30, "²", "\0", "look:", "move:to_point:x", "path:a", "0:"]
    for address in map(httpx2.URL, addresses):
        for changed in (address.copy_set_param(name, value) for name in address.params for value in odd):
            assert owner.get(f"/{pottery.name}/{changed}").status_code < 500, changed
    for view in [*VIEWS, *addresses]:
        assert owner.get(f"/{diary.name}/{view}").status_code < 500, view


def test_a_pack_without_tables_or_a_graph_says_so(owner, diary):
    for view, words in {
        "tables": "no tables",
        "metrics": "no metrics",
        "graph": "no graph",
        "map": "1 passage",
    }.items():
        assert words in owner.get(f"/{diary.name}/{view}").text


def test_the_command_serves_on_loopback_and_needs_tokens_to_be_shared(sense_command, cli, diary):
    cli("console", diary.name, "--port", "0", "--allow-host", "sense.example.org", fails="need tokens")
    with subprocess.Popen([sense_command, "console", diary.name, "--port", "0"], stderr=subprocess.PIPE) as process:
        try:
            with client_of(re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline().decode())[0]) as client:
                assert f"Ask {diary.name} a question" in client.get("/", follow_redirects=True).text
        finally:
            process.terminate()
    assert process.returncode == 0
