"""`knowledge_graph` with `start` and `relations`."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest

from sense_runtime.errors import SenseError
from sense_runtime.text.budget import count_tokens

FACTS = """subject,relation,object
Zoë Ash,MENDS,Rake
Zoë Ash,MENDS,Fork
Bo,MENDS,Rake
Rake,KEPT_IN,North Shed
Fork,KEPT_IN,North Shed
Fork,KEPT_IN,East Shed
"""


@pytest.fixture(scope="module")
def graph_of(make_pack):
    @cache
    def make(facts=FACTS):
        engine = make_pack({"facts.csv": facts}, sources={"facts": {"type": "triples", "path": "facts.csv"}})
        return lambda start=None, *relations, **more: engine.call(
            "knowledge_graph", {"start": start, "relations": list(relations), **more}
        )

    return make


def test_answers_are_ranked_by_their_paths_which_are_merged_by_prefix(graph_of):
    result = graph_of()("zoe_ash", "mends", "Kept In")
    assert result.data["answers"] == ["North Shed", "East Shed"]
    assert (len(result.data["paths"]), result.data["truncated"]) == (3, False)
    assert sorted(result.text.splitlines()[1:]) == [
        "Zoë Ash -MENDS-> Fork -KEPT_IN-> North Shed | East Shed",
        "Zoë Ash -MENDS-> Rake -KEPT_IN-> North Shed",
    ]


def test_a_backward_step_is_reported_in_the_stored_direction_and_the_start_is_left_out(graph_of):
    result = graph_of()("Bo", "MENDS", "~MENDS")
    assert result.data["answers"] == ["Zoë Ash"]
    assert result.data["paths"] == [
        [
            {"subject": "Bo", "relation": "MENDS", "object": "Rake"},
            {"subject": "Zoë Ash", "relation": "MENDS", "object": "Rake"},
        ]
    ]


def test_mistakes_say_what_to_try(graph_of):
    call = graph_of()
    for arguments, message in [
        (("North Shad", "~KEPT_IN"), "Did you mean 'North Shed'"),
        (("Bo", "MNEDS"), "Did you mean 'MENDS'"),
        (("Rake", "MENDS"), "leave 'Rake'.*KEPT_IN, ~MENDS"),
        (("Bo", *["MENDS"] * 7), "SENSE_MAX_GRAPH_STEPS"),
        ((None, "MENDS"), "either 'question', or 'start'"),
    ]:
        with pytest.raises(SenseError, match=message):
            call(*arguments)


def test_every_budget_is_kept_and_the_data_is_what_the_text_shows(graph_of):
    call = graph_of("subject,relation,object\n" + "".join(f"hub,A,mid{n}é\nmid{n}é,B,end{n}é\n" for n in range(12)))
    for relations, answers, paths in [((), 0, 12), (("A",), 12, 12), (("A", "B"), 12, 12)]:
        for budget in [*range(1, 60), 120, 500]:
            result = call("hub", *relations, budget=budget)
            data = result.data
            assert 0 < count_tokens(result.text) <= budget
            assert all(name in result.text for name in data["answers"])
            assert all(edge["object"] in result.text for path in data["paths"] for edge in path)
            assert data["truncated"] == (len(data["answers"]) < answers or len(data["paths"]) < paths)
            assert budget < 5 or data["truncated"] == ("left out" in result.text.lower())
        assert not data["truncated"]


def test_paths_are_left_out_before_answers(graph_of):
    call = graph_of("subject,relation,object\n" + "".join(f"hub,A,mid{n}\nmid{n},B,end{n}\n" for n in range(30)))
    data = call("hub", "A", "B", budget=80).data
    assert len(data["answers"]) == 30
    assert len(data["paths"]) < 30


def test_a_hub_is_cut_off_and_says_so(graph_of, monkeypatch):
    call = graph_of("subject,relation,object\n" + "".join(f"a{i},TO,b{j}\n" for i in range(20) for j in range(20)))
    monkeypatch.setenv("SENSE_MAX_GRAPH_PATHS", "50")
    result = call("a0", *["TO", "~TO"] * 3, budget=10_000)
    assert result.data["truncated"]
    assert 0 < len(result.data["paths"]) <= 50
    assert "SENSE_MAX_GRAPH_PATHS" in result.text


def test_threads_share_one_graph(graph_of):
    call = graph_of()
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda _: call("Rake", "~MENDS").data["answers"], range(32)))
    assert found == [["Bo", "Zoë Ash"]] * 32


def test_documents_are_joined_by_their_links(make_pack):
    files = {"docs/a.md": "# Sowing\n\nThen see [this](b.md).", "docs/b.md": "# Watering\n\nLittle and often."}
    engine = make_pack(files, sources={"docs": {"type": "documents", "path": "docs"}})
    assert engine.call("knowledge_graph", {"start": "Watering", "relations": ["~LINKS_TO"]}).data["answers"] == [
        "Sowing"
    ]


def test_the_tool_is_listed_without_loading_its_libraries():
    code = "import sys, sense_runtime.tools.knowledge_graph; print({'kuzu', 'numpy', 'pyarrow'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"
