from datetime import date
from decimal import Decimal

import pytest

from benchmarks.metrics.execution import Reference, answers, is_ordered, same_result, tables_read, tables_shown


def same(expected, found, *, ordered=False):
    return same_result(Reference(expected, len(expected[0]), ordered), found, len(found[0]))


def test_row_order_matters_only_where_the_reference_is_ordered():
    assert same([(1,), (2,)], [[2], [1]])
    assert not same([(1,), (2,)], [[2], [1]], ordered=True)


def test_repeated_rows_are_counted():
    assert not same([(1,), (1,), (2,)], [[1], [2], [2]])
    assert not same([(1,), (1,)], [[1]])


def test_columns_may_come_in_any_order_but_rows_stay_whole():
    assert same([("a", 1), ("b", 2)], [[2, "b"], [1, "a"]])
    assert not same([("a", 1), ("b", 2)], [[1, "b"], [2, "a"]])
    assert same([(1, 2, "x"), (2, 1, "y")], [[2, 1, "x"], [1, 2, "y"]])


def test_an_extra_column_is_wrong_even_with_no_rows():
    assert not same([("a",)], [["a", 1]])
    assert not same_result(Reference([], 1, False), [], 2)
    assert same_result(Reference([], 2, False), [], 2)


def test_many_identical_columns_are_not_tried_in_every_order():
    assert not same([(*[None] * 30, 1)], [[*[None] * 30, 2]])


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        (0.1 + 0.2, 0.3),
        (5, 5.0),
        ("12", 12),
        ("1.50", 1.5),
        ("2017-03-01 00:00:00", "2017-03-01"),
        ("8/29/2013 14:13", "2013-08-29 14:13:00"),
        ("", None),
    ],
)
def test_a_value_equals_its_typed_form(stored, typed):
    assert same([(stored,)], [[typed]])


@pytest.mark.parametrize(
    ("stored", "other"),
    [
        (10_000_000, 10_000_001),
        (3.5, 3),
        (0.333333, 0.33),
        ("Ann", "ann"),
        (0, None),
        ("2017-03-01 09:00", "2017-03-01"),
    ],
)
def test_near_misses_differ(stored, other):
    assert not same([(stored,)], [[other]])


def test_only_the_outermost_order_counts():
    assert is_ordered("SELECT a FROM t ORDER BY b")
    assert is_ordered("SELECT a FROM t UNION SELECT a FROM u ORDER BY a")
    assert not is_ordered("SELECT a FROM t WHERE b = (SELECT b FROM t ORDER BY c LIMIT 1)")


def test_tables_are_read_from_joins_and_subqueries_without_their_aliases():
    sql = "SELECT T1.a FROM Head AS T1 JOIN dept AS T2 ON T1.d = T2.d WHERE T1.a IN (SELECT a FROM staff)"
    assert tables_read(sql) == {"head", "dept", "staff"}


def test_a_table_is_shown_only_with_its_columns_and_from_the_right_source():
    schema = 'Head(id INT)\nshop."Order"(id INT)\nzoo.people(id INT)\nstaff(id INT)\nJoins: Head.id = dept.head'
    assert tables_shown(schema, "shop", {"head", "dept"}) == {"head", "order"}
    assert tables_shown("Tables: head, dept. `describe` gives their columns.", "shop", {"head", "dept"}) == set()


@pytest.mark.parametrize(
    ("expected", "rows", "right"),
    [
        ([("a", 1), ("b", 2)], [(2, "x", "b"), (1, "y", "a")], True),
        ([("a", 1), ("b", 2)], [("a", 2), ("b", 1)], False),
        ([("a", 1), ("b", 2)], [("a",), ("b",)], False),
        ([("a",), ("a",), ("b",)], [("a",), ("b",), ("b",)], False),
        ([(5, 5)], [(5,)], False),
        ([(Decimal("10.50"),)], [(10.500001,)], True),
        ([(10.5,)], [(10.51,)], False),
        ([("a", 0.25), ("b", None)], [("a", 25), ("b", None)], True),
        ([(12.5,)], [(0.125,)], True),
        ([(129.99,)], [(12999,)], False),
        ([(3,)], [(300,)], False),
        ([(date(2025, 3, 1), 4)], [("2025-03-01T00:00:00", 4)], True),
        ([(2025, 4)], [(date(2025, 1, 1), 4)], True),
        ([(date(2025, 1, 1), 4)], [(2025, 4)], True),
        ([(2025, 4)], [(date(2025, 3, 1), 4)], False),
        ([("Ann Lee", 4), (None, 1)], [("Lee", 4, "Ann"), (None, 1, None)], True),
        ([("Ann", "Lee", 4)], [(4, "Ann Lee")], True),
        ([("Ann Lee",)], [("Ann", "Ray")], False),
    ],
)
def test_an_answer_holds_the_references_columns_in_any_usual_form(expected, rows, right):
    assert answers(Reference(expected, len(expected[0]), ordered=False), rows) is right


def test_an_answer_keeps_the_order_of_an_ordered_reference():
    reference = Reference([("b", 2), ("a", 1)], 2, ordered=True)
    assert answers(reference, [(2, "b", 0), (1, "a", 0)])
    assert not answers(reference, [(1, "a", 0), (2, "b", 0)])


def test_an_answer_need_not_round_as_the_reference_does():
    reference = Reference([(33.3,)], 1, ordered=False, rounded=True)
    assert answers(reference, [(1 / 3,)])
    assert not answers(reference, [(33.6,)])
