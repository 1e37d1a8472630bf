"""Finds the files that ship with Sense, and the packs to work on."""

import os
from contextlib import suppress
from pathlib import Path

from sense_runtime.artifacts.releases import built_packs, is_built, read_pointer
from sense_runtime.errors import SenseError
from sense_runtime.pack.loading import PACK_FILE, find_pack_file

PACKS_VARIABLE = "SENSE_PACKS"


def bundled(name: str) -> Path:
    """A file or folder that a wheel carries inside this package, and a checkout at its root."""
    package = Path(__file__).parent
    return (package / "bundled" if (package / "bundled").is_dir() else package.parents[1]) / name


def locate_pack(target: str) -> Path:
    """The pack.json for a folder, a file, or the name of a pack that is built or ships with Sense."""
    found = find_pack_file(target) or _built_from(target) or _in_packs_folders().get(target)
    if found is None and is_built(target):
        recorded = read_pointer(target).pack_file
        cause = f"was built from {recorded}, which is gone" if recorded else "is not built here"
        raise SenseError(f"The pack '{target}' {cause}. Give the folder of its {PACK_FILE}.")
    if found is None:
        raise SenseError(f"There is no {PACK_FILE} at {target}. Give a pack's folder, or the name of a built pack.")
    return found


def every_pack() -> list[Path]:
    """The packs in `SENSE_PACKS` or, without it, those that are built, under ./packs, or ship with Sense."""
    if chosen := os.environ.get(PACKS_VARIABLE):
        return [locate_pack(target) for target in chosen.split(os.pathsep) if target]
    built = {name: found for name in built_packs() if (found := _built_from(name))}
    unbuilt = [found for name, found in _in_packs_folders().items() if name not in built]
    return list(dict.fromkeys([*built.values(), *unbuilt]))


def _built_from(name: str) -> Path | None:
    with suppress(SenseError):
        return find_pack_file(read_pointer(name).pack_file) if is_built(name) else None
    return None


def _in_packs_folders() -> dict[str, Path]:
    files = [file for folder in (bundled("packs"), Path("packs")) for file in sorted(folder.glob(f"*/{PACK_FILE}"))]
    return {file.parent.name: file.resolve() for file in files}
