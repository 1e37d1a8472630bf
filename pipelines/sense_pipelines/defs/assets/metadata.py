"""What each asset shows in the Dagster UI.

What `previews` reads from a step's result is kept beside it, so a step that is reused is not opened.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dagster as dg

from sense_pipelines.build.cache import StepResult
from sense_pipelines.build.workspace import Workspace
from sense_pipelines.dagster_internals import DeserializationError, normalize_metadata
from sense_pipelines.defs.assets.display import MAX_LISTED, Metadata, markdown
from sense_pipelines.maintenance.dagster_instance.reporting import build_metadata
from sense_pipelines.sources.fetch.cache import cached_path
from sense_runtime.artifacts.catalog import Table
from sense_runtime.artifacts.layout import EMBEDDINGS
from sense_runtime.artifacts.manifest import Manifest
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.hashing import hash_files
from sense_runtime.home import write_atomically
from sense_runtime.text.markdown import escape_markdown

if TYPE_CHECKING:
    from sense_runtime.evaluation.bench import Bench
    from sense_runtime.evaluation.runner import CaseResult

_CODE_VERSION = hash_files(Path(__file__).with_stem(name) for name in ("metadata", "previews", "display"))[:16]
_COUNTS_OF_WORK = ("tables loaded", "embedded", "passages analyzed")


def of_step(step: StepResult, work: Workspace) -> Metadata:
    def read(missing: Sequence[str]) -> dict[str, Metadata]:
        from sense_pipelines.defs.assets import previews

        return {step.name: previews.of_step(step, work)}

    details = _kept(step, [step.name], read)[step.name]
    if step.reused:
        details |= {label: 0 for label in _COUNTS_OF_WORK if label in details}
    if step.name == EMBEDDINGS:
        details["LanceDB folder"] = dg.MetadataValue.path(step.folder)
    return _with_common(step, details)


def of_source(step: StepResult) -> Metadata:
    """The asset metadata of a source, which lists its files in the shared cache."""

    def read(missing: Sequence[str]) -> dict[str, Metadata]:
        rows = [(name, cached_path(sha).stat().st_size, sha) for name, sha in step.record.metadata["files"].items()]
        preview = markdown(["file", "bytes", "SHA-256"], rows[:MAX_LISTED])
        return {step.name: {"files": len(rows), "bytes": sum(size for _, size, _ in rows), "preview": preview}}

    return _with_common(step, _kept(step, [step.name], read)[step.name])


def of_tables(step: StepResult, tables: Iterable[Table]) -> Iterator[tuple[Table, Metadata]]:
    """Each table, with the metadata of its own asset."""
    by_id, copied = {table.id: table for table in tables}, set(step.record.metadata["copied"])

    def read(missing: Sequence[str]) -> dict[str, Metadata]:
        from sense_pipelines.defs.assets import previews

        return previews.of_tables(step, (by_id[name] for name in missing))

    kept = _kept(step, list(by_id), read)
    return ((table, kept[name] | {"reused": step.reused or name in copied}) for name, table in by_id.items())


def build(manifest: Manifest) -> Metadata:
    return build_metadata(manifest) | _load_report(manifest.report)


def misses(bench: "Bench") -> Metadata:
    """The questions that the benchmark missed, worst first."""
    missed = sorted(bench.misses, key=lambda row: row.recall)
    rows = [(row.case, row.question, f"{row.recall:.2f}", _what_went_wrong(row)) for row in missed[:MAX_LISTED]]
    table = markdown(["case", "question", "recall", "what went wrong"], rows).value
    rest = f"\n\nThe report has {len(missed) - MAX_LISTED:,} more." if len(missed) > MAX_LISTED else ""
    listed = {"misses": dg.MetadataValue.md(f"{table}{rest}"), "missed cases": ", ".join(str(row[0]) for row in rows)}
    return {"questions missed": len(missed), **(listed if missed else {})}


def _what_went_wrong(row: "CaseResult") -> str:
    missing = f"Missing: {', '.join(row.missing)}." if row.missing else ""
    misrouted = f"Not routed to {row.tool}." if row.routed is False else ""
    return row.problem or " ".join(filter(None, [row.fault, missing, misrouted]))


def _kept(
    step: StepResult, names: Sequence[str], read: Callable[[Sequence[str]], dict[str, Metadata]]
) -> dict[str, Metadata]:
    """The metadata under each name, which is read only for those that the step's result does not have beside it."""
    file, kept = step.folder.with_name(f"shown-{_CODE_VERSION}.json"), {}
    with suppress(OSError, ValueError, DeserializationError):
        kept = dg.deserialize_value(file.read_text(encoding="utf-8"), dict)
    if missing := [name for name in names if name not in kept]:
        # As pairs, since Dagster would sort the labels.
        kept |= {name: list(map(list, normalize_metadata(shown).items())) for name, shown in read(missing).items()}
        write_atomically(file, dg.serialize_value(kept))
    return {name: {label: _plain(value) for label, value in kept[name]} for name in names}


def _plain(value: dg.MetadataValue[Any]) -> Any:
    return (
        value.value if isinstance(value, dg.IntMetadataValue | dg.FloatMetadataValue | dg.TextMetadataValue) else value
    )


def _with_common(step: StepResult, details: Metadata) -> Metadata:
    size = sum(entry.bytes for entry in step.record.files.values())
    common = {"seconds to make": round(step.record.seconds, 2), "reused": step.reused, "bytes": size}
    # The details come first, and win.
    return details | common | _load_report(step.record.report) | details


def _load_report(report: LoadReport) -> Metadata:
    remarks = report.remarks()
    rest = [f"and {len(remarks) - MAX_LISTED:,} more, in the build's manifest"] if len(remarks) > MAX_LISTED else []
    lines = [f"- {escape_markdown(line)}" for line in [*remarks[:MAX_LISTED], *rest]]
    return {"load report": dg.MetadataValue.md("\n".join(lines))} if lines else {}
