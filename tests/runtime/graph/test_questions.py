"""`knowledge_graph` with a question."""

import pytest

from sense_runtime.engine.pack import leased_build
from sense_runtime.errors import SenseError
from sense_runtime.tools.knowledge_graph import KnowledgeGraph

FACTS = """subject,relation,object,subject_type,object_type
Ann Reed,REPORTS_TO,Bo Lund,person,person
Bo Lund,REPORTS_TO,Cy Núñez,person,person
Ann Reed,PARENT_OF,Di Reed,person,person
Di Reed,PARENT_OF,Ed Reed,person,person
Ann Reed,PAINTS,Green Gate,person,fixture
Ann Reed,PAINTS,Tool Shed,person,building
Bo Lund,PAINTS,It,person,fixture
Bo Lund,PAINTS,List,person,fixture
"O'Neil""; --",PAINTS,Red Gate,person,fixture
Green Gate,STANDS_IN,Orchard,fixture,place
"""
GRAPH = {"relationCues": {"~REPORTS_TO": ["manages"], "paints": ["decorates"]}, "typeLabels": {"building": ["hut"]}}
SOURCES = {"facts": {"type": "triples", "path": "facts.csv"}}


@pytest.fixture(scope="module")
def engine(make_pack):
    return make_pack({"facts.csv": FACTS}, sources=SOURCES, graph=GRAPH)


def answers(engine, questions):
    return {question: engine.call("knowledge_graph", {"question": question}).data["answers"] for question in questions}


def strength(engine, question):
    tool = KnowledgeGraph({})
    with leased_build(engine) as build:
        return tool.run(build.stores, tool.to_params(question)).strength


def test_relations_are_found_by_name_cue_and_type(engine):
    expected = {
        "What does Ann Reed paint?": ["Green Gate", "Tool Shed"],
        "Who is the painter of the green gate?": ["Ann Reed"],
        "Who decorated Tool_Shed?": ["Ann Reed"],
        "Which hut did Ann Reed paint?": ["Tool Shed"],
        "Which place is Green Gate in?": ["Orchard"],
        "Who reports to cy nunez?": ["Bo Lund"],
        "What does O'Neil\"; -- paint?": ["Red Gate"],
    }
    assert answers(engine, expected) == expected


def test_wording_gives_the_direction_between_peers(engine):
    expected = {
        "Who reports to Bo Lund?": ["Ann Reed"],
        "Whom does Bo Lund report to?": ["Cy Núñez"],
        "Who manages Bo Lund?": ["Cy Núñez"],
        "Who does Bo Lund manage?": ["Ann Reed"],
        "Who is managed by Bo Lund?": ["Ann Reed"],
        "Who is Bo Lund's manager?": ["Cy Núñez"],
        "Whose manager is Bo Lund?": ["Ann Reed"],
        "Who is the parent of Di Reed?": ["Ann Reed"],
        "Who is Di Reed the parent of?": ["Ed Reed"],
        "Who reports to Ann Reed?": [],
    }
    assert answers(engine, expected) == expected


def test_entities_that_are_common_words_count_only_when_meant_as_names(engine):
    expected = {
        "List what Ann Reed paints": ["Green Gate", "Tool Shed"],
        "Who is it that paints Green Gate?": ["Ann Reed"],
        "Who painted It?": ["Bo Lund"],
        "Who painted it?": [],
    }
    assert answers(engine, expected) == expected


def test_what_no_path_can_answer_gets_a_weak_neighbourhood(engine):
    for question in [
        "Tell me about Ann Reed",
        "How do I paint the Green Gate?",
        "What does Ann Reed not paint?",
        "Does Ann Reed paint the Red Gate?",
    ]:
        result = engine.call("knowledge_graph", {"question": question})
        assert result.data["answers"] == []
        assert result.text.startswith("Neighbourhood of")
        edges = [edge for path in result.data["paths"] for edge in path]
        assert {"subject": "Ann Reed", "relation": "PAINTS", "object": "Green Gate"} in edges
        assert 0 < strength(engine, question) <= 0.35


def test_strength_follows_how_much_of_the_question_is_explained(engine):
    assert strength(engine, "Who paints the Green Gate?") > 0.9
    assert strength(engine, "How do I oil the hinges of the Green Gate?") < strength(engine, "Green Gate") / 3
    assert strength(engine, "When is high tide?") == 0


def test_ask_routes_to_the_graph_and_cites_the_source_and_path(engine):
    data = engine.ask("Who paints the Green Gate?").data
    assert data["route"] == ["knowledge_graph"]
    assert [citation["location"] for citation in data["citations"]] == ["facts: Green Gate <-PAINTS-"]


@pytest.mark.parametrize(
    ("graph", "nearest"),
    [({"relationCues": {"~PIANTS": ["x"]}}, "PAINTS"), ({"typeLabels": {"plaec": ["x"]}}, "place")],
)
def test_a_cue_for_something_that_the_graph_lacks_stops_the_build(make_pack, graph, nearest):
    with pytest.raises(SenseError, match=f"Did you mean '{nearest}'"):
        make_pack({"facts.csv": FACTS}, sources=SOURCES, graph=graph)


@pytest.fixture(scope="module")
def untyped(make_pack):
    facts = "subject,relation,object\nZuri,MOTHER_OF,Kito\nElm Farm,SUPPLIES,Hay\nOak | Ash Ltd,SUPPLIES,Hay\n"
    return make_pack({"facts.csv": facts}, sources=SOURCES)


def test_without_types_a_plainly_worded_question_is_not_answered_by_its_converse(untyped):
    expected = {
        "Who is the mother of Kito?": ["Zuri"],
        "Who is Kito's mother?": ["Zuri"],
        "Who is Zuri the mother of?": ["Kito"],
        "Who is the mother of Zuri?": [],
        "Who is Zuri's mother?": [],
        "What does Elm Farm supply?": ["Hay"],
        "Who supplies Elm Farm?": [],
        "Who does Hay supply?": [],
    }
    assert answers(untyped, expected) == expected


def test_a_name_that_holds_the_separator_stays_one_name(untyped):
    text = untyped.call("knowledge_graph", {"question": "Who supplies Hay?"}).text
    assert set(text.partition("<-SUPPLIES- ")[2].replace('"Oak | Ash Ltd"', "one").split(" | ")) == {"Elm Farm", "one"}
