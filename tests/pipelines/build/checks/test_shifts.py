import json

import pytest

from sense_pipelines.build.checks.shifts import no_gross_shift
from sense_runtime.errors import SenseError
from sense_runtime.releases.pointers import live_pointer

SOURCES = {"shop": {"type": "tables", "path": "data"}}
METRICS = {"metrics": {"stock_value": {"table": "parts", "sql": "sum(price)"}}}
GOLD = [
    {"question": "What is the total price of the parts?", "sql": "SELECT sum(price) FROM parts"},
    {"question": "How many parts are there?", "sql": "SELECT count(*) FROM parts"},
]
PARTS = "id,name,price,maker\n1,Anvil,120,Ada\n2,Bellows,45,Bo\n3,Chisel,18,Ada\n"
IN_CENTS = "id,name,price,maker\n1,Anvil,12000,Ada\n2,Bellows,4500,Bo\n3,Chisel,1800,Ada\n"
NO_MAKER = "id,name,price\n1,Anvil,120\n2,Bellows,45\n3,Chisel,18\n"
NULL_MAKER = "id,name,price,maker\n1,Anvil,120,\n2,Bellows,45,\n3,Chisel,18,\n"


@pytest.fixture(scope="module")
def shop(write_pack):
    files = {"data/parts.csv": PARTS, "gold.json": json.dumps({"sets": {"gold": GOLD}})}
    pack = write_pack(files, sources=SOURCES, semantics=METRICS)
    pack.release()
    return pack


@pytest.mark.parametrize(
    ("parts", "cause", "allowing"),
    [
        (IN_CENTS, "price has had its values multiplied by 100.", {"mayShift": ["Parts.pr*"]}),
        (NO_MAKER, "maker is gone.", {"maxLoss": 1}),
        (NULL_MAKER, "maker is null in 3 of 3 rows, up from 0.", {"mayShift": ["shop.parts.maker"]}),
    ],
)
def test_a_gross_shift_stops_the_release_unless_the_pack_allows_it(shop, run_steps, parts, cause, allowing):
    live = live_pointer(shop.name).build
    with pytest.raises(SenseError, match=f"^The column shop.parts.{cause}\nIf the change is meant.*--accept-loss"):
        shop.write({"data/parts.csv": parts}, mayShift=[], maxLoss=0.5).release()
    assert live_pointer(shop.name).build == live
    assert no_gross_shift.evaluate(run_steps(shop.write(**allowing))).passed


def test_an_excluded_column_is_not_gone(shop, run_steps):
    narrowed = {"shop": SOURCES["shop"] | {"exclude": ["parts.maker"]}}
    shop.write({"data/parts.csv": PARTS}, sources=narrowed, mayShift=[], maxLoss=0.5)
    assert no_gross_shift.evaluate(run_steps(shop)).passed


def test_diff_explains_a_stopped_build_and_then_the_accepted_one(shop, cli, sense_home):
    live = live_pointer(shop.name).build
    shop.write({"data/parts.csv": IN_CENTS, "data/bins.csv": "bin\n7\n"}, sources=SOURCES, mayShift=[], maxLoss=0.5)
    cli("build", shop.name, fails="multiplied by 100")
    text = cli("diff", shop.name)
    assert text.startswith(f"{shop.name}: from build {live} (live) to build ")
    for line in (
        "What is the total price of the parts? The answer has 18300 in place of 183.",
        "stock_value went from 183 to 18,300 (+9,900.0%).",
        "shop.bins was added, with 1 row.",
        "shop.parts.price changed in 3 of 3 rows compared; went from median 45 (quartiles 18 and 120) to median 4,500",
        "shop:parts.csv was changed.",
    ):
        assert f"\n- {line}" in text
    assert "How many" not in text

    cli("build", shop.name, "--accept-loss")
    forward = cli("diff", shop.folder, "--json")
    assert (forward["before"], forward["after"]) == (live, live_pointer(shop.name).build)
    assert "divided by 100" in cli("diff", shop.name, forward["after"][:8], live[:8])
    assert "No difference" in cli("diff", shop.name, forward["after"])

    def history_quotes_old_prices():
        return any(b"quartiles 18 and 120" in file.read_bytes() for file in sense_home.glob("dagster/**/*.db*"))

    assert history_quotes_old_prices()
    cli("gc", shop.name, "--keep", 0)
    assert not history_quotes_old_prices()
