"""The Dagster assets and checks of one pack."""

import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dagster as dg

import sense_pipelines.defs.assets.build as materializations
from sense_pipelines.build.locks import cache_read_lock
from sense_pipelines.build.step_table import STEPS, checks_for
from sense_pipelines.build.workspace import CANDIDATE, Workspace, source_step
from sense_pipelines.defs.assets.sharded import sharded_asset
from sense_pipelines.defs.execution.cluster import broker_url
from sense_pipelines.defs.packs.outline import BrokenPack, Outline
from sense_pipelines.defs.resources import privacy
from sense_pipelines.disk import explain_disk_full
from sense_pipelines.maintenance.dagster_instance.reporting import RELEASE, dagster_name
from sense_pipelines.maintenance.gc import collect_after_failure, collect_after_release
from sense_pipelines.progress import LoggedProgress, Progress
from sense_runtime.errors import SenseError
from sense_runtime.pack.loading import PackFile

SOURCES = "sources"
ACCEPT_LOSS_TAG = "sense/accept_loss"
PACK_FILE_TAG = "sense/pack_file"
"""On a run of `sense build`, so that re-executing it in the UI cannot build another pack of the same name."""
_UNATTENDED_TAGS = ("dagster/schedule_name", "dagster/sensor_name", "dagster/auto_materialize")

Dependency = str | Sequence[str] | dg.AssetKey | dg.AssetSpec | dg.AssetsDefinition | dg.AssetDep
_Context = dg.AssetExecutionContext | dg.AssetCheckExecutionContext | dg.OpExecutionContext


