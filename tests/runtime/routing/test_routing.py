import threading

import pytest
from pydantic import BaseModel

from sense_runtime import Citation, DataTool, Evidence, Finding, SenseError, Signal, Stores
from sense_runtime.artifacts.layout import LEXICONS
from sense_runtime.engine.result import Reply
from sense_runtime.pack.model import Settings
from sense_runtime.routing.lexicon import write_lexicon
from sense_runtime.routing.router import Router
from sense_runtime.tools.ask import Ask, AskParams


class Params(BaseModel):
    question: str


class Fake(DataTool):
    """Scores two points when a question names it, and shows its initial, four to a token."""

    params = Params

    def __init__(self, name, strength=1.0, tokens=10_000, lexicon=(), on_run=None, on_curate=None):
        self.name, self.strength, self.tokens, self.lexicon = name, strength, tokens, lexicon
        self.signals = (Signal(name, 2, (name,)),)
        self.on_run, self.on_curate = on_run or (lambda: None), on_curate or (lambda: None)

    def bootstrap(self, stores):
        return self.lexicon

    def to_params(self, question):
        return Params(question=question)

    def run(self, stores, params):
        self.on_run()
        return Finding(self.name[0], self.strength)

    def curate(self, found, budget):
        self.on_curate()
        return Evidence(found * 4 * min(budget, self.tokens), (Citation(found, "here"),))


def refuse():
    raise SenseError("its store is locked.")


def crash():
    raise ZeroDivisionError


@pytest.fixture
def router(tmp_path):
    def make(*tools, **routing):
        for tool in tools:
            write_lexicon(tmp_path, tool.name, tool.bootstrap(None))
        return Router(Stores({LEXICONS: tmp_path}, Settings(name="fake", routing=routing), None, None), tools)

    return make


def ask(router, question, budget=400):
    tool = Ask(router)
    return Reply(tool, tool.execute(None, AskParams(question=question)), budget, "").result().data


