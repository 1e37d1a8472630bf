"""What the `candidate` asset shows of its differences from the live build."""

from typing import Any

import dagster as dg

from sense_pipelines.build.checks.live import live_manifest
from sense_pipelines.build.workspace import CANDIDATE, Workspace
from sense_pipelines.maintenance.dagster_instance.redaction import CHANGES
from sense_runtime.artifacts.manifest import DamagedError
from sense_runtime.evaluation.diff.model import BuildDiff
from sense_runtime.evaluation.diff.text import NO_CHANGE, sections
from sense_runtime.releases.pointers import build_folder
from sense_runtime.text.markdown import escape_markdown

_LINES_SHOWN = 30


def changes_since_live(work: Workspace) -> dict[str, Any]:
    if (live := live_manifest(work)) is None:
        return {}
    try:
        diff = _diff(work, live.id)
    except DamagedError:  # Another run has released a build, and removed this one.
        return {}
    listed = sections(diff, _LINES_SHOWN).items()
    text = "\n\n".join("\n- ".join([f"### {heading}\n", *map(escape_markdown, lines)]) for heading, lines in listed)
    return {
        CHANGES: dg.MetadataValue.md(text or NO_CHANGE),
        "compare with": f"sense diff {work.pack.name} {diff.before} {diff.after}",
        "files changed": len(diff.files),
        "tables changed": len(diff.tables),
        "columns changed": sum(len(table.columns) for table in diff.tables),
        "metrics moved": len(diff.metrics),
        "gold answers changed": len(diff.answers),
    }


def _diff(work: Workspace, live: str) -> BuildDiff:
    if live == work.ref(CANDIDATE):
        return BuildDiff(pack=work.pack.name, before=live, after=live)
    from sense_runtime.evaluation.diff.builds import diff_builds

    return diff_builds(build_folder(work.pack.name, live), work.candidate_folder, work.pack_file.folder)
