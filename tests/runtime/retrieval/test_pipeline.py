import json
from math import log

import pytest

from sense_runtime import SenseError


def documents(engine, query, **arguments):
    return [hit["document"] for hit in engine.call("vector_search", {"query": query, **arguments}).data["hits"]]


def test_keyword_scores_are_bm25(make_pack):
    texts = {"a": "otter otter heron", "b": "otter", "c": "badger stoat"}
    records = "\n".join(json.dumps({"id": key, "text": text}) for key, text in texts.items())
    engine = make_pack({"r.jsonl": records}, sources={"r": {"type": "records", "path": "r.jsonl"}})
    hits = engine.call("vector_search", {"query": "otter heron", "mode": "keyword"}).data["hits"]
    # Three passages of mean length 2, with k1 = 1.2 and b = 0.75.
    otter, heron = log(1 + 1.5 / 2.5), log(1 + 2.5 / 1.5)
    expected = {"a": otter * 4.4 / (2 + 1.65) + heron * 2.2 / (1 + 1.65), "b": otter * 2.2 / (1 + 0.75)}
    assert {hit["document"]: hit["score"] for hit in hits} == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("mode", ["auto", "hybrid", "keyword"])
@pytest.mark.parametrize(
    ("query", "document"),
    [("PUMP-0731", "n1"), ("PUMP-0732", "n2"), ("밸브", "ko.md"), ("阀门", "zh.md"), ("バルブ", "ja.md")],
)
def test_identifiers_and_unspaced_scripts_rank_their_document_first(plant, query, document, mode):
    assert documents(plant, query, mode=mode)[0] == document


def test_a_filter_applies_before_ranking(make_pack):
    files = {f"d/big/{number}.md": f"Valve {number}: valve checks for the valve." for number in range(300)}
    files["d/tiny/one.md"] = "A long note on many other matters that mentions a valve in passing."
    engine = make_pack(files, sources={"d": {"type": "documents", "path": "d"}})
    assert "tiny/one.md" not in documents(engine, "valve", k=100)
    for mode in ("auto", "dense", "keyword"):
        assert documents(engine, "valve", mode=mode, filter={"document": {"prefix": "tiny/"}}) == ["tiny/one.md"]


def test_dense_mode_finds_by_meaning_where_keywords_find_nothing(demo):
    assert documents(demo, "reimbursement", mode="keyword") == []
    assert "policies/returns.md" in documents(demo, "reimbursement", mode="dense", k=3)


def test_how_many_is_not_searched_for(make_pack):
    files = {"d/a.md": "Many thanks to many friends.", "d/b.md": "The yard has nine cranes."}
    pack = make_pack(files, sources={"d": {"type": "documents", "path": "d"}})
    assert documents(pack, "How many cranes?", mode="keyword") == ["b.md"]


def test_a_hybrid_score_is_the_sum_of_scaled_bm25_and_scaled_cosine(plant):
    def scores(mode):
        hits = plant.call("vector_search", {"query": "boiler seal", "mode": mode, "k": 200}).data["hits"]
        return {hit["id"]: hit["score"] for hit in hits}

    bm25, dense = scores("keyword"), scores("dense")
    mean = sum(dense.values()) / len(dense)
    expected = {
        key: bm25.get(key, 0) / max(bm25.values()) + (cosine - mean) / (max(dense.values()) - mean)
        for key, cosine in dense.items()
    }
    assert scores("hybrid") == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ({"site": "north"}, {"n1"}),
        ({"site": ["north", "east"]}, {"n1", "n3"}),
        ({"site": []}, set()),
        ({"site": {"prefix": "so"}}, {"n2"}),
        ({"hours": 40.0}, {"n2"}),
        ({"hours": {"gte": 40}}, {"n2", "n3"}),
        ({"hours": {"gte": 6, "lte": "299"}}, {"n2"}),
        ({"seen": {"lte": "2031-03"}}, {"n1", "n2"}),
        ({"source": "notes", "hours": {"lte": 40}, "site": ["south", "east"]}, {"n2"}),
        ('{"site": "east"}', {"n3"}),
    ],
)
def test_a_filter_keeps_the_documents_for_which_all_of_it_holds(plant, conditions, expected):
    assert set(documents(plant, "seal", filter=conditions)) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"filtr": {"site": "north"}}, "no argument 'filtr'. Did you mean 'filter'"),
        ({"filter": {"sight": "north"}}, "'sight', which no document has"),
        ({"filter": {"hours": {"gt": 5}}}, "unknown key 'gt'. Did you mean 'gte'"),
        ({"filter": {"hours": {"gte": "many"}}}, "needs a number"),
        ({"filter": {"site": {"gte": 5}}}, "holds text"),
        ({"filter": {"site": None}}, "must be a value"),
        ({"filter": {"site": {}}}, "must be a value"),
        ({"filter": "{site"}, "filter"),
        ({"mode": "fuzzy"}, "'dense' or 'keyword'"),
    ],
)
def test_a_mistaken_search_is_refused_instead_of_run_unfiltered(plant, arguments, message):
    with pytest.raises(SenseError, match=message):
        documents(plant, "seal", **arguments)


def test_a_filter_that_finds_nothing_names_the_value_that_no_document_has(plant):
    assert plant.search("seal", filter={"site": "nort"}).text.endswith("the site 'nort'. Did you mean 'north'?")
    assert plant.search("seal", filter={"hours": {"gte": 10**9}}).text.endswith("Try a wider filter.")
