"""Gathers a pack's definitions, and writes those whose data is in the build."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from sense_pipelines.sources.base import Fetched
from sense_pipelines.sources.definitions.model import LogicalModel
from sense_pipelines.steps.semantics.exclusions import Exclusions
from sense_pipelines.steps.semantics.imports.merge import with_imports
from sense_runtime.artifacts.catalog import Catalog
from sense_runtime.artifacts.dbt import DBT_PROJECTS
from sense_runtime.artifacts.layout import CATALOG_FILE, DATABASE_FILE, DBT_FILE, SEMANTICS_FILE
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.pack.semantics import Semantics
from sense_runtime.sql.sandbox import Sandbox


def build_semantics(
    declared: Semantics,
    imports: Sequence[LogicalModel],
    tables: Path,
    sources: Sequence[Fetched],
    loaded: LoadReport,
    out: Path,
    report: LoadReport,
) -> None:
    """Write the pack's definitions, merged with its imports. `loaded` is the report of the tables and their sources."""
    catalog = Catalog.model_validate_json((tables / CATALOG_FILE).read_bytes())
    if imports:
        with closing(Sandbox(tables / DATABASE_FILE)) as database:
            declared, projects = with_imports(declared, imports, catalog, database, report.notes)
        if projects:
            (out / DBT_FILE).write_bytes(DBT_PROJECTS.dump_json(projects))
    kept = Exclusions(catalog, sources, loaded, report).apply(declared)
    (out / SEMANTICS_FILE).write_text(kept.model_dump_json(exclude_defaults=True), encoding="utf-8")
