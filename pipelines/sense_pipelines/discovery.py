"""Finds packs, by path or by name, and the files that are bundled with Sense."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sense_runtime.errors import SenseError
from sense_runtime.pack.loading import PACK_FILE, find_pack_file
from sense_runtime.releases.lookup import name_in, owner_of
from sense_runtime.releases.pointers import built_packs, is_built, read_pointer

PACKS_VARIABLE = "SENSE_PACKS"

_PACKAGE = Path(__file__).parent
_WHEEL_PATTERN = f"{_PACKAGE.name}/bundled/packs/*/{PACK_FILE}"


@dataclass(frozen=True)
class MissingPack:
    name: str
    """The name that it was built under or, if it never was, its folder's."""
    path: Path | None
    """Where its pack.json should be, if that is known."""
    cause: str


def bundled(name: str) -> Path:
    """A file or folder that a wheel carries inside this package, and a checkout at its root."""
    return (_PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]) / name


def is_bundled(pack_file: Path) -> bool:
    return pack_file.parent.parent == bundled("packs").resolve()


def was_bundled(pack_file: Path, *, guess: bool = False) -> bool:
    """Whether a pack.json came with some installation of Sense. For a deleted checkout, it can only `guess`."""
    if pack_file.match(_WHEEL_PATTERN):
        return True
    if not pack_file.match(f"packs/*/{PACK_FILE}"):
        return False
    checkout = pack_file.parents[2]
    return (checkout / "pipelines" / _PACKAGE.name).is_dir() or (guess and not checkout.exists())


def locate_pack(target: str) -> Path:
    """The pack.json for a folder, a file, or the name of a pack that is built or ships with Sense."""
    if found := find_pack_file(target):
        return found
    if is_built(target):
        return _built_from(target)
    if found := _in_packs_folders().get(target):
        return found
    raise SenseError(f"There is no {PACK_FILE} at {target}. Give a pack's folder, or the name of a built pack.")


def discover_packs() -> tuple[list[Path], list[MissingPack]]:
    """The packs in `SENSE_PACKS` or, without it, those that are built here, under ./packs, or ship with Sense.

    It never raises: those that cannot be found are listed second.
    """
    found, missing = [], []
    recorded = recorded_paths()
    chosen = [target for target in os.environ.get(PACKS_VARIABLE, "").split(os.pathsep) if target]
    for target in chosen or [name for name, path in recorded.items() if path != ""]:
        try:
            path = locate_pack(target) if chosen else find_pack_file(recorded[target] or "") or _built_from(target)
            found.append(path)
        except SenseError as error:
            missing.append(_missing_pack(target, recorded, str(error)))
    if not chosen:
        found += [file for folder, file in _in_packs_folders().items() if pack_name_or(file, folder) not in recorded]
    return list(dict.fromkeys(found)), missing


def _built_from(name: str) -> Path:
    pointer = read_pointer(name)
    if owner := owner_of(name, pointer):
        return owner
    recorded = Path(pointer.pack_file)
    if recorded.match(_WHEEL_PATTERN) and (installed := find_pack_file(bundled("packs") / recorded.parent.name)):
        return installed  # Sense has been installed again, elsewhere.
    cause = f"was built from {recorded}, which {'now has another name' if recorded.is_file() else 'is gone'}"
    raise SenseError(
        f"The pack '{name}' {cause if pointer.pack_file else 'is not built here'}. Give the folder of its {PACK_FILE}."
    )


def recorded_paths() -> dict[str, str | None]:
    """Each built pack's pack.json: empty if it was only pulled, and None if its pointer cannot be read."""
    paths: dict[str, str | None] = dict.fromkeys(built_packs())
    for name in paths:
        with suppress(SenseError):
            paths[name] = read_pointer(name).pack_file
    return paths


def _missing_pack(target: str, recorded: dict[str, str | None], cause: str) -> MissingPack:
    if target in recorded:
        return MissingPack(target, Path(path) if (path := recorded[target]) else None, cause)
    given = Path(os.path.realpath(target))
    file = given if given.suffix == ".json" else given / PACK_FILE
    name = next((name for name, path in recorded.items() if path == str(file)), file.parent.name)
    return MissingPack(name, file, cause)


def pack_name_or(pack_file: Path, default: str) -> str:
    with suppress(SenseError):
        return name_in(pack_file)
    return default


def _in_packs_folders() -> dict[str, Path]:
    files = [file for folder in (bundled("packs"), Path("packs")) for file in sorted(folder.glob(f"*/{PACK_FILE}"))]
    return {file.parent.name: file.resolve() for file in files}
