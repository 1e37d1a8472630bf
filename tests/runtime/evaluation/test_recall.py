import pytest

from sense_runtime.evaluation.recall import missing_facts
from sense_runtime.evaluation.runner import score
from sense_runtime.evaluation.summary import estimate
from sense_runtime.evaluation.systems import RetrievedContext, evidence_in
from sense_runtime.evaluation.targets import Target
from sense_runtime.routing.rendering.rows import row_line


@pytest.mark.parametrize(
    ("fact", "text"),
    [
        ("Ann", "Ask ANN, please."),
        ("Zoë O'Neil", "zoe o\u2019neil | 3"),
        ("two lines", '"two\\nlines"'),
        ("東京", "本社は東京です"),
        ("2024-03-05", "on 2024-03-05."),
        (5, "It is 5."),
        (5, "price: 5.00"),
        ("1200", "£1,200 in all"),
        (-3, "a low of -3"),
        (3.14159, "about 3.14"),
        (200, row_line([[100, 200]])),
    ],
)
def test_a_fact_is_found(fact, text):
    assert missing_facts([fact], text) == []


@pytest.mark.parametrize(
    ("fact", "text"),
    [
        ("Ann", "Anna is planning"),
        ("red wine", "wine, red"),
        (5, "15 or 5.2 or 0.5 or A5"),
        (5, "2024-05-01 at 10:05"),
        (200, "1,200"),
        (3, "a low of -3"),
        (3.14159, "about 3.1"),
        (0.001, "0.00"),
    ],
)
def test_a_part_or_a_neighbour_is_not_the_fact(fact, text):
    assert missing_facts([fact], text) == [fact]


@pytest.mark.parametrize(
    ("text", "locations", "notes"),
    [
        (
            "[0] A (n.jsonl, line 1)\nkept\n\n[1] B (n.jsonl, line 12)\n\n[2 of 12 hits left out]",
            ["n.jsonl, line 1", "n.jsonl, line 12"],
            ["2 of 12 hits left out"],
        ),
        (
            "SELECT a FROM t WHERE b = 2\nkept\n(2 of 12 rows left out; raise `budget`.)",
            ["SELECT a FROM t WHERE b = 2"],
            ["2 of 12 rows left out; raise `budget`."],
        ),
        ("SELECT a FROM t WHERE b = 2 AND…\nkept", ["SELECT a FROM t WHERE b = 2 AND c = 12"], []),
        ("2 answers: A -USES-> kept (+12)", [], []),
        ("The question got no query: '12' is unexplained. Write one for the `sql` tool.\n\nkept", ["schema"], []),
        ("Some rows of t (2 of 12), best match first:\nkept", [], ["Some rows of t (2 of 12)"]),
        ("A -USES-> kept\n2 of 12 answers…", [], ["2 of 12 answers shown, the rest left out."]),
    ],
)
def test_what_a_tool_says_of_its_result_is_not_evidence(text, locations, notes):
    citations = [{"id": str(number), "location": place} for number, place in enumerate(locations)]
    evidence = evidence_in(text, citations, notes)
    assert missing_facts([2, 12, "kept"], evidence) == [2, 12]


def test_an_oracle_scores_1_and_an_empty_context_0():
    target = Target("?", ("Ann", 7, 2.5), ("docs:a.md",))
    contexts = {
        "oracle": RetrievedContext("", "Ann 7 2.5", ("docs:a.md",)),
        "half": RetrievedContext("", "Ann 7"),
        "empty": RetrievedContext("", ""),
    }
    rows = score([target], {name: lambda *_, found=found: found for name, found in contexts.items()}, 100).rows
    assert [(row.system, row.recall) for row in rows] == [("oracle", 1), ("half", 0.5), ("empty", 0)]
    assert rows[1].missing == ["2.5", "docs:a.md"]


def test_the_bootstrap_interval_agrees_with_the_normal_one():
    values = [0, 1] * 200  # The standard error is 0.5 / 20.
    found = estimate([*values, None])
    assert (found.mean, found.low, found.high) == pytest.approx((0.5, 0.451, 0.549), abs=0.005)
    assert estimate(values) == found
    assert estimate([None]) is None
