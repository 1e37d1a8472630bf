"""Lists the packs of Sense's code location. One that cannot be loaded is listed too, and does not affect the others."""

import logging
import re
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from sense_pipelines.defs.packs.group import BrokenPack
from sense_pipelines.defs.packs.outline import PackOutline, load_outline, save_outline
from sense_pipelines.defs.schedules import require_cron
from sense_pipelines.discovery import discover_packs, pack_name_or, recorded_paths
from sense_pipelines.maintenance.dagster_instance.reporting import dagster_name
from sense_runtime.errors import SenseError
from sense_runtime.pack.loading import PackFile, load_pack

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ListedPack:
    outline: PackOutline
    path: Path | None
    """It is None where no change to a pack.json could let it run."""
    cause: str = ""
    """Why it could not be loaded when it was listed."""


def list_packs() -> list[ListedPack]:
    built = {Path(path): name for name, path in recorded_paths().items() if path}
    paths, missing = discover_packs()
    found = [_list_pack(path, built.get(path)) for path in paths]
    found += [_list_broken(pack.path, pack.name, pack.cause) for pack in missing]
    groups: dict[str, ListedPack] = {}
    for pack in sorted(found, key=lambda pack: (pack.path not in built, bool(pack.cause))):
        if (group := dagster_name(name := pack.outline.name)) in groups:
            cause = pack.cause or f"{pack.path} has the name of another pack, '{name}'. Change its \"name\"."
            group = next(other for number in count(2) if (other := f"{group}_{number}") not in groups)
            pack = ListedPack(PackOutline(name=group), None, cause)
        if pack.cause:
            _log.error("A pack cannot be built. %s", pack.cause)
        groups[group] = pack
    return list(groups.values())


def load_listed(listed: ListedPack) -> PackFile | BrokenPack:
    """Load the pack.json as it is now. It may have been moved, broken or fixed since it was listed."""
    cause = listed.cause
    if listed.path:
        try:
            if PackOutline.of(pack_file := _load(listed.path)).matches_plan(listed.outline):
                return pack_file
            cause = f"{listed.path} has changed since Dagster loaded it. Reload the definitions."
        except SenseError as error:
            cause = str(error)
    return BrokenPack(listed.outline, cause)


def _list_pack(path: Path, built_as: str | None) -> ListedPack:
    try:
        outline = PackOutline.of(_load(path))
    except SenseError as error:
        return _list_broken(path, built_as or pack_name_or(path, path.parent.name), str(error))
    save_outline(path, outline)
    return ListedPack(outline, path)


def _load(path: Path) -> PackFile:
    if not path.exists():
        raise SenseError(
            f"There is no longer a {path.name} in {path.parent}. Put the folder back or, if the pack has moved, "
            "run `sense build` on its new folder and start Dagster again."
        )
    pack_file = load_pack(path)
    for cron in filter(None, (pack_file.pack.schedule, pack_file.pack.benchmark.schedule)):
        require_cron(path, cron)
    return pack_file


def _list_broken(path: Path | None, name: str, cause: str) -> ListedPack:
    outline = (path and load_outline(path)) or PackOutline(name=re.sub(r"[^A-Za-z0-9_-]", "_", name) or "pack")
    return ListedPack(outline, path, cause)
