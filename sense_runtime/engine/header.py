"""Reads only the manifest fields that opening a build needs. The rest grows with the number of source files."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from sense_runtime.artifacts.manifest import BUILD_FORMAT, MANIFEST_FILE, Counts, FileEntry, read_manifest
from sense_runtime.pack.embedder import EmbedderIdentity
from sense_runtime.pack.model import Settings


class ManifestHeader(BaseModel):
    format: int
    id: str
    pack: Settings
    embedder: EmbedderIdentity
    counts: Counts
    tools: list[str]
    files: dict[str, FileEntry]


def read_header(folder: Path) -> ManifestHeader:
    with suppress(OSError, ValidationError):
        header = ManifestHeader.model_validate_json((folder / MANIFEST_FILE).read_bytes())
        if header.format <= BUILD_FORMAT:
            return header
    # The full reader says what is wrong.
    return ManifestHeader.model_validate(read_manifest(folder), from_attributes=True)
