"""The Dagster assets and checks of one pack."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import dagster as dg

from sense_pipelines import stages
from sense_pipelines.assets import metadata
from sense_pipelines.assets.sharded import sharded_asset
from sense_pipelines.candidate import CANDIDATE, candidate_folder, seal
from sense_pipelines.checks import Check, checks_for
from sense_pipelines.cluster import broker_url
from sense_pipelines.cluster.shards import SHARDED
from sense_pipelines.disk import explaining_lack_of_space
from sense_pipelines.locks import building
from sense_pipelines.progress import LoggedProgress, Progress
from sense_pipelines.publish import release, stamping
from sense_pipelines.workspace import Step, Workspace, end_run
from sense_runtime.artifacts.layout import CHUNKS, EMBEDDINGS, GRAPH, INDEX, LEXICONS, ROWS, TABLES
from sense_runtime.artifacts.manifest import read_manifest
from sense_runtime.errors import SenseError
from sense_runtime.pack.loading import PackFile

RELEASE = "release"
SOURCES = "sources"
ACCEPT_LOSS_TAG = "sense/accept_loss"
_UNATTENDED_TAGS = ("dagster/schedule_name", "dagster/sensor_name", "dagster/auto_materialize")

Dependency = str | Sequence[str] | dg.AssetKey | dg.AssetSpec | dg.AssetsDefinition | dg.AssetDep
_Context = dg.AssetExecutionContext | dg.AssetCheckExecutionContext | dg.OpExecutionContext
_Materialize = Callable[[Workspace], dg.MaterializeResult[Any]]


def dagster_name(name: str) -> str:
    """A pack's or source's name where Dagster allows no hyphen."""
    return name.replace("-", "_")


class PackAssets:
    def __init__(
        self,
        pack_file: PackFile,
        progress: Progress | None = None,
        *,
        prefix: str = "",
        upstream: Mapping[str, Sequence[Dependency]] | None = None,
    ) -> None:
        """`upstream` gives, by a source's name, the assets of another project that it depends on."""
        self._pack_file = pack_file
        self._pack = pack_file.pack
        self._progress = progress
        self._upstream = {f"{SOURCES}/{source}": deps for source, deps in (upstream or {}).items()}
        self._key_start = [*filter(None, [prefix]), dagster_name(self._pack.name)]
        self.group = "_".join(self._key_start)

    def assets(self) -> list[dg.AssetsDefinition]:
        def sources(provides: str) -> list[str]:
            return [f"{SOURCES}/{name}" for name in stages.sources_of(self._pack, provides)]

        return [
            *(self.asset(f"{SOURCES}/{name}", [], "file", _source(name)) for name in self._pack.sources),
            self.asset(TABLES, sources("tables"), "duckdb", _tables),
            self.asset(CHUNKS, sources("documents"), "arrow", _chunks),
            self.asset(EMBEDDINGS, [CHUNKS], "lancedb", _embeddings),
            self.asset(INDEX, [CHUNKS, EMBEDDINGS], "arrow", _index),
            self.asset(GRAPH, [*sources("triples"), TABLES, CHUNKS], "kuzu", _graph),
            self.asset(ROWS, [TABLES, CHUNKS, GRAPH], "arrow", _rows),
            self.asset(LEXICONS, stages.STORES, "arrow", _lexicons),
            self.asset(CANDIDATE, stages.ARTIFACTS, "file", _candidate),
            self.asset(RELEASE, [CANDIDATE], "file", _release),
        ]

    def checks(self) -> list[dg.AssetChecksDefinition]:
        return [self._check(check) for check in checks_for(self._pack)]

    def key(self, name: str) -> dg.AssetKey:
        return dg.AssetKey([*self._key_start, *map(dagster_name, name.split("/"))])

    def asset(self, name: str, deps: Sequence[str], kind: str, run: _Materialize) -> dg.AssetsDefinition:
        keys = [*map(self.key, deps), *self._upstream.get(name, ())]
        if name in SHARDED and broker_url():
            inputs = [self.key(dep) for dep in deps]
            return sharded_asset(self.key(name), inputs, self.group, kind, SHARDED[name], run, self._workspace)

        @dg.asset(key=self.key(name), deps=keys, group_name=self.group, kinds={kind}, description=run.__doc__)
        def _(context: dg.AssetExecutionContext) -> dg.MaterializeResult[Any]:
            with self._workspace(context) as work, work.progress.step(name):
                return run(work)

        return _

    def _check(self, check: Check) -> dg.AssetChecksDefinition:
        @dg.asset_check(asset=self.key(check.asset), name=check.name, description=check.description, blocking=True)
        def _(context: dg.AssetCheckExecutionContext) -> dg.AssetCheckResult:
            with self._workspace(context) as work, work.progress.step(f"  check {check.name}"):
                verdict = check.verdict(work)
            if not verdict.passed:
                context.log.error(verdict.message)
            return dg.AssetCheckResult(
                passed=verdict.passed, description=verdict.message, metadata={"result": verdict.message}
            )

        return _

    @contextmanager
    def _workspace(self, context: _Context) -> Iterator[Workspace]:
        tags = context.run.tags
        try:
            with explaining_lack_of_space(), building():
                yield Workspace(
                    self._pack_file,
                    context.run.run_id,
                    self._progress or LoggedProgress(context.log.info),
                    accepts_loss=tags.get(ACCEPT_LOSS_TAG, "").lower() == "true",
                    unattended=any(tag in tags for tag in _UNATTENDED_TAGS),
                )
        except (SenseError, OSError) as error:
            raise dg.Failure(str(error), allow_retries=False) from None


