import json
import subprocess
import sys

import pytest

from sense_runtime import SenseError
from sense_runtime.artifacts.catalog import Catalog
from sense_runtime.artifacts.dbt import read_dbt_projects

ODD = "{{ 7 * 7 }}' OR ''='"


def model(name, alias, entities, dimensions=(), measures=(), time=None):
    return {
        "name": name,
        "node_relation": {"database": "prod_secret", "schema_name": "marts", "alias": alias},
        "defaults": {"agg_time_dimension": time},
        "entities": [{"name": entity, "type": kind, "expr": column} for entity, kind, column in entities],
        "dimensions": [{"name": one, "type": "categorical", "expr": sql} for one, sql in dimensions]
        + [{"name": time, "type": "time", "type_params": {"time_granularity": "day"}}] * bool(time),
        "measures": [{"name": one, "agg": function, "expr": sql} for one, function, sql in measures],
        "config": {"meta": {"owner": "prod_secret"}},
    }


def metric(name, kind="simple", label=None, **parameters):
    return {"name": name, "label": label, "type": kind, "type_params": parameters or {"measure": {"name": name}}}


SEMANTIC_MANIFEST = {
    "semantic_models": [
        model("boats", "boats", [("boat", "primary", "hull")], [("is_big", "berths > 4")]),
        model(
            "hires",
            "hires",
            [("hire", "primary", "id"), ("boat", "foreign", "vessel")],
            measures=[
                ("fees", "sum", "zeroifnull(fee)"),
                ("hirers", "count_distinct", "hirer"),
                ("tips", "sum", "tip"),
            ],
            time="day",
        ),
        model("fuel", "fuel", [("fill", "primary", "id")], measures=[("litres", "sum", "litres")], time="day"),
    ],
    "metrics": [
        metric("fees", label="Takings"),
        *map(metric, ("hirers", "tips", "litres")),
        metric("fee_per_hirer", "ratio", numerator={"name": "fees"}, denominator={"name": "hirers"}),
        metric("fee_per_litre", "ratio", numerator={"name": "fees"}, denominator={"name": "litres"}),
        metric("last_fees", "derived", expr="fees", metrics=[{"name": "fees", "offset_window": "1 month"}]),
        metric("fees_to_date", "cumulative", measure={"name": "fees"}, cumulative_type_params={"period_agg": "last"}),
    ],
    "project_configuration": {
        "time_spines": [
            {
                "node_relation": {"schema_name": "marts", "alias": "days"},
                "primary_column": {"name": "date_day", "time_granularity": "day"},
            }
        ]
    },
}
MANIFEST = {
    "metadata": {"dbt_schema_version": "v12", "adapter_type": "snowflake", "generated_at": "today"},
    "nodes": {
        "boats": {
            "resource_type": "model",
            "name": "boats",
            "description": "The fleet",
            "columns": {
                "berths": {"name": "berths", "description": "How many it sleeps"},
                "home": {
                    "name": "home",
                    "constraints": [{"type": "foreign_key", "to": "ref('quays')", "to_columns": ["n"]}],
                },
            },
        },
        "test": {
            "resource_type": "test",
            "name": "relationships_hires",
            "test_metadata": {
                "name": "relationships",
                "kwargs": {
                    "model": "{{ get_where_subquery(ref('hires')) }}",
                    "column_name": "hirer",
                    "to": "source('crm', 'people')",
                    "field": "n",
                },
            },
        },
    },
}
FILES = {
    "data/boats.csv": f"hull,name,berths,home\n7,Avocet,2,1\n8,Bittern,6,2\n9,{ODD},8,2\n",
    "data/quays.csv": "n,town\n1,Wells\n2,Cley\n",
    "data/people.csv": "n,name\n5,Ada\n6,Bo\n",
    "data/hires.csv": "id,vessel,hirer,day,fee\n1,7,5,2030-01-05,10\n2,8,5,2030-01-20,30\n3,8,6,2030-03-02,60\n"
    "4,9,6,2031-01-05,100\n",
    "target/semantic_manifest.json": json.dumps(SEMANTIC_MANIFEST),
    "target/manifest.json": json.dumps(MANIFEST),
}
SEMANTICS = {
    "import": ["target/semantic_manifest.json"],
    "segments": {"small": {"table": "boats", "where": "berths < 7"}, "cheap": {"table": "hires", "where": "fee < 20"}},
    "metrics": {
        "own_sum": {"table": "hires", "sql": "sum(fee)"},
        "hire_count": {"table": "hires", "sql": "count(*)"},
        "mean_fee": {"formula": "fees / hire_count"},
    },
}
PACK = {"sources": {"yard": {"type": "tables", "path": "data"}}, "semantics": SEMANTICS}
STEPS = ("yard", "tables", "semantics")


@pytest.fixture(scope="module")
def yard(make_pack):
    return make_pack(FILES, **PACK)


