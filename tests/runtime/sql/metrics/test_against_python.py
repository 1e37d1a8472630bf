"""The `metrics` tool against the same figures worked out in plain Python, on random rows and random requests."""

import random
import statistics

import pytest

from tests.properties import seeded
from tests.runtime.sql.metrics.brute_force import FORMULAS, METRICS, SEGMENTS, TIMELESS, World, expected_row

# Reserved words, quotes, braces, dots, a comment, and names that the compiler gives to columns of its own.
HOSTILE = {
    "regions": "select",
    "buyers": "O'Neil; --",
    "goods": "month",
    "tags": "t {0}",
    "labels": "a b",
    "orders": "order",
    "lines": "orders_buyer_id",
    "visits": "밸브",
    "name": 'na"me',
    "status": "is_current",
    "fee": "year",
    "day": "from",
    "units": "{}",
    "price": "a.b",
    "minutes": "count_밸브",
    "kind": "month",
    "gross": "year",
    "fees": "is_current",
}
DIMENSIONS = [
    "regions.name",
    "buyers.name",
    "goods.kind",
    "tags.name",
    "orders.status",
    "lines.units",
    "visits.minutes",
]
FILTERS = {
    "regions.name": [{"prefix": "No"}, "South"],
    "orders.status": ["it's done", ["open", "%"]],
    "goods.price": [{"gte": 2}, {"gte": 1, "lte": 5}],
    "tags.name": [["red", "big"], "new"],
    "lines.units": [1, {"lte": 2}],
    "visits.minutes": [30],
}
SPANS = [
    ("2031-02-01", "2031-02-28", "month"),
    ("2031-04-01", "2031-06-30", "quarter"),
    ("2032-01-01", "2032-12-31", "year"),
]
PERIODS = ["day", "week", "month", "quarter", "year"]


def random_request(rng):
    """Also gives the unit of `previous`."""
    compare = rng.choice([None, None, "previous", "year_ago", "share", "running"])
    request = {
        "by": rng.sample(DIMENSIONS, rng.choice([1, 1, 2] if compare == "share" else [0, 1, 1, 2])),
        "filter": {name: rng.choice(FILTERS[name]) for name in rng.sample(list(FILTERS), rng.choice([0, 0, 1, 2]))},
        "segments": rng.sample(list(SEGMENTS), rng.choice([0, 0, 1, 1, 2])),
        "compare": compare,
    }
    unit = None
    if rng.random() < 0.3:
        first, last, unit = rng.choice(SPANS)
        request["filter"]["time"] = {"gte": first, "lte": last}
    if compare == "running" or (compare in ("previous", "year_ago") and not unit) or rng.random() < 0.3:
        request["by"].append(unit := rng.choice(PERIODS))
    names = [name for name in (*METRICS, *FORMULAS) if not (unit and name in TIMELESS)]
    return request | {"metrics": rng.sample(names, rng.randint(1, 3))}, unit


@pytest.fixture(scope="module", params=["plain", "hostile"])
def world(request, make_pack):
    world = World(len(request.param), HOSTILE if request.param == "hostile" else {})
    files, pack_json = world.pack()
    world.engine = make_pack(files, **pack_json)
    return world


def test_every_figure_is_the_one_that_python_gives(world):
    rng = random.Random(world.seed)
    compared = [check(world, *random_request(rng)) for _ in range(seeded(150).max_examples)]
    assert statistics.median(compared) > 1


def check(world, request, unit):
    """Returns how many figures were neither zero nor null."""
    arguments = request | {
        "metrics": list(map(world.name, request["metrics"])),
        "by": list(map(world.column, request["by"])),
        "filter": {world.column(name): condition for name, condition in request["filter"].items()},
    }
    data = world.engine.call("metrics", arguments | {"budget": 30_000}).data
    groups, figures = expected_row(world, request, unit)
    width = len(request["by"])
    rows = {tuple(row[:width]): row[width:] for row in data["rows"]}
    assert not data["truncated"] and len(rows) == len(data["rows"]) and groups <= rows.keys(), (
        f"{request}\n{data['sql']}"
    )
    for key, row in rows.items():
        for found, (expected, may_be_null) in zip(row, figures(key), strict=True):
            is_right = found == (None if expected is None else pytest.approx(expected))
            assert is_right or (found is None and may_be_null), f"{request}\n{key} {row} {expected}\n{data['sql']}"
    return sum(bool(value) for row in rows.values() for value in row)
