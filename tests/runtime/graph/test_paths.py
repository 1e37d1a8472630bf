"""`knowledge_graph` with questions of several steps, several names, counts and rankings."""

import pytest

from sense_runtime.engine.pack import leased_build
from sense_runtime.graph.store.kuzu_database import Database
from sense_runtime.tools.knowledge_graph import KnowledgeGraph

# Relation, the types of its ends, and its edges.
PORT = [
    ("BUILT", "person", "boat", "Ada>Gull Ada>Skua Ada>Wren Bram>Petrel Cleo>Auk"),
    ("SAILS", "person", "boat", "Bram>Gull Cleo>Gull Cleo>Skua Dov>Skua Ada>Petrel Eli>Petrel Dov>Auk Eli>Skua"),
    ("MOORED_AT", "boat", "harbour", "Gull>Oban Skua>Oban Wren>Wick Petrel>Bergen Auk>Wick"),
    ("LIES_IN", "harbour", "country", "Oban>Scotland Wick>Scotland Bergen>Norway"),
    ("TEACHES", "person", "person", "Ada>Bram Bram>Cleo Bram>Dov"),
    ("LAUNCH_YEAR", "boat", "year", "Gull>1990 Skua>1994"),
    ("MOORED_AT", "boat", "harbour", "Puffin>Faraway"),
]


def build(make_pack, typed):
    rows = [
        ",".join([subject, relation, object_, *ends * typed])
        for relation, *ends, edges in PORT
        for subject, object_ in (edge.split(">") for edge in edges.split())
    ]
    header = "subject,relation,object" + ",subject_type,object_type" * typed
    return make_pack(
        {"port.csv": "\n".join([header, *rows])}, sources={"port": {"type": "triples", "path": "port.csv"}}
    )


@pytest.fixture(scope="module")
def engine(make_pack):
    return build(make_pack, typed=True)


@pytest.fixture(scope="module")
def untyped(make_pack):
    return build(make_pack, typed=False)


def ask(engine, question, **more):
    return engine.call("knowledge_graph", {"question": question, **more})


def check(engine, expected):
    """Answers come with the most paths first, then with the most edges of their own, then by name."""
    assert {question: " ".join(ask(engine, question).data["answers"]) for question in expected} == expected


def strength(engine, question):
    tool = KnowledgeGraph({})
    with leased_build(engine) as held:
        return tool.run(held.stores, tool.to_params(question)).strength


def test_steps_are_read_outward_from_the_name(engine):
    check(
        engine,
        {
            "Who sails the boats built by Ada?": "Cleo Bram Dov Eli",
            "Who built the boats that Ada sails?": "Bram",
            "The boats sailed by Ada were built by whom?": "Bram",
            "What does the builder of Petrel sail?": "Gull",
            "What year was the boat Gull launched?": "1990",
            "The builder of the boat Gull was who?": "Ada",
            "When were the boats that Bram sails launched?": "1990",
            "Which country do the harbours of the boats that Eli sails lie in?": "Scotland Norway",
            "Where are the boats built by the builder of Wren moored?": "Oban",
        },
    )


def test_each_step_between_peers_has_its_own_direction(engine):
    check(
        engine,
        {
            "Who is the teacher of Cleo's teacher?": "Ada",
            "Who is taught by the teacher of Cleo?": "Dov",
            "Who does the builder of Wren teach?": "Bram",
            "Which teacher taught Bram?": "Ada",
            "Who is the teacher of the teacher of Bram?": "",
        },
    )


def test_sharing_goes_there_and_back(engine):
    check(
        engine,
        {
            "Which boats have the same builder as Gull?": "Skua Wren",
            "Who has the same teacher as Dov?": "Cleo",
            "Who sails together with Bram?": "Cleo",
            "Who built the boats that share a harbour with Wren?": "Cleo",
        },
    )


def test_a_step_that_no_word_names_is_inferred_from_the_types(engine):
    check(engine, {"Which country is Petrel moored in?": "Norway"})


def test_where_two_paths_fit_both_are_shown_and_neither_is_sure(engine):
    result = ask(engine, "Which are Ada's boats?")
    assert result.data["status"] == "partial"
    assert "Ada -BUILT-> " in result.text and "Ada -SAILS-> Petrel" in result.text
    assert {*result.data["answers"], *result.data["alternatives"][0]["ends"]} == {"Gull", "Skua", "Wren", "Petrel"}
    assert all(cited["location"].startswith("not a sure") for cited in engine.ask("Ada's boats?").data["citations"][:1])


def test_the_whole_path_is_one_query_in_kuzu(engine, monkeypatch):
    queries, execute = [], Database._execute
    monkeypatch.setattr(Database, "_execute", lambda self, *given: queries.append(given) or execute(self, *given))
    data = ask(engine, "How many people sail the boats built by Ada and moored at Oban?").data
    assert (data["count"], len(queries)) == (4, 1)
    assert "BUILT" not in queries[0][0] and {"BUILT", "SAILS", "MOORED_AT"} <= set(map(str, queries[0][1].values()))


