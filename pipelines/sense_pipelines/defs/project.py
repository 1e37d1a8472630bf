"""Adds packs to a Dagster project that is not Sense's own."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import dagster as dg

from sense_pipelines.defs.factory import pack_definitions
from sense_pipelines.defs.packs.tables import Dependency
from sense_pipelines.discovery import locate_pack
from sense_pipelines.maintenance.dagster_instance.reporting import dagster_name
from sense_runtime.errors import SenseError, suggest
from sense_runtime.pack.loading import load_pack


def add_packs(
    definitions: dg.Definitions,
    *packs: str | Path,
    prefix: str = "sense",
    deps: Mapping[str, Sequence[Dependency]] | None = None,
) -> dg.Definitions:
    """`definitions` with the assets, checks, jobs, schedules and sensors of these packs.

    A pack is a folder, a pack.json or a name. `prefix` starts each asset's key, and is part of every other name.
    `deps` maps `pack.source` to the project's assets that write that source. Each table follows the one that makes it.
    """
    if not isinstance(definitions, dg.Definitions):
        raise SenseError("add_packs takes a dagster.Definitions first, and then the packs.")
    if not re.fullmatch(r"[A-Za-z0-9_]+", prefix):
        raise SenseError(f"The prefix '{prefix}' must be letters, digits and underscores.")
    pack_files = [load_pack(locate_pack(os.fspath(pack))) for pack in packs]
    sources = [f"{file.pack.name}.{source}" for file in pack_files for source in file.pack.sources]
    deps = deps or {}
    for name in deps:
        if name not in sources:
            raise SenseError(f"deps names '{name}', which is no source of these packs. {suggest(name, sources)}")
    groups: dict[str, dg.Definitions] = {}
    for file in pack_files:
        upstream = {source: deps.get(f"{file.pack.name}.{source}", ()) for source in file.pack.sources}
        if (name := dagster_name(file.pack.name)) in groups:
            raise SenseError(f"{file.path} has the name of another pack, '{file.pack.name}'.")
        groups[name] = pack_definitions(file, prefix=prefix, upstream=upstream)
    return dg.Definitions.merge(definitions, *groups.values())
