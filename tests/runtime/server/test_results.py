"""Clients differ in which form of a result the model sees, so each form alone is complete and within the budget."""

import json
import re
import sys

import anyio
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters

from sense_runtime import Evidence
from sense_runtime.engine.pack import leased_build, open_build
from sense_runtime.server.protocol import create_server
from sense_runtime.tools.describe import Describe
from tests.properties import seeded

COLOURS = ["red", "blue", "green"]
WIDE = [f"measurement_{number}" for number in range(120)]
FILES = {
    "t/parts.csv": "id,name,colour,price\n"
    + "".join(f"{n},Valve {n},{COLOURS[n % 3]},{n % 50}\n" for n in range(1, 601)),
    "t/readings.csv": ",".join(WIDE) + "\n" + "".join(",".join([str(n)] * len(WIDE)) + "\n" for n in range(5)),
    "facts.tsv": "subject\trelation\tobject\n"
    + "".join(f"Acme\tSUPPLIES\tFitting {n}\nFitting {n}\tMADE_IN\tTown {n % 40}\n" for n in range(400)),
    "docs/ko.md": "# 밸브\n\n" + '창고에서 "밸브"를 교체했다.\n' * 300,
    **{
        f"docs/a folder with a long name/pump manual {n}.md": f"---\nowner: {'north ' * 90}\n---\n# Pump {n}\n\n"
        + "".join(f'{step}. Turn the "priming" wheel to notch {step}, and check the seal.\n' for step in range(40))
        for n in range(30)
    },
}
SOURCES = {
    "stock": {"type": "tables", "path": "t"},
    "docs": {"type": "documents", "path": "docs"},
    "facts": {"type": "triples", "path": "facts.tsv"},
}
# Each call, with the caveats that it has at any budget.
CALLS = [
    ("ask", {"question": "How do I turn the priming wheel?"}, []),
    ("ask", {"question": "Which parts are red?"}, []),
    ("ask", {"question": "Who painted Vesuvius?"}, ["No match", "Not searched"]),
    ("vector_search", {"query": "priming wheel", "k": 60}, []),
    ("vector_search", {"query": "밸브"}, []),
    ("vector_search", {"query": "zebra", "mode": "keyword"}, ["No passage matches"]),
    ("nl2sql", {"question": "Which parts are red?"}, []),
    ("nl2sql", {"question": "Which part has the highest price?"}, ["tie"]),
    ("nl2sql", {"question": "Which parts feel lonely?"}, ["got no query"]),
    ("sql", {"query": "SELECT id FROM parts, range(20)"}, ["of 12,000 rows left out"]),
    ("sql", {"query": "FROM readings"}, []),
    ("sql", {"query": "SELECT repeat('\"', 5000), 9100000000000000007"}, ["clipped"]),
    ("knowledge_graph", {"start": "Acme", "relations": ["SUPPLIES", "MADE_IN"]}, []),
    ("knowledge_graph", {"start": "Acme"}, ["not an answer"]),
    ("describe", {}, []),
    ("describe", {"table": "readings"}, []),
    ("describe", {"source": "docs"}, []),
    ("read", {"id": "ko.md"}, []),
    ("read", {"id": "a folder with a long name/pump manual 3.md"}, []),
    ("sense_scan", {"clusters": 12}, []),
    ("sense_look", {"query": "priming wheel"}, []),
    ("sense_look", {"query": "zebra", "angle": 1}, ["widened from 1°", "Nothing is in view"]),
    ("sense_focus", {"query": "priming wheel", "min_alignment": 0}, []),
    ("sense_zoom", {"query": "priming wheel"}, []),
    ("sense_intersect", {"concepts": ["priming", "seal"]}, []),
    ("sense_path", {"start": "priming wheel", "end": "밸브"}, []),
    ("sense_suggest", {"query": "priming wheel " * 100}, []),
    ("sense_move", {"target": "toward:priming wheel", "session": "other"}, []),
    ("sense_remember", {"name": "here", "notes": "노트 " * 900}, []),
    ("sense_history", {}, []),
    ("sense_status", {}, []),
    ("sense_ingest", {"items": [{"id": f"a long id, number {n}", "text": "Rye"} for n in range(60)]}, []),
    ("sense_forget", {"ids": [f"an unknown id, number {n}" for n in range(60)]}, []),
]
# The two forms have room for different amounts of evidence, so each counts its own cuts.
OF_A_CUT = re.compile(r"left out|\bcut\b|[Rr]aise|shortened|No room|Some rows|shown")


@pytest.fixture(scope="module")
def engine(make_pack):
    with leased_build(make_pack(FILES, sources=SOURCES)) as build, open_build(build.folder) as opened:
        yield opened


def call(engine, tool, arguments, **offer):
    async def over_mcp():
        async with Client(create_server([engine], **offer)) as client:
            return await client.call_tool(tool, arguments)

    result = anyio.run(over_mcp)
    assert not result.is_error, result.content
    return result.content[0].text, result.structured_content


def size(content):
    return len(json.dumps(content, ensure_ascii=False).encode())


def test_the_calls_cover_every_tool(engine):
    with leased_build(engine) as build:
        assert {tool for tool, _, _ in CALLS} == set(build.tools)


