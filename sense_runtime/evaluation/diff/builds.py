"""Compares two builds: their files, tables, metrics and the answers to their gold questions."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from sense_runtime.artifacts.layout import TABLES
from sense_runtime.artifacts.manifest import Manifest, read_manifest
from sense_runtime.errors import SenseError
from sense_runtime.evaluation.diff.answers import diff_answers, diff_metrics
from sense_runtime.evaluation.diff.model import BuildDiff, CountDiff, FileDiff
from sense_runtime.evaluation.diff.pairs import change_of, paired
from sense_runtime.evaluation.diff.tables import diff_tables
from sense_runtime.releases.leases import Lease

T = TypeVar("T")


def diff_builds(before: Path, after: Path, pack_folder: Path | None = None) -> BuildDiff:
    """Compare the builds in two folders. The questions are those of the gold.json in `pack_folder`, if there is one."""
    notes: list[str] = []

    def compared(what: str, compare: Callable[[], Iterable[T]]) -> tuple[T, ...]:
        try:
            return tuple(compare())
        except SenseError as error:
            notes.append(f"The {what} were not compared. {error}")
            return ()

    with closing(Lease(before)), closing(Lease(after)):
        old, new = read_manifest(before), read_manifest(after)
        if old.id == new.id:
            return BuildDiff(new.pack.name, old.id, new.id)
        tables = compared("tables", lambda: diff_tables(before / TABLES, after / TABLES))
        metrics = compared("metrics", lambda: diff_metrics(before, after) if old.definitions or new.definitions else ())
        answers = compared("gold questions", lambda: diff_answers(before, after, pack_folder, notes))
    files, counts = tuple(_files(old, new)), tuple(_counts(old, new))
    return BuildDiff(new.pack.name, old.id, new.id, files, counts, tables, metrics, answers, tuple(notes))


def _files(old: Manifest, new: Manifest) -> Iterator[FileDiff]:
    for source, before, after in paired(old.sources, new.sources):
        for file, was, now in paired(before.files if before else {}, after.files if after else {}):
            if was != now:
                yield FileDiff(source, file, change_of(was, now))


def _counts(old: Manifest, new: Manifest) -> Iterator[CountDiff]:
    for source, before, after in paired(old.sources, new.sources):
        for unit in ("document", "passage", "edge"):
            was, now = (getattr(entry, f"{unit}s") if entry else 0 for entry in (before, after))
            if was != now:
                yield CountDiff(source, unit, was, now)
