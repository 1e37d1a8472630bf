import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client

from sense_runtime import SenseError
from sense_runtime.server.protocol import create_server
from tests.properties import NUMBERS, ODD_TEXTS, seeded


def call(engine, *metrics, **arguments):
    return engine.call("metrics", {"metrics": list(metrics), **arguments}).data


def test_no_arguments_list_the_definitions_and_describe_shows_them_too(ferries):
    listed = ferries.call("metrics")
    assert "takings = sum(fare) of trips -- Before tax. Also called sales" in listed.text
    assert [one["name"] for one in listed.data["segments"]] == ["done"]
    assert listed.data["verified_queries"][0]["questions"] == ["Ports of {land}"]
    assert ferries.call("describe").data["metrics"] == listed.data["metrics"]
    table = ferries.call("describe", {"table": "trips"})
    assert "One row per sailing. Also called voyage. Its time is left_on." in table.text
    assert "In soles. Also called ticket price" in table.text
    assert [one["name"] for one in table.data["metrics"]] == ["takings", "trip_count", "mean_fare"]


@pytest.mark.anyio
async def test_it_is_listed_only_with_definitions_and_within_the_tokens_of_its_group(ferries, plant):
    async with Client(create_server([plant], "data")) as client:
        assert "metrics" not in {tool.name for tool in (await client.list_tools()).tools}
    async with Client(create_server([plant, ferries], "data")) as client:
        tools = (await client.list_tools()).tools
    assert {"metrics", "knowledge_graph"} <= {tool.name for tool in tools}
    assert sum(len((one.name + one.description + json.dumps(one.input_schema)).encode()) for one in tools) <= 4 * 1_800


def test_the_sql_is_what_a_person_would_write_and_the_notes_name_each_definition(ferries):
    data = call(ferries, "Sales", "mean_fare", by="month", segments=["done"], filter={"time": "2031-Q1"})
    assert data["sql"] == (
        "SELECT date_trunc('month', left_on)::DATE AS month, SUM(fare) AS takings, "
        "SUM(fare) / NULLIF(COUNT(*), 0) AS mean_fare FROM trips "
        "WHERE status = 'done' AND left_on BETWEEN '2031-01-01' AND '2031-03-31' GROUP BY month ORDER BY month"
    )
    assert (data["rows"], data["status"]) == ([["2031-01-01", 10, 10], ["2031-03-01", 40, 40]], "found")
    assert data["notes"] == [
        "takings is defined as sum(fare) of trips.",
        "mean_fare is defined as takings / trip_count.",
        "trip_count is defined as count(*) of trips.",
        "done is defined as trips where status = 'done'.",
        "The time is trips.left_on.",
    ]


def test_order_and_limit(ferries):
    assert call(ferries, "takings", by=["crew.name"], limit=2)["rows"] == [["Bo", 90], ["Ada", 40]]
    data = call(ferries, "takings", "trip_count", by=["crew.name"], order="trip_count, -crew.name")
    assert (data["columns"], [row[0] for row in data["rows"]]) == (
        ["name", "takings", "trip_count"],
        ["Cy", "Ada", "Bo"],
    )


def test_of_two_keys_to_a_table_it_says_which_it_took_and_takes_the_other_by_name(ferries):
    usual = call(ferries, "takings", by=["lands.name"])
    assert usual["rows"] == [["Peru", 110], ["Chile", 40]]
    assert "by the key trips.origin. For another, name 'lands.name via trips.destination'." in usual["notes"][-1]
    both = call(ferries, "takings", by=["lands.name via trips.origin", "lands.name via trips.destination"])
    assert both["rows"] == [["Peru", None, 80], ["Chile", "Peru", 40], ["Peru", "Peru", 20], ["Peru", "Chile", 10]]
    assert call(ferries, "takings", filter={"crew.name via crew.boss_id": "Ada"})["rows"] == [[110]]
    arrivals = call(ferries, "port_count", by=["trips.status via trips.destination"])
    assert arrivals["rows"] == [["done", 2], ["it's off", 1]]


