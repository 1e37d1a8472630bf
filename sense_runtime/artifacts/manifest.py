"""A build's manifest: what it was made from, what it holds, and the hash of every file."""

import json
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, Field, ValidationError

from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError
from sense_runtime.hashing import files_under, hash_file
from sense_runtime.pack.base import explain
from sense_runtime.pack.embedder import EmbedderIdentity
from sense_runtime.pack.model import Settings
from sense_runtime.text.budget import counted

BUILD_FORMAT = 1
MANIFEST_FILE = "manifest.json"

ModelT = TypeVar("ModelT", bound=BaseModel)
PackId = Annotated[str, Field(pattern=r"^[0-9a-z]{0,32}$")]
"""Distinguishes packs that have had the same name. It is empty until a second pack takes the name."""


class FileEntry(BaseModel):
    sha256: str
    bytes: int


class SourceEntry(BaseModel):
    type: str
    provides: str
    """`tables`, `documents` or `triples`."""
    pinned: bool
    files: dict[str, str]
    """The SHA-256 of each file that was read."""
    selection: str = ""
    """A hash of the settings that choose what is loaded from it."""
    documents: int = 0
    passages: int = 0
    edges: int = 0


class Counts(BaseModel):
    tables: int
    rows: int
    documents: int
    passages: int
    nodes: int
    edges: int

    def __str__(self) -> str:
        parts = [
            f"{counted(self.tables, 'table')} ({counted(self.rows, 'row')})" if self.tables else "",
            f"{counted(self.documents, 'document')} ({counted(self.passages, 'passage')})" if self.documents else "",
            f"a graph ({counted(self.nodes, 'node')}, {counted(self.edges, 'edge')})" if self.edges else "",
        ]
        return ", ".join(filter(None, parts)) or "nothing"


class Manifest(BaseModel):
    format: int = BUILD_FORMAT
    id: str
    created: datetime
    sense_version: str
    pack: Settings
    embedder: EmbedderIdentity
    sources: dict[str, SourceEntry]
    counts: Counts
    tools: list[str]
    """The tools that questions are routed to. Each has a lexicon."""
    report: LoadReport
    files: dict[str, FileEntry]
    definitions: int = 0
    """How many metrics, segments and verified queries it has."""
    pack_id: PackId = ""
    steps: dict[str, str] = {}
    """The fingerprint of each step that it was made from."""

    @property
    def size(self) -> int:
        return sum(entry.bytes for entry in self.files.values())


def read_versioned(path: Path, model: type[ModelT], newest: int) -> ModelT:
    """Read a stored JSON file, unless a later Sense wrote it in a format past `newest`."""
    try:
        return parse_versioned(path.read_bytes(), str(path), model, newest)
    except OSError as error:
        raise unreadable_error(path, str(error.strerror)) from None
    except ValueError as error:
        raise unreadable_error(path, str(error)) from None


def parse_versioned(written: bytes, origin: str, model: type[ModelT], newest: int) -> ModelT:
    """A later format is a `SenseError` that names the `origin`. Damage is a `ValueError` that gives the cause."""
    try:
        data = json.loads(written)
        if (found := data["format"]) > newest:
            raise SenseError(f"{origin} has format {found}, and this Sense reads up to {newest}. Upgrade Sense.")
        return model.model_validate(data)
    except ValidationError as error:
        raise ValueError(explain(error)) from None
    except (KeyError, TypeError, ValueError, RecursionError):
        raise ValueError("it is not the JSON that Sense wrote") from None


class DamagedError(SenseError):
    """A stored file is missing or is not as it was written."""


def unreadable_error(path: Path, cause: str) -> DamagedError:
    return DamagedError(f"Cannot read {path}: {cause}. Run `sense build` on the pack to repair it.")


def read_manifest(folder: Path) -> Manifest:
    return read_versioned(folder / MANIFEST_FILE, Manifest, BUILD_FORMAT)


def describe_files(folder: Path, hash_of: Callable[[Path], str] = hash_file) -> dict[str, FileEntry]:
    files = files_under(folder).items()
    return {name: FileEntry(sha256=hash_of(path), bytes=path.stat().st_size) for name, path in files}


def damaged_files(
    folder: Path, files: dict[str, FileEntry], *, by_hash: bool = True, hash_of: Callable[[Path], str] = hash_file
) -> list[str]:
    """The files that are missing or changed. Without `by_hash` only sizes are compared, which reads nothing."""

    def intact(path: Path, entry: FileEntry) -> bool:
        has_size = path.is_file() and path.stat().st_size == entry.bytes
        return has_size and (not by_hash or hash_of(path) == entry.sha256)

    return [name for name, entry in files.items() if not intact(folder / name, entry)]


def is_intact(folder: Path) -> bool:
    """Whether a build has its manifest, and every file that the manifest lists."""
    with suppress(DamagedError):
        return not damaged_files(folder, read_manifest(folder).files)
    return False
