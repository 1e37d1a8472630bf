"""Packs inside a Dagster project that has its own assets, jobs, executor and resources."""

import dagster as dg
import pytest

from sense_pipelines import add_packs
from sense_runtime import SenseError, open_pack


class Warehouse(dg.IOManager):
    def handle_output(self, context, obj):
        raise TypeError("This takes only data frames.")

    def load_input(self, context):
        raise LookupError("Nothing is stored here.")


@pytest.fixture
def shop(write_pack):
    return write_pack(name="my-shop", sources={"notes": {"type": "documents", "path": "a.md"}}, schedule="0 2 * * *")


@pytest.fixture
def project(shop):
    @dg.asset(key=["my_shop", "tables"], group_name="my_shop")
    def export() -> None:
        shop.write({"a.md": "Exported tonight."})

    return dg.Definitions(
        [export],
        jobs=[dg.define_asset_job("build_my_shop", [export])],
        resources={"io_manager": Warehouse(), "sense_home": "theirs", "cache": "theirs"},
        executor=dg.multiprocess_executor,
    )


def test_a_pack_builds_beside_the_projects_own_definitions_and_changes_none(project, shop):
    merged = add_packs(project, shop.folder, deps={"my-shop.notes": [dg.AssetKey(["my_shop", "tables"])]})
    dg.Definitions.validate_loadable(merged)
    assert merged.resources == project.resources
    graph = merged.resolve_asset_graph()
    assert graph.all_group_names == {"my_shop", "sense_my_shop"}
    source = graph.get(dg.AssetKey(["sense", "my_shop", "sources", "notes"]))
    assert source.parent_keys == {dg.AssetKey(["my_shop", "tables"])}
    names = [definition.name for definition in (*merged.schedules, *merged.sensors)]
    assert names == ["build_sense_my_shop_schedule", "build_sense_my_shop_on_change"]
    own, added = map(merged.resolve_job_def, ("build_my_shop", "build_sense_my_shop"))
    assert (own.executor_def.name, added.executor_def.name) == ("multiprocess", "in_process")

    shop.write({"a.md": "Exported tonight."})
    assert added.execute_in_process().success
    with open_pack("my-shop") as engine:
        assert engine.call("read", {"id": "a.md"}).data["text"] == "Exported tonight."


def test_packs_that_are_added_one_by_one_share_their_resource_in_a_job_of_the_projects(project, shop, write_notes):
    merged = add_packs(add_packs(project, shop.folder), write_notes().folder, prefix="more")
    everything = dg.Definitions.merge(merged, dg.Definitions(jobs=[dg.define_asset_job("everything")]))
    assert "sense_storage" in everything.resolve_job_def("everything").required_resource_keys


@pytest.mark.parametrize(
    ("more", "options", "message"),
    [
        (lambda shop: [shop.folder / "none"], {}, "There is no pack.json"),
        (lambda shop: [shop.folder], {}, "has the name of another pack"),
        (lambda shop: [], {"prefix": "a-b"}, "letters, digits and underscores"),
        (lambda shop: [], {"deps": {"my-shop.note": ["x"]}}, "Did you mean 'my-shop.notes'"),
    ],
)
def test_a_mistake_is_named(project, shop, more, options, message):
    with pytest.raises(SenseError, match=message):
        add_packs(project, shop.folder, *more(shop), **options)
