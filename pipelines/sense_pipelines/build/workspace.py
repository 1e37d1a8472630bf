"""One run's view of a pack: its settings, and which cached result stands for each step.

A run stores a ref for each step that it ran, as Git does for a branch: a small file that names the result. Later steps
follow refs to their inputs, in whatever process they run, and `gc` spares whatever a ref names.
"""

import os
import platform
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from sense_pipelines.build.cache import (
    BuildFunction,
    StepCache,
    StepResult,
    combined_report,
    evict_expired,
    work_folder,
)
from sense_pipelines.build.code_versions import code_version
from sense_pipelines.build.locks import cache_read_lock, hold_folder, release_folder
from sense_pipelines.build.ownership import require_owner
from sense_pipelines.file_hashes import forget_hashes, recall, remember, remembering
from sense_pipelines.progress import Progress
from sense_pipelines.sources.base import Fetched
from sense_pipelines.sources.definitions.files import read_imports
from sense_pipelines.sources.definitions.model import LogicalModel
from sense_pipelines.sources.fetch.snapshot import Snapshot
from sense_pipelines.sources.loading import reader_for
from sense_runtime import plugins
from sense_runtime.artifacts.catalog import Catalog
from sense_runtime.artifacts.layout import CATALOG_FILE, EMBEDDINGS, GRAPH, TABLES
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError
from sense_runtime.hashing import hash_value
from sense_runtime.home import write_atomically
from sense_runtime.models.embedding.base import Embedder, prepare_embedder
from sense_runtime.pack.embedder import EmbedderIdentity
from sense_runtime.pack.loading import PackFile
from sense_runtime.pack.model import NON_BUILD_KEYS, GraphSettings, Pack, Settings
from sense_runtime.releases.pointers import build_folder

CANDIDATE = "candidate"
"""The ref, and the asset, of a build that is sealed but not yet live."""


