"""Ossie and Snowflake models become native definitions."""

import csv
import io
import os
from collections import defaultdict

import pytest

from scripts.demo_postgres import pinned_script
from sense_pipelines.sources.fetch.pinned import Pin
from sense_runtime import SenseError
from sense_runtime.pack.semantics import Semantics

DATA = {
    "data/plots.csv": "no,owner,area\n1,Ada,10\n2,Bo,30\n3,Cy,60\n",
    "data/picks.csv": "id,bed,at,kg,waste\n"
    "1,1,2030-06-01 08:00,5,1\n2,1,2030-06-30 18:00,7,0\n3,2,2030-07-02 09:00,8,4\n",
}
SNOWFLAKE = """
name: garden
tables:
  - name: harvests
    base_table: {database: D, schema: S, table: PICKS}
    synonyms: [crop, 2030, no]
    time_dimensions: [{name: picked_on, expr: '"AT"', data_type: DATE, description: When it was picked}]
    dimensions:
      - {name: plot_number, expr: bed}
      - {name: spoiled, expr: waste > 0}
      - {name: size, expr: "IFF(kg > 6, 'big', 'small')"}
    facts:
      - {name: weight, expr: kg, default_aggregation: sum, synonyms: [yield]}
      - {name: loss, expr: waste, default_aggregation: sum}
      - {name: kept, expr: weight - loss}
      - {name: secret, expr: kg * 2, default_aggregation: sum, access_modifier: private_access}
    metrics:
      - {name: big_weight, expr: "SUM(IFF(size = 'big', secret, 0)) / 2"}
      - {name: picks, expr: COUNT(*)}
      - {name: closing, expr: SUM(kg), non_additive_dimensions: [{dimension: picked_on}]}
      - {name: broken, expr: SUM(no_such_function(kg))}
    filters: [{name: by_ada, expr: "plots.gardener = 'Ada'"}]
  - name: plots
    base_table: {database: D, schema: S, table: PLOTS}
    dimensions: [{name: gardener, expr: owner}]
    metrics: [{name: land, expr: SUM(area)}]
  - {name: sheds, base_table: {database: D, schema: S, table: SHEDS}}
relationships:
  - {left_table: harvests, right_table: plots, relationship_columns: [{left_column: plot_number, right_column: no}]}
metrics: [{name: picks_per_area, expr: harvests.picks / plots.land}]
verified_queries:
  - question: What did each gardener keep in June?
    sql: |
      SELECT gardener, SUM(h.kept) FROM __harvests h JOIN plots ON plot_number = no
      WHERE picked_on BETWEEN '2030-06-01' AND DATEADD(day, 29, '2030-06-01'::DATE) GROUP BY 1;
  - {question: "How many sheds are there?", sql: SELECT COUNT(*) FROM sheds}
"""
OSSIE = """
semantic_model:
  - name: garden
    datasets:
      - name: harvests
        source: d.s.picks
        ai_context: Free text
        fields: [{name: weight, expression: {dialects: [{dialect: ANSI_SQL, expression: kg}]}}]
      - {name: plots, source: d.s.plots, description: From Ossie, ai_context: {synonyms: [allotment]}}
      - {name: recent, source: SELECT * FROM picks}
    metrics:
      - name: density
        expression: {dialects: [{dialect: BIGQUERY, expression: "SAFE_DIVIDE(SUM(harvests.weight), MAX(plots.area))"}]}
      - {name: land, expression: {dialects: [{dialect: ANSI_SQL, expression: MIN(plots.area)}]}}
      - {name: cube, expression: {dialects: [{dialect: MDX, expression: "[Measures].[kg]"}]}}
"""
FILES = DATA | {"snow.yaml": SNOWFLAKE, "ossie.yml": OSSIE}
SOURCES = {"garden": {"type": "tables", "path": "data"}}
SEMANTICS = {
    "import": ["snow.yaml", "ossie.yml"],
    "tables": {"Plots": {"description": "From pack.json", "synonyms": ["bed"]}},
    "metrics": {"loss": {"table": "picks", "sql": "max(waste)"}},
}

real_packs = pytest.mark.skipif(
    not os.environ.get("SENSE_TEST_REAL_PACKS"), reason="downloads public data; set SENSE_TEST_REAL_PACKS=1"
)


@pytest.fixture(scope="module")
def garden(make_pack):
    return make_pack(FILES, sources=SOURCES, semantics=SEMANTICS)


