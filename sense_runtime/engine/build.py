"""One open build: its stores, its router and its tools."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from sense_runtime.artifacts.manifest import (
    BUILD_FORMAT,
    MANIFEST_FILE,
    Counts,
    DamagedError,
    FileEntry,
    Manifest,
    damaged_files,
    read_manifest,
)
from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError, repair_advice, suggest
from sense_runtime.pack.embedder import EmbedderIdentity
from sense_runtime.pack.model import Settings
from sense_runtime.releases.leases import Lease
from sense_runtime.routing.router import Router
from sense_runtime.sql.sandbox import Sandbox
from sense_runtime.state.store import StateStore
from sense_runtime.tools.ask import Ask
from sense_runtime.tools.describe import Describe
from sense_runtime.tools.loading import load_tools
from sense_runtime.tools.metrics import Metrics
from sense_runtime.tools.navigation import NAVIGATION_TOOLS
from sense_runtime.tools.protocol import Tool
from sense_runtime.tools.read import Read
from sense_runtime.tools.sql import Sql


class ManifestHeader(BaseModel):
    """The manifest fields that opening a build needs. The others grow with the number of source files."""

    format: int
    id: str
    pack: Settings
    embedder: EmbedderIdentity
    counts: Counts
    tools: list[str]
    files: dict[str, FileEntry]
    definitions: int = 0


def read_header(folder: Path) -> ManifestHeader:
    with suppress(OSError, ValidationError):
        header = ManifestHeader.model_validate_json((folder / MANIFEST_FILE).read_bytes())
        if header.format <= BUILD_FORMAT:
            return header
    # The full reader says what is wrong.
    return ManifestHeader.model_validate(read_manifest(folder), from_attributes=True)


class Build:
    def __init__(self, folder: Path, state: StateStore) -> None:
        self.folder = folder
        self.damage = ""
        """Why calls are refused, where the build was found to be damaged after it went into service."""
        self._lease = Lease(folder)
        try:
            self._open(folder, state)
        except BaseException:
            self._lease.close()
            raise

    @cached_property
    def manifest(self) -> Manifest:
        return read_manifest(self.folder)

    def is_at(self, folder: Path) -> bool:
        return folder == self.folder and self._lease.is_current()

    def verify(self, *, by_hash: bool) -> None:
        files = self.manifest.files if by_hash else self.header.files
        if damaged := damaged_files(self.folder, files, by_hash=by_hash):
            name = self.header.pack.name
            raise DamagedError(
                f"The build {self.header.id} of '{name}' is damaged: "
                f"{damaged[0]} is missing or has changed. {repair_advice(name)}"
            )

    def close(self) -> None:
        self.stores.close()
        self._lease.close()

    def _open(self, folder: Path, state: StateStore) -> None:
        self.header = header = read_header(folder)
        self.verify(by_hash=False)
        artifacts = {path.name: path for path in folder.iterdir()}
        self.stores = Stores(artifacts, header.pack, header.embedder, Sandbox, state)
        self.data_tools = load_tools(header.tools, header.pack)
        self.router = Router(self.stores, self.data_tools)
        tools: list[Tool[Any]] = [Ask(self.router), *self.data_tools]
        tools += [Metrics()] if header.definitions else []
        tools += [Sql()] if header.counts.tables else []
        tools += [Describe(lambda: self.manifest), Read(), *NAVIGATION_TOOLS]
        self.tools = {tool.name: tool for tool in tools}
        if len(self.tools) < len(tools):
            raise SenseError(f"A plug-in tool has the name of one of Sense's own: {', '.join(header.pack.tools)}.")

    def tool(self, name: str) -> Tool[Any]:
        if name not in self.tools:
            raise SenseError(f"The pack '{self.header.pack.name}' has no tool '{name}'. {suggest(name, self.tools)}")
        return self.tools[name]
