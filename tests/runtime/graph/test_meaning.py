"""`knowledge_graph` with the default embedder and no cues, on questions in other words than the graph's."""

import pytest

FACTS = """subject,relation,object
Karen Brandt,WORKS_AT,Oak Mill
Sabrina Holt,WORKS_AT,Oak Mill
Sabrina Vance,WORKS_AT,Tide Press
Ivo Núñez,WORKS_AT,Tide Press
Ivo Brandt,WORKS_AT,Tide Press
Oak Mill,BASED_IN,Lisbon
Tide Press,BASED_IN,Oslo
Karen Brandt,BORN_IN,Madrid
Ivo Núñez,BORN_IN,Dublin
Sabrina Holt,REPORTS_TO,Karen Brandt
Sabrina Vance,REPORTS_TO,Ivo Núñez
Ivo Núñez,REPORTS_TO,Karen Brandt
Sabrina Holt,PLAYS,violin
Ivo Núñez,PLAYS,trumpet
"""


@pytest.fixture(scope="module")
def ask(make_pack):
    engine = make_pack({"f.csv": FACTS}, sources={"f": {"type": "triples", "path": "f.csv"}}, embedder={})
    return lambda question: engine.call("knowledge_graph", {"question": question})


@pytest.mark.parametrize(
    ("question", "answers"),
    [
        ("In which city is Sabrina Holt's employer located?", ["Lisbon"]),
        ("What is the birthplace of the boss of Sabrina Vance?", ["Dublin"]),
        ("Which instrument does Sabrina Vance's manager play?", ["trumpet"]),
        ("Who are Karen Brandt's colleagues?", ["Sabrina Holt"]),
        ("Where was Mr. Nunez born?", ["Dublin"]),
        ("Who does Sabrina from Tide Press report to?", ["Ivo Núñez"]),
    ],
)
def test_synonyms_nested_phrases_and_parts_of_names(ask, question, answers):
    assert ask(question).data["answers"] == answers


@pytest.mark.parametrize(
    "question",
    [
        "What is the salary of Sabrina Holt's boss?",
        "What is the population of the city where Karen Brandt was born?",
        "Where does Karen Brandt's dentist work?",
        "Who manages Karen Brandt?",
        "Where does Karen Smith work?",
        "Where does Karen Holt work?",
    ],
)
def test_no_answer_is_given_for_a_path_that_stops_short_or_goes_the_wrong_way(ask, question):
    data = ask(question).data
    assert (data["answers"], data["status"] == "found") == ([], False)


def test_a_part_of_two_names_gives_both_and_says_so(ask):
    data = ask("Where does Brandt work?").data
    assert (sorted(data["answers"]), data["status"]) == (["Oak Mill", "Tide Press"], "partial")
    assert "The name could mean any of: Ivo Brandt | Karen Brandt." in data["notes"]
