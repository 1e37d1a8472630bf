"""A tiny pack whose every source changes with each version, and the invariants that must hold after any fault."""

import json
import multiprocessing
import os
import resource
import signal
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from pathlib import Path

from sense_runtime import open_pack
from sense_runtime.artifacts.manifest import damaged_files, read_manifest
from sense_runtime.cli import main
from sense_runtime.releases.pointers import build_folder, is_built, read_pointer

NAME = "crashes"
_NOTES = 20
_BUILD_TIMEOUT_SECONDS = 300
# One pack reads each version from a folder of its own, so that two can be built at once.
_VARIABLE = "CRASHES_VERSION"
_SOURCES = {
    "stock": {"type": "tables", "path": f"${{{_VARIABLE}}}/sheds.csv"},
    "notes": {"type": "documents", "path": f"${{{_VARIABLE}}}/notes"},
    "facts": {"type": "triples", "path": f"${{{_VARIABLE}}}/facts.tsv"},
}

# Each build is forked with its imports done, so that a random moment falls in the work and not among them.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload([__name__, "benchmarks.crashes.preload"])


class InvariantError(Exception):
    """The live build or the next one was harmed."""


@dataclass(frozen=True)
class BuildProcess:
    """`sense build`, under way in a process of its own."""

    process: BaseProcess
    log: Path

    @property
    def printed(self) -> str:
        return self.log.read_text()

    @property
    def cpu_seconds(self) -> float:
        return float(self.log.with_suffix(".cpu").read_text())

    def status(self) -> int:
        """Waits for its end."""
        self.process.join(_BUILD_TIMEOUT_SECONDS)
        if self.process.exitcode is None:
            self.process.kill()
            raise InvariantError(f"A build hangs:\n{self.printed}")
        return self.process.exitcode

    def assert_succeeds(self) -> None:
        if status := self.status():
            raise InvariantError(f"A build ended with status {status}:\n{self.printed}")


class VersionedPack:
    def __init__(self, scratch: Path) -> None:
        self.version = 0
        self._scratch = scratch
        pack = {"name": NAME, "sources": _SOURCES, "embedder": {"provider": "hash"}}
        (scratch / "pack.json").write_text(json.dumps(pack))

    def use_home(self, home: Path) -> None:
        os.environ["SENSE_HOME"] = str(home)

    def change(self) -> int:
        """Write the next version."""
        self.version += 1
        folder, marker = self._folder(self.version), f"v{self.version}"
        (folder / "notes").mkdir(parents=True)
        for note in range(_NOTES):
            (folder / "notes" / f"{note}.md").write_text(f"# Valve {note}\n\nGrease valve {note} in shed {marker}\n")
        (folder / "sheds.csv").write_text(f"id,name\n1,{marker}\n2,East\n")
        (folder / "facts.tsv").write_text(f"subject\trelation\tobject\nPump\tSTANDS_IN\t{marker}\n")
        return self.version

    def start(self, version: int, *, cpu_seconds: float = 0, largest_file: int | None = None) -> BuildProcess:
        (log := self._scratch / f"{uuid.uuid4().hex}.log").touch()
        arguments = self._folder(version), os.environ["SENSE_HOME"], log, cpu_seconds, largest_file
        process = _processes.Process(target=_build, args=arguments, daemon=True)
        process.start()
        return BuildProcess(process, log)

    def live_version(self) -> int | None:
        """Verifies the live build, and that its passages, table and graph are all of one version."""
        if not is_built(NAME):
            return None
        folder = build_folder(NAME, read_pointer(NAME).build)
        if damaged := damaged_files(folder, read_manifest(folder).files):
            raise InvariantError(f"The live build is damaged: {damaged}")
        with open_pack(NAME) as engine:
            hits = engine.call("vector_search", {"query": "grease valve", "k": _NOTES}).data["hits"]
            markers = {hit["text"].split()[-1] for hit in hits}
            markers.add(engine.call("sql", {"query": "SELECT name FROM sheds WHERE id = 1"}).data["rows"][0][0])
            markers.add(
                engine.call("knowledge_graph", {"start": "Pump", "relations": ["STANDS_IN"]}).data["answers"][0]
            )
        if len(hits) != _NOTES or len(markers) != 1:
            raise InvariantError(
                f"The live build gives {len(hits)} of {_NOTES} notes, and the versions {sorted(markers)}."
            )
        return int(markers.pop().removeprefix("v"))

    def assert_serves(self, *versions: int | None) -> int | None:
        if (live := self.live_version()) not in versions:
            raise InvariantError(f"Version {live} is live, and not one of {versions}.")
        return live

    def assert_builds(self, version: int) -> None:
        self.start(version).assert_succeeds()
        self.assert_serves(version)

    def _folder(self, version: int) -> Path:
        return self._scratch / f"v{version}"


def _build(folder: Path, home: str, log: Path, cpu_seconds: float, largest_file: int | None) -> None:
    os.environ.update({"SENSE_HOME": home, _VARIABLE: folder.name})
    os.environ.pop("DAGSTER_HOME", None)
    os.environ.pop("SENSE_BROKER", None)
    with log.open("ab") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    if largest_file is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    # Unhandled, SIGPROF ends a process as SIGKILL does. It counts CPU time, so the moment does not move with the load.
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
    try:
        main(["build", str(folder.parent)])
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        with suppress(OSError):
            log.with_suffix(".cpu").write_text(str(time.process_time()))
