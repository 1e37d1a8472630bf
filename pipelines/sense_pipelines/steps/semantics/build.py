"""Gathers a pack's definitions, and writes those whose data is in the build."""

from collections.abc import Sequence
from pathlib import Path

from sense_pipelines.sources.base import Fetched
from sense_pipelines.steps.semantics.exclusions import Exclusions
from sense_runtime.artifacts.catalog import Catalog
from sense_runtime.artifacts.layout import CATALOG_FILE, SEMANTICS_FILE
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.pack.loading import PackFile


def build_semantics(
    pack_file: PackFile, tables: Path, sources: Sequence[Fetched], loaded: LoadReport, out: Path, report: LoadReport
) -> None:
    """`loaded` is the report of the tables and of their `sources`."""
    catalog = Catalog.model_validate_json((tables / CATALOG_FILE).read_bytes())
    declared = pack_file.pack.semantics
    kept = Exclusions(catalog, sources, loaded, report).apply(declared)
    (out / SEMANTICS_FILE).write_text(kept.model_dump_json(exclude_defaults=True), encoding="utf-8")
