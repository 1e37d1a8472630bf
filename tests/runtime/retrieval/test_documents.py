"""Search uses what documents have: their names, the abbreviations that they define, and the order of their words."""

import json

import pytest

from sense_runtime.indexing.abbreviations import abbreviation_table, defined_abbreviations
from sense_runtime.text.words import ENGLISH

TOPICS = ["leases", "pensions", "lawsuits", "factories", "patents", "taxes", "suppliers", "dividends", "insurance"]


def report(title, staff):
    sections = [f"## {topic.title()}\n\nThe position on {topic} is set out in the notes." for topic in TOPICS]
    return "\n\n".join([f"# {title}", *sections, f"## People\n\n{staff}"])


@pytest.fixture(scope="module")
def shelf(make_pack):
    boast = "We had 40 employees at the end of the year. Our employees are many, and more employees joined."
    files = {
        "docs/a.md": report("Halden annual report 2021", "The workforce came to 512 employees."),
        "docs/b.md": report("Halden annual report 2022", "The workforce came to 610 employees."),
        "docs/c.md": report("Orwick annual report 2022", f"Unlike Halden, we grew. {boast}"),
        "docs/terms.md": "# Terms\n\nAny goods received note (GRN) is kept for seven years.",
        "docs/dock.md": "# Dock\n\nThe driver signs the GRN.",
        "docs/post.md": "# Post\n\nThe driver signs the visitors' book and leaves a note.",
        "docs/fees.md": "# Fees\n\nA late delivery costs the carrier a fee of 90 euros for each pallet.",
        "docs/copy of fees.md": "# Fees\n\nA late delivery costs the carrier a fee of 90 euros for each pallet.",
        "docs/delays.md": "# Delays\n\nA carrier reports a late delivery by phone.",
    }
    return make_pack(files, sources={"docs": {"type": "documents", "path": "docs"}}, chunking={"tokens": 32})


def found(engine, query, k=3):
    return engine.call("vector_search", {"query": query, "k": k}).data["hits"]


@pytest.mark.parametrize(("period", "figure"), [("2021", "512"), ("2022", "610"), ("FY2022", "610")])
def test_a_question_is_answered_from_the_document_that_it_names(shelf, period, figure):
    assert figure in found(shelf, f"How many employees did Halden have at the end of the year {period}?")[0]["text"]


def test_a_long_form_finds_the_passage_that_has_only_its_abbreviation(shelf):
    documents = [hit["document"] for hit in found(shelf, "Who signs the goods received note?", 5)]
    assert documents.index("dock.md") < documents.index("post.md")


def test_a_second_copy_of_a_file_gives_way_to_another_passage(shelf):
    assert [hit["title"] for hit in found(shelf, "What does a late delivery cost the carrier?", 2)] == [
        "Fees",
        "Delays",
    ]
    assert shelf.ask("What does a late delivery cost the carrier?").text.count("90 euros") == 1


@pytest.mark.parametrize(
    ("text", "forms"),
    [
        ("We count property, plant and equipment (PP&E) at cost.", 2),
        ('Each Service Level Agreement ("SLA") is signed.', 2),
        ("Send the form to the office (UK) by May.", 0),
        ("He spoke to the manager (Maria) first.", 0),
        (json.dumps({"call": "f(AB)"}), 0),
    ],
)
def test_only_a_true_definition_is_an_abbreviation(text, forms):
    assert len(abbreviation_table(defined_abbreviations([text]), ENGLISH)) == forms