@pytest.mark.parametrize(
    ("tool", "arguments", "caveats"), CALLS, ids=[f"{n}-{call[0]}" for n, call in enumerate(CALLS)]
)
@seeded(5)
@given(budget=st.integers(100, 400) | st.integers(100, 8_000))
@example(budget=100)
@example(budget=8_000)
def test_both_forms_fit_and_carry_each_caveat(engine, tool, arguments, caveats, budget):
    text, content = call(engine, tool, arguments | {"budget": budget})
    assert len(text.encode()) <= 4 * budget and size(content) <= 4 * budget
    whole = engine.call(tool, arguments | {"budget": budget}).data
    assert content.keys() == whole.keys()
    notes = " ".join(content["notes"])
    for caveat in caveats:
        assert caveat in text and caveat in notes
    for note in whole["notes"]:
        assert note[:24] in text
        assert OF_A_CUT.search(notes) if OF_A_CUT.search(note) else note[:24] in notes
    # nl2sql's schema gives way without being a cut, and so does the context of an `ask` that only repeats its notes.
    if size(content) < 0.8 * size(whole) and tool != "nl2sql" and whole.get("route") != []:
        assert OF_A_CUT.search(notes) or "…" in json.dumps(content, ensure_ascii=False)


@pytest.mark.parametrize("budget", [200, 500, 2_000])
def test_the_structured_form_spends_its_budget_on_the_best_evidence(engine, budget):
    arguments = {"query": "priming wheel", "k": 20, "budget": budget}
    _, content = call(engine, "vector_search", arguments)
    shown = [hit["id"] for hit in content["hits"] if hit["text"]]
    assert shown and shown == [hit["id"] for hit in engine.call("vector_search", arguments).data["hits"]][: len(shown)]
    assert content["notes"] == [f"{20 - len(shown)} of 20 hits left out"] and size(content) > 0.75 * 4 * budget


def test_python_gets_every_hit_and_integers_as_they_are(engine):
    assert len(engine.search("priming wheel", k=50, budget=100).data["hits"]) == 50
    query = {"query": "SELECT 9007199254740991, -9007199254740993, [{'a': 9100000000000000007}], true"}
    assert engine.call("sql", query).data["rows"] == [[2**53 - 1, -(2**53) - 1, [{"a": 9100000000000000007}], True]]
    assert call(engine, "sql", query)[1]["rows"] == [
        [2**53 - 1, "-9007199254740993", [{"a": "9100000000000000007"}], True]
    ]


def test_a_document_read_in_parts_from_the_structured_form_joins_up(engine):
    parts, offset = [], 0
    while offset is not None:
        _, content = call(engine, "read", {"id": "ko.md", "offset": offset, "budget": 400})
        parts.append(content["text"])
        offset = content["next_offset"]
    assert "".join(parts) == FILES["docs/ko.md"].rstrip() and len(parts) > 5


def test_a_statement_that_a_limit_cuts_gives_its_true_total_or_says_that_there_are_more(engine):
    _, content = call(engine, "sql", {"query": "FROM range(93750)", "budget": 200})
    assert content["notes"][0].startswith(f"{93_750 - len(content['rows']):,} of 93,750 rows left out")
    uncountable = "FROM range(3000000) WHERE CASE WHEN range < 2900000 THEN true ELSE error('no') END"
    _, content = call(engine, "sql", {"query": uncountable, "budget": 200})
    assert content["notes"][0].startswith(f"Only {len(content['rows'])} of more than 10,000 rows")


def test_the_rows_of_a_guess_are_counted_whole_and_not_as_far_as_they_were_fetched(engine):
    _, content = call(engine, "ask", {"question": "Which red parts feel lonely?", "budget": 600})
    assert "Not an answer" in content["context"]
    assert any("of 200 rows left out" in note for note in content["notes"])


def test_data_that_ignores_the_budget_is_cut_and_says_so(engine, monkeypatch):
    data = {"lines": [f"line {n}" for n in range(900)], "by_name": {f"key {n}": n for n in range(900)}, "kind": "log"}
    evidence = Evidence("word " * 900, data=data, notes=("A guess.",))
    monkeypatch.setattr(Describe, "execute", lambda *arguments: lambda budget: evidence)
    text, content = call(engine, "describe", {"budget": 150})
    assert content["notes"] == text.split("\n")[-2:] == ["A guess.", "The rest is cut; raise `budget`."]
    assert size(content) <= 600 and content["kind"] == "log" and content["lines"][:2] == ["line 0", "line 1"]


@pytest.mark.anyio
async def test_a_server_can_leave_the_structured_form_out(plant, sense_home):
    arguments = ["-m", "sense_runtime.cli", "serve", plant.name, "--results", "text"]
    server = StdioServerParameters(command=sys.executable, args=arguments, env={"SENSE_HOME": str(sense_home)})
    async with Client(server) as client:
        result = await client.call_tool("read", {"id": "zh.md", "budget": 100})
    assert result.structured_content is None
    assert result.content[0].text == plant.call("read", {"id": "zh.md", "budget": 100}).text
