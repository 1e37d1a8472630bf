"""Runs a pack's business definitions, so that a broken one stops the release."""

from contextlib import closing

from sense_pipelines.build.checks.base import Check, CheckResult
from sense_pipelines.build.workspace import Workspace
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.catalog import Catalog
from sense_runtime.pack.model import Pack
from sense_runtime.pack.semantics import Semantics
from sense_runtime.text.budget import counted


def definition_checks(pack: Pack) -> list[Check]:
    description = "Every table entry, metric, segment and verified query under `semantics` resolves and runs."
    return [Check("definitions_run", description, _evaluate)] if pack.semantics != Semantics() else []


def _evaluate(work: Workspace) -> CheckResult:
    from sense_runtime.artifacts.dbt import read_dbt_projects
    from sense_runtime.sql.sandbox import Sandbox
    from sense_runtime.sql.schema import Schema
    from sense_runtime.sql.semantics.model import SemanticModel
    from sense_runtime.sql.semantics.validation import broken_definitions

    tables, folder = work.output(layout.TABLES).folder, work.output(layout.SEMANTICS).folder
    catalog = Catalog.model_validate_json((tables / layout.CATALOG_FILE).read_bytes())
    declared = Semantics.model_validate_json((folder / layout.SEMANTICS_FILE).read_bytes())
    with closing(Sandbox(tables / layout.DATABASE_FILE)) as database:
        failures = broken_definitions(SemanticModel(Schema(catalog), declared, read_dbt_projects(folder)), database)
    count = len(declared.tables) + len(declared.metrics) + len(declared.segments) + len(declared.queries)
    return CheckResult.of(failures, f"{counted(count, 'definition')} ran.")
