"""Garbage collection: removes the builds that a pack no longer keeps, and the cached data that no kept build needs."""

import logging
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from sense_pipelines.build.locks import try_cache_write_lock, try_lock
from sense_pipelines.build.workspace import latest_refs
from sense_pipelines.maintenance.active_runs import active_runs, referenced_by
from sense_pipelines.maintenance.agent_state import drop_questions, erase_removed_passages
from sense_pipelines.maintenance.caches import (
    remove_benchmark_results,
    remove_cached_files,
    remove_changes,
    remove_step_results,
)
from sense_pipelines.maintenance.dagster_instance.retention import prune_runs
from sense_pipelines.maintenance.removal import Remover
from sense_pipelines.maintenance.vectors import remove_vectors
from sense_runtime.errors import SenseError
from sense_runtime.pack.loading import load_pack
from sense_runtime.releases import pointers
from sense_runtime.releases.leases import unless_leased, withdraw
from sense_runtime.releases.remote.pull import incoming_folder, incoming_lock

_log = logging.getLogger(__name__)


@dataclass
class GcResult:
    builds: list[str] = field(default_factory=list)
    """The builds removed, each as `pack/id`."""
    in_use: list[str] = field(default_factory=list)
    """The builds spared only because a process has them open."""
    step_results: int = 0
    cached_files: int = 0
    vectors: int = 0
    results: int = 0
    """The results of benchmarks and sweeps."""
    bytes: int = 0
    notes: list[str] = field(default_factory=list)


def collect(
    names: Sequence[str], keep: int | None = None, *, dry_run: bool = False, drop_replaced: bool = False
) -> GcResult:
    """Clean these packs, or with none, every pack. Each keeps its live build and the `keep` before it.

    `keep` defaults to each pack's own setting. With 0 this is a purge: no data stays that the live builds do not hold.
    """
    collector, names = _GarbageCollector(dry_run, purge=keep == 0), names or pointers.stored_packs()
    for name in names:
        collector.collect_replaced_packs(name, drop=drop_replaced)
        collector.collect_builds(name, keep)
        collector.collect_leftovers(name)
    collector.collect_caches(names)
    return collector.finish(purged=names if keep == 0 else ())


def collect_after_failure(name: str) -> None:
    """Remove what earlier failures left, since a schedule can fail for weeks. Every released build stays."""
    if name in pointers.stored_packs():
        collect_after_release(name, keep=sys.maxsize)


def collect_after_release(name: str, keep: int, only: Collection[str] | None = None) -> None:
    """Clean up after an unattended run. It never raises, since that would hide how the run went.

    With `only`, no build is removed but those with these ids, and vectors, which are the slowest part, are left.
    """
    collector = _GarbageCollector(dry_run=False, purge=False)
    with collector.tolerating_errors("Some old files were left."):
        collector.collect_builds(name, keep, only)
        collector.collect_leftovers(name)
        # All packs' caches, since one that was released during this build had to leave its own.
        collector.collect_caches(pointers.stored_packs(), vectors=only is None)
    for note in collector.finish().notes:
        _log.info("%s", note)


