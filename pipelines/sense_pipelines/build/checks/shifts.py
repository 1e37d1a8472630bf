"""The shift check: it stops a build in which a column has gone, has emptied, or has changed its scale."""

from collections.abc import Sequence
from contextlib import closing
from fnmatch import fnmatchcase

from sense_pipelines.build.checks.base import CheckResult, check
from sense_pipelines.build.checks.live import NOTHING_LIVE, live_manifest, verdict
from sense_pipelines.build.workspace import Workspace
from sense_runtime.artifacts.layout import TABLES
from sense_runtime.artifacts.manifest import DamagedError, Manifest, read_manifest
from sense_runtime.evaluation.diff.model import ColumnDiff, TableDiff
from sense_runtime.evaluation.diff.text import describe_gross_shift
from sense_runtime.pack.model import Pack
from sense_runtime.releases.leases import Lease
from sense_runtime.releases.pointers import build_folder


@check("No column of the live build is gone, suddenly null, or off by a factor of ten.", every_run=True)
def no_gross_shift(work: Workspace) -> CheckResult:
    if (live := live_manifest(work)) is None:
        return NOTHING_LIVE
    folder, candidate = build_folder(work.pack.name, live.id), read_manifest(work.candidate_folder)
    tables: Sequence[TableDiff] = []
    if live.steps.get(TABLES) != candidate.steps[TABLES]:
        from sense_runtime.evaluation.diff.tables import diff_tables

        try:
            with closing(Lease(folder)):
                tables = diff_tables(folder / TABLES, work.candidate_folder / TABLES)
        except DamagedError:  # This build may be its repair.
            return NOTHING_LIVE
    found = [
        describe_gross_shift(table, column)
        for table in tables
        for column in table.columns
        if column.gross and not _is_meant(work.pack, live, candidate, table, column)
    ]
    return verdict(work, found, f"No column has shifted grossly since {live.id}.", "change")


def _is_meant(pack: Pack, live: Manifest, candidate: Manifest, table: TableDiff, column: ColumnDiff) -> bool:
    """Whether pack.json allows the shift, or the build itself left the column out."""
    source, _, within = (name := f"{table.id}.{column.name}").partition(".")
    if any(fnmatchcase(one.lower(), pattern.lower()) for one in (name, within) for pattern in pack.may_shift):
        return True
    if column.gross == "scale":
        return False
    is_narrowed = source not in live.sources or live.sources[source].selection != candidate.sources[source].selection
    is_left_out = column.gross == "gone" and (is_narrowed or candidate.report.withheld_reason(name) is not None)
    return is_left_out or pack.max_loss == 1
