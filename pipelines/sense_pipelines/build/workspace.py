"""Runs a step unless its fingerprint says that the result is already there, and hands results to later steps.

Everything under a pack's `work` folder is a cache: deleting it costs only time.
"""

import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from sense_pipelines.build.code_versions import file_version
from sense_pipelines.build.locks import building, hold_folder, let_go
from sense_pipelines.build.ownership import require_owner
from sense_pipelines.progress import Progress
from sense_runtime.artifacts.manifest import FileEntry, damaged_files, list_files
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError
from sense_runtime.hashing import hash_value
from sense_runtime.home import make_folder, pack_home, temporary_name, write_atomically
from sense_runtime.models.embedding.base import Embedder, prepare_embedder
from sense_runtime.pack.loading import PackFile
from sense_runtime.pack.model import NON_BUILD_KEYS, Pack

LONGEST_RUN_SECONDS = 2 * 24 * 3600

_RECORD_FILE = "step.json"
_FINGERPRINT_DIGITS = 16
# An older result is dropped once no run can still be using it.
_RESULTS_KEPT = 2


class StepRecord(BaseModel):
    inputs: dict[str, str]
    """The fingerprint of each step that it was made from."""
    facts: dict[str, Any]
    """What the step has to tell later steps, beyond its files."""
    report: LoadReport
    files: dict[str, FileEntry]
    seconds: float


@dataclass(frozen=True)
class Step:
    name: str
    fingerprint: str
    folder: Path
    record: StepRecord
    reused: bool


Make = Callable[[Path, LoadReport], dict[str, Any] | None]


class Workspace:
    """One run's view of a pack's steps."""

    def __init__(
        self,
        pack_file: PackFile,
        run: str,
        progress: Progress,
        *,
        private: bool = False,
        accepts_loss: bool = False,
        unattended: bool = False,
    ) -> None:
        """A `private` run shares step results with the others, but is never taken for the latest.

        An `unattended` one was started by a schedule or a sensor. Raises `SenseError`, before anything is written,
        if the pack's name belongs to another pack.
        """
        self.pack_id = require_owner(pack_file, unattended=unattended)
        self.accepts_loss = accepts_loss
        self.unattended = unattended
        self.pack_file = pack_file
        self.pack: Pack = pack_file.pack
        self.progress = progress
        self.root = _work_folder(self.pack.name)
        self.run_folder = _run_folder(self.pack.name, run)
        self._note_folders = [self.run_folder] if private else [self.run_folder, latest_notes(self.pack.name)]

    @cached_property
    def embedder(self) -> Embedder:
        return prepare_embedder(self.pack.embedder, self.pack_file.folder)

    def step(self, name: str, inputs: Sequence[Step], settings: Any, make: Make) -> Step:
        """The result of `make` for these inputs and settings. It appears whole or not at all."""
        sources = {step.name: step.fingerprint for step in inputs}
        fingerprint = _fingerprint(name, inputs, settings)
        results = self.root / "steps" / name
        make_folder(results)
        with building(), FileLock(results.with_name(f"{name}.lock")):
            step = self._load(name, fingerprint)
            if step is None or damaged_files(step.folder, step.record.files):
                record = _make(results / fingerprint, sources, make)
                step = Step(name, fingerprint, results / fingerprint / "files", record, reused=False)
            (results / fingerprint).touch()
            _drop_old(results, _RESULTS_KEPT)
            self.note(name, fingerprint)
        return step

    def has(self, name: str, inputs: Sequence[Step], settings: Any) -> bool:
        return self._load(name, _fingerprint(name, inputs, settings)) is not None

    def output(self, name: str) -> Step:
        step = self._load(name, self.noted(name))
        if step is None:
            raise SenseError(f"The result of '{name}' is gone. Materialize it again, or run `sense build`.")
        return step

    def memos(self, step: str, code: str) -> Path:
        """Where a step remembers its work on single files or passages, for this version of its code."""
        return self.root / "memos" / step / code[:_FINGERPRINT_DIGITS]

    def note(self, name: str, value: str) -> None:
        if not self.run_folder.exists():
            _drop_old(self.run_folder.parent, 0)
        hold_folder(self.run_folder)  # By which `gc` tells this run from one that was killed.
        for folder in self._note_folders:
            write_atomically(folder / name, f"{self._pack_version}\n{value}")

    def noted(self, name: str) -> str:
        """What this run noted or, where it covers only some assets, what the latest run did."""
        for folder in self._note_folders:
            if (folder / name).is_file():
                pack_version, value = _read_note(folder / name)
                if pack_version != self._pack_version:
                    raise SenseError(
                        f"The pack '{self.pack.name}' has changed since '{name}' was made. Materialize all its assets."
                    )
                return value
        raise SenseError(f"'{name}' of the pack '{self.pack.name}' is not built yet. Materialize it first.")

    def forget_older_packs(self) -> None:
        """Let go of the steps that only an earlier pack.json had, such as a source that was taken out."""
        for note in latest_notes(self.pack.name).glob("[!.]*"):
            with suppress(FileNotFoundError):
                if _read_note(note)[0] != self._pack_version:
                    note.unlink()

    @cached_property
    def _pack_version(self) -> str:
        """Covers the pack's place and all that a step may read of it, so no step mixes two versions' inputs."""
        return hash_value([self.pack.model_dump(exclude=NON_BUILD_KEYS), str(self.pack_file.path)])

    def _load(self, name: str, fingerprint: str) -> Step | None:
        result = self.root / "steps" / name / fingerprint
        record = read_record(result)
        return Step(name, fingerprint, result / "files", record, reused=True) if record else None


