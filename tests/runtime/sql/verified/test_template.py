from datetime import date
from decimal import Decimal

import pytest

from sense_runtime import SenseError
from sense_runtime.engine.pack import leased_build
from sense_runtime.pack.semantics import VerifiedQuery
from sense_runtime.sql.schema import schema_of
from sense_runtime.sql.verified.template import Days, Template

MARCH = Days(date(2031, 3, 1), date(2031, 3, 31))


@pytest.fixture
def stores(nursery):
    with leased_build(nursery) as build:
        yield build.stores


def template(stores, sql, question="{x}"):
    return Template(VerifiedQuery(questions=[question], sql=sql), schema_of(stores))


@pytest.mark.parametrize(
    ("condition", "kind", "argument", "count"),
    [
        ("g.name = $x", "value", "O'Neil\"; --", 1),
        ("g.name <> '$x' AND $x = lower(status)", "value", "open", 1),
        ("UnitPrice-$x > 31", "number", Decimal("-20"), 4),
        ("founded >= $x", "year", 2005, 1),
        ("extract(year FROM ordered_on) = $x", "year", 2030, 2),
        ("ordered_on < $x", "date", MARCH, 2),
        ("ordered_on <= $x", "date", MARCH, 4),
        ("$x < ordered_on", "date", MARCH, 2),
        ("ordered_on >= $x AND ordered_on <= $x", "date", MARCH, 2),
        ("ordered_on >= $x AND ordered_on < $x + INTERVAL 2 MONTH", "date", MARCH, 3),
    ],
)
def test_a_parameter_is_typed_by_what_it_is_compared_with_and_bound_as_a_literal(
    stores, condition, kind, argument, count
):
    tables = "orders JOIN plants p ON p.id = plant_id JOIN growers g ON g.id = grower_id"
    found = template(stores, f"SELECT count(*) FROM {tables} WHERE {condition}")
    assert found.parameters["x"].kind == kind
    assert stores.database.query(found.bind({"x": argument})).rows == [[count]]


@pytest.mark.parametrize(
    ("sql", "question", "message"),
    [
        ("DELETE FROM orders", "All", "must be one SELECT"),
        ("SELECT 1; SELECT 2", "All", "must be one SELECT"),
        ("SELECT (", "All", "does not parse"),
        ("SELECT $x", "All", "'All' has no {x}"),
        ("SELECT 1", "All {x}", "the SQL has no $x"),
        ("SELECT $x", "{x} or {x}", "has {x} twice"),
        ("SELECT ?", "All", "Give each parameter a name"),
    ],
)
def test_a_broken_query_is_refused(stores, sql, question, message):
    with pytest.raises(SenseError) as refusal:
        template(stores, sql, question)
    assert message in str(refusal.value)