def _result(step: Step, shown: metadata.Metadata) -> dg.MaterializeResult[Any]:
    return dg.MaterializeResult(metadata=shown | metadata.common(step), data_version=dg.DataVersion(step.fingerprint))


def _source(name: str) -> _Materialize:
    def fetch(work: Workspace) -> dg.MaterializeResult[Any]:
        """The source's files, hashed and cached. A pinned file must have its SHA-256."""
        with stamping(work, name):
            step = stages.source(work, name)
        return _result(step, metadata.source(step))

    return fetch


def _tables(work: Workspace) -> dg.MaterializeResult[Any]:
    """Typed tables with their keys, and a profile of each column."""
    return _result(step := stages.tables(work), metadata.tables(step))


def _chunks(work: Workspace) -> dg.MaterializeResult[Any]:
    """Passages cut along headings and sentences, with their file and lines."""
    return _result(step := stages.chunks(work), metadata.chunks(step))


def _embeddings(work: Workspace) -> dg.MaterializeResult[Any]:
    """Passages with their vectors. Only new text is embedded."""
    return _result(step := stages.embeddings(work), metadata.embeddings(step, work.output(CHUNKS)))


def _index(work: Workspace) -> dg.MaterializeResult[Any]:
    """What search maps into memory: vectors, keyword postings, filter values, links by name, and clusters."""
    return _result(step := stages.index(work), metadata.index(step, work.output(CHUNKS)))


def _graph(work: Workspace) -> dg.MaterializeResult[Any]:
    """Nodes and edges from triples, foreign keys and document links."""
    return _result(step := stages.graph(work), metadata.graph(step))


def _rows(work: Workspace) -> dg.MaterializeResult[Any]:
    """Table rows and graph nodes as keyword items, linked with the passages that their cells name."""
    return _result(step := stages.rows(work), metadata.rows(step, work.output(CHUNKS)))


def _lexicons(work: Workspace) -> dg.MaterializeResult[Any]:
    """Each tool's routing vocabulary."""
    return _result(step := stages.lexicons(work), metadata.lexicons(step))


def _candidate(work: Workspace) -> dg.MaterializeResult[Any]:
    """The sealed build, with the SHA-256 of every file."""
    manifest = seal(work)
    shown = metadata.build(manifest) | {"folder": dg.MetadataValue.path(candidate_folder(work))}
    return dg.MaterializeResult(metadata=shown, data_version=dg.DataVersion(manifest.id))


def _release(work: Workspace) -> dg.MaterializeResult[Any]:
    """The live build, swapped in once every check has passed."""
    pointer, changed = release(work)
    shown = metadata.build(read_manifest(candidate_folder(work)))
    shown |= {"changed": changed, "serve with": f"sense serve {work.pack.name}"}
    end_run(work.pack.name, work.run_folder.name)
    return dg.MaterializeResult(metadata=shown, data_version=dg.DataVersion(pointer.build))
