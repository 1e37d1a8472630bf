from hypothesis import given, settings
from hypothesis import strategies as st

from sense_runtime.artifacts.database import QueryResult
from sense_runtime.routing.rendering.rows import show_rows
from sense_runtime.text.budget import count_tokens


def test_rows_stand_under_their_sql_and_unclear_text_is_quoted():
    result = QueryResult(["a", "b"], [[1, "x | y"], [None, "NULL"], [True, "two\nlines"]], tables=["shop.t"])
    shown = show_rows("SELECT a, b FROM t", result, 100)
    assert shown.text == 'SELECT a, b FROM t\na | b\n1 | "x | y"\nNULL | "NULL"\ntrue | "two\\nlines"'
    assert [(citation.id, citation.location) for citation in shown.citations] == [("shop.t", "SELECT a, b FROM t")]
    assert shown.data == {"columns": ["a", "b"], "rows": result.rows, "truncated": False}


def test_says_how_many_rows_were_left_out():
    shown = show_rows("FROM t", QueryResult(["n"], [[number] for number in range(100)]), 30)
    count = len(shown.data["rows"])
    assert 0 < count < 100
    assert shown.text.splitlines()[-2:] == [str(count - 1), f"({100 - count} of 100 rows left out; raise `budget`.)"]
    assert shown.data["truncated"]


def test_one_long_value_does_not_crowd_out_the_other_rows():
    shown = show_rows("FROM t", QueryResult(["note"], [["word " * 800], ["short"]]), 100)
    assert shown.data["rows"][1] == ["short"]
    assert shown.data["truncated"]
    assert "shortened" in shown.text


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.lists(st.none() | st.integers() | st.text(max_size=80), min_size=2, max_size=2), max_size=12),
    st.integers(1, 120),
)
def test_text_fits_any_budget_and_holds_the_structured_rows(rows, budget):
    shown = show_rows("SELECT a, b FROM t", QueryResult(["a", "b"], rows), budget)
    assert count_tokens(shown.text) <= budget
    assert shown.data["truncated"] == (shown.data["rows"] != rows)
    assert all(str(value) in shown.text for row in shown.data["rows"] for value in row if isinstance(value, int))
