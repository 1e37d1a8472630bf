"""The pointer to a pack's live build, and how a command's PACK argument leads to it."""

import re
import shlex
from contextlib import suppress
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, Field

from sense_runtime.artifacts.manifest import DamagedError, read_versioned
from sense_runtime.errors import SenseError, suggest
from sense_runtime.home import pack_home, sense_home, write_atomically
from sense_runtime.pack.loading import PACK_FILE, find_pack_file, load_pack, read_json
from sense_runtime.pack.model import NAME_PATTERN

POINTER_FORMAT = 1
_POINTER_FILE = "live.json"
_EARLIER_KEPT = 100


class Pointer(BaseModel):
    format: int = POINTER_FORMAT
    build: str
    released: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    earlier: list[str]
    """The builds that were live before, the latest first."""
    rolled_back: list[str] = Field(default_factory=list)
    """Those of them that a rollback took out of service, or went back past."""
    pack_file: str
    """Where the pack was built from, so that its name is enough to build it again. Empty if it was only pulled."""
    stamps: dict[str, str] = Field(default_factory=dict)
    """How the files of each live source looked for the last release, so that a sensor can tell a change."""
    origins: dict[str, str] = Field(default_factory=dict)
    """For each build, a hash of its pack and data. Unlike the id, it stays the same when Sense is upgraded."""

    def moved_to(self, build: str, *, rolling_back: bool = False) -> "Pointer":
        earlier = [other for other in [self.build, *self.earlier] if other != build][:_EARLIER_KEPT]
        passed = [self.build, *takewhile(lambda other: other != build, self.earlier)] if rolling_back else []
        rolled_back = [other for other in earlier if other in self.rolled_back or other in passed]
        origins = {other: origin for other, origin in self.origins.items() if other in (build, *earlier)}
        return Pointer(
            build=build,
            earlier=earlier,
            rolled_back=rolled_back,
            pack_file=self.pack_file,
            stamps=self.stamps,
            origins=origins,
        )

    def rolled_back_as(self, build: str, origin: str) -> str | None:
        """The build that was rolled back and that this one would bring again."""
        if build in self.rolled_back:
            return build
        if origin == self.origins.get(self.build):
            return None
        return next((other for other in self.rolled_back if self.origins.get(other) == origin), None)


def pointer_path(name: str) -> Path:
    return pack_home(name) / _POINTER_FILE


def builds_folder(name: str) -> Path:
    return pack_home(name) / "builds"


def build_folder(name: str, build: str) -> Path:
    return builds_folder(name) / build


def build_folders(name: str) -> list[Path]:
    return sorted(folder for folder in builds_folder(name).glob("[!.]*") if folder.is_dir())


def pack_lock(name: str) -> FileLock:
    """Held while a pack's builds or its pointer change. The system drops it when its process ends."""
    pack_home(name).mkdir(parents=True, exist_ok=True)
    return FileLock(pack_home(name) / "lock")


def read_pointer(name: str) -> Pointer:
    return read_versioned(pointer_path(name), Pointer, POINTER_FORMAT)


def live_pointer(name: str) -> Pointer | None:
    """None if there is no live build, or the pointer is damaged and the next release is to replace it."""
    with suppress(DamagedError):
        return read_pointer(name) if is_built(name) else None
    return None


def write_pointer(name: str, pointer: Pointer) -> None:
    write_atomically(pointer_path(name), pointer.model_dump_json(indent=1))


def is_built(name: str) -> bool:
    return re.fullmatch(NAME_PATTERN, name) is not None and pointer_path(name).is_file()


def built_packs() -> list[str]:
    return sorted(pointer.parent.name for pointer in sense_home().glob(f"packs/*/{_POINTER_FILE}"))


def resolve_name(target: str | Path) -> str:
    """The name of the pack, built or not, that a folder, a pack.json or a name stands for."""
    pack_file = find_pack_file(target)
    name = _name_in(pack_file) if pack_file else str(target)
    if not re.fullmatch(NAME_PATTERN, name):
        raise SenseError(f"'{name}' is not the name of a pack, nor a folder with a {PACK_FILE}.")
    return name


def resolve_built(target: str | Path) -> str:
    """The name of the built pack that a folder, a pack.json or a name stands for."""
    pack_file = find_pack_file(target)
    name = _name_in(pack_file) if pack_file else str(target)
    if is_built(name):
        return name
    if pack_file:
        raise SenseError(f"The pack '{name}' is not built yet. Build it with: sense build {shlex.quote(str(target))}")
    if not re.fullmatch(NAME_PATTERN, name):
        raise SenseError(f"There is no {PACK_FILE} at {target}. Give a pack's folder, or the name of a built pack.")
    others = f" {suggest(name, built)}" if (built := built_packs()) else ""
    folder = f"packs/{name}" if find_pack_file(f"packs/{name}") else "<its folder>"
    raise SenseError(f"No pack called '{name}' is built in {sense_home()}.{others} Build it with: sense build {folder}")


def _name_in(pack_file: Path) -> str:
    # A mistake elsewhere in a pack.json that is being edited must not stop its last build from serving.
    data = read_json(pack_file)
    name = data.get("name") if isinstance(data, dict) else None
    return name if isinstance(name, str) else load_pack(pack_file).pack.name
