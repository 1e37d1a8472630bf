"""The assets of a build: the sources, one for each entry of the step table, the candidate and the release."""

from collections.abc import Sequence

import dagster as dg

from sense_pipelines.build import publish
from sense_pipelines.build.candidate import seal
from sense_pipelines.build.step import Step, fetch_source
from sense_pipelines.build.step_table import STEPS
from sense_pipelines.build.workspace import CANDIDATE, end_run
from sense_pipelines.defs.assets import metadata
from sense_pipelines.defs.assets.base import Materialized, pack_asset
from sense_pipelines.defs.assets.changes import changes_since_live
from sense_pipelines.defs.assets.sharded import sharded_asset
from sense_pipelines.defs.assets.tables import table_assets
from sense_pipelines.defs.execution.cluster import broker_url
from sense_pipelines.defs.freshness import freshness_policy
from sense_pipelines.defs.packs.group import PackGroup
from sense_pipelines.defs.packs.tables import Dependency
from sense_pipelines.defs.resources.privacy import materialized, materialized_step
from sense_pipelines.defs.resources.storage import StorageParam
from sense_pipelines.maintenance.caches import changes_file
from sense_pipelines.maintenance.dagster_instance.reporting import RELEASE, release_metadata
from sense_runtime.artifacts.layout import TABLES
from sense_runtime.artifacts.manifest import read_manifest
from sense_runtime.pack.loading import PackFile


def build_assets(group: PackGroup) -> list[dg.AssetsDefinition]:
    sources = [_source(group, name, group.upstream.get(name, ())) for name in group.outline.sources]
    return [*sources, *(_step(group, step) for step in STEPS.values()), _candidate(group), _release(group)]


def _source(group: PackGroup, name: str, deps: Sequence[Dependency]) -> dg.AssetsDefinition:
    @pack_asset(group, asset := f"sources/{name}", deps, "file")
    def _(context: dg.AssetExecutionContext, sense_storage: StorageParam) -> Materialized:
        """The source's files, hashed and cached. A pinned file must have its SHA-256."""
        with sense_storage.workspace(context, group, asset) as work, publish.recording_stamp(work, name):
            result = fetch_source(work, name)
            return materialized_step(context, result, metadata.of_source(result))

    return _


def _step(group: PackGroup, step: Step) -> dg.AssetsDefinition:
    sources = [f"sources/{name}" for name, kinds in group.outline.sources.items() if step.reads in kinds]
    deps = [group.key(name) for name in [*sources, *step.inputs]]
    if step.name == TABLES:
        return table_assets(group, step, deps)
    if step.sharding and broker_url():
        return sharded_asset(group, step, step.sharding, deps)

    @pack_asset(group, step.name, deps, step.kind, step.description)
    def _(context: dg.AssetExecutionContext, sense_storage: StorageParam) -> Materialized:
        with sense_storage.workspace(context, group, step.name) as work:
            result = step.run(work)
            return materialized_step(context, result, metadata.of_step(result, work))

    return _


def _candidate(group: PackGroup) -> dg.AssetsDefinition:
    @pack_asset(group, CANDIDATE, [*map(group.key, STEPS)], "file")
    def _(context: dg.AssetExecutionContext, sense_storage: StorageParam) -> Materialized:
        """The sealed build, with the SHA-256 of every file, and how it differs from the live one."""
        with sense_storage.workspace(context, group, CANDIDATE) as work:
            manifest = seal(work)
            shown = changes_since_live(work) | metadata.build(manifest) | {"folder": work.candidate_folder}
            return materialized(context, shown, manifest.id, changes_file(work.pack.name, manifest.id))

    return _


def _release(group: PackGroup) -> dg.AssetsDefinition:
    policy = freshness_policy(group.pack.pack) if isinstance(group.pack, PackFile) else None

    @pack_asset(group, RELEASE, [group.key(CANDIDATE)], "file", freshness_policy=policy)
    def _(context: dg.AssetExecutionContext, sense_storage: StorageParam) -> Materialized:
        """The live build, swapped in once every check has passed."""
        with sense_storage.workspace(context, group, RELEASE) as work:
            _, changed = publish.release(work)
            manifest = read_manifest(work.candidate_folder)
            end_run(work.pack.name, context.run.run_id)
        sense_storage.collect_after_release(work)
        return materialized(context, release_metadata(manifest, changed) | metadata.build(manifest), manifest.id)

    return _