class PackAssets:
    def __init__(
        self,
        pack: PackFile | BrokenPack,
        progress: Progress | None = None,
        *,
        prefix: str = "",
        upstream: Mapping[str, Sequence[Dependency]] | None = None,
    ) -> None:
        """`upstream` gives, by a source's name, the assets of another project that it depends on."""
        self._pack = pack
        self._checks = {check.name: check for check in checks_for(pack.pack)} if isinstance(pack, PackFile) else {}
        self._progress = progress
        self._upstream = {f"{SOURCES}/{source}": deps for source, deps in (upstream or {}).items()}
        self.outline = Outline.of(pack) if isinstance(pack, PackFile) else pack.outline
        self._key_start = [*filter(None, [prefix]), dagster_name(self.outline.name)]
        self.group = "_".join(self._key_start)

    def assets(self) -> list[dg.AssetsDefinition]:
        def sources(wanted: str | None) -> list[str]:
            return [f"{SOURCES}/{name}" for name, provides in self.outline.sources.items() if provides == wanted]

        return [
            *(
                self.asset(f"{SOURCES}/{name}", [], "file", materializations.source(name))
                for name in self.outline.sources
            ),
            *(
                self.asset(step.name, [*sources(step.reads), *step.inputs], step.kind, materializations.step(step))
                for step in STEPS.values()
            ),
            self.asset(CANDIDATE, [*STEPS], "file", materializations.candidate),
            self.asset(RELEASE, [CANDIDATE], "file", materializations.release),
        ]

    def checks(self) -> list[dg.AssetChecksDefinition]:
        return [self._check(name, asset) for name, asset in self.outline.checks.items()]

    def key(self, name: str) -> dg.AssetKey:
        return dg.AssetKey([*self._key_start, *map(dagster_name, name.split("/"))])

    def described(self, description: str | None) -> str | None:
        """Of a broken pack, the cause stands in its place."""
        return f"Cannot be built. {self._pack.cause}" if isinstance(self._pack, BrokenPack) else description

    def asset(
        self, name: str, deps: Sequence[str], kind: str, run: materializations.Materialize
    ) -> dg.AssetsDefinition:
        def materialize(context: _Context, work: Workspace) -> dg.MaterializeResult[Any]:
            result = run(work)
            if _may_hold_data(context):
                return result
            shown = privacy.without_previews(result.metadata or {}, _previews_file(work, name))
            return dg.MaterializeResult(metadata=shown, data_version=result.data_version)

        key, inputs, description = self.key(name), [*map(self.key, deps)], self.described(run.__doc__)
        if name in STEPS and STEPS[name].sharding and broker_url():
            return sharded_asset(key, inputs, self.group, kind, description, STEPS[name], materialize, self._working)

        upstream = self._upstream.get(name, ())

        @dg.asset(key=key, deps=[*inputs, *upstream], group_name=self.group, kinds={kind}, description=description)
        def _(context: dg.AssetExecutionContext) -> dg.MaterializeResult[Any]:
            with self._working(context) as work, work.progress.step(name):
                result = materialize(context, work)
            if name == RELEASE and work.unattended:  # Outside the block, whose lock would keep `gc` away.
                collect_after_release(work.pack.name, work.pack.keep_builds)
            return result

        return _

    def _check(self, name: str, asset: str) -> dg.AssetChecksDefinition:
        description = self._checks[name].description if name in self._checks else None

        check = dg.asset_check(asset=self.key(asset), name=name, description=self.described(description), blocking=True)

        @check  # type: ignore[arg-type]  # Like any op, it may yield.
        def _(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
            with self._working(context) as work, work.progress.step(f"  check {name}"):
                verdict = self._checks[name].run(work)
            message, more = (verdict.message, {}) if verdict.passed else self._recordable(context, verdict.message)
            yield dg.AssetCheckResult(passed=verdict.passed, description=message, metadata={"result": message} | more)
            if not verdict.passed:  # Dagster's own error would name the check, but not what it found.
                self._clear_up(context)
                raise dg.Failure(message, more, allow_retries=False)

        return _

    @contextmanager
    def _working(self, context: _Context) -> Iterator[Workspace]:
        tags = context.run.tags
        try:
            with explain_disk_full(), cache_read_lock():
                yield Workspace(
                    self._pack_file(tags),
                    context.run.run_id,
                    self._progress or LoggedProgress(context.log.info),
                    accepts_loss=tags.get(ACCEPT_LOSS_TAG, "").lower() == "true",
                    unattended=_is_unattended(context),
                )
        except (SenseError, OSError) as error:
            self._clear_up(context)
            raise dg.Failure(*self._recordable(context, str(error), error), allow_retries=False) from None
        except Exception as error:
            self._clear_up(context)
            if _may_hold_data(context):
                raise
            start = f"An internal error, {type(error).__name__}"
            raise dg.Failure(*self._recordable(context, f"{start}:\n{traceback.format_exc()}", start=start)) from None

    def _clear_up(self, context: _Context) -> None:
        if _is_unattended(context):
            collect_after_failure(self.outline.name)

    def _pack_file(self, tags: Mapping[str, str]) -> PackFile:
        if isinstance(self._pack, BrokenPack):
            raise SenseError(self._pack.cause)
        if (first := tags.get(PACK_FILE_TAG, str(self._pack.path))) != str(self._pack.path):
            raise SenseError(
                f"The run that this repeats built {first}, but Dagster shows {self._pack.path} under that name. "
                "Launch a new run, or use `sense build`."
            )
        return self._pack

    def _recordable(
        self, context: _Context, message: str, error: Exception | None = None, *, start: str = ""
    ) -> tuple[str, dict[str, Any]]:
        """A failure's message and metadata, as the run's history may hold them."""
        if _may_hold_data(context) or isinstance(self._pack, BrokenPack):
            return message, {}
        start = start or privacy.before_any_data(message, self._pack.pack, error)
        return privacy.cut_short(start, message, self._pack.pack, context.run.run_id, context.op_def.name)


def _is_unattended(context: _Context) -> bool:
    return any(tag in context.run.tags for tag in _UNATTENDED_TAGS)


def _may_hold_data(context: _Context) -> bool:
    return privacy.may_hold_data(context.instance, context.run.run_id)


def _previews_file(work: Workspace, asset: str) -> Path | None:
    """Beside a step's files, so that it goes when they do. Other assets have theirs in a manifest or a report."""
    kind, _, source = asset.partition("/")
    if kind != SOURCES and asset not in STEPS:
        return None
    return work.output(source_step(source) if source else asset).folder.with_name("previews.md")
