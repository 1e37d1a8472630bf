"""The pointer file that names a pack's live build and its history, and the paths of a pack's files in the home."""

import re
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, Field

from sense_runtime.artifacts.manifest import DamagedError, PackId, read_versioned
from sense_runtime.errors import SenseError
from sense_runtime.home import make_folder, pack_home, sense_home, write_atomically
from sense_runtime.pack.model import DEFAULT_KEEP_BUILDS, NAME_PATTERN

if TYPE_CHECKING:
    from filelock import FileLock

POINTER_FORMAT = 1
_POINTER_FILE = "live.json"
_EARLIER_KEPT = 100
# The id of a name's first pack once it has been replaced. Its state stays where it was, under the bare name.
_FIRST_PACK = "first"

NameClaim = Literal["same", "another"]
"""A user's answer when a pack's name is already in use: it is the same pack, or another that takes the name."""


class Pointer(BaseModel):
    format: int = POINTER_FORMAT
    build: str
    released: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    earlier: list[str]
    """The builds that were live before, the latest first."""
    rolled_back: list[str] = Field(default_factory=list)
    """The earlier builds that a rollback took out of service, or went back past."""
    pack_file: str
    """Where the pack was built from, so that its name is enough to build it again. Empty if it was only pulled."""
    stamps: dict[str, str] = Field(default_factory=dict)
    """How the files of each live source looked for the last release, so that a sensor can tell a change."""
    origins: dict[str, str] = Field(default_factory=dict)
    """For each build, a hash of its pack and data. Unlike the id, it stays the same when Sense is upgraded."""
    runs: dict[str, str] = Field(default_factory=dict)
    """For each build that was made here, the Dagster run that last released it."""
    pack_id: PackId = ""
    pack_file_identity: str = ""
    """This recognizes the pack.json after its folder has been renamed."""
    remote: str = ""
    """The remote that the pack was last pulled from."""
    keep_builds: int = DEFAULT_KEEP_BUILDS
    """The pack's last known setting, for when its pack.json cannot be read."""

    @property
    def state_key(self) -> str:
        """The key that separates this pack's state from that of other packs that have had its name."""
        return "" if self.pack_id == _FIRST_PACK else self.pack_id

    def moved_to(self, build: str, *, rolling_back: bool = False) -> "Pointer":
        earlier = [other for other in [self.build, *self.earlier] if other != build][:_EARLIER_KEPT]
        passed = [self.build, *takewhile(lambda other: other != build, self.earlier)] if rolling_back else []
        rolled_back = [other for other in earlier if other in self.rolled_back or other in passed]
        origins = {other: origin for other, origin in self.origins.items() if other in (build, *earlier)}
        runs = {other: run for other, run in self.runs.items() if other in (build, *earlier)}
        kept = self.model_dump(exclude={"format", "build", "released", "earlier", "rolled_back", "origins", "runs"})
        return Pointer(build=build, earlier=earlier, rolled_back=rolled_back, origins=origins, runs=runs, **kept)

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
    """The pack's build folders, without those released by packs that had the name before."""
    others = {build for pointer in replaced_pointers(name) for build in (pointer.build, *pointer.earlier)}
    if others and (live := live_pointer(name)):
        others -= {live.build, *live.earlier}
    folders = builds_folder(name).glob("[!.]*")
    return sorted(folder for folder in folders if folder.is_dir() and folder.name not in others)


def released_folder(name: str, opened: Pointer) -> Path:
    """The live build of the pack that was opened, which is never that of another that has since taken its name."""
    if (pointer := read_pointer(name)).state_key != opened.state_key:
        raise SenseError(f"Another pack has taken the name '{name}'. To serve that one, start again.")
    return build_folder(name, pointer.build)


def state_name(name: str, pointer: Pointer) -> str:
    """What a pack is called in a state store that holds many."""
    return f"{name}@{pointer.state_key}" if pointer.state_key else name


def state_file(name: str, pointer: Pointer) -> Path:
    return pack_home(name) / (f"state-{pointer.state_key}.sqlite" if pointer.state_key else "state.sqlite")


def pack_lock(name: str) -> "FileLock":
    """Held while a pack's builds or its pointer change. The system drops it when its process ends."""
    from filelock import FileLock

    return FileLock(make_folder(pack_home(name)) / "lock")


def read_pointer(name: str) -> Pointer:
    return read_versioned(pointer_path(name), Pointer, POINTER_FORMAT)


def live_pointer(name: str) -> Pointer | None:
    """None if there is no live build, or the pointer is damaged and the next release is to replace it."""
    with suppress(DamagedError):
        return read_pointer(name) if is_built(name) else None
    return None


def write_pointer(name: str, pointer: Pointer) -> None:
    """Replace the pointer. If the old one is another pack's, it is set aside with its builds and its state."""
    if (before := live_pointer(name)) and before.state_key != pointer.state_key:
        before.pack_id = before.pack_id or _FIRST_PACK
        write_atomically(replaced_path(name, before), before.model_dump_json(indent=1))
    write_atomically(pointer_path(name), pointer.model_dump_json(indent=1))
    replaced_path(name, pointer).unlink(missing_ok=True)


def replaced_path(name: str, pointer: Pointer) -> Path:
    return pack_home(name) / "replaced" / f"{pointer.pack_id or _FIRST_PACK}.json"


def replaced_pointers(name: str) -> list[Pointer]:
    """The last pointers of the packs that had this name before, the latest first."""
    pointers = []
    for file in pack_home(name).glob("replaced/[!.]*.json"):
        with suppress(DamagedError):
            pointers.append(read_versioned(file, Pointer, POINTER_FORMAT))
    if pointers and (live := live_pointer(name)):  # A takeover that was killed leaves a copy of the live pointer.
        pointers = [pointer for pointer in pointers if pointer.state_key != live.state_key]
    return sorted(pointers, key=lambda pointer: pointer.released, reverse=True)


def pointer_of(name: str, pack_id: str) -> Pointer | None:
    """The last pointer of one of the packs that have had this name, or None if that pack was never released."""
    if (live := live_pointer(name)) and live.pack_id == pack_id:
        return live
    known = [*filter(None, [live]), *replaced_pointers(name)]
    return next((pointer for pointer in known if (pointer.pack_id or _FIRST_PACK) == pack_id), None)


def new_pack_id() -> str:
    return uuid.uuid4().hex[:12]


def is_built(name: str) -> bool:
    return re.fullmatch(NAME_PATTERN, name) is not None and pointer_path(name).is_file()


def built_packs() -> list[str]:
    return sorted(pointer.parent.name for pointer in sense_home().glob(f"packs/*/{_POINTER_FILE}"))


def stored_packs() -> list[str]:
    """The names of all packs in the home. Unlike `built_packs`, it includes those that have no live build yet."""
    return sorted(folder.name for folder in sense_home().glob("packs/*") if folder.is_dir())
