"""A pack in a `dg` project, downstream of assets that name their tables as dbt's do."""

from datetime import timedelta
from textwrap import dedent

import dagster as dg
import pytest
from dagster.components.testing import create_defs_folder_sandbox

from sense_pipelines import PackComponent, add_packs
from sense_pipelines.defs.packs import group
from sense_pipelines.defs.packs.tables import asset_name
from sense_runtime.releases.pointers import is_built

MODELS = """
    import dagster as dg, duckdb

    NAMES = {"fct_orders": "Orders", "staging": "stg_orders"}

    @dg.multi_asset(specs=[dg.AssetSpec(key, metadata={"dagster/table_name": f"w.main.{NAMES[key]}"}) for key in NAMES])
    def models():
        with duckdb.connect(FILE) as database:
            for name in NAMES.values():
                database.execute(f"CREATE TABLE {name} AS SELECT n AS id, n * 2 AS amount FROM range(3) t(n)")
"""
POSITIVE = {"orders": [{"type": "expect_column_values_to_be_between", "kwargs": {"column": "amount", "min_value": 0}}]}


def shown(result):
    events = result.get_asset_materialization_events()
    return {event.asset_key.to_user_string(): event.materialization.metadata for event in events}


def test_one_run_makes_the_models_and_then_the_pack_whose_tables_follow_their_models(write_pack):
    sources = {"w": {"type": "duckdb", "path": "w.duckdb", "exclude": ["stg_*"]}}
    pack = write_pack(sources=sources, expectations=POSITIVE, maxAgeHours=8)
    attributes = {"pack": str(pack.folder), "upstream": {"w": "models"}}
    with create_defs_folder_sandbox() as sandbox:
        (models := sandbox.defs_folder_path / "models").mkdir()
        (models / "assets.py").write_text(dedent(MODELS).replace("FILE", repr(str(pack.folder / "w.duckdb"))))
        written = {"type": "sense_pipelines.PackComponent", "attributes": attributes}
        sandbox.scaffold_component(PackComponent, "shop", {"pack": str(pack.folder)}, defs_yaml_contents=written)
        with sandbox.build_all_defs() as definitions:
            graph = definitions.resolve_asset_graph()
            result = definitions.resolve_implicit_global_asset_job_def().execute_in_process()

    def node(name):
        return graph.get(dg.AssetKey(["sense", pack.name, *name.split("/")]))

    table = node("tables/w/orders")
    assert table.parent_keys == {dg.AssetKey("fct_orders"), node("sources/w").key}
    assert node("tables").parent_keys == {table.key, node("sources/w").key}
    assert node("release").freshness_policy.fail_window.to_timedelta() == timedelta(hours=8)
    assert is_built(pack.name)
    details = shown(result)[table.key.to_user_string()]
    assert details["dagster/row_count"].value == 3
    assert [column.name for column in details["dagster/column_schema"].value.columns] == ["id", "amount"]
    checked = {(one.asset_key, one.passed) for one in result.get_asset_check_evaluations() if "exp" in one.check_name}
    assert checked == {(table.key, True), (node("tables").key, True)}


def test_of_many_tables_only_the_changed_ones_are_recorded_again(write_pack, monkeypatch):
    monkeypatch.setattr("sense_pipelines.defs.assets.tables.MANY_TABLES", 1)
    monkeypatch.setattr(group, "MANY_TABLES", 1)
    files = {f"data/{name}.csv": "id\n1\n" for name in ("a", "b", "gone")}
    pack, instance = (
        write_pack(files, sources={"s": {"type": "tables", "path": "data"}}),
        dg.DagsterInstance.ephemeral(),
    )

    def tables_recorded():
        job = add_packs(dg.Definitions(), pack.folder).resolve_job_def(f"build_sense_{pack.name}")
        recorded = shown(job.execute_in_process(instance=instance))
        assert f"sense/{pack.name}/release" in recorded
        return sorted(key.rpartition("/")[2] for key in recorded if "/tables/" in key)

    assert tables_recorded() == ["a", "b", "gone"]
    (pack.folder / "data/gone.csv").unlink()
    pack.write({"data/b.csv": "id\n2\n", "data/new.csv": "id\n1\n"})
    assert tables_recorded() == ["b", "new"]


def test_a_query_follows_what_it_reads_and_other_schemas_are_left_out(write_pack):
    source = {"type": "postgres", "dsn": "host=h", "schemas": ["marts"], "include": ["orders"]}
    pack = write_pack(sources={"w": source | {"queries": {"Big": "SELECT * FROM marts.lines"}}})
    relations = ("marts.orders", "staging.orders", "marts.lines")
    models = [dg.AssetSpec(name.split("."), metadata={"dagster/table_name": f"db.{name}"}) for name in relations]
    graph = add_packs(dg.Definitions(models), pack.folder, deps={f"{pack.name}.w": models}).resolve_asset_graph()
    made = {model.key.to_user_string(): {key.path[-1] for key in graph.get(model.key).child_keys} for model in models}
    assert made == {"marts/orders": {"w", "orders"}, "staging/orders": {"w"}, "marts/lines": {"w", "big"}}


def test_tables_with_any_names_get_keys_that_dagster_takes_and_tells_apart():
    names = ["order items", "order_items", "order-items", "order__items", "_x", "x", "x_", "注文", "顧客", "a/b", "a.b"]
    keys = [dg.AssetKey(asset_name(f"s.{name}").split("/")) for name in names]
    assert len(dg.multi_asset(name="all", specs=[*map(dg.AssetSpec, keys)])(lambda: None).keys) == len(names)
    assert keys[1].path == ["tables", "s", "order_items"]


@pytest.mark.parametrize(
    ("cron", "hours"), [("0 2 * * *", 48), ("*/5 9-17 * * 1-5", 128), ("@hourly", 2), (None, None)]
)
def test_a_scheduled_release_is_overdue_after_twice_the_longest_gap(write_notes, cron, hours):
    pack = write_notes(schedule=cron)
    graph = add_packs(dg.Definitions(), pack.folder).resolve_asset_graph()
    policy = graph.get(dg.AssetKey(["sense", pack.name, "release"])).freshness_policy
    assert (policy and policy.fail_window.to_timedelta() / timedelta(hours=1)) == hours
