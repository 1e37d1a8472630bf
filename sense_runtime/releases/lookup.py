"""Resolves a command's PACK argument to a pack's name, and checks that a folder owns the name that it uses."""

import re
import shlex
from contextlib import suppress
from pathlib import Path

from sense_runtime.artifacts.manifest import DamagedError, read_manifest
from sense_runtime.errors import SenseError, suggest
from sense_runtime.home import sense_home
from sense_runtime.pack.loading import PACK_FILE, PackFile, find_pack_file, load_pack, read_json
from sense_runtime.pack.model import NAME_PATTERN
from sense_runtime.releases.pack_identity import file_identity, resembles
from sense_runtime.releases.pointers import Pointer, build_folder, built_packs, is_built, live_pointer


def is_built_from(pointer: Pointer, pack_file: Path) -> bool:
    """Whether the pointer names this pack.json, by any path to it, such as a second mount or another letter case."""
    recorded = Path(pointer.pack_file)
    with suppress(OSError):
        return recorded == pack_file or (recorded.parent.samefile(pack_file.parent) and recorded.samefile(pack_file))
    return False


def owner_of(name: str, pointer: Pointer) -> Path | None:
    """The pack.json that the pack was built from, unless it is gone or now has another name."""
    if (pack_file := find_pack_file(pointer.pack_file)) is None:
        return None
    with suppress(SenseError):  # One that is being edited still has its name.
        if name_in(pack_file).casefold() != name.casefold():
            return None
    return pack_file


def is_renamed(pack_file: PackFile, pointer: Pointer) -> bool:
    """Whether it is the very pack.json that the pointer names, in a folder that has been renamed or moved."""
    return bool(pointer.pack_file_identity) and pointer.pack_file_identity == file_identity(pack_file.path)


def is_evidently_from(pack_file: PackFile, pointer: Pointer) -> bool:
    """Whether a pack.json at another path than the pointer's is that pack's: moved, cloned again or mounted there."""
    if is_renamed(pack_file, pointer):
        return True
    with suppress(DamagedError):
        manifest = read_manifest(build_folder(pack_file.pack.name, pointer.build))
        return resembles(pack_file, manifest, pointer.origins.get(pointer.build))
    return False


def resolve_name(target: str | Path) -> str:
    """The name of the pack, built or not, that a folder, a pack.json or a name stands for."""
    pack_file = find_pack_file(target)
    name = name_in(pack_file) if pack_file else str(target)
    if not re.fullmatch(NAME_PATTERN, name):
        raise SenseError(f"'{name}' is not the name of a pack, nor a folder with a {PACK_FILE}.")
    return name


def resolve_built(target: str | Path) -> str:
    """The name of the built pack that a folder, a pack.json or a name stands for.

    A folder never stands for another folder's pack of the same name.
    """
    pack_file = find_pack_file(target)
    name = name_in(pack_file) if pack_file else str(target)
    if is_built(name):
        if pack_file and (pointer := live_pointer(name)):
            _require_same_pack(name, pack_file, pointer)
        return name
    if pack_file:
        raise SenseError(f"The pack '{name}' is not built yet. Build it with: sense build {shlex.quote(str(target))}")
    if not re.fullmatch(NAME_PATTERN, name):
        raise SenseError(f"There is no {PACK_FILE} at {target}. Give a pack's folder, or the name of a built pack.")
    others = f" {suggest(name, built)}" if (built := built_packs()) else ""
    folder = f"packs/{name}" if find_pack_file(f"packs/{name}") else "<its folder>"
    raise SenseError(f"No pack called '{name}' is built in {sense_home()}.{others} Build it with: sense build {folder}")


def _require_same_pack(name: str, pack_file: Path, pointer: Pointer) -> None:
    if is_built_from(pointer, pack_file):
        return
    if (owner := owner_of(name, pointer)) is None and is_evidently_from(load_pack(pack_file), pointer):
        return
    origin = f"was built from {Path(pointer.pack_file).parent}{'' if owner else ', which is gone'}"
    elsewhere = " from another working folder" if pack_file == find_pack_file(name) else ""
    raise SenseError(
        f"The pack in {pack_file.parent} is not built. The one called '{name}' "
        f"{origin if pointer.pack_file else 'was pulled, and has other sources'}. "
        f"To use that one, give its name{elsewhere}. "
        f"To build this one: sense build {shlex.quote(str(pack_file.parent))}"
    )


def name_in(pack_file: Path) -> str:
    # A mistake elsewhere in a pack.json that is being edited must not stop its last build from serving.
    data = read_json(pack_file)
    name = data.get("name") if isinstance(data, dict) else None
    return name if isinstance(name, str) else load_pack(pack_file).pack.name
