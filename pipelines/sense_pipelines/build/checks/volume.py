"""Volume checks: they compare a build with the live one, and stop it if much of the data has gone."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from sense_pipelines.build.checks.base import CheckResult, check
from sense_pipelines.build.checks.live import NOTHING_LIVE, live_manifest, verdict
from sense_pipelines.build.workspace import Workspace
from sense_pipelines.sources.names import find_name
from sense_runtime.artifacts.layout import TABLES
from sense_runtime.artifacts.manifest import Manifest, read_manifest
from sense_runtime.pack.model import Pack
from sense_runtime.pack.sources import TabularSource
from sense_runtime.text.budget import counted

# A tiny table can lose half of its rows in ordinary use.
_MIN_LOSS = 10


def losses(pack: Pack, live: Manifest, candidate: Manifest) -> list[str]:
    return [
        f"{part} has {counted(now, unit)}, down from {before:,}."
        for part, unit, before, now in _volumes(pack, live, candidate)
        if before - now >= _MIN_LOSS and before - now > pack.max_loss * before
    ]


def _volumes(pack: Pack, live: Manifest, candidate: Manifest) -> Iterator[tuple[str, str, int, int]]:
    """Each table and source, with a unit and how many of them it has in the live build and in the candidate."""
    rows = {load.table: load.rows_loaded for load in candidate.report.tables}
    same_chunking = live.pack.chunking == candidate.pack.chunking and live.embedder == candidate.embedder
    for name, now in candidate.sources.items():
        # Whoever takes a source out of the pack, or narrows it, means to have less.
        if (before := live.sources.get(name)) is None or before.selection != now.selection:
            continue
        tables = [load for load in live.report.tables if load.table.startswith(f"{name}.")]
        kept = (load for load in tables if not candidate.report.withheld_reason(load.table))
        compared = [load for load in kept if not _may_be_empty(pack, load.table)]
        for load in compared:
            yield f"The table {load.table}", "row", load.rows_loaded, rows.get(load.table, 0)
        source = f"The source '{name}'"
        yield source, "document", before.documents, now.documents
        if same_chunking:
            yield source, "passage", before.passages, now.passages
        if len(compared) == len(tables):
            yield source, "edge", before.edges, now.edges


@check("No table or source lost much of what it has in the live build.", every_run=True)
def no_data_collapsed(work: Workspace) -> CheckResult:
    if (live := live_manifest(work)) is None:
        return NOTHING_LIVE
    found = losses(work.pack, live, read_manifest(work.candidate_folder))
    return verdict(work, found, f"No table or source has lost more than {work.pack.max_loss:.0%} since {live.id}.")


@check("No table of the live build lost all rows.", every_run=True)
def no_table_emptied(work: Workspace) -> CheckResult:
    """Fails if a table has rows in the live build and none now, as after an export that failed half way."""
    if (live := live_manifest(work)) is None:
        return NOTHING_LIVE
    report = work.output(TABLES).record.report
    rows = {load.table: load.rows_loaded for load in report.tables}
    blank = [file for file in report.skipped if file.reason == "it is empty"]
    rows = {f"{file.source}.{PurePosixPath(file.file).stem}": 0 for file in blank} | rows
    found = [
        f"{load.table} is empty, but has {counted(load.rows_loaded, 'row')} in the live build. "
        "To allow that always, set mayBeEmpty for it under its source's 'tables', or exclude it."
        for load in live.report.tables
        if load.rows_loaded and rows.get(load.table) == 0 and not _may_be_empty(work.pack, load.table)
    ]
    return verdict(work, found, "No table has lost all its rows.")


def _may_be_empty(pack: Pack, table: str) -> bool:
    source, _, name = table.partition(".")
    spec = pack.sources[source]
    described = spec.tables if isinstance(spec, TabularSource) else {}
    return any(options.may_be_empty for key, options in described.items() if find_name(key, [name]))
