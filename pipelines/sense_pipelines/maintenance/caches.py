"""Removes the step results, memos, source files and benchmark results that nothing needs any more.

A purge spares only what made the live build, and what a run that has a process is using.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from sense_pipelines.build.cache import StepCache, StepRecord, read_record, work_folder
from sense_pipelines.build.workspace import latest_refs, memo_folders, run_folders
from sense_pipelines.file_hashes import hashes_folder
from sense_pipelines.maintenance.active_runs import active_runs, referenced_by
from sense_pipelines.maintenance.removal import Remover
from sense_pipelines.sources.fetch.cache import cache_folder
from sense_runtime.artifacts.manifest import read_manifest
from sense_runtime.errors import SenseError
from sense_runtime.home import pack_home
from sense_runtime.pack.loading import load_pack
from sense_runtime.releases.pointers import build_folder, read_pointer, stored_packs

RESULTS_KEPT = 20
"""How many of a pack's benchmark results are kept, and as many of its sweeps."""


def remove_step_results(name: str, remover: Remover, *, purge: bool) -> int:
    """Remove unused step results, finished runs' folders and unused memos. Returns how many results were removed."""
    runs = active_runs(name, live_only=purge)
    spared = _live_steps(name) | referenced_by(runs if purge else [*runs, latest_refs(name)])
    stale = [result for result in StepCache(name).entries() if result.name not in spared]
    for folder in [*stale, *(run for run in run_folders(name) if run not in runs)]:
        remover.remove(folder)
    for memo in list(_unneeded_memos(name, remover) if purge else _outdated_memos(name)):
        remover.remove(memo)
    for file in list(hashes_folder(name).glob("*")) if purge else ():  # They name the members of archives.
        remover.remove(file)
    return len(stale)


def remove_cached_files(remover: Remover, purged: Collection[str]) -> int:
    """Remove the cached source files that no pack needs, and return how many.

    A `purged` pack keeps none, since a file also holds what its pack excludes.
    """
    needed: set[str] = set()
    for name in stored_packs():
        if name in purged:
            records = _records(name, remover, only=referenced_by(active_runs(name, live_only=True)))
        else:
            records = _records(name, remover)
            needed |= _pinned_hashes(name)
        needed.update(sha256 for record in records for sha256 in record.metadata.get("files", {}).values())
    files = [*cache_folder().glob("[!.]?/*"), *cache_folder().glob(".tmp-*")]
    stale = [file for file in files if file.name not in needed]
    for file in stale:
        remover.remove(file)
    return len(stale)


def remove_benchmark_results(name: str, remover: Remover, *, purge: bool) -> int:
    """Remove old benchmark results, and return how many. A purge removes all, since they quote passages and rows."""
    stale = []
    for kind in ("bench", "sweep"):
        latest_first = sorted(pack_home(name).glob(f"results/{kind}-*"), reverse=True)
        stale += latest_first[0 if purge else RESULTS_KEPT :]
    for folder in stale:
        remover.remove(folder)
    return len(stale)


def changes_file(name: str, build: str) -> Path:
    """Where a candidate's differences from the live build are written, if Dagster's history may not hold them."""
    return work_folder(name) / "changes" / f"{build}.md"


def remove_changes(name: str, remover: Remover, *, purge: bool) -> None:
    """Remove the differences of builds that are gone. A purge removes all, since they quote the builds before."""
    for file in list(work_folder(name).glob("changes/*.md")):
        if purge or not build_folder(name, file.stem).exists():
            remover.remove(file)


def _live_steps(name: str) -> set[str]:
    with suppress(SenseError):
        return set(read_manifest(build_folder(name, read_pointer(name).build)).steps.values())
    return set()


def _records(name: str, remover: Remover, only: Collection[str] | None = None) -> list[StepRecord]:
    results = [result for result in StepCache(name).entries() if only is None or result.name in only]
    return [record for result in results if not remover.is_gone(result) and (record := read_record(result))]


def _unneeded_memos(name: str, remover: Remover) -> Iterator[Path]:
    saved = {file for record in _records(name, remover) for file in record.metadata.get("memos", ())}
    for step in memo_folders(name):
        yield from (file for file in step.rglob("*") if file.is_file() and file.name not in saved)


def _outdated_memos(name: str) -> Iterator[Path]:
    """The memos of every code version but the latest."""
    for step in memo_folders(name):
        yield from sorted(step.iterdir(), key=lambda entry: entry.stat().st_mtime)[:-1]


def _pinned_hashes(name: str) -> set[str]:
    """The hashes that the pack pins. The next build needs a pinned archive, though steps record only its contents."""
    with suppress(SenseError):
        sources = load_pack(Path(read_pointer(name).pack_file)).pack.sources
        return {spec.sha256 for spec in sources.values() if spec.sha256}
    return set()
