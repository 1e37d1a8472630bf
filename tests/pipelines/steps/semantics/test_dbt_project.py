"""A real dbt project, built by dbt. Its metrics through Sense must equal those of `mf query`."""

import csv
import json
import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from sense_runtime import open_pack

DBT = os.environ.get("SENSE_TEST_DBT", "")
pytestmark = pytest.mark.skipif(
    not DBT, reason="set SENSE_TEST_DBT to an environment with dbt-duckdb and dbt-metricflow"
)

# The command itself, without the group above it, which asks the package index for a newer version on every run.
MF_QUERY = """
import json, sys
from dbt_metricflow.cli.main import query
for arguments in json.load(sys.stdin):
    query.main(arguments, standalone_mode=False)
"""
PLAIN = ["revenue", "buyers", "paid_revenue", "basket", "billed"]
TIMED = [*PLAIN, "shipping", "revenue_change", "revenue_to_date", "recent_buyers"]
OF_LINES = ["revenue", "paid_revenue"]
REGION = "{{ Dimension('customer__region', entity_path=['order_id']) }}"
DAY = "{{ TimeDimension('metric_time', 'day') }}"
SPRING = {"time": {"gte": "2024-03-10", "lte": "2024-06-20"}}
# The metrics, Sense's `by` and `filter`, and then MetricFlow's `--group-by` and `--where`.
CASES = {
    "total": (PLAIN, [], {}, [], None),
    "day": (TIMED, ["day"], {}, ["metric_time__day"], None),
    "month": (TIMED, ["month"], {}, ["metric_time__month"], None),
    "column": (PLAIN, ["orders.status"], {}, ["order_id__status"], None),
    "one join": (["buyers"], ["customers.region"], {}, ["customer__region"], None),
    "two joins": (OF_LINES, ["customers.region"], {}, ["order_id__customer__region"], None),
    "computed": (PLAIN, ["order_id__is_shipped_free"], {}, ["order_id__is_shipped_free"], None),
    "both": (TIMED, ["quarter", "orders.status"], {}, ["metric_time__quarter", "order_id__status"], None),
    "value": (
        [*OF_LINES, "revenue_change", "revenue_to_date"],
        ["week"],
        {"customers.region": "L'Est"},
        ["metric_time__week"],
        f"{REGION} = 'L''Est'",
    ),
    "period": (TIMED, ["month"], SPRING, ["metric_time__month"], f"{DAY} between '2024-03-10' and '2024-06-20'"),
}


def run(program, *arguments, cwd, **options):
    done = subprocess.run([Path(DBT, "bin", program), *arguments], cwd=cwd, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def comparable(rows):
    def cell(value):
        text = "" if value is None else str(value).replace("T", " ").removesuffix(" 00:00:00")
        with suppress(ValueError):
            return f"{float(text):.9g}"
        return text

    return sorted([cell(value) for value in row] for row in rows)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = shutil.copytree(Path(__file__).with_name("dbt_shop"), tmp_path_factory.mktemp("dbt") / "shop")
    run("dbt", "run", cwd=folder)
    queries = [
        ["--metrics", ",".join(metrics), "--csv", f"target/{name}.csv"]
        + ["--group-by", ",".join(group)] * bool(group)
        + ["--where", where] * bool(where)
        for name, (metrics, _, _, group, where) in CASES.items()
    ]
    run("python", "-c", MF_QUERY, cwd=folder, input=json.dumps(queries))
    return folder


@pytest.fixture(scope="module")
def shop(project, write_pack, cli):
    pack = write_pack()
    (pack.folder / "pack.json").unlink()
    cli("init", project, "--out", pack.folder)
    drafted = json.loads((pack.folder / "pack.json").read_bytes())
    pack.write(sources=drafted["sources"], semantics=drafted["semantics"]).build()
    with open_pack(pack.folder) as engine:
        yield engine


@pytest.mark.parametrize("case", CASES)
def test_the_figures_are_those_of_mf_query(project, shop, case):
    metrics, by, conditions, _, _ = CASES[case]
    with (project / f"target/{case}.csv").open(newline="", encoding="utf-8") as file:
        header, *expected = csv.reader(file)
    found = shop.call("metrics", {"metrics": metrics, "by": by, "filter": conditions, "budget": 100_000}).data
    assert expected and header[len(by) :] == found["columns"][len(by) :] == metrics
    assert not found["truncated"] and comparable(found["rows"]) == comparable(expected)


def test_descriptions_and_relationships_come_from_the_manifests(shop):
    described = "".join(shop.call("describe", {"table": name}).text for name in ("customers", "orders"))
    assert "Everyone who has an account" in described and "What delivery was charged at" in described
    assert "customers.id" in described
