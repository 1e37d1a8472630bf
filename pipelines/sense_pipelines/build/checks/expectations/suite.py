"""Runs a pack's Great Expectations suites, and explains their failures."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from sense_pipelines.build.checks.base import Check, CheckResult
from sense_pipelines.build.checks.expectations.frames import Frames
from sense_pipelines.build.checks.expectations.proofs import is_proven
from sense_pipelines.build.checks.expectations.validation import Outcome, validate
from sense_pipelines.build.workspace import Workspace
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.catalog import Column, Table
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError, suggest
from sense_runtime.hashing import hash_value
from sense_runtime.pack.model import Expectation, Pack
from sense_runtime.text.budget import clip, counted

PREFIX = "expectations"
"""How the names of these checks begin."""

_ON_ALL_COLUMNS = ("expect_column_to_exist", "expect_table_columns")
_MAX_EXAMPLES = 5
# How pandas prints a null, which is no help as an example.
_NULLS = ("None", "nan", "NaT", "<NA>")
_DETAIL_TOKENS = 60
_LOW_MEMORY = "600MB"


def expectation_checks(pack: Pack) -> list[Check]:
    checks: dict[str, Check] = {}
    for table, suite in pack.expectations.items():
        name = f"{PREFIX}_" + re.sub(r"\W", "_", table, flags=re.ASCII)
        name = f"{name}_{hash_value(table)[:6]}" if name in checks else name
        description = f"{table}: " + "; ".join(map(_describe, suite))
        settings = [table, [expectation.model_dump() for expectation in suite]]
        checks[name] = Check(name, description, partial(_evaluate, table, suite), settings, table=table)
    return list(checks.values())


def _evaluate(name: str, suite: Sequence[Expectation], work: Workspace) -> CheckResult:
    from sense_runtime.artifacts.duckdb_connection import connect_for_loading

    folder, report = work.output(layout.TABLES).folder, work.tables_report()
    catalog = work.catalog
    if not catalog.named(name) and (reason := report.withheld_reason(name)):
        return CheckResult(True, f"The expectations for '{name}' are passed over. {reason}")
    try:
        table = catalog.table(name)
        reasons = [_withheld_reason(table, expectation, report) for expectation in suite]
        suite = [expectation for expectation, reason in zip(suite, reasons, strict=True) if not reason]
        with connect_for_loading(folder / layout.DATABASE_FILE, read_only=True, memory_limit=_LOW_MEMORY) as database:
            results = [_outcome(one, Frames(database, table, _columns_needed(table, one))) for one in suite]
    except SenseError as error:
        return CheckResult(False, f"The expectations for '{name}' cannot run. {error}")
    failures = [
        f"{name}: {_describe(expectation)}, but {_describe_outcome(result)}."
        for expectation, result in zip(suite, results, strict=True)
        if not result.success
    ]
    skipped = [
        f"Those on a column that is not loaded are passed over. {reason}" for reason in dict.fromkeys(reasons) if reason
    ]
    return CheckResult.of(failures, " ".join([f"{name} meets {counted(len(suite), 'expectation')}.", *skipped]))


def _outcome(expectation: Expectation, frames: Frames) -> Outcome:
    return Outcome(success=True) if is_proven(expectation, frames) else validate(expectation, frames)


def _withheld_reason(table: Table, expectation: Expectation, report: LoadReport) -> str | None:
    """Why a column that the expectation names was kept out of the build, if one was. That is no fault in the data."""
    reasons = (report.withheld_reason(f"{table.id}.{name}") for name in expectation.columns)
    return next(filter(None, reasons), None)


def _columns_needed(table: Table, expectation: Expectation) -> list[Column]:
    if not (named := expectation.columns) or expectation.type.startswith(_ON_ALL_COLUMNS):
        return list(table.columns)
    names = [column.name for column in table.columns]
    if unknown := [name for name in named if name not in names]:
        raise SenseError(f"The table has no column '{unknown[0]}'. {suggest(str(unknown[0]), names)}")
    condition = str(expectation.kwargs.get("row_condition") or "")
    return [column for column in table.columns if column.name in named or column.name in condition]


def _describe(expectation: Expectation) -> str:
    """`expect_column_values_to_be_unique` on `id` becomes: expected column 'id' values to be unique."""
    settings = dict(expectation.kwargs)
    sentence = expectation.type.replace("expect_", "expected ", 1).replace("_", " ")
    if "column" in settings:
        sentence = sentence.replace("column", f"column '{settings.pop('column')}'", 1)
    details = clip(", ".join(f"{key} {value}" for key, value in settings.items()), _DETAIL_TOKENS)
    return f"{sentence} ({details})" if details else sentence


def _describe_outcome(outcome: Outcome) -> str:
    if outcome.error:
        return f"that could not be checked: {clip(outcome.error, _DETAIL_TOKENS)}"
    found = outcome.details
    if found.get("missing_count") and "element_count" not in found:
        return (
            f"it lacks {counted(found['missing_count'], 'value')}, such as: {_examples(found['partial_missing_list'])}"
        )
    if "unexpected_count" in found:
        count, examples = found["unexpected_count"], _examples(found.get("partial_unexpected_list", []))
        among = (
            f"{count:,} of {counted(found['element_count'], 'row')}"
            if "element_count" in found
            else counted(count, "value")
        )
        return f"{among} failed, such as: {examples}" if examples else f"{among} failed"
    observed = clip(str(found.get("observed_value")), _DETAIL_TOKENS)
    return f"found {observed}" if "observed_value" in found else "it is not so"


def _examples(values: Sequence[Any]) -> str:
    shown = dict.fromkeys(clip(value, 15) for value in map(str, values) if value not in _NULLS)
    return ", ".join(list(shown)[:_MAX_EXAMPLES])
