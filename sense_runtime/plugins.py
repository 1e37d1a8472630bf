"""Entry points: the one door for commands, tools, source readers and embedders, built in or not."""

from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal

from sense_runtime.errors import SenseError, suggest

DISTRIBUTION = "sense-packs"

Kind = Literal["commands", "tools", "sources", "embedders"]


def installed(kind: Kind) -> dict[str, EntryPoint]:
    """The entry points of a kind by name, with none of them imported."""
    return {entry.name: entry for entry in entry_points(group=f"sense.{kind}")}


def built_in(kind: Kind) -> list[str]:
    return sorted(name for name, entry in installed(kind).items() if entry.dist and entry.dist.name == DISTRIBUTION)


def load(kind: Kind, name: str) -> Any:
    entries = installed(kind)
    if name not in entries:
        raise SenseError(
            f"No installed package provides '{name}' under the entry point 'sense.{kind}'. {suggest(name, entries)}"
        )
    return entries[name].load()