def tokens_of(result):
    return [len(part) // 4 for part in result["context"].split("\n\n")]


def test_points_are_phrasing_plus_capped_lexicon_hits_against_the_best_lexicon(router):
    tools = Fake("xenon", lexicon=["red pump", "pump"]), Fake("yarrow", lexicon=["red", "pumps", "shed", "the"])
    scores = router(*tools).score("Is the xenon for red pumps in the shed?")
    assert [(score.tool.name, score.points, score.lexicon_hits) for score in scores] == [
        ("xenon", pytest.approx(2 + 2 * (2 / 3) ** 2, abs=0.01), ("red pump",)),
        ("yarrow", 2, ("red", "pumps", "shed")),
    ]


def test_tools_close_behind_the_leader_run_with_it_and_the_rest_wait(router):
    assert ask(router(Fake("xenon"), Fake("yarrow"), Fake("zinc")), "xenon or zinc?")["ran"] == ["xenon", "zinc"]


@pytest.mark.parametrize(("strength", "ran"), [(0.4, ["xenon", "zinc"]), (0.2, ["xenon", "yarrow", "zinc"])])
def test_a_tool_that_needs_its_own_words_runs_without_them_only_as_a_last_resort(router, strength, ran):
    closed = Fake("yarrow")
    closed.needs_own_words = True
    assert ask(router(Fake("xenon", strength), closed, Fake("zinc")), "xenon?")["ran"] == ran


@pytest.mark.parametrize(
    ("question", "hits"),
    [
        ("고객은 어디에 있나요?", ("고객",)),
        ("서울 본사에서는 고객들의 주문을 받나요?", ("서울 본사", "고객", "주문")),
        ("고양이가 Heron City를 샀다", ("고양이", "Heron City")),
        ("고양 사람", ()),
        ("고객센터", ()),
    ],
)
def test_korean_particles_do_not_hide_a_phrase(router, question, hits):
    tool = Fake("xenon", lexicon=["고객", "주문", "서울 본사", "고양이", "Heron City"])
    assert router(tool).score(question)[0].lexicon_hits == hits


@pytest.mark.parametrize(
    ("question", "phrasing"),
    [("주문은 몇 건인가요?", {"몇 건": 2}), ("How many orders?", {"how many": 2}), ("Wie viele Bestellungen?", {})],
)
def test_phrasing_is_read_in_each_shipped_language_and_others_fall_back(router, question, phrasing):
    counter = Fake("xenon")
    counter.signals = (Signal("count", 2),)
    both = router(counter, Fake("yarrow"))
    assert both.score(question)[0].phrasing == phrasing
    assert ask(both, question)["ran"] == (["xenon"] if phrasing else ["xenon", "yarrow"])


def test_a_clear_leader_runs_alone(router):
    result = ask(router(Fake("xenon"), Fake("yarrow")), "yarrow?")
    assert (result["ran"], result["context"]) == (["yarrow"], "y" * 1600)
    assert result["citations"] == [{"tool": "yarrow", "id": "y", "location": "here"}]


def test_a_leader_under_the_confidence_floor_does_not_run_alone(router):
    assert ask(router(Fake("xenon"), Fake("yarrow"), confidenceFloor=3), "yarrow?")["ran"] == ["yarrow", "xenon"]


def test_without_a_leader_the_tools_run_at_the_same_time(router):
    meet = threading.Barrier(3, timeout=20).wait
    result = ask(router(*(Fake(name, on_run=meet) for name in ("xenon", "yarrow", "zinc"))), "anything")
    assert (result["route"], result["failures"]) == (["xenon", "yarrow", "zinc"], {})


def test_the_strongest_finding_comes_first_with_the_larger_share(router):
    result = ask(router(Fake("xenon", 0.5), Fake("yarrow", 1.0)), "anything", budget=499)
    assert (result["route"], tokens_of(result)) == (["yarrow", "xenon"], [399, 99])


@pytest.mark.parametrize(("sizes", "shown"), [((10, 10_000), [10, 389]), ((10_000, 10), [389, 10])])
def test_what_one_tool_leaves_unused_goes_to_the_other(router, sizes, shown):
    assert tokens_of(ask(router(Fake("xenon", 1.0, sizes[0]), Fake("yarrow", 0.9, sizes[1])), "anything")) == shown


def test_a_leader_that_finds_nothing_passes_its_share_on(router):
    result = ask(router(Fake("xenon", 0.0), Fake("yarrow", 0.6)), "xenon?")
    assert (result["ran"], result["context"]) == (["xenon", "yarrow"], "y" * 1600)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [({"on_run": refuse}, "store is locked"), ({"on_run": crash}, "ZeroDiv"), ({"on_curate": crash}, "ZeroDiv")],
)
def test_a_tool_that_fails_passes_its_share_on_and_is_named(router, fault, cause):
    result = ask(router(Fake("xenon", **fault), Fake("yarrow", 0.6)), "anything")
    evidence, note = result["context"].split("\n\n")
    assert (result["route"], set(evidence)) == (["yarrow"], {"y"})
    assert note.startswith("xenon failed") and cause in note
    assert 395 <= result["tokens"] <= 400


@pytest.mark.parametrize("strength", [1.0, 0.3])
def test_a_leader_that_fails_as_it_shortens_does_not_hide_the_others(router, strength):
    result = ask(router(Fake("xenon", strength, on_curate=crash), Fake("yarrow", 0.6)), "xenon?")
    assert (result["route"], list(result["failures"])) == (["yarrow"], ["xenon"])


def test_chance_findings_are_reported_as_nothing_relevant(router):
    result = ask(router(Fake("xenon", 0.0), Fake("yarrow", 0.05)), "anything")
    assert result["context"].startswith("Nothing relevant")
    assert result["route"] == result["citations"] == []


def test_a_failure_is_never_reported_as_nothing_relevant(router):
    with pytest.raises(SenseError, match="xenon failed: its store is locked"):
        ask(router(Fake("xenon", on_run=refuse), Fake("yarrow", 0.0)), "anything")


def test_a_tool_that_ignores_its_share_is_cut_to_it(router):
    class Greedy(Fake):
        def curate(self, found, budget):
            return super().curate(found, 10_000)

    both = router(Greedy("xenon"), Greedy("yarrow"), Fake("zinc", on_run=refuse))
    assert [budget for budget in range(1, 200) if ask(both, "anything", budget)["tokens"] > budget] == []
