"""The release asset's metadata, and how a build that a rollback or a pull made live is reported to Dagster."""

from typing import TYPE_CHECKING, Any

from sense_pipelines.maintenance.dagster_instance.storage import configured_home, open_instance
from sense_runtime.artifacts.manifest import Manifest, read_manifest
from sense_runtime.releases.pointers import build_folder, live_pointer

if TYPE_CHECKING:
    from dagster import DagsterInstance

RELEASE = "release"


def dagster_name(name: str) -> str:
    """A pack's or source's name where Dagster allows no hyphen."""
    return name.replace("-", "_")


def build_metadata(manifest: Manifest) -> dict[str, Any]:
    tools = ", ".join(manifest.tools)
    return {"build": manifest.id, **manifest.counts.model_dump(), "bytes": manifest.size, "tools": tools}


def release_metadata(manifest: Manifest, changed: bool) -> dict[str, Any]:
    return build_metadata(manifest) | {"changed": changed, "serve with": f"sense serve {manifest.pack.name}"}


def report_live_build(name: str) -> None:
    """Make the pack's `release` asset show its live build, if there is a history."""
    if configured_home().is_dir():
        with open_instance() as instance:
            show_live_build(instance, name)


def show_live_build(instance: "DagsterInstance", name: str) -> None:
    import dagster as dg

    if (live := live_pointer(name)) is None:
        return
    keys = [key for key in instance.get_asset_keys() if list(key.path[-2:]) == [dagster_name(name), RELEASE]]
    for key, event in instance.get_latest_materialization_events(keys).items():
        shown = event.asset_materialization.metadata if event and event.asset_materialization else {}
        # In another project the key has a prefix, and only the metadata tells it from an asset of the project's own.
        if "serve with" in shown and shown["build"].value != live.build:
            metadata = release_metadata(read_manifest(build_folder(name, live.build)), changed=True)
            how = "Made live by a rollback, a pull, or a build that is not in this history."
            tags = {"dagster/data_version": live.build}
            instance.report_runless_asset_event(dg.AssetMaterialization(key, how, metadata, tags=tags))