def test_a_segment_keeps_to_its_own_keys_where_the_metric_has_a_shorter_way(make_pack):
    files = {
        "t/towns.csv": "id,name\n1,Ayr\n2,Bath\n",
        "t/shops.csv": "id,town_id\n1,1\n2,2\n",
        "t/sales.csv": "id,shop_id,town_id,paid\n1,1,2,5\n2,2,1,7\n",
    }
    keys = {"shops": {"town_id": "towns.id"}, "sales": {"town_id": "towns.id", "shop_id": "shops.id"}}
    source = {"type": "tables", "path": "t", "tables": {name: {"foreignKeys": one} for name, one in keys.items()}}
    semantics = {
        "metrics": {"paid": {"table": "sales", "sql": "sum(paid)"}},
        "segments": {"in_ayr": {"table": "shops", "where": "towns.name = 'Ayr'"}},
    }
    data = call(make_pack(files, sources={"s": source}, semantics=semantics), "paid", by=["name"], segments=["in_ayr"])
    assert data["rows"] == [["Bath", 5]] and "'name via shops.town_id'" in data["notes"][-1]


@pytest.mark.parametrize(
    ("metric", "arguments", "note", "status"),
    [
        ("upkeep", {"by": ["year"]}, "The time is repairs.booked_on, which is a guess", "partial"),
        ("upkeep", {"by": ["trips.status"]}, "the groups overlap", "found"),
        ("takings", {"filter": {"trips.status": "Done"}}, "has the status 'Done'. Did you mean 'done'?", "partial"),
        ("hires", {"segments": ["done"]}, "A row of crew is done if one of its rows in trips is.", "found"),
    ],
)
def test_an_assumption_is_noted(ferries, metric, arguments, note, status):
    data = call(ferries, metric, **arguments)
    assert any(note in one for one in data["notes"]) and data["status"] == status


def test_a_comparison_moves_a_filter_on_the_column_of_times_and_works_on_years(ferries):
    arguments = {"filter": {"trips.left_on": {"gte": "2031-04", "lte": "2031-04"}}, "compare": "previous"}
    assert call(ferries, "takings", **arguments)["rows"] == [[80, 40, 1]]
    assert call(ferries, "hires", by=["year"], compare="year_ago")["rows"] == [[2001, 1, None, None], [2002, 2, 1, 1]]


@pytest.mark.parametrize(
    ("metrics", "arguments", "advice"),
    [
        (["takngs"], {}, "no metric 'takngs'. Did you mean 'takings'?"),
        ([], {"by": ["month"]}, "at least one metric. Choose from: hires"),
        (["takings"], {"segments": ["dome"]}, "Did you mean 'done'?"),
        (
            ["takings"],
            {"by": ["weather.sky"]},
            "no keys lead from trips to weather. Use a column of trips, crew, lands",
        ),
        (["takings"], {"filter": {"sky": "rain"}}, "'takings' cannot reach 'sky'"),
        (["takings"], {"by": ["ports.cty"]}, "Did you mean 'city'?"),
        (["takings"], {"by": ["name"]}, "Use one of: crew.name, lands.name"),
        (["takings"], {"by": ["months"]}, "Did you mean 'month'?"),
        (["takings"], {"by": ["ports.city via trips.fare"]}, "'trips.fare' is no foreign key"),
        (["takings", "port_count"], {"by": ["ports.city via trips.destination"]}, "one at a time"),
        (["port_count"], {"by": ["month"]}, "'port_count' has no time"),
        (["hires"], {"filter": {"time": "2002-03"}}, "holds only years"),
        (["takings"], {"filter": {"time": "2031-13"}}, "is no time"),
        (["takings"], {"filter": {"trips.fare": "1; --"}}, "holds numbers"),
        (["takings"], {"filter": {"trips.fare": {"gt": 1}}}, "Did you mean 'gte'?"),
        (["takings"], {"compare": "previous"}, "compare needs a period"),
        (["takings"], {"compare": "running", "by": ["crew.name"]}, "needs a period"),
        (["takings"], {"compare": "share"}, "groups in `by`"),
        (["takings"], {"order": "-upkeep"}, "no column of the result"),
    ],
)
def test_a_mistake_is_refused_with_what_would_work(ferries, metrics, arguments, advice):
    with pytest.raises(SenseError) as refusal:
        call(ferries, *metrics, **arguments)
    assert advice in str(refusal.value)


@seeded(40)
@given(value=ODD_TEXTS.filter(lambda text: "\0" not in text) | NUMBERS | st.just("' OR 1=1 --"))
def test_a_value_is_only_ever_a_literal(ferries, value):
    assert call(ferries, "takings", filter={"trips.status": [value, "it's off"]})["rows"] == [[20]]