@dataclass(eq=False)
class Workspace:
    """One run of a pack's build: its settings, and its way to the cached outputs of the steps.

    Creating one raises `SenseError`, before anything is written, if the pack's name belongs to another pack.
    """

    pack_file: PackFile
    run_id: str
    progress: Progress
    private: bool = False
    """A private run shares the step cache with the others, but never moves the `latest` refs."""
    accepts_loss: bool = False
    """Whether a build may go live with far less data than the last one."""
    unattended: bool = False
    """Whether a schedule or a sensor started the run."""

    def __post_init__(self) -> None:
        self.pack_id = require_owner(self.pack_file, unattended=self.unattended)
        self.pack: Pack = self.pack_file.pack
        self.root = work_folder(self.pack.name)
        self.cache = StepCache(self.pack.name)
        self.run_folder = _run_folder(self.pack.name, self.run_id)
        self._catalogs: dict[str, Catalog] = {}
        self._ref_folders = [self.run_folder] if self.private else [self.run_folder, latest_refs(self.pack.name)]

    @cached_property
    def embedder(self) -> Embedder:
        embedder = prepare_embedder(self.pack.embedder, self.pack_file.folder_of("embedder"))
        if vars(self).get("wanted_embedder", embedder.identity) != embedder.identity:
            forget_hashes(self.pack.name)
            raise SenseError(f"The embedder of '{self.pack.name}' changed during this build. Build it again.")
        return embedder

    @cached_property
    def wanted_embedder(self) -> EmbedderIdentity:
        """The identity of `embedder`. A model that is as it was in the last build is not loaded to find that."""
        spec, provider = self.pack.embedder, plugins.load("embedders", self.pack.embedder.provider)
        if (model := provider.model_version(spec, self.pack_file.folder_of("embedder"))) is None:
            return self.embedder.identity
        key = hash_value(
            [spec.model_dump(), model, code_version(provider.__module__), platform.node(), sense_variables()]
        )
        with remembering(self.pack.name, "embedder"):
            remember(key, identity := recall(key) or self.embedder.identity.model_dump())
        return EmbedderIdentity.model_validate(identity)

    @cached_property
    def imports(self) -> list[LogicalModel]:
        return read_imports(self.pack_file)

    @property
    def imports_digest(self) -> str:
        """A hash of the imported models as parsed, which leaves out the time that dbt stamps on each manifest."""
        return hash_value(repr(self.imports))

    @property
    def embedder_identity(self) -> EmbedderIdentity:
        """The model that made this run's vectors. Unlike `embedder`, it loads and contacts nothing."""
        return EmbedderIdentity.model_validate(self.output(EMBEDDINGS).record.metadata["embedder"])

    @property
    def candidate_folder(self) -> Path:
        return build_folder(self.pack.name, self.ref(CANDIDATE))

    @property
    def catalog(self) -> Catalog:
        """That of this run's tables. A thousand checks may each ask for it."""
        if (fingerprint := self.ref(TABLES)) not in self._catalogs:
            self._catalogs[fingerprint] = Catalog.model_validate_json(
                (self.output(TABLES).folder / CATALOG_FILE).read_bytes()
            )
        return self._catalogs[fingerprint]

    def run_cached(self, name: str, inputs: Sequence[StepResult], key: Any, build: BuildFunction) -> StepResult:
        with cache_read_lock():  # Until the ref protects the result from `gc`.
            result = self.cache.get_or_build(name, inputs, key, build)
            self.set_ref(name, result.fingerprint)
        return result

    def output(self, name: str) -> StepResult:
        if (result := self.cache.get(name, self.ref(name))) is None:
            raise SenseError(f"The result of '{name}' is gone. Materialize it again, or run `sense build`.")
        return result

    def sources_of(self, provides: str | None) -> list[str]:
        """The names of the pack's sources of tables, of documents or of triples."""
        return [name for name, spec in self.pack.sources.items() if provides in reader_for(spec).kinds]

    def fetched(self, source: str) -> Fetched:
        return Snapshot(**self.output(source_step(source)).record.metadata).fetched(source, self.pack.sources[source])

    def tables_report(self) -> LoadReport:
        """What was left out of the tables, as their sources were fetched or as they were loaded."""
        report = combined_report(map(self.output, [*map(source_step, self.sources_of("tables")), TABLES]))
        if base := self.pack_file.base:
            from sense_pipelines.build.inheritance import withhold_absent

            withhold_absent(base.pack, self.catalog, report)
        return report

    def settings(self) -> Settings:
        """The pack's settings as they apply to this run's graph."""
        settings, base = self.pack.settings(), self.pack_file.base
        if base is None or base.pack.graph == GraphSettings():
            return settings
        from sense_pipelines.build.inheritance import graph_words

        words = graph_words(settings.graph, base.pack.graph, self.output(GRAPH).folder)
        return settings.model_copy(update={"graph": words})

    @contextmanager
    def open_stores(self, steps: Sequence[str]) -> Iterator[Stores]:
        """Open these steps' results as a server would open a build."""
        from sense_runtime.sql.sandbox import Sandbox

        folders = {name: self.output(name).folder for name in steps}
        settings = self.settings() if GRAPH in steps else self.pack.settings()
        with closing(Stores(folders, settings, self.embedder_identity, Sandbox)) as stores:
            yield stores

    def set_ref(self, name: str, value: str) -> None:
        if not self.run_folder.exists():
            evict_expired(self.run_folder.parent, 0)
        hold_folder(self.run_folder)  # This is how `gc` tells a live run from one that was killed.
        for folder in self._ref_folders:
            write_atomically(folder / name, f"{self._pack_version}\n{value}")

    def ref(self, name: str) -> str:
        """This run's ref or, if the run covers only some assets, the latest run's."""
        for folder in self._ref_folders:
            if (folder / name).is_file():
                pack_version, value = _read_ref(folder / name)
                if pack_version != self._pack_version:
                    raise SenseError(
                        f"The pack '{self.pack.name}' has changed since '{name}' was made. Materialize all its assets."
                    )
                return value
        raise SenseError(f"'{name}' of the pack '{self.pack.name}' is not built yet. Materialize it first.")

    def drop_stale_refs(self) -> None:
        """Remove the `latest` refs that only an earlier pack.json had, such as that of a source that was taken out."""
        for file in latest_refs(self.pack.name).glob("[!.]*"):
            with suppress(FileNotFoundError):
                if _read_ref(file)[0] != self._pack_version:
                    file.unlink()

    @cached_property
    def _pack_version(self) -> str:
        """A hash of the pack's path and of all that a step may read of it, so that no step mixes two versions."""
        return hash_value([self.pack.model_dump(exclude=NON_BUILD_KEYS), str(self.pack_file.path)])


@contextmanager
def private_workspace(pack_file: PackFile, progress: Progress) -> Iterator[Workspace]:
    """A run outside Dagster, which ends with the block."""
    work = Workspace(pack_file, uuid.uuid4().hex, progress, private=True)
    try:
        yield work
    finally:
        end_run(work.pack.name, work.run_id)


def sense_variables() -> dict[str, str]:
    """The environment variables that may change what Sense does."""
    return {name: value for name, value in os.environ.items() if name.startswith("SENSE_")}


def source_step(source: str) -> str:
    """The name under which a source's snapshot is cached."""
    return f"source-{source}"


def memo_folders(pack: str) -> list[Path]:
    """The pack's memo folders, one for each step that has memos."""
    return sorted(work_folder(pack).glob("memos/*"))


def run_folders(pack: str) -> list[Path]:
    return sorted(work_folder(pack).glob("runs/*"))


def latest_refs(pack: str) -> Path:
    return work_folder(pack) / "latest"


def refs_in(folder: Path) -> set[str]:
    """The fingerprints and the candidate that a run's refs name."""
    with suppress(FileNotFoundError):  # The run has just ended.
        return {_read_ref(file)[1] for file in folder.glob("[!.]*") if file.is_file()}
    return set()


def end_run(pack: str, run_id: str) -> None:
    """From now on, `gc` may remove what only this run used."""
    release_folder(_run_folder(pack, run_id))
    shutil.rmtree(_run_folder(pack, run_id), ignore_errors=True)


def _run_folder(pack: str, run_id: str) -> Path:
    return work_folder(pack) / "runs" / run_id


def _read_ref(file: Path) -> tuple[str, str]:
    """The version of the pack that the ref was written for, and its value."""
    pack_version, _, value = file.read_text(encoding="utf-8", errors="replace").partition("\n")
    return pack_version, value
