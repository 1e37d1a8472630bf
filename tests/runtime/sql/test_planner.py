from datetime import date

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sense_runtime.sql.compiler.quoting import name_sql
from sense_runtime.sql.english.linking.periods import find_periods
from sense_runtime.sql.english.sentence import Sentence
from sense_runtime.text.budget import count_tokens

FERNS = ["Lady Fern", "Moon Fern", "Tree Fern"]


def plan(engine, question, **arguments):
    return engine.call("nl2sql", {"question": question, **arguments})


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How many growers are from Peru?", [2]),
        ("How many orders were cancelled?", [2]),
        ("How many ferns do we have?", [3]),
        ("How many different kinds of plant are there?", [4]),
        ("Which plants are ferns?", FERNS),
        ("Which growers are in Kenya or Ireland?", ["Cedar Hill", "O'Neil\"; --"]),
        ("Which growers are not in Peru or Kenya?", ["O'Neil\"; --"]),
        ("What is the country of O'Neil\"; --", ["Ireland"]),
        ("Which growers have no email?", ["O'Neil\"; --"]),
        ("Which plants cost less than 10 euros?", ["Bun Moss", "Lady Fern"]),
        ("List plants with a price >= 1,500", ["Old Man"]),
        ("Which plants have a height between 40 and 55?", ["Lady Fern", "Moon Fern"]),
        ("Which plants have a price above 10 and below 25?", ["Moon Fern", "Star Cactus"]),
        ("How many plants are taller than 100?", [2]),
        ("How many plants have grade A?", [3]),
        ("How many plants are not hardy?", [4]),
        ("How many plants are in the north group?", [3]),
        ("Which plants have a name that contains 'fern'?", FERNS),
        ("How many plants have a name that contains '%'?", [0]),
        ("How many orders were placed in 2031?", [3]),
        ("How many orders were placed in March 2031?", [2]),
        ("How many orders were placed after 31 March 2031?", [2]),
        ("Which growers were founded before 2000?", ["Alder Farm"]),
        ("What is the status of order 106?", ["open"]),
        ("What is the total quantity of shipped orders?", [17]),
        ("What is the average price of a cactus seedling?", [760]),
        ("How much does the Moon Fern cost?", [12.5]),
        ("Which kinds have more than two plants?", ["Fern"]),
        ("Which plants have a price above the average?", ["Old Man"]),
        ("Which plants are taller than the Old Man?", ["Alder Farm", "Tree Fern"]),
        ("Which plants are taller than 1.2 metres?", ["Tree Fern"]),
        ("How many plants are shorter than 4 inches?", [2]),
        ("How many orders were placed in Q1 2031?", [2]),
        ("How many orders were placed in the 2030s?", [6]),
        ("How many orders were placed between January and March 2031?", [2]),
        ("Which plants have a higher price than the Tree Fern?", ["Old Man"]),
        ("Which plants have a name that starts with M?", ["Moon Fern"]),
        ("Which plants have a name that contains 'Old' or 'Star'?", ["Old Man", "Star Cactus"]),
        ("What is the total quantitty of orders?", [25]),
    ],
)
def test_answers_with_one_column(nursery, question, expected):
    data = plan(nursery, question).data
    assert data["reason"] is None
    assert sorted(data["rows"]) == [[value] for value in expected]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How many growers are there in each country?", [["Ireland", 1], ["Kenya", 1], ["Peru", 2]]),
        ("What is the total quantity of orders per year?", [[2030, 3], [2031, 19], [2032, 3]]),
        ("What are the minimum and maximum height of ferns?", [[40, 150]]),
        (
            "What is the tallest plant of each kind?",
            [
                ["Cactus", "Old Man", 90],
                ["Fern", "Tree Fern", 150],
                ["Moss", "Bun Moss", 2],
                ["Palm", "Alder Farm", 120],
            ],
        ),
        ("How many growers are in Peru and Kenya?", [["Kenya", 1], ["Peru", 2]]),
        ("List the cactus plants and their prices", [["Old Man", 1500], ["Star Cactus", 20]]),
    ],
)
def test_answers_with_several_columns(nursery, question, expected):
    assert sorted(plan(nursery, question).data["rows"]) == expected


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("List the names of ferns in descending order of price", ["Tree Fern", "Moon Fern", "Lady Fern"]),
        ("List the names of ferns in alphabetical order", FERNS),
    ],
)
def test_answers_in_order(nursery, question, expected):
    assert plan(nursery, question).data["rows"] == [[name] for name in expected]


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("How many poisonous plants are there?", "explains 'poisonous'"),
        ("How many growers are from Chile?", "explains 'Chile'"),
        ("How do I water the Moon Fern?", "'water'"),
        ("What is the return policy?", "names no table"),
        ("Where is Birch Row?", "do not fit"),
        ("What are the names?", "more than one way"),
        ("How many orders were placed on 03/04/2031?", "explains"),
        ("How many orders were refunded in 2031?", "explains 'refunded'"),
        ("Which growers inspected plants?", "explains 'inspected'"),
        ("Which growers work for Birch Row?", "read"),
        ("What are the names of growers and plants?", "more than one way"),
        ("plants " * 70, "too long"),
    ],
)
def test_abstains_and_says_why(nursery, question, reason):
    result = plan(nursery, question)
    assert (result.data["sql"], result.data["rows"]) == (None, [])
    assert reason in result.data["reason"]
    assert result.data["schema"] in result.text


