"""Removes the builds, step results and cached source files that nothing needs any more."""

import shutil
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sense_pipelines.fetch.cache import cache_folder
from sense_pipelines.locks import unless_building
from sense_pipelines.workspace import noted_by_runs, read_record, step_results
from sense_runtime.artifacts.holding import unless_held, withdraw
from sense_runtime.artifacts.releases import build_folders, builds_folder, is_built, pack_lock, read_pointer
from sense_runtime.errors import SenseError
from sense_runtime.hashing import files_under
from sense_runtime.home import sense_home
from sense_runtime.pack.loading import load_pack

BUILDS_KEPT = 3


@dataclass
class Collected:
    builds: list[str] = field(default_factory=list)
    """Those removed, each as `pack/id`."""
    in_use: list[str] = field(default_factory=list)
    """Those spared only because a process has them open."""
    step_results: int = 0
    cached_files: int = 0
    bytes: int = 0
    notes: list[str] = field(default_factory=list)


def collect(
    names: Sequence[str], keep: int, *, dry_run: bool = False, only: Collection[str] | None = None
) -> Collected:
    """Clean these packs, or with none, every pack. Each keeps its live build and the `keep` before it.

    With `only`, no build is removed but those of these ids.
    """
    collector, names = _Collector(dry_run), names or _stored_packs()
    for name in names:
        try:
            collector.builds(name, keep, only)
        except SenseError as error:  # Without its pointer, there is no telling which builds matter.
            collector.result.notes.append(f"The builds of '{name}' were left alone. {error}")
    with unless_building() as alone:
        if alone:
            for name in names:
                collector.step_results(name)
            collector.cached_files()
        else:
            collector.result.notes.append("A build is running, so step results and cached files were left alone.")
    return collector.result


class _Collector:
    def __init__(self, dry_run: bool) -> None:
        self.result = Collected()
        self._dry_run = dry_run
        self._removed: set[Path] = set()
        self._links_left: Counter[tuple[int, int]] = Counter()

    def builds(self, name: str, keep: int, only: Collection[str] | None) -> None:
        with pack_lock(name):
            folders = {folder.name: folder for folder in build_folders(name)}
            spared = noted_by_runs(name)
            if is_built(name):
                pointer = read_pointer(name)
                spared |= {pointer.build, *[build for build in pointer.earlier if build in folders][:keep]}
            for partial in list(builds_folder(name).glob(".tmp-*")):
                self._remove(partial)
            for build, folder in folders.items():
                if build not in spared and (only is None or build in only):
                    (self.result.builds if self._remove_build(folder) else self.result.in_use).append(f"{name}/{build}")

    def step_results(self, name: str) -> None:
        spared = noted_by_runs(name)
        for result in step_results(name):
            if result.name not in spared:
                self._remove(result)
                self.result.step_results += 1

    def cached_files(self) -> None:
        """All packs share these, so all have a say."""
        needed: set[str] = set()
        for name in _stored_packs():
            needed |= _pins(name)
            for result in step_results(name):
                if result not in self._removed and (record := read_record(result)):
                    needed.update(record.facts.get("files", {}).values())
        for file in [*cache_folder().glob("[!.]?/*"), *cache_folder().glob(".tmp-*")]:
            if file.name not in needed:
                self._remove(file)
                self.result.cached_files += 1

    def _remove_build(self, folder: Path) -> bool:
        if self._dry_run:
            with unless_held(folder) as free:
                withdrawn = folder if free else None
        else:
            withdrawn = withdraw(folder)
        if withdrawn:
            self._remove(withdrawn)
        return withdrawn is not None

    def _remove(self, path: Path) -> None:
        self._removed.add(path)
        for file in files_under(path).values() if path.is_dir() else [path]:
            self._count(file)
        if self._dry_run:
            return
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()

    def _count(self, file: Path) -> None:
        """Builds and steps share files as hard links, so space comes free only with the last."""
        stat = file.stat()
        inode = stat.st_dev, stat.st_ino
        self._links_left[inode] = (self._links_left[inode] or stat.st_nlink) - 1
        if not self._links_left[inode]:
            self.result.bytes += stat.st_size


def _stored_packs() -> list[str]:
    return sorted(folder.name for folder in sense_home().glob("packs/*") if folder.is_dir())


def _pins(name: str) -> set[str]:
    """A step records the files inside a pinned archive, but the next build starts from the archive itself."""
    with suppress(SenseError):
        sources = load_pack(Path(read_pointer(name).pack_file)).pack.sources
        return {spec.sha256 for spec in sources.values() if spec.sha256}
    return set()