@pytest.mark.parametrize(
    ("arguments", "rows"),
    [
        ({"metrics": ["fees", "fee_per_hirer", "hire_count", "mean_fee"]}, [[200, 100, 4, 50]]),
        ({"metrics": ["fees"], "by": ["boats.name"], "order": "-fees", "limit": 2}, [[ODD, 100], ["Bittern", 90]]),
        (
            {"metrics": ["fees", "hire_count"], "by": ["boat__is_big"], "order": "fees"},
            [[False, 10, 1], [True, 190, 3]],
        ),
        ({"metrics": ["hirers"], "by": ["year"]}, [[2030, 2], [2031, 1]]),
        ({"metrics": ["fees"], "filter": {"boats.name": ODD}}, [[100]]),
        ({"metrics": ["fees"], "filter": {"boat__is_big": False}}, [[10]]),
        ({"metrics": ["fees", "hirers"], "segments": ["small", "cheap"]}, [[10, 1]]),
        # No semantic model has this table.
        ({"metrics": ["fees"], "filter": {"quays.town": "Cley", "time": {"lte": "2030"}}}, [[90]]),
        (
            {"metrics": ["fees_to_date"], "by": ["metric_time__month"], "limit": 3},
            [["2030-01-01", 40], ["2030-02-01", 40], ["2030-03-01", 100]],
        ),
    ],
)
def test_a_dbt_metric_takes_the_arguments_of_a_native_one(yard, arguments, rows):
    assert yard.call("metrics", arguments).data["rows"] == rows


@pytest.mark.parametrize(
    ("compare", "by"),
    [
        ("previous", "month"),
        ("year_ago", "month"),
        ("year_ago", "week"),
        ("year_ago", "day"),
        ("share", "year"),
        ("running", "day"),
    ],
)
def test_a_comparison_is_that_of_the_same_native_metric(yard, compare, by):
    found, expected = (
        yard.call("metrics", {"metrics": [name], "by": [by], "compare": compare}).data["rows"]
        for name in ("fees", "own_sum")
    )
    assert len(found) > 1 and found == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metrics": ["fees"], "by": ["quays.town"]}, "do not lead from the metric 'fees' to yard.quays.town"),
        ({"metrics": ["last_fees"]}, "time offset in input metrics. However, group-by"),
        ({"metrics": ["hirers"], "by": ["month"], "compare": "running"}, "running total must be defined in dbt"),
        ({"metrics": ["fees"], "by": ["year", "month"], "compare": "previous"}, "cannot be compared by year"),
    ],
)
def test_what_dbt_cannot_compute_is_refused(yard, arguments, message):
    with pytest.raises(SenseError, match=message):
        yard.call("metrics", arguments)


@pytest.mark.parametrize(
    ("question", "last_cells"),
    [("What were the takings in 2030?", [100]), ("fees of Bittern", [90]), ("fee per hirer by year", [50, 100])],
)
def test_a_question_reaches_a_dbt_metric(yard, question, last_cells):
    found = yard.call("nl2sql", {"question": question}).data
    assert [row[-1] for row in found["rows"]] == last_cells and "_dbt" in found["sql"]


def test_metricflow_is_loaded_only_for_a_dbt_metric(yard):
    script = f"""
import sys
from sense_runtime import open_pack
with open_pack({yard.name!r}) as pack:
    for arguments in ({{}}, {{"metrics": ["hire_count"]}}, {{"metrics": ["fees"]}}):
        pack.call("metrics", arguments)
        print("metricflow" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["False", "False", "True"], "")


def test_the_build_has_the_keys_and_lists_what_it_left_out(write_pack, run_steps):
    semantics = SEMANTICS | {"metrics": {"hirers": {"table": "hires", "sql": "count(hirer)"}}}
    work = run_steps(write_pack(FILES, **PACK | {"semantics": semantics}), *STEPS)
    catalog = Catalog.model_validate_json((work.output("tables").folder / "catalog.json").read_bytes())
    keys = {(*key.columns, key.table, *key.references) for table in catalog.tables for key in table.foreign_keys}
    assert keys == {("vessel", "yard.boats", "hull"), ("hirer", "yard.people", "n"), ("home", "yard.quays", "n")}
    step = work.output("semantics")
    assert set(read_dbt_projects(step.folder)[0].metrics) == {"fees", "fee_per_hirer", "last_fees", "fees_to_date"}
    notes = "\n".join(step.record.report.notes)
    assert "table 'fuel'. The pack has no such table." in notes and "metric 'litres', 'fee_per_litre'." in notes
    assert "metric 'tips'. The pack has no column 'tip'" in notes and "metric 'hirers'. pack.json" in notes
    assert "time spine, days" in notes and "2030 to 2031" in notes
    stored = "".join(file.read_text("utf-8") for file in step.folder.glob("*.json"))
    assert "How many it sleeps" in stored and "prod_secret" not in stored


def test_a_change_runs_again_only_the_steps_that_it_bears_on(write_pack, run_steps):
    pack = write_pack(FILES, **PACK)

    def fingerprints(old="", new=""):
        work = run_steps(pack.write({"target/manifest.json": json.dumps(MANIFEST).replace(old, new)}), *STEPS)
        return [work.output(name).fingerprint for name in STEPS[1:]]

    tables, semantics = fingerprints()
    assert fingerprints("today", "tomorrow") == [tables, semantics]
    described = fingerprints("The fleet", "Our boats")
    assert described[0] == tables and described[1] != semantics
    assert fingerprints('"hirer"', '"fee"')[0] != tables
