"""The `tables` asset and an asset for each table. They share one op, since keys are decided among all tables."""

import warnings
from collections.abc import Iterator, Sequence

import dagster as dg

from sense_pipelines.build import publish
from sense_pipelines.build.cache import StepResult
from sense_pipelines.build.step import Step
from sense_pipelines.build.workspace import Workspace
from sense_pipelines.defs.assets import metadata
from sense_pipelines.defs.assets.base import Materialized, asset_options
from sense_pipelines.defs.packs.group import MANY_TABLES, PackGroup
from sense_pipelines.defs.resources.privacy import for_history, materialized_step
from sense_pipelines.defs.resources.storage import StorageParam
from sense_pipelines.sources.definitions.files import IMPORTS
from sense_runtime.artifacts.catalog import Table

_Event = Materialized | dg.AssetMaterialization
_VERSION_TAG = "dagster/data_version"


def table_assets(group: PackGroup, step: Step, sources: Sequence[dg.AssetKey]) -> dg.AssetsDefinition:
    options = asset_options(group, step.name, step.kind, step.description)
    resources = options.pop("resource_defs")
    each = [
        dg.AssetSpec(
            group.table_key(table),
            deps=[group.source_key(table), *makers],
            description=group.describe(f"The table {table}, as the pack serves it."),
            group_name=group.name if len(group.tables) <= MANY_TABLES else f"{group.name}_tables",
            kinds={step.kind},
            skippable=True,
        )
        for table, makers in group.tables.items()
    ]
    whole = dg.AssetSpec(deps=[*sources, *(spec.key for spec in each)], skippable=bool(each), **options)

    def load(context: dg.AssetExecutionContext, sense_storage: StorageParam) -> Iterator[_Event]:
        with sense_storage.workspace(context, group, step.name) as work:
            with publish.recording_stamp(work, IMPORTS):  # The tables are the first step to read the imports.
                result = step.run(work)
            events = list(_table_events(context, group, work, result))
            summary = materialized_step(context, result, metadata.of_step(result, work))
            new_inputs = _provenance_of_new_tables(group, work)
        yield from events
        if whole.key in context.selected_asset_keys:
            yield dg.MaterializeResult(whole.key, summary.metadata, data_version=summary.data_version, tags=new_inputs)

    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):  # For `resource_defs`.
        name = whole.key.to_python_identifier()
        return dg.multi_asset(name=name, specs=[*each, whole], can_subset=True, resource_defs=resources)(load)


def _provenance_of_new_tables(group: PackGroup, work: Workspace) -> dict[str, str]:
    """Without these tags, `tables` would be out of date as soon as the tables that it has just loaded became assets."""
    tags: dict[str, str] = {}
    for table in work.catalog.tables:
        if table.id.lower() not in group.tables:
            key = group.table_key(table.id).to_user_string()
            tags |= {f"dagster/input_data_version/{key}": table.version, f"dagster/input_event_pointer/{key}": "NULL"}
    return tags


def _table_events(
    context: dg.AssetExecutionContext, group: PackGroup, work: Workspace, result: StepResult
) -> Iterator[_Event]:
    """A table that is no asset yet is recorded too, so that it has a history once the definitions are loaded again.

    Of many tables, those that have not changed are skipped, unless a check waits for them.
    """
    keys, selected = {table.id: group.table_key(table.id) for table in work.catalog.tables}, context.selected_asset_keys
    latest = context.instance.get_latest_materialization_events(keys.values())
    checked = {table.id for name in work.pack.expectations for table in work.catalog.named(name)}

    def is_due(table: Table) -> bool:
        recorded = event.asset_materialization if (event := latest.get(keys[table.id])) else None
        # `gc` redacts the record of a run whose build it removes.
        tags = recorded.tags if recorded and "dagster/column_schema" in recorded.metadata else None
        is_changed = (tags or {}).get(_VERSION_TAG) != table.version
        if keys[table.id] in selected:
            return is_changed or table.id in checked or len(selected) <= MANY_TABLES + 1
        return is_changed and table.id.lower() not in group.tables

    for table, details in metadata.of_tables(result, filter(is_due, work.catalog.tables)):
        shown = for_history(context, details)
        if (key := keys[table.id]) in selected:
            yield dg.MaterializeResult(key, shown, data_version=dg.DataVersion(table.version))
        else:
            yield dg.AssetMaterialization(key, None, shown, tags={_VERSION_TAG: table.version})
