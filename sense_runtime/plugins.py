"""Loads commands, tools, source readers and embedders from entry points, whether they are built in or not."""

import sys
from collections.abc import Hashable
from functools import lru_cache
from importlib.metadata import Distribution, EntryPoint, entry_points
from pathlib import Path
from typing import Any, Literal, get_args

from sense_runtime.errors import SenseError, suggest

DISTRIBUTION = "sense-packs"

Kind = Literal["commands", "tools", "sources", "embedders"]


def installed(kind: Kind) -> dict[str, EntryPoint]:
    """The entry points of a kind by name, with none of them imported.

    A plug-in keeps its name against Sense's own, so that what a later release adds cannot change a pack's meaning.
    """
    found: dict[str, EntryPoint] = {}
    for entry in _scan(tuple((folder, _modified(folder)) for folder in sys.path)):
        if entry.group == f"sense.{kind}" and (entry.name not in found or _is_own(found[entry.name])):
            found[entry.name] = entry
    return found


@lru_cache(maxsize=4)
def _scan(import_path: Hashable) -> list[EntryPoint]:
    """Reads every installed package's metadata. Installing one changes its folder's time, and so `import_path`."""
    every = entry_points()
    return [entry for kind in get_args(Kind) for entry in every.select(group=f"sense.{kind}")]


def has_foreign(*kinds: Kind) -> bool:
    """Whether any other package provides one of these kinds."""
    return not all(_is_own(entry) for kind in kinds for entry in installed(kind).values())


def built_in(kind: Kind) -> list[str]:
    return sorted(name for name, entry in installed(kind).items() if _is_own(entry))


def load(kind: Kind, name: str) -> Any:
    entries = installed(kind)
    if name not in entries:
        raise SenseError(
            f"No installed package provides '{name}' under the entry point 'sense.{kind}'. {suggest(name, entries)}"
        )
    return entries[name].load()


def _modified(folder: str) -> int | None:
    try:
        return Path(folder).stat().st_mtime_ns
    except OSError:
        return None


def _is_own(entry: EntryPoint) -> bool:
    return entry.dist is not None and _name(entry.dist) == DISTRIBUTION


@lru_cache(maxsize=16)
def _name(distribution: Distribution) -> str:
    """Each look at it would parse the package's metadata again."""
    return distribution.name
