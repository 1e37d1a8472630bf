import pytest

from sense_runtime import SenseError
from sense_runtime.engine.pack import leased_build
from sense_runtime.pack.semantics import Semantics
from sense_runtime.sql.compiler.statements import compile_query
from sense_runtime.sql.query import Output, Query
from sense_runtime.sql.schema import schema_of
from sense_runtime.sql.semantics.model import SemanticModel


@pytest.fixture
def total(ferries):
    def run(**spec):
        metrics = {"m": spec if "formula" in spec else {"table": "trips"} | spec}
        metrics |= {"n": {"table": "trips", "sql": "count(*)"}, "loop": {"formula": "m + 1"}}
        model = SemanticModel(schema_of(build.stores), Semantics.model_validate({"metrics": metrics}))
        query = Query((Output(model.metric("m").expression),), keeps_unmatched=True)
        return build.stores.database.query(compile_query(query, model.schema).sql).rows[0][0]

    with leased_build(ferries) as build:
        yield run


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"sql": "SUM(Fare) -- in soles"}, 150),
        ({"sql": "mean(fare)"}, 37.5),
        ({"sql": "count(DISTINCT crew.name)"}, 3),
        ({"sql": "count(DISTINCT city)"}, 3),
        ({"sql": "sum(fare) FILTER (WHERE status = 'done') - max(fare)"}, 50),
        ({"sql": "sum(CASE WHEN status IN ('{}', 'it''s off') THEN fare END)"}, 20),
        ({"sql": "sum(fare) / count_if(fare > 99)"}, None),
        ({"sql": "arg_max(status, fare)"}, "done"),
        ({"sql": "sum(fare)", "where": "(fare < 15 OR fare > 50) AND NOT destination IS NULL"}, 10),
        ({"sql": "sum(fare)", "where": "fare > (SELECT avg(fare) FROM trips)"}, 120),
        ({"sql": "sum(fare)", "where": "EXISTS (SELECT 1 FROM repairs r WHERE r.port_id = trips.origin)"}, 70),
        ({"sql": "sum(fare)", "where": "repairs.cost > 8"}, 40),
        ({"formula": "round(10 / (N - 1), 1)"}, 3.3),
    ],
)
def test_a_definition_gives_its_figure(total, spec, expected):
    assert total(**spec) == expected


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"table": "trip", "sql": "count(*)"}, "There is no table 'trip'. Did you mean 'trips'?"),
        ({"sql": "sum(far)"}, "has no column 'far'. Did you mean 'fare'?"),
        ({"sql": "fare"}, "must be inside an aggregate"),
        ({"sql": "sum(fare) + id"}, "must be inside an aggregate"),
        ({"sql": "sum(max(fare))"}, "is an aggregate, where a value of one row is needed"),
        ({"sql": "sum(fare) OVER ()"}, "cannot hold a window"),
        ({"sql": "percentile_cont(0.9) WITHIN GROUP (ORDER BY fare)"}, "quantile_cont(column, 0.9)"),
        ({"sql": "sum(repairs.cost)"}, "Define the metric on 'repairs'"),
        ({"sql": "sum(fare"}, "is not an SQL expression"),
        ({"sql": "sum(fare); DROP TABLE trips"}, "is not an SQL expression"),
        ({"sql": "SELECT sum(fare) FROM trips"}, "is not an SQL expression"),
        ({"sql": "count(*)", "where": "sum(fare) > 1"}, "is an aggregate"),
        ({"sql": "count(*)", "where": "weather.sky = 'rain'"}, "No keys lead from 'trips' to 'weather'"),
        ({"formula": "sum(fare)"}, "arithmetic on other metrics"),
        ({"formula": "n / lop"}, "There is no metric 'lop'. Did you mean 'loop'?"),
        ({"formula": "loop * 2"}, "defined by itself: m → loop → m"),
    ],
)
def test_a_broken_definition_is_named_with_its_cause(total, spec, message):
    with pytest.raises(SenseError, match=r"^semantics\.metrics\.m: ") as refusal:
        total(**spec)
    assert message in str(refusal.value)