class _GarbageCollector:
    def __init__(self, dry_run: bool, purge: bool) -> None:
        self._result = GcResult()
        self._remover = Remover(dry_run)
        self._purge = purge

    def finish(self, purged: Collection[str] = ()) -> GcResult:
        if not self._remover.dry_run:
            with self.tolerating_errors():
                prune_runs(purged)
        self._result.bytes = self._remover.bytes
        return self._result

    @contextmanager
    def tolerating_errors(self, outcome: str = "") -> Iterator[None]:
        """Turn an error into a note, so that one failure does not keep the rest from being cleaned."""
        try:
            yield
        except (SenseError, OSError) as error:
            self._result.notes.append(f"{outcome} {error}".lstrip())

    def collect_replaced_packs(self, name: str, *, drop: bool) -> None:
        """Report the packs that had this name before or, with `drop`, remove their pointers and state.

        Without a pointer, their builds are collected like any other.
        """
        with self.tolerating_errors(), pointers.pack_lock(name):
            for pointer in pointers.replaced_pointers(name):
                state = pointers.state_file(name, pointer)
                if drop:
                    for path in [*state.parent.glob(f"{state.name}*"), pointers.replaced_path(name, pointer)]:
                        self._remover.remove(path)
                else:
                    origin = f"from {Path(pointer.pack_file).parent}" if pointer.pack_file else "that was pulled"
                    self._result.notes.append(
                        f"Spared the builds and the state of the pack {origin}, which had the name '{name}' before. "
                        f"To remove them: sense gc {name} --drop-replaced"
                    )

    def collect_builds(self, name: str, keep: int | None, only: Collection[str] | None = None) -> None:
        # Without its pointer, there is no telling which builds matter.
        with self.tolerating_errors(f"The builds of '{name}' were left alone."), pointers.pack_lock(name):
            folders = {folder.name: folder for folder in pointers.build_folders(name)}
            runs = active_runs(name, live_only=self._purge)
            keep_ids = referenced_by(runs if self._purge else [*runs, latest_refs(name)])
            if pointers.is_built(name):
                pointer = pointers.read_pointer(name)
                keep = _builds_kept(pointer) if keep is None else keep
                keep_ids |= {pointer.build, *[build for build in pointer.earlier if build in folders][:keep]}
            for unfinished in list(pointers.builds_folder(name).glob(".tmp-*")):
                self._remover.remove(unfinished)
            for build, folder in folders.items():
                if build not in keep_ids and (only is None or build in only):
                    is_removed = self._remove_build(folder)
                    (self._result.builds if is_removed else self._result.in_use).append(f"{name}/{build}")

    def collect_leftovers(self, name: str) -> None:
        self._result.results += remove_benchmark_results(name, self._remover, purge=self._purge)
        remove_changes(name, self._remover, purge=self._purge)
        if not self._remover.dry_run:
            with self.tolerating_errors(f"The recorded questions of '{name}' were left."):
                drop_questions(name, purge=self._purge)
        if not self._purge:
            return
        if incoming_folder(name).exists():  # Otherwise it is kept, for the next pull to go on from.
            with try_lock(partial(incoming_lock(name).acquire, blocking=False)) as is_free:
                if is_free and incoming_folder(name).exists():
                    self._remover.remove(incoming_folder(name))
        with self.tolerating_errors(f"The bookmarks of '{name}' may still quote removed text."):
            live = None if self._remover.dry_run else pointers.live_pointer(name)
            if live and (state := pointers.state_file(name, live)).is_file():
                erase_removed_passages(state, pointers.build_folder(name, live.build))

    def collect_caches(self, names: Sequence[str], *, vectors: bool = True) -> None:
        result, remover, purge = self._result, self._remover, self._purge
        with try_cache_write_lock() as acquired:
            if not acquired:
                result.notes.append(
                    "A build is running, so step results, cached files and vectors were left alone. "
                    "Run this again when it has ended."
                )
                return
            for name in names:
                result.step_results += remove_step_results(name, remover, purge=purge)
            result.cached_files = remove_cached_files(remover, purged=names if purge else ())
            if vectors:
                folders = map(pointers.builds_folder, pointers.stored_packs())
                kept = [build for folder in folders for build in folder.glob("[!.]*") if not remover.is_gone(build)]
                result.vectors = remove_vectors(kept, remover, purge=purge)

    def _remove_build(self, folder: Path) -> bool:
        if self._remover.dry_run:
            with unless_leased(folder) as free:
                withdrawn = folder if free else None
        else:
            withdrawn = withdraw(folder)
        if withdrawn:
            self._remover.remove(withdrawn)
        return withdrawn is not None


def _builds_kept(pointer: pointers.Pointer) -> int:
    with suppress(SenseError):
        return load_pack(Path(pointer.pack_file)).pack.keep_builds
    return pointer.keep_builds
