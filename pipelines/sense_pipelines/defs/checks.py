"""The step table's checks as blocking Dagster asset checks."""

from collections.abc import Iterator

import dagster as dg

from sense_pipelines.build.checks.base import Check
from sense_pipelines.build.step_table import checks_for
from sense_pipelines.defs.packs.group import PackGroup
from sense_pipelines.defs.resources.privacy import failure_for_history
from sense_pipelines.defs.resources.storage import RESOURCES, StorageParam
from sense_runtime.pack.loading import PackFile


def asset_checks(group: PackGroup) -> list[dg.AssetChecksDefinition]:
    """The pack's checks as Dagster asset checks. A broken pack keeps their names, and each of them fails."""
    checks = {check.name: check for check in checks_for(group.pack.pack)} if isinstance(group.pack, PackFile) else {}
    return [_asset_check(group, name, asset, checks.get(name)) for name, asset in group.outline.checks.items()]


def _asset_check(group: PackGroup, name: str, asset: str, check: Check | None) -> dg.AssetChecksDefinition:
    description = group.describe(check.description if check else None)

    @dg.asset_check(  # type: ignore[arg-type]  # Like any op, it may yield.
        asset=group.key(asset), name=name, description=description, blocking=True, resource_defs=RESOURCES
    )
    def _(context: dg.AssetCheckExecutionContext, sense_storage: StorageParam) -> Iterator[dg.AssetCheckResult]:
        with sense_storage.workspace(context, group, f"  check {name}") as work:
            assert check
            result = check.run(work)
        if result.passed:
            yield dg.AssetCheckResult(passed=True, description=result.message, metadata={"result": result.message})
            return
        message, metadata = failure_for_history(context, group.pack, result.message)
        yield dg.AssetCheckResult(passed=False, description=message, metadata={"result": message} | metadata)
        sense_storage.collect_after_failure(context, group)
        # Dagster's own error would name the check, but not what it found.
        raise dg.Failure(message, metadata, allow_retries=False)

    return _