@pytest.mark.parametrize(
    ("phrase", "first", "last"),
    [
        ("yesterday", "2032-03-30", "2032-03-30"),
        ("this week", "2032-03-29", "2032-04-04"),
        ("last month", "2032-02-01", "2032-02-29"),
        ("last quarter", "2031-10-01", "2031-12-31"),
        ("this year", "2032-01-01", "2032-12-31"),
        ("the past 7 days", "2032-03-24", "2032-03-31"),
        ("the last one month", "2032-02-29", "2032-03-31"),
        ("the third quarter of 2030", "2030-07-01", "2030-09-30"),
    ],
)
def test_named_periods_are_spans_of_days(phrase, first, last):
    [found] = find_periods(Sentence(phrase), today=date(2032, 3, 31))
    assert (str(found.meaning.low), str(found.meaning.high)) == (first, last)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Which plant has the highest price?", [["Old Man", 1500]]),
        ("What is the cheapest fern plant?", [["Lady Fern", 8]]),
        ("What is the most common kind of plant?", [["Fern", 3]]),
        ("Which country has the most growers?", [["Peru", 2]]),
        ("Which group has the most ferns?", [["north", 2]]),
        ("What are the two tallest plants?", [["Tree Fern", 150], ["Alder Farm", 120]]),
        ("Top 3 plants by price", [["Old Man", 1500], ["Tree Fern", 45], ["Alder Farm", 30]]),
    ],
)
def test_a_ranking_shows_its_figure(nursery, question, expected):
    assert plan(nursery, question).data["rows"] == expected


def test_most_after_a_verb_counts_rows_and_does_not_rank_by_their_date(nursery):
    assert plan(nursery, "Which plant was ordered the most?").data["rows"] == [["Moon Fern", 3]]


def test_a_tie_for_the_last_place_is_reported(nursery):
    assert "tie with" in plan(nursery, "Which country has the fewest growers?").text
    assert "tie with" not in plan(nursery, "Which country has the most growers?").text


def test_sql_is_quoted_only_where_needed(nursery):
    sql = plan(nursery, "Which plants are in the north group?").data["sql"]
    assert sql == "SELECT name FROM plants WHERE \"group\" = 'north'"


def test_every_keyword_works_as_a_column_name():
    keywords = [row[0] for row in duckdb.sql("SELECT DISTINCT keyword_name FROM duckdb_keywords()").fetchall()]
    columns = ", ".join(f'{place} AS "{word}"' for place, word in enumerate(keywords))
    found = duckdb.sql(f"SELECT {', '.join(map(name_sql, keywords))} FROM (SELECT {columns})").fetchall()
    assert found == [tuple(range(len(keywords)))]


WORDS = """how many plants growers orders name price kind fern Peru or and , not each by top 3 2031 highest most average
total between than more sorted descending different ' " no contains 'x' when year March hardy > % 1e5 İ 日本
both never without fewest cm month last Alder"""


@settings(derandomize=True, max_examples=200, deadline=None)
@given(words=st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=7), budget=st.integers(1, 200))
def test_any_question_gets_valid_sql_or_a_reason_within_the_budget(nursery, words, budget):
    result = plan(nursery, " ".join(words), budget=budget)
    assert count_tokens(result.text) <= budget
    assert (result.data["sql"] is None) != (result.data["reason"] is None)
    assert "failed" not in (result.data["reason"] or "")