def test_several_names_are_intersected_where_their_paths_first_meet(engine):
    check(
        engine,
        {
            "Which boats do Cleo and Dov both sail?": "Skua",
            "Which boats built by Ada are moored at Wick?": "Wren",
            "Which boats built by Bram are sailed by Ada?": "Petrel",
            "Who built the boats sailed by Dov and Eli?": "Ada",
            "Which boats built by Ada were launched in 1994?": "Skua",
            "Which boats built by Ada and moored at Oban does Bram sail?": "Gull",
            "Which boats are sailed by Bram or Eli?": "",
        },
    )
    assert ask(engine, "Which boats do Bram and Dov both sail?").text.startswith("No answers")


def test_two_names_and_no_relation_give_the_shortest_routes(engine):
    result = ask(engine, "How is Eli connected to Norway?")
    assert result.text.splitlines() == [
        "1 shortest route from Eli to Norway:",
        "Eli -SAILS-> Petrel -MOORED_AT-> Bergen -LIES_IN-> Norway",
    ]
    assert result.data["answers"] == ["Petrel", "Bergen"]
    assert set(ask(engine, "What do Gull and Skua have in common?").data["answers"]) == {"Ada", "Cleo", "Oban"}
    assert ask(engine, "How is Eli connected to Puffin?").text.startswith("Neighbourhood")


@pytest.mark.parametrize(
    "question",
    ["Which country do the harbours of the boats that Eli sails lie in?", "How is Eli connected to Norway?"],
)
def test_a_path_of_three_relations_is_sought_only_within_the_limit(engine, monkeypatch, question):
    monkeypatch.setenv("SENSE_MAX_GRAPH_STEPS", "3")
    assert "-> Bergen -LIES_IN-> Norway" in ask(engine, question).text
    monkeypatch.setenv("SENSE_MAX_GRAPH_STEPS", "2")
    assert "-> Bergen -LIES_IN-> Norway" not in ask(engine, question).text


@pytest.mark.parametrize(
    ("question", "answers", "count"),
    [
        ("How many boats did Ada build?", "Skua Gull Wren", 3),
        ("How many people sail the boats built by Ada?", "Cleo Bram Dov Eli", 4),
        ("Who built the most boats?", "Ada", 3),
        ("Which boat has the most sailors?", "Skua", 3),
        ("Who teaches the most people?", "Bram", 2),
        ("Which harbour has the most boats?", "Oban Wick", 2),
        ("Which country has the most boats moored?", "Scotland", 4),
        ("Who sails the most boats built by Ada?", "Cleo", 2),
        ("Which boat built by Ada has the most sailors?", "Skua", 3),
        ("Which is the most expensive boat?", "", None),
        ("How many boats built by Ada sank?", "", None),
    ],
)
def test_counts_and_the_most(engine, question, answers, count):
    data = ask(engine, question).data
    assert (" ".join(data["answers"]), data.get("count")) == (answers, count)


def test_a_limit_cuts_the_paths_but_not_a_count_or_an_intersection(engine, monkeypatch):
    monkeypatch.setenv("SENSE_MAX_GRAPH_PATHS", "1")
    data = ask(engine, "How many people sail the boats built by Ada?").data
    assert (len(data["answers"]), data["count"], data["truncated"]) == (1, 4, True)
    check(engine, {"Which boats built by Ada are moored at Wick?": "Wren"})


def test_relation_names_are_enough(untyped):
    check(
        untyped,
        {
            "Which boats did Ada build?": "Skua Gull Wren",
            "Who built the boats that Ada sails?": "Bram",
            "Which sailor sails the most boats?": "Cleo Dov Eli",
            "Which prize did the builder of Wren get?": "",
        },
    )


@pytest.mark.parametrize(
    "question",
    [
        "Where was the builder of Gull born?",
        "Who is the cousin of the builder of Gull?",
        "What colour are the boats that Ada built?",
        "When did Ada build Gull?",
        "Which wooden boats did Ada build?",
    ],
)
def test_what_the_graph_does_not_hold_leaves_room_for_other_stores(engine, untyped, question):
    assert 0 < strength(engine, question) < 0.5
    assert 0 < strength(untyped, question) < 0.5
    assert question.startswith(("When", "Which")) or ask(engine, question).data["answers"] == []


def test_a_lead_says_which_words_it_left_out(engine):
    result = ask(engine, "Which wooden boats did Ada build?")
    assert result.data["answers"] == ["Skua", "Gull", "Wren"]
    assert (result.data["status"], result.data["notes"][1]) == ("partial", "Not accounted for: wooden.")
