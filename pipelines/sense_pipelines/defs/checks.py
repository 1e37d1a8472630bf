"""The step table's checks as blocking Dagster asset checks. A table's own asset shows its expectations too."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import dagster as dg

from sense_pipelines.build.checks.base import Check
from sense_pipelines.build.checks.expectations.suite import PREFIX
from sense_pipelines.build.step_table import checks_for
from sense_pipelines.defs.packs.group import PackGroup
from sense_pipelines.defs.resources.privacy import failure_for_history
from sense_pipelines.defs.resources.storage import RESOURCES, StorageParam
from sense_runtime.artifacts.layout import TABLES
from sense_runtime.pack.loading import PackFile


def asset_checks(group: PackGroup) -> list[dg.AssetChecksDefinition]:
    """The pack's checks as Dagster asset checks. A broken pack keeps their names, and each of them fails."""
    checks = {check.name: check for check in checks_for(group.pack.pack)} if isinstance(group.pack, PackFile) else {}

    def spec(name: str, key: dg.AssetKey, *, blocking: bool) -> dg.AssetCheckSpec:
        description = group.describe(checks[name].description if checks else None)
        return dg.AssetCheckSpec(name, asset=key, description=description, blocking=blocking)

    # The expectations share an op, since a pack may have them for a thousand tables.
    ops = defaultdict(list)
    for name, asset in group.outline.checks.items():
        op = f"{group.key(asset).to_python_identifier()}_{PREFIX if name.startswith(PREFIX) else name}"
        ops[op].append(spec(name, group.key(asset), blocking=True))
    # These block nothing, since an op that waits for a table is skipped if the table has gone.
    tables = {name: table for table in group.tables for name in (table.partition(".")[2], table)}
    for check in checks.values():
        if table := tables.get(check.table.lower()):
            op = f"{group.key(TABLES).to_python_identifier()}_{PREFIX}_by_table"
            ops[op].append(spec(check.name, group.table_key(table), blocking=False))
    return [_checks_op(group, op, specs, checks) for op, specs in ops.items()]


def _checks_op(
    group: PackGroup, op: str, specs: Sequence[dg.AssetCheckSpec], checks: Mapping[str, Check]
) -> dg.AssetChecksDefinition:
    label = f"  check {specs[0].name if len(specs) == 1 else PREFIX}" if specs[0].blocking else None

    @dg.multi_asset_check(name=op, specs=specs, can_subset=True, resource_defs=RESOURCES)
    def _(context: dg.AssetCheckExecutionContext, sense_storage: StorageParam) -> Iterator[dg.AssetCheckResult]:
        selected = context.selected_asset_check_keys
        with sense_storage.workspace(context, group, label) as work:
            results = [(spec, checks[spec.name].run(work)) for spec in specs if spec.key in selected]
        for spec, result in results:
            message, metadata = (
                (result.message, {})
                if result.passed
                else failure_for_history(context, group.pack, result.message, name=spec.name)
            )
            yield dg.AssetCheckResult(
                passed=result.passed,
                asset_key=spec.asset_key,
                check_name=spec.name,
                description=message,
                metadata={"result": message} | metadata,
            )
        if failures := [result.message for spec, result in results if spec.blocking and not result.passed]:
            message, metadata = failure_for_history(context, group.pack, "\n".join(failures))
            sense_storage.collect_after_failure(context, group)
            # Dagster's own error would name the check, but not what it found.
            raise dg.Failure(message, metadata, allow_retries=False)

    return _
