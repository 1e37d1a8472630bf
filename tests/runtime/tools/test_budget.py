import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sense_runtime import SenseError
from sense_runtime.engine.arguments import parse_arguments
from sense_runtime.engine.pack import leased_build

QUICK = settings(max_examples=25, derandomize=True, deadline=None, database=None)
BUDGETS = st.integers(1, 120) | st.integers(1, 1_500)
CALLS = [
    ("ask", {"question": "How do I turn the priming wheel?"}),
    ("ask", {"question": "How many parts are red?"}),
    ("ask", {"question": "Acme Gasket seal price"}),
    ("ask", {"question": "Who painted the ceiling?"}),
    ("vector_search", {"query": "priming notch 17 seal"}),
    ("vector_search", {"query": "阀门"}),
    ("vector_search", {"query": "zebra", "mode": "keyword"}),
    ("nl2sql", {"question": "Which parts are red?"}),
    ("nl2sql", {"question": "Which parts feel lonely?"}),
    ("sql", {"query": "SELECT * FROM parts, range(50)"}),
    ("knowledge_graph", {"start": "Acme", "relations": ["SUPPLIES"]}),
    ("describe", {}),
    ("describe", {"table": "parts"}),
    ("describe", {"source": "docs"}),
    ("describe", {"relation": "SUPPLIES"}),
    ("describe", {"documents": "*"}),
    ("describe", {"document": "pump.md"}),
    ("read", {"id": "pump.md"}),
    ("read", {"id": "pump.md", "section": "Priming"}),
    ("read", {"id": "zh.md"}),
]


@pytest.mark.parametrize(("name", "arguments"), CALLS)
@QUICK
@given(budget=BUDGETS)
@example(budget=1)
@example(budget=2)
def test_no_tool_exceeds_its_budget_even_before_the_engine_clips(plant, name, arguments, budget):
    with leased_build(plant) as build:
        tool = build.tool(name)
        text = tool.execute(build.stores, parse_arguments(tool, arguments)[0])(budget).text
    assert 0 < len(text.encode()) <= 4 * budget


@QUICK
@given(budget=BUDGETS)
def test_structured_content_holds_only_what_was_shown(plant, budget):
    def call(tool, **arguments):
        return plant.call(tool, arguments | {"budget": budget})

    search = call("vector_search", query="priming notch 17 seal", k=6)
    assert len(search.data["hits"]) == 6
    for hit in search.data["hits"]:
        assert hit["text"] in search.text and bool(hit["text"]) == (hit["id"] in search.text)
    asked = call("ask", question="How do I turn the priming wheel?")
    assert asked.data["context"] == asked.text
    assert all(citation["location"] in asked.text for citation in asked.data["citations"])
    page = call("read", id="pump.md")
    assert page.data["text"] in page.text
    table = call("describe", table="parts")
    assert all(f"- {column['name']} " in table.text for column in table.data["table"]["columns"])
    source = call("describe", source="docs")
    assert all(document["id"] in source.text for document in source.data["documents"])


@pytest.mark.parametrize("budget", [100, 200])
def test_a_tight_budget_goes_to_the_best_passage_with_its_steps_in_order(demo, budget):
    result = demo.ask("How do I store a battery over the winter?", budget=budget)
    assert [line[:2] for line in result.text.splitlines() if line[:1].isdigit()] == ["1.", "2.", "3."]
    assert len(result.data["citations"]) == 1


def test_hits_that_do_not_fit_are_counted(plant):
    result = plant.call("vector_search", {"query": "PUMP-0731", "k": 4, "budget": 30})
    assert result.text.endswith("PUMP-0731 leaks at the seal.\n\n[3 of 4 hits left out]")


@pytest.mark.parametrize(
    ("arguments", "setting", "enough"),
    [
        ({"query": "x" * 4_001}, "SENSE_MAX_QUESTION_CHARS", 4_001),
        ({"query": "seal", "k": 201}, "SENSE_MAX_HITS", 201),
        ({"query": "seal", "budget": 100_001}, "SENSE_MAX_BUDGET_TOKENS", 100_001),
    ],
)
def test_a_refusal_names_the_setting_that_lifts_it(plant, monkeypatch, arguments, setting, enough):
    with pytest.raises(SenseError, match=setting):
        plant.call("vector_search", arguments)
    monkeypatch.setenv(setting, str(enough))
    assert plant.call("vector_search", arguments).data["hits"]


def test_the_defaults_stay_within_a_lowered_limit(plant, monkeypatch):
    monkeypatch.setenv("SENSE_MAX_BUDGET_TOKENS", "50")
    monkeypatch.setenv("SENSE_MAX_HITS", "2")
    result = plant.call("vector_search", {"query": "priming"})
    assert len(result.text) <= 200 and len(result.data["hits"]) == 2


@pytest.mark.parametrize("budget", [0, -5, True, "lots"])
def test_a_budget_must_be_a_positive_number(plant, budget):
    with pytest.raises(SenseError, match="budget"):
        plant.ask("seal", budget=budget)
