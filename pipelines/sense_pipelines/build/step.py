"""What a build step declares, and how one is run through the step cache."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from sense_pipelines.build.cache import StepResult, fingerprint_of
from sense_pipelines.build.checks.base import Check, CheckFactory
from sense_pipelines.build.code_versions import code_version
from sense_pipelines.build.workspace import Workspace, source_step
from sense_pipelines.file_hashes import remembering
from sense_pipelines.sources.base import Fetched
from sense_pipelines.sources.fetch.snapshot import take_snapshot
from sense_runtime import plugins
from sense_runtime.artifacts.report import LoadReport


@dataclass(frozen=True)
class StepContext:
    """What a step is given to work from."""

    work: Workspace
    inputs: dict[str, Path]
    """The folder of each step that it declares as an input."""
    reads: str | None
    memos: Path
    """Where it may remember its work on single files or passages. Each version of its code has its own folder."""

    @property
    def code_version(self) -> str:
        return self.memos.name

    @cached_property
    def sources(self) -> list[Fetched]:
        """The fetched sources of the kind that the step reads. It is lazy, since a shard needs only its own files."""
        return [self.work.fetched(name) for name in self.work.sources_of(self.reads)]


@dataclass(frozen=True)
class Sharding:
    """How a cluster shares out a step's work. A shard only fills a cache, from which the step then builds as usual.

    So a shard can run twice, or not at all, without changing the build.
    """

    verb: str
    """The name of the shards' Dagster op."""
    count_label: str
    """The label, in the asset's metadata, of how many items were worked on."""
    split: Callable[[StepContext], list[list[Any]]]
    """Lists what the cache lacks, as JSON values, in shards."""
    fill: Callable[[StepContext, list[Any]], None]


@dataclass(frozen=True, kw_only=True)
class Step:
    name: str
    """Also the name of its Dagster asset, and of its folder in a build."""
    description: str
    kind: str
    """The storage format, which Dagster shows as an icon."""
    reads: Literal["tables", "documents", "triples"] | None = None
    """The kind of source that it reads."""
    inputs: Sequence[str] = ()
    """The earlier steps whose results it reads."""
    build: Callable[[StepContext, Path, LoadReport], dict[str, Any] | None]
    """Writes the step's files into the folder, and may return JSON metadata for later steps and the UI."""
    code: str
    """The module under `steps/` that `build` calls. A change to it, or to any module that it imports, rebuilds."""
    plugins: Callable[[Workspace], Sequence[str]] = lambda work: ()
    """Modules that it runs without importing them. Its sources' readers need not be listed."""
    settings: Callable[[Workspace], Any] = lambda work: None
    """Any JSON value that decides the result besides the inputs and the code."""
    checks: Sequence[Check | CheckFactory] = ()
    """Any of these that fails stops the release."""
    sharding: Sharding | None = None

    def run(self, work: Workspace) -> StepResult:
        inputs, key = self._inputs(work), self._key(work)
        return work.run_cached(self.name, inputs, key, lambda out, report: self.build(self.context(work), out, report))

    def is_cached(self, work: Workspace) -> bool:
        return work.cache.get(self.name, fingerprint_of(self.name, self._inputs(work), self._key(work))) is not None

    def context(self, work: Workspace) -> StepContext:
        inputs = {name: work.output(name).folder for name in self.inputs}
        return StepContext(work, inputs, self.reads, work.root / "memos" / self.name / self._code_version(work)[:16])

    def _inputs(self, work: Workspace) -> list[StepResult]:
        return [work.output(name) for name in [*map(source_step, work.sources_of(self.reads)), *self.inputs]]

    def _key(self, work: Workspace) -> list[Any]:
        return [self._code_version(work), self.settings(work)]

    def _code_version(self, work: Workspace) -> str:
        installed = plugins.installed("sources") if self.reads else {}
        readers = [installed[work.pack.sources[name].type].module for name in work.sources_of(self.reads)]
        return code_version(self.code, *sorted({*readers, *self.plugins(work)}))


def fetch_source(work: Workspace, name: str) -> StepResult:
    """Snapshot a source. It is looked at on every run, since only its files can tell whether it has changed."""
    spec, skipped = work.pack.sources[name], LoadReport()
    with remembering(work.pack.name, source_step(name)):
        snapshot = take_snapshot(name, work.pack_file, skipped, work.progress).model_dump()

    def build(out: Path, report: LoadReport) -> dict[str, Any]:
        report.extend(skipped)
        return snapshot

    # Where the files are does not change what is built from them.
    options = spec.model_dump(exclude={"path", "dsn", "url", "sha256", "sums"}) | {"pinned": spec.url is not None}
    # The key has the whole result in it, so it needs no code version.
    return work.run_cached(source_step(name), [], [options, snapshot, skipped.model_dump()], build)
