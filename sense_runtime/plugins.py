"""Loads commands, tools, source readers and embedders from entry points, whether they are built in or not."""

import sys
from collections.abc import Hashable
from functools import lru_cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, Literal

from sense_runtime.errors import SenseError, suggest

DISTRIBUTION = "sense-packs"

Kind = Literal["commands", "tools", "sources", "embedders"]


def installed(kind: Kind) -> dict[str, EntryPoint]:
    """The entry points of a kind by name, with none of them imported.

    A plug-in keeps its name against Sense's own, so that what a later release adds cannot change a pack's meaning.
    """
    return dict(_scan(kind, tuple((folder, _modified(folder)) for folder in sys.path)))


@lru_cache(maxsize=16)
def _scan(kind: Kind, import_path: Hashable) -> dict[str, EntryPoint]:
    """Reads every installed package's metadata. Installing one changes its folder's time, and so `import_path`."""
    found: dict[str, EntryPoint] = {}
    for entry in entry_points(group=f"sense.{kind}"):
        if entry.name not in found or _is_own(found[entry.name]):
            found[entry.name] = entry
    return found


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
    return entry.dist is not None and entry.dist.name == DISTRIBUTION
