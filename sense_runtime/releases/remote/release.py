"""A remote's pointer to a pack's build, which lists every file and the pieces that it is stored in."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from sense_runtime.artifacts.manifest import MANIFEST_FILE, DamagedError, FileEntry, Manifest, parse_versioned
from sense_runtime.hashing import hash_value
from sense_runtime.models.embedding.model_store import stored_model_id
from sense_runtime.releases.remote.storage import Storage

REMOTE_FORMAT = 1
# Arrow's S3 client cannot abandon a half-written stream: it stores what it has. A piece is written in one call.
PIECE_BYTES = 8 * 2**20
MAX_READ_BYTES = 256 * 2**20

# What some system reads as a separator, a drive or a device, or drops from the end of a name, as in `..`.
_UNSAFE_PART = re.compile(r"^$|[\x00-\x1f\x7f\\:]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class RemoteFile(BaseModel):
    sha256: Sha256
    bytes: int = Field(ge=0)
    pieces: list[Sha256]

    @property
    def entry(self) -> FileEntry:
        return FileEntry(sha256=self.sha256, bytes=self.bytes)


def _check_file_names(files: dict[str, RemoteFile]) -> dict[str, RemoteFile]:
    folders = {str(folder) for name in files for folder in PurePosixPath(name).parents}
    for name in files:
        if name in folders or any(_UNSAFE_PART.search(part) for part in name.split("/")):
            raise ValueError(f"{name!a} is not the name of a file inside its folder")
    return files


Files = Annotated[dict[str, RemoteFile], AfterValidator(_check_file_names)]


class Release(BaseModel):
    format: int = REMOTE_FORMAT
    build: str = Field(pattern=r"^[0-9a-f]{12,64}$")
    piece_bytes: int = Field(gt=0, le=MAX_READ_BYTES)
    files: Files
    """The build's files, including its manifest."""
    model: Files
    """The embedding model's files, if it has any."""

    @model_validator(mode="after")
    def _check_complete(self) -> Self:
        if MANIFEST_FILE not in self.files or self.files[MANIFEST_FILE].bytes > MAX_READ_BYTES:
            raise ValueError(f"it lists no {MANIFEST_FILE} that can be read")
        for name, file in [*self.files.items(), *self.model.items()]:
            if len(file.pieces) != -(-file.bytes // self.piece_bytes):
                raise ValueError(f"the pieces of {name!a} do not add up to its size")
        return self

    @property
    def pieces(self) -> set[str]:
        return {piece for file in [*self.files.values(), *self.model.values()] for piece in file.pieces}


def release_key(name: str) -> str:
    return f"{name}/release.json"


def pieces_key(name: str) -> str:
    return f"{name}/pieces"


def read_release(storage: Storage, name: str) -> Release | None:
    if (data := storage.read(release_key(name), MAX_READ_BYTES)) is None:
        return None
    try:
        return parse_versioned(data, f"{storage.address}/{release_key(name)}", Release, REMOTE_FORMAT)
    except ValueError as error:
        raise damaged(storage, release_key(name), f"cannot be read: {error}") from None


def damaged(storage: Storage, key: str, fault: str, remedy: str = "Push the pack again") -> DamagedError:
    return DamagedError(f"The remote is damaged: {storage.address}/{key} {fault}. {remedy}.")


def is_model_of(manifest: Manifest, model: dict[str, RemoteFile]) -> bool:
    """Whether these files are all that the build's embedder runs from."""
    hashes = {name: file.sha256 for name, file in model.items()}
    return stored_model_id(manifest.embedder) == (hash_value(hashes) if hashes else None)
