"""The planners on wide tables and long questions. Work is counted in calls, never timed."""

import sys
import threading

import pytest

from sense_runtime.concurrency.cancellation import Cancellation, Cancelled
from sense_runtime.engine.pack import leased_build
from sense_runtime.graph import graph_of
from sense_runtime.graph.store import kuzu_database

OWNED = {"primaryKey": ["id"], "foreignKeys": {"owner_id": "owners.id"}}
REPEATED = {
    "columns": lambda n: "status amount ",
    "values": lambda n: "yes no ",
    "names": lambda n: "Ann Lee ",
    "numbers": lambda n: f"over {n} ",
    "dates": lambda n: f"{2000 + n}-01-02 ",
    "quotes": lambda n: '"x" 7 ',
    "prose": lambda n: "the owner of the survey has not been amused, and ",
}


def survey(make_pack, columns):
    kinds = [("q{}_status", ["yes", "no"]), ("amount_{}", ["3", "8"]), ("note_{}", ["fine", "poor"])]
    header = ["id", "owner_id", *(kinds[n % 3][0].format(n) for n in range(columns))]
    rows = [[str(row), str(row % 2), *(kinds[n % 3][1][(row + n) % 2] for n in range(columns))] for row in range(4)]
    files = {"t/survey.csv": "\n".join(map(",".join, [header, *rows])), "t/owners.csv": "id,name\n0,Ann Lee\n1,Bo\n"}
    tables = {"survey": OWNED, "owners": {"primaryKey": ["id"]}}
    return make_pack(files, sources={"s": {"type": "tables", "path": "t", "tables": tables}})


@pytest.fixture(scope="module")
def wide(make_pack):
    return survey(make_pack, 500)


@pytest.fixture(scope="module")
def narrow(make_pack):
    return survey(make_pack, 48)


def calls_in(work, then=lambda calls: None):
    """How many Python functions this thread enters. `then` is told of each."""
    calls = 0

    def count(frame, event, argument):
        nonlocal calls
        calls += event == "call"
        then(calls)

    sys.setprofile(count)
    try:
        work()
    finally:
        sys.setprofile(None)
    return calls


def routed(engine, name, question):
    """What `ask` has a tool do, in this thread."""
    with leased_build(engine) as build:
        tool = build.tool(name)
        tool.curate(tool.run(build.stores, tool.to_params(question)).found, 2_000)


def text_of(kind, length):
    return "".join(map(REPEATED[kind], range(length)))[:length]


@pytest.mark.parametrize("question", ["survey status yes", "survey yes", "survey status not yes or note fine"])
def test_a_word_that_fits_hundreds_of_columns_gives_the_schema(wide, question):
    data = wide.ask(question, budget=8_000).data
    assert data["failures"] == {}
    assert "q0_status VARCHAR" in data["context"]


@pytest.mark.parametrize("tool", ["nl2sql", "knowledge_graph"])
@pytest.mark.parametrize("kind", REPEATED)
def test_work_grows_in_step_with_the_question(narrow, tool, kind):
    routed(narrow, tool, text_of(kind, 100))
    short, long = (calls_in(lambda n=n: routed(narrow, tool, text_of(kind, n))) for n in (500, 2_000))
    assert long < 5 * short


@pytest.mark.parametrize(
    ("tool", "question"),
    [
        ("nl2sql", text_of("columns", 1_000)),
        ("nl2sql", text_of("values", 1_000)),
        ("nl2sql", "surveys with status yes or status no and amount over 5 or amount under 2"),
        ("knowledge_graph", "Which " + "survey owner " * 5 + "Ann Lee " + "owner survey " * 5),
    ],
    ids=["columns", "values", "clauses", "relations"],
)
def test_cancelling_stops_a_planner_wherever_it_is(narrow, tool, question):
    routed(narrow, tool, question)
    whole = calls_in(lambda: routed(narrow, tool, question))
    for share in (0.1, 0.4, 0.7):
        cancellation, at = Cancellation(), int(whole * share)

        def work(cancellation=cancellation):
            with pytest.raises(Cancelled):
                cancellation.run(lambda: routed(narrow, tool, question))

        done = calls_in(work, lambda calls, at=at, one=cancellation: calls == at and one.cancel())
        assert done - at < whole * 0.2


def test_cancelling_interrupts_a_graph_query(narrow, monkeypatch):
    endless = "UNWIND range(1, 100000) AS x UNWIND range(1, 100000) AS y WITH max(x * y) AS most "
    monkeypatch.setattr(kuzu_database, "path_cypher", lambda *given: (f"{endless} RETURN most", {}))
    cancellation, ended = Cancellation(), threading.Event()

    def keep_cancelling():
        while not ended.wait(0.05):
            if cancellation._stops:
                cancellation.cancel()

    threading.Thread(target=keep_cancelling, daemon=True).start()
    with leased_build(narrow) as build, pytest.raises(Cancelled) as raised:
        graph = graph_of(build.stores)
        cancellation.run(lambda: graph.can_follow(0))
    ended.set()
    assert "Interrupted" in str(raised.value.__context__)
