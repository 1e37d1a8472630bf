"""What `ask` says of its own evidence, with the default embedder."""

import json

import pytest

from sense_runtime import open_pack
from sense_runtime.routing.parts import split_question

REPORT = """# {name} annual report {year}

## Revenue

In {year}, {name} had revenue of {revenue} million euros, mostly from {product}.

## Staff

{name} employed {staff} people at the end of {year}.

## Warranty

Every {name} product is guaranteed for {term} years against faults in its materials.
"""
FILES = {
    "docs/alder.md": REPORT.format(name="Alderwick", year=2021, revenue=48, product="garden tools", staff=310, term=5),
    "docs/birch.md": REPORT.format(name="Birchmoor", year=2021, revenue=73, product="kitchen knives", staff=95, term=2),
    "t/orders.csv": "id,city,amount\n1,Ely,10\n2,Rye,20\n3,Ely,5\n",
}
SOURCES = {"docs": {"type": "documents", "path": "docs"}, "shop": {"type": "tables", "path": "t"}}


@pytest.fixture(scope="module")
def pack(write_pack):
    pack = write_pack(FILES, sources=SOURCES, embedder={})
    pack.release()
    return pack


@pytest.fixture(scope="module")
def engine(pack):
    with open_pack(pack.folder) as engine:
        yield engine


@pytest.mark.parametrize(
    ("question", "status"),
    [
        ("What was Birchmoor's revenue in 2021?", "found"),
        ("How many orders are there?", "found"),
        ("Which orders were damaged in transit?", "partial"),
        ("Who composed the opera about the Egyptian princess?", "not_found"),
    ],
)
def test_ask_has_a_status(engine, question, status):
    assert engine.ask(question).data["status"] == status


@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("How many years is every Microsoft product guaranteed against faults?", "Microsoft"),
        ("How many people did Birchmoor employ in 2017?", "2017"),
    ],
)
def test_evidence_about_another_company_or_year_says_so_first(engine, question, name):
    result = engine.ask(question)
    caveat = f"None of these passages mentions {name}."
    assert (result.data["status"], result.data["notes"][0], result.text.splitlines()[0]) == ("partial", caveat, caveat)


def test_a_refusal_names_what_the_pack_lacks(engine):
    result = engine.ask("Who composed Aida?")
    assert result.data["status"] == "not_found" and "None of the nearest passages mentions Aida." in result.text


def test_the_tables_tool_has_a_status_too(engine):
    questions = ("How many orders are there?", "Which orders were damaged in transit?", "Who composed that opera?")
    statuses = [engine.call("nl2sql", {"question": question}).data["status"] for question in questions]
    assert statuses == ["found", "partial", "not_found"]


def test_focus_returns_nothing_for_another_subject(engine):
    assert engine.call("sense_focus", {"query": "Alderwick revenue"}).data["hits"]
    assert engine.call("sense_focus", {"query": "annual rainfall in the Amazon basin"}).data["hits"] == []


@pytest.mark.parametrize("budget", [150, 2_000])
def test_a_question_with_two_parts_gets_evidence_for_both(engine, budget):
    question = "How many orders are there in Ely, and how long are Birchmoor's products guaranteed?"
    data = engine.ask(question, budget=budget).data
    assert (data["status"], data["route"][0], "vector_search" in data["route"]) == ("found", "nl2sql", True)
    assert "\n2\n" in data["context"] and "2 years" in data["context"] and data["tokens"] <= budget


def test_a_part_that_the_pack_lacks_is_named(engine):
    data = engine.ask("How many orders are there? Who composed the opera about the princess?").data
    assert data["status"] == "partial"
    assert "Nothing relevant was found for: Who composed the opera about the princess?" in data["notes"]


@pytest.mark.parametrize(
    ("question", "parts"),
    [
        ("Who makes the Rake and what is its price?", ["Who makes the Rake", "what is Rake's price?"]),
        ("Which tools sell best and how often are they returned?", None),
        ("Which boats do Ann and Bo sail?", None),
        ("Who wrote the report, and why?", None),
    ],
)
def test_only_parts_that_can_stand_alone_are_split(question, parts):
    assert split_question(question) == (parts or [question])


def test_bench_counts_wrong_answers_and_false_refusals(pack, cli):
    cases = [
        {"question": "How many orders are there?", "facts": [3]},
        {"question": "What was Microsoft's revenue in 2021?", "unanswerable": True},
        {"question": "How many orders are there in Ely?", "unanswerable": True},
        {"question": "Who composed the opera about the Egyptian princess?", "facts": ["Verdi"]},
    ]
    (pack.folder / "gold.json").write_text(json.dumps({"sets": {"gold": cases}}), encoding="utf-8")
    summary = cli("bench", pack.folder, "--json")
    assert [summary[name] for name in ("cases", "unanswerable", "wrong_answers", "false_refusals")] == [4, 2, 1, 1]
    assert summary["systems"]["sense"]["recall"]["mean"] == 0.5
    assert [miss["case"] for miss in summary["misses"]] == [3, 4]