def test_each_metric_has_the_figure_that_its_model_means(garden):
    expected = {"weight": 20, "kept": 15, "big_weight": 15, "land": 100, "picks_per_area": 0.03, "loss": 4}
    expected["density"] = 20 / 60
    [row] = garden.call("metrics", {"metrics": list(expected)}).data["rows"]
    assert row == pytest.approx(list(expected.values()))


def test_filters_relationships_and_time_dimensions_carry_over(garden):
    found = garden.call("metrics", {"metrics": ["weight"], "by": ["month"], "segments": ["by_ada", "spoiled"]})
    assert found.data["rows"] == [["2030-06-01", 5]]


def test_a_verified_query_runs_on_the_logical_fields(garden):
    assert garden.call("nl2sql", {"question": "What did each gardener keep in June?"}).data["rows"] == [["Ada", 11]]


def test_pack_json_comes_first_and_what_is_left_out_is_listed(write_pack, run_steps):
    work = run_steps(write_pack(FILES, sources=SOURCES, semantics=SEMANTICS), "garden", "tables", "semantics")
    step = work.output("semantics")
    merged = Semantics.model_validate_json((step.folder / "semantics.json").read_bytes())
    plots, picks = merged.tables["Plots"], merged.tables["picks"]
    assert (plots.description, plots.synonyms) == ("From pack.json", ["bed", "allotment"])
    assert (picks.time, picks.synonyms) == ("at", ["harvests", "crop", "2030", "no"])
    assert plots.columns["owner"].synonyms == ["gardener"] and "secret" not in merged.metrics
    reasons = {note.split("'")[1]: note for note in step.record.report.notes}
    expected = {
        "sheds": "no such table",
        "harvests.broken": "no_such_function",
        "harvests.size": "computed",
        "harvests.loss": "pack.json",
        "How many sheds are there?": "reads 'sheds'",
        "closing": "non_additive_dimensions",
        "recent": "is a query",
        "land": "earlier import",
        "cube": "no expression in",
    }
    assert reasons.keys() == expected.keys()
    assert [name for name, words in expected.items() if words not in reasons[name]] == []


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("target/semantic_manifest.json", None, "there is no file .* Run `dbt parse`"),
        ("a.yaml", "tables: [", "a.yaml is not valid YAML"),
        ("a.json", "{", "a.json is not valid JSON"),
        ("a.yml", "semantic_models: []", "a.yml is none of these: .* name target/semantic_manifest.json"),
        ("a.yaml", "tables: [{base_table: {}}]", "not a valid Snowflake semantic model: tables.0.name: is required"),
    ],
)
def test_a_file_that_cannot_be_read_stops_the_build(write_pack, run_steps, name, text, message):
    pack = write_pack(DATA | ({name: text} if text else {}), sources=SOURCES, semantics={"import": [name]})
    with pytest.raises(SenseError, match=message):
        run_steps(pack, "garden", "tables", "semantics")


@real_packs
def test_snowflakes_own_example_gives_the_figures_of_its_files(make_pack, monkeypatch):
    monkeypatch.setenv("SENSE_MIRROR", os.environ.get("SENSE_TEST_MIRROR", ""))
    base = (
        "https://raw.githubusercontent.com/Snowflake-Labs/sfguide-getting-started-with-cortex-analyst/"
        "03ddff9acacca3432cd82aa7de0384454faf0772/"
    )
    pins = {
        "revenue_timeseries.yaml": "e6933eb5c69710811ce0b2cca5599bab165256fe09f5a1145e205a21a6fcf275",
        "data/daily_revenue.csv": "2a3b5201219c81308213b7beafddb769f815b81df9fea17f3399b1668e7f0a20",
        "data/product.csv": "d874f344344495beb7f507cec73d13f2342041cde892c84f60989904c087c0f8",
    }
    files = {name: pinned_script(Pin(base + name, sha256, {})) for name, sha256 in pins.items()}
    pack = make_pack(files, sources=SOURCES, semantics={"import": ["revenue_timeseries.yaml"]})
    days = list(csv.DictReader(io.StringIO(files["data/daily_revenue.csv"])))
    profits = defaultdict(float)
    for day in days:
        profits[int(day["Product_id"])] += float(day["REVENUE"]) - float(day["COGS"])
    found = pack.call("metrics", {"metrics": ["daily_profit"], "by": ["product.product_id"]}).data["rows"]
    assert {row[0]: row[-1] for row in found} == pytest.approx(profits)
    costs = [float(day["COGS"]) for day in days if day["DATE"].startswith("2023-12")]
    rows = pack.call("nl2sql", {"question": "daily cumulative expenses in 2023 dec"}).data["rows"]
    assert len(rows) == len(costs) == 31 and rows[0] == ["2023-12-31", pytest.approx(sum(costs))]
