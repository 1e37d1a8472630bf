"""The sources of a pack that `sense init` is writing, and its notes for the user."""

import os
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sense_pipelines.sources.names import unused_name
from sense_runtime.pack.model import RESERVED_SOURCES

_NAME_CHARS = 60


@dataclass
class Draft:
    folder: Path
    """Where the pack will lie."""
    sources: dict[str, dict[str, Any]] = field(default_factory=dict)
    imports: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    """Environment variables that the sources refer to, and that the user has yet to set."""

    def free_name(self, wanted: str, default: str) -> str:
        return valid_name(wanted, default, {*self.sources, *RESERVED_SOURCES})

    def add_files(self, wanted: str, kind: str, path: Path, **keys: Any) -> None:
        source = {"type": kind, "path": self.written(path)} | {key: value for key, value in keys.items() if value}
        self.sources[self.free_name(wanted, kind)] = source

    def add_import(self, path: Path) -> None:
        self.imports = list(dict.fromkeys([*self.imports, self.written(path)]))

    def written(self, path: Path) -> str:
        """The path as pack.json will have it: relative if it is beside the pack, so that the two can move together."""
        is_near = path.is_relative_to(self.folder.parent) and self.folder.parent != self.folder.parent.parent
        return (Path(os.path.relpath(path, self.folder)) if is_near else path).as_posix()


def valid_name(wanted: str, default: str, taken: Collection[str] = ()) -> str:
    """A valid name for a pack or source, as near to `wanted` as can be."""
    latin = unicodedata.normalize("NFKD", wanted).encode("ascii", "ignore").decode().lower()
    return unused_name(re.sub(r"[^a-z0-9]+", "_", latin).strip("_")[:_NAME_CHARS] or default, taken)
