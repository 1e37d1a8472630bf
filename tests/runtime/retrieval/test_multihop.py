import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sense_runtime.chunking.document import Document
from sense_runtime.indexing.mentions import mention_tables
from sense_runtime.models.embedding.base import Embedder
from sense_runtime.pack.model import Chunking
from tests.passage_tables import PassageTables


def chains(engine, query, **arguments):
    """Each hit's document, with those of the hits that led to it."""
    hits = engine.search(query, **arguments).data["hits"]
    return {hit["document"]: [engine.call("read", {"id": id_}).data["document"] for id_ in hit["via"]] for hit in hits}


@pytest.mark.parametrize(
    ("question", "first", "second"),
    [
        pytest.param("Where was the director of Glass Meridian born?", "film", "director", id="titles"),
        pytest.param("Where did the author of Winter Ledger study?", "novel", "writer", id="no titles"),
        pytest.param("Whose consent is needed to undo a failed rollout?", "deploy.md", "ops/revert.md", id="link"),
        pytest.param("Who clears what the freezer siren raises?", "alarms.md", "codes.md", id="identifier"),
        pytest.param("Which tool do I need when the plotter jams?", "printers.md", "care.md", id="heading"),
    ],
)
def test_a_two_hop_question_finds_both_passages_and_their_link(default_atlas, question, first, second):
    assert chains(default_atlas, question, k=2) == {first: [], second: [first]}


def test_a_chain_goes_on_to_a_third_passage(atlas):
    found = chains(atlas, "On which river is the town where the director of Glass Meridian was born?", k=3)
    assert found == {"film": [], "director": ["film"], "town": ["film", "director"]}


def test_ask_shows_the_chain(atlas):
    text = atlas.ask("Where was the director of Glass Meridian born?").text
    assert "born in Tessaly Cove" in text and " via [" in text


@pytest.mark.parametrize("query", ["silent film", "flour yeast dough", "crime novel"])
def test_a_query_that_one_passage_answers_takes_no_hop(default_atlas, query):
    found = chains(default_atlas, query, k=2)
    assert not any(found.values()) and set(found) <= set(chains(default_atlas, query, k=4, mode="hybrid"))


def test_a_chain_stays_inside_the_filter(atlas):
    allowed = ["film", "town", "other-director"]
    found = chains(atlas, "Where was the director of Glass Meridian born?", filter={"document": allowed})
    assert set(found) == set(allowed) and all(set(via) <= set(allowed) for via in found.values())


def test_mention_tables_grow_linearly_even_where_every_passage_shares_a_name():
    def size(count):
        rng, tables = (
            random.Random(0),
            PassageTables(Chunking(), lambda texts: [len(text) // 4 for text in texts]),
        )
        names = ["".join(rng.choices("bdgklmnprtaeiou", k=9)).title() for _ in range(count)]
        for name in names:
            text = f"{name} met {rng.choice(names)} and {rng.choice(names)} in Grand Harbour."
            tables.add("s", Document(name, text, "file", name))
        return sum(table.nbytes for table in mention_tables(tables.passages()).values())

    assert size(800) / size(100) == pytest.approx(8, rel=0.1)


def test_a_heading_that_is_a_question_does_not_claim_a_longer_question(make_pack):
    files = {
        "docs/pumps.md": "# Basics\n\n## What is a pump?\n\nIt lifts water, and has a casing, a shaft and a seal.",
        "docs/seals.md": "# Parts\n\n## Seals\n\nA pump seal is a ring. Each pump seal keeps water in the pump.",
        "docs/tanks.md": "# Tanks\n\nThey hold rain until summer.",
    }
    engine = make_pack(files, sources={"docs": {"type": "documents", "path": "docs"}})
    assert list(chains(engine, "What is a pump?", k=1)) == ["pumps.md"]
    assert list(chains(engine, "What is a pump seal?", k=1)) == ["seals.md"]


def test_a_search_that_waits_for_its_embedder_holds_up_no_other(atlas, monkeypatch):
    embed, waiting, go_on = Embedder.embed_queries, threading.Event(), threading.Event()

    def slow_on_one(embedder, texts):
        if "Ledger" in texts[0]:
            waiting.set()
            go_on.wait()
        return embed(embedder, texts)

    monkeypatch.setattr(Embedder, "embed_queries", slow_on_one)
    with ThreadPoolExecutor(2) as calls:
        slow = calls.submit(atlas.search, "Where did the author of Winter Ledger study?")
        try:
            assert waiting.wait(120)
            assert calls.submit(atlas.search, "Where was the director of Glass Meridian born?").result(120).data["hits"]
        finally:
            go_on.set()
        assert slow.result().data["hits"]
