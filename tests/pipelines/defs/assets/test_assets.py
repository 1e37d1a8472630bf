from dataclasses import replace

import dagster as dg
import pytest
from dagster._core.definitions.data_version import CachingStaleStatusResolver
from dagster._core.loader import LoadingContextForTest

from sense_pipelines.build.checks.base import Check, CheckResult
from sense_pipelines.build.step import Step
from sense_pipelines.build.step_table import STEPS
from sense_pipelines.definitions import defs
from sense_pipelines.defs.factory import pack_definitions
from sense_runtime.errors import SenseError
from sense_runtime.releases.pointers import build_folder, is_built

UNIQUE_NAMES = {"sheds": [{"type": "expect_column_values_to_be_unique", "kwargs": {"column": "name"}}]}


def short(key):
    return "/".join(key.path[1:])


def test_the_asset_graph_and_its_blocking_checks(write_farm):
    graph = pack_definitions(write_farm(expectations=UNIQUE_NAMES).load()).resolve_asset_graph()
    assert {short(node.key): {short(key) for key in node.parent_keys} for node in graph.asset_nodes} == {
        "sources/stock": set(),
        "sources/docs": set(),
        "sources/facts": set(),
        "tables": {"sources/stock", "sources/facts"},
        "chunks": {"sources/docs"},
        "embeddings": {"chunks"},
        "index": {"chunks", "embeddings"},
        "graph": {"sources/facts", "tables", "chunks"},
        "rows": {"tables", "chunks", "graph"},
        "semantics": {"tables"},
        "lexicons": {"tables", "chunks", "index", "graph", "rows", "semantics"},
        "candidate": {"tables", "chunks", "embeddings", "index", "graph", "rows", "semantics", "lexicons"},
        "release": {"candidate"},
    }
    assert {key.name: short(key.asset_key) for key in graph.asset_check_keys if graph.get_check_spec(key).blocking} == {
        "every_row_loaded": "tables",
        "no_table_emptied": "tables",
        "expectations_sheds": "tables",
        "every_source_has_text": "chunks",
        "vectors_match_passages": "index",
        "search_finds_nearest": "index",
        "engine_holds_edges": "graph",
        "files_match_manifest": "candidate",
        "no_data_collapsed": "candidate",
        "no_gross_shift": "candidate",
    }


def job_of(pack):
    return pack_definitions(pack.load()).resolve_job_def(f"build_{pack.name}")


def test_assets_show_counts_schema_preview_and_time(farm):
    events = job_of(farm).execute_in_process().get_asset_materialization_events()
    shown = {short(event.asset_key): event.step_materialization_data.materialization.metadata for event in events}
    for name in ("tables", "chunks", "embeddings"):
        assert shown[name]["dagster/row_count"].value == 3
    columns = shown["tables"]["dagster/column_schema"].value.columns
    assert [column.name for column in columns] == ["sheds.id", "sheds.name", "sheds.opened"]
    assert "| 1 | North |" in shown["tables"]["preview"].value
    assert "Grease the valve" in shown["chunks"]["preview"].value
    assert "| North | HOLDS | Pump |" in shown["graph"]["preview"].value
    assert "| 1 | North |" in shown["tables/stock/sheds"]["preview"].value
    for name in shown.keys() - {"candidate", "release", "tables/stock/sheds"}:
        assert {"preview", "seconds to make"} <= shown[name].keys()


def test_no_asset_is_out_of_date_once_the_tables_of_a_first_build_have_assets(write_farm):
    farm = write_farm()
    with dg.DagsterInstance.ephemeral() as instance:
        assert job_of(farm).execute_in_process(instance=instance).success
        graph = pack_definitions(farm.load()).resolve_asset_graph()
        resolver = CachingStaleStatusResolver(instance, graph, LoadingContextForTest(instance))
        assert "tables/stock/sheds" in map(short, graph.get_all_asset_keys())
        assert [cause.reason for key in graph.get_all_asset_keys() for cause in resolver.get_stale_causes(key)] == []


def test_one_entry_in_the_table_gives_a_step_its_asset_its_check_and_its_folder(farm, monkeypatch):
    def build(step, out, report):
        (out / "read.txt").write_text(step.inputs["tables"].parent.parent.name)

    step = Step(name="extra", description="More.", kind="file", inputs=["tables"], build=build, code="json")
    refusal = Check("refusal", "Fails.", lambda work: CheckResult(False, "Not this one."), every_run=True)
    monkeypatch.setitem(STEPS, "extra", replace(step, checks=[refusal]))
    graph = pack_definitions(farm.load()).resolve_asset_graph()
    node = graph.get(dg.AssetKey([farm.name, "extra"]))
    assert ({*map(short, node.parent_keys)}, {*map(short, node.child_keys)}) == ({"tables"}, {"candidate"})
    with pytest.raises(SenseError, match=r"Nothing was released.\nNot this one"):
        farm.build()
    STEPS["extra"] = step
    assert (build_folder(farm.name, farm.build().manifest.id) / "extra/read.txt").read_text() == "tables"


def test_release_alone_does_not_get_past_a_failing_check(write_farm, run_steps):
    pack = write_farm(expectations=UNIQUE_NAMES)
    run_steps(pack)
    result = job_of(pack).execute_in_process(
        asset_selection=[dg.AssetKey([pack.name, "release"])], raise_on_error=False
    )
    (failure,) = result.get_step_failure_events()
    assert "values to be unique, but 2 of 3 rows failed" in failure.step_failure_data.user_failure_data.description
    assert not is_built(pack.name)


def test_a_source_shows_the_size_of_its_files(farm):
    result = job_of(farm).execute_in_process(asset_selection=[dg.AssetKey([farm.name, "sources", "docs"])])
    (event,) = result.get_asset_materialization_events()
    shown = event.step_materialization_data.materialization.metadata
    assert shown["bytes"].value == sum(file.stat().st_size for file in (farm.folder / "docs").iterdir())
    assert "| valve.md | 37 |" in shown["preview"].value


def test_without_a_choice_the_shipped_packs_are_shown(tmp_path, monkeypatch):
    monkeypatch.setenv("SENSE_HOME", str(tmp_path))
    assert {"demo", "chinook", "contoso", "rustc_dev_guide"} <= defs().resolve_asset_graph().all_group_names
