"""What all of a pack's assets have in common: their key, group and resource."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import dagster as dg

from sense_pipelines.defs.packs.group import PackGroup
from sense_pipelines.defs.packs.tables import Dependency
from sense_pipelines.defs.resources.storage import RESOURCES

Materialized = dg.MaterializeResult[Any]


def asset_options(group: PackGroup, name: str, kind: str, description: str | None) -> dict[str, Any]:
    return {
        "key": group.key(name),
        "group_name": group.name,
        "kinds": {kind},
        "description": group.describe(description),
        "resource_defs": RESOURCES,
    }


def pack_asset(
    group: PackGroup, name: str, deps: Sequence[Dependency], kind: str, description: str | None = None, **more: Any
) -> Callable[[Callable[..., Materialized]], dg.AssetsDefinition]:
    """`dg.asset` for one of a pack's assets. The description defaults to the function's docstring."""

    def decorate(function: Callable[..., Materialized]) -> dg.AssetsDefinition:
        options = asset_options(group, name, kind, description or function.__doc__)
        with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):  # For `resource_defs`.
            asset: dg.AssetsDefinition = dg.asset(deps=deps, **options, **more)(function)
        return asset

    return decorate