def step_results(pack: str) -> list[Path]:
    """Each is named for its fingerprint, unless a killed build left it."""
    return sorted(_work_folder(pack).glob("steps/*/*"))


def read_record(result: Path) -> StepRecord | None:
    try:
        return StepRecord.model_validate_json((result / _RECORD_FILE).read_bytes())
    except (OSError, ValidationError):
        return None


def memo_folders(pack: str) -> list[Path]:
    """One for each step that has memos."""
    return sorted(_work_folder(pack).glob("memos/*"))


def run_folders(pack: str) -> list[Path]:
    return sorted(_work_folder(pack).glob("runs/*"))


def latest_notes(pack: str) -> Path:
    return _work_folder(pack) / "latest"


def notes_in(folder: Path) -> set[str]:
    """The fingerprints and the candidate that a run has noted."""
    with suppress(FileNotFoundError):  # The run has just ended.
        return {_read_note(note)[1] for note in folder.glob("[!.]*") if note.is_file()}
    return set()


def end_run(pack: str, run: str) -> None:
    """From now on, `gc` may remove what only this run used."""
    let_go(_run_folder(pack, run))
    shutil.rmtree(_run_folder(pack, run), ignore_errors=True)


def _fingerprint(name: str, inputs: Sequence[Step], settings: Any) -> str:
    sources = {step.name: step.fingerprint for step in inputs}
    return hash_value([file_version(__name__), name, sources, settings])[:_FINGERPRINT_DIGITS]


def _work_folder(pack: str) -> Path:
    return pack_home(pack) / "work"


def _run_folder(pack: str, run: str) -> Path:
    return _work_folder(pack) / "runs" / run


def _read_note(note: Path) -> tuple[str, str]:
    """The version of the pack that it was written for, and its value."""
    pack_version, _, value = note.read_text(encoding="utf-8", errors="replace").partition("\n")
    return pack_version, value


def _make(result: Path, inputs: dict[str, str], make: Make) -> StepRecord:
    discard_partial(result.parent)
    partial = temporary_name(result)
    (partial / "files").mkdir(parents=True)
    try:
        started, report = time.monotonic(), LoadReport()
        facts = make(partial / "files", report) or {}
        files = list_files(partial / "files")
        record = StepRecord(inputs=inputs, facts=facts, report=report, files=files, seconds=time.monotonic() - started)
        write_atomically(partial / _RECORD_FILE, record.model_dump_json())
        shutil.rmtree(result, ignore_errors=True)
        partial.rename(result)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return record


def discard_partial(folder: Path) -> None:
    """Remove what killed builds left. Call it only while holding the lock that writers in `folder` hold."""
    for partial in folder.glob(".tmp-*"):
        shutil.rmtree(partial, ignore_errors=True)


def _drop_old(folder: Path, kept: int) -> None:
    try:
        by_age = sorted(((entry.stat().st_mtime, entry) for entry in folder.iterdir()), reverse=True)
    except FileNotFoundError:  # There are none yet, or another run is dropping them.
        return
    for used, entry in by_age[kept:]:
        if time.time() - used > LONGEST_RUN_SECONDS:
            shutil.rmtree(entry, ignore_errors=True)
