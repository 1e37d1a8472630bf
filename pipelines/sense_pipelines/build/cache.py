"""The step cache: each result is stored under a fingerprint of its inputs, code and settings, and built only once.

Everything under a pack's `work` folder is a cache: deleting it costs only time.
"""

import shutil
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

from sense_pipelines.build.locks import cache_read_lock
from sense_pipelines.file_hashes import current_hash, remembering
from sense_runtime.artifacts.manifest import FileEntry, damaged_files, describe_files
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.hashing import hash_files, hash_value
from sense_runtime.home import discard_partial, make_folder, pack_home, temporary_path, write_atomically

MAX_RUN_SECONDS = 2 * 24 * 3600
INCOMPLETE = "incomplete"
"""The metadata key under which a step lists work that it gave up on, such as a file whose parser ran out of time.

The list joins the result's fingerprint, so the next build misses the cache and tries again.
"""

_RECORD_FILE = "step.json"
_FINGERPRINT_DIGITS = 16
_MIN_RESULTS_KEPT = 2
# These modules only store results and pass arguments along, so what they import is no part of a step's version.
_WIRING_VERSION = hash_files(Path(__file__).with_stem(name) for name in ("cache", "step", "step_table"))

BuildFunction = Callable[[Path, LoadReport], dict[str, Any] | None]
"""Writes a result's files into the folder, and returns its metadata."""


class StepRecord(BaseModel, serialize_by_alias=True):
    inputs: dict[str, str]
    """The fingerprint of each result that this one was built from."""
    metadata: dict[str, Any] = Field(alias="facts")
    report: LoadReport
    files: dict[str, FileEntry]
    seconds: float


@dataclass(frozen=True)
class StepResult:
    name: str
    fingerprint: str
    folder: Path
    record: StepRecord
    reused: bool


class StepCache:
    def __init__(self, pack: str) -> None:
        self._pack, self._root = pack, work_folder(pack) / "steps"

    def get(self, name: str, fingerprint: str) -> StepResult | None:
        record = read_record(entry := self._root / name / fingerprint)
        return StepResult(name, fingerprint, entry / "files", record, reused=True) if record else None

    def get_or_build(self, name: str, inputs: Sequence[StepResult], key: Any, build: BuildFunction) -> StepResult:
        """Return the step's cached result, or build and store it. A result appears whole or not at all.

        `key` is any JSON value that decides the result besides its inputs.
        """
        folder = make_folder(self._root / name)
        with cache_read_lock(), FileLock(self._root / f"{name}.lock"), remembering(self._pack, f"result-{name}"):
            result = self._get_intact(name, fingerprint_of(name, inputs, key)) or self._build(name, inputs, key, build)
            result.folder.parent.touch()
            evict_expired(folder, _MIN_RESULTS_KEPT)
        return result

    def latest(self, name: str, is_wanted: Callable[[StepRecord], bool]) -> StepResult | None:
        """The step's intact result that was used last, of those that are wanted. Call it while building the step."""
        for entry in sorted((self._root / name).glob("[!.]*"), key=lambda entry: -entry.stat().st_mtime_ns):
            if (record := read_record(entry)) and is_wanted(record) and (result := self._get_intact(name, entry.name)):
                return result
        return None

    def damaged_files(self, build: Path, files: dict[str, FileEntry]) -> list[str]:
        """Those of a sealed build. Its files are links to the steps' own, so their hashes are remembered with those."""
        damaged = []
        for step, listed in groupby(files.items(), lambda item: item[0].partition("/")[0]):
            with remembering(self._pack, f"result-{step}"):
                damaged += damaged_files(build, dict(listed), hash_of=current_hash)
        return damaged

    def entries(self) -> list[Path]:
        """The folder of every cached result. Each is named for its fingerprint, unless a killed build left it."""
        return sorted(self._root.glob("*/*"))

    def _get_intact(self, name: str, fingerprint: str) -> StepResult | None:
        result = self.get(name, fingerprint)
        return (
            result if result and not damaged_files(result.folder, result.record.files, hash_of=current_hash) else None
        )

    def _build(self, name: str, inputs: Sequence[StepResult], key: Any, build: BuildFunction) -> StepResult:
        discard_partial(self._root / name)
        partial = temporary_path(self._root / name / "result")
        try:
            record = _write_result(partial, inputs, build)
            incomplete = record.metadata.get(INCOMPLETE)
            fingerprint = fingerprint_of(name, inputs, [key, incomplete] if incomplete else key)
            if incomplete and (earlier := self._get_intact(name, fingerprint)):
                return earlier
            shutil.rmtree(entry := partial.with_name(fingerprint), ignore_errors=True)
            partial.rename(entry)
            return StepResult(name, fingerprint, entry / "files", record, reused=False)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def work_folder(pack: str) -> Path:
    return pack_home(pack) / "work"


def fingerprint_of(name: str, inputs: Sequence[StepResult], key: Any) -> str:
    return hash_value([_WIRING_VERSION, name, fingerprints(inputs), key])[:_FINGERPRINT_DIGITS]


def fingerprints(results: Sequence[StepResult]) -> dict[str, str]:
    return {result.name: result.fingerprint for result in results}


def combined_report(results: Iterable[StepResult]) -> LoadReport:
    report = LoadReport()
    for result in results:
        report.extend(result.record.report)
    return report


def read_record(entry: Path) -> StepRecord | None:
    """The record is shared, so leave it as it is."""
    try:
        return _parsed_record((entry / _RECORD_FILE).read_bytes())
    except (OSError, ValidationError):
        return None


@lru_cache(maxsize=32)
def _parsed_record(written: bytes) -> StepRecord:
    """Every asset and check of a run asks for records, and a source's lists all its files."""
    return StepRecord.model_validate_json(written)


def evict_expired(folder: Path, keep: int) -> None:
    """Remove the entries that are too old for any run to be using, except the newest `keep`."""
    try:
        by_age = sorted(((entry.stat().st_mtime, entry) for entry in folder.iterdir()), reverse=True)
    except FileNotFoundError:  # There are none yet, or another run is evicting them.
        return
    for used, entry in by_age[keep:]:
        if time.time() - used > MAX_RUN_SECONDS:
            shutil.rmtree(entry, ignore_errors=True)


def _write_result(entry: Path, inputs: Sequence[StepResult], build: BuildFunction) -> StepRecord:
    (out := entry / "files").mkdir(parents=True)
    started, report = time.monotonic(), LoadReport()
    metadata, files = build(out, report) or {}, describe_files(out, current_hash)
    seconds = time.monotonic() - started
    record = StepRecord(inputs=fingerprints(inputs), facts=metadata, report=report, files=files, seconds=seconds)
    write_atomically(entry / _RECORD_FILE, record.model_dump_json())
    return record
