import pytest

from sense_runtime.text.budget import count_tokens

MISSPELT = "FROM customers WHERE country = 'usa'"
DOUBLING = ", ".join(f"t{n + 1} AS MATERIALIZED (SELECT a.id FROM t{n} a JOIN t{n} b USING (id))" for n in range(7))


@pytest.mark.parametrize(
    "sql", [f"{MISSPELT} -- {'x' * 10_000}", f"WITH t0 AS ({MISSPELT}), {DOUBLING} FROM t7"], ids=["long", "doubling"]
)
def test_a_huge_statement_is_not_checked(notes, sql):
    assert notes(sql) == []


def test_a_statement_that_sqlglot_cannot_parse_still_gives_its_rows(shop):
    data = shop.call("sql", {"query": f"SELECT {'(' * 300}count(*){')' * 300} {MISSPELT}"}).data
    assert (data["rows"], data["notes"]) == ([[0]], [])


def test_each_fault_is_noted_once_and_five_at_most(notes):
    assert len(notes(f"{MISSPELT} UNION {MISSPELT}")) == 1
    assert len(notes(f"FROM customers WHERE country IN {tuple('abcdefgh')}")) == 5


def test_a_note_outlasts_rows_in_a_small_budget(shop):
    result = shop.call("sql", {"query": "FROM customers, range(50) WHERE country <> 'usa'", "budget": 100})
    assert count_tokens(result.text) <= 100
    assert result.data["rows"]
    assert "Did you mean 'USA'?" in result.text
