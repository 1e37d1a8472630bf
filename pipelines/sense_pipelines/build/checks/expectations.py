"""Runs a pack's Great Expectations suites, and explains their failures."""

import logging
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from sense_pipelines.build.checks.base import Check, CheckResult
from sense_pipelines.build.workspace import Workspace
from sense_runtime.artifacts import duckdb_connection, layout
from sense_runtime.artifacts.catalog import Catalog, Table, quote
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError, suggest
from sense_runtime.hashing import hash_value
from sense_runtime.pack.model import Expectation, Pack
from sense_runtime.text.budget import clip, counted

_COLUMN_KEYS = ("column", "column_A", "column_B", "column_list")
_MAX_EXAMPLES = 5
# How pandas prints a null, which is no help as an example.
_NULLS = ("None", "nan", "NaT", "<NA>")
_DETAIL_TOKENS = 60
# Python has no infinite date, so its first and last stand in.
_FINITE_DATE = "CASE WHEN isinf({0}) THEN least(greatest({0}, '0001-01-01'), '9999-12-31') ELSE {0} END AS {0}"


def expectation_checks(pack: Pack) -> list[Check]:
    checks: dict[str, Check] = {}
    for table, suite in pack.expectations.items():
        name = "expectations_" + re.sub(r"\W", "_", table, flags=re.ASCII)
        name = f"{name}_{hash_value(table)[:6]}" if name in checks else name
        description = f"{table}: " + "; ".join(map(_describe, suite))
        settings = [table, [expectation.model_dump() for expectation in suite]]
        checks[name] = Check(name, description, partial(_evaluate, table, suite), settings)
    return list(checks.values())


def _evaluate(name: str, suite: Sequence[Expectation], work: Workspace) -> CheckResult:
    folder, report = work.output(layout.TABLES).folder, work.tables_report()
    catalog = Catalog.model_validate_json((folder / layout.CATALOG_FILE).read_bytes())
    if not catalog.named(name) and (reason := report.withheld_reason(name)):
        return CheckResult(True, f"The expectations for '{name}' are passed over. {reason}")
    try:
        table = catalog.table(name)
        reasons = [_withheld_reason(table, expectation, report) for expectation in suite]
        suite = [expectation for expectation, reason in zip(suite, reasons, strict=True) if not reason]
        expectations = [_instantiate(expectation) for expectation in suite]
        batch = _batch(_frame(folder / layout.DATABASE_FILE, table, _columns_needed(table, suite)))
    except SenseError as error:
        return CheckResult(False, f"The expectations for '{name}' cannot run. {error}")
    # One at a time, since a suite's results do not come back in its order.
    results = [batch.validate(expectation, result_format="SUMMARY") for expectation in expectations]
    failures = [
        f"{name}: {_describe(expectation)}, but {_describe_outcome(result)}."
        for expectation, result in zip(suite, results, strict=True)
        if not result.success
    ]
    skipped = [
        f"Those on a column that is not loaded are passed over. {reason}" for reason in dict.fromkeys(reasons) if reason
    ]
    return CheckResult.of(failures, " ".join([f"{name} meets {counted(len(suite), 'expectation')}.", *skipped]))


def _withheld_reason(table: Table, expectation: Expectation, report: LoadReport) -> str | None:
    """Why a column that the expectation names was kept out of the build, if one was. That is no fault in the data."""
    reasons = (report.withheld_reason(f"{table.id}.{name}") for name in _columns_named(expectation))
    return next(filter(None, reasons), None)


def _columns_named(expectation: Expectation) -> list[Any]:
    values = [expectation.kwargs[key] for key in _COLUMN_KEYS if key in expectation.kwargs]
    return [name for value in values for name in (value if isinstance(value, list) else [value])]


def _instantiate(expectation: Expectation) -> Any:
    # Great Expectations takes seconds to import, so only a suite that has to run pays for it.
    from great_expectations.expectations import registry

    if expectation.type not in (known := registry.list_registered_expectation_implementations()):
        raise SenseError(f"Great Expectations has no '{expectation.type}'. {suggest(expectation.type, known)}")
    try:
        return registry.get_expectation_impl(expectation.type)(**expectation.kwargs)
    except (TypeError, ValueError) as error:
        cause = " ".join(str(error).split("\n", 1)[-1].split())
        raise SenseError(f"The kwargs of {expectation.type} are not valid: {cause}") from None


def _columns_needed(table: Table, suite: Sequence[Expectation]) -> list[str]:
    names = [column.name for column in table.columns]
    needed: set[str] = set()
    for expectation in suite:
        named = _columns_named(expectation)
        if not named or "row_condition" in expectation.kwargs or expectation.type == "expect_column_to_exist":
            named = names
        if unknown := [name for name in named if name not in names]:
            raise SenseError(f"The table has no column '{unknown[0]}'. {suggest(str(unknown[0]), names)}")
        needed.update(named)
    return [name for name in names if name in needed] or names


def _frame(database: Path, table: Table, columns: Sequence[str]) -> Any:
    dates = {column.name for column in table.columns if column.type == "DATE"}
    selected = ", ".join((_FINITE_DATE if name in dates else "{0}").format(quote(name)) for name in columns)
    with duckdb_connection.connect(database, read_only=True) as connection:
        return connection.sql(f"SELECT {selected} FROM {quote(table.source, table.name)}").df(date_as_object=True)


def _batch(frame: Any) -> Any:
    import great_expectations as gx
    from great_expectations.data_context.types import base

    logging.getLogger("great_expectations").setLevel(logging.ERROR)
    config = base.DataContextConfig(
        analytics_enabled=False,
        progress_bars=base.ProgressBarsConfig(globally=False),
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
    )
    asset = gx.get_context(config, mode="ephemeral").data_sources.add_pandas("pack").add_dataframe_asset("table")
    return asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})


def _describe(expectation: Expectation) -> str:
    """`expect_column_values_to_be_unique` on `id` becomes: expected column 'id' values to be unique."""
    settings = dict(expectation.kwargs)
    sentence = expectation.type.replace("expect_", "expected ", 1).replace("_", " ")
    if "column" in settings:
        sentence = sentence.replace("column", f"column '{settings.pop('column')}'", 1)
    details = clip(", ".join(f"{key} {value}" for key, value in settings.items()), _DETAIL_TOKENS)
    return f"{sentence} ({details})" if details else sentence


def _describe_outcome(result: Any) -> str:
    raised = result.exception_info or {}
    for info in [raised, *raised.values()]:
        if hasattr(info, "get") and info.get("raised_exception"):
            return f"that could not be checked: {clip(str(info['exception_message']), _DETAIL_TOKENS)}"
    found = result.result
    if "unexpected_count" in found:
        values = [str(value) for value in found.get("partial_unexpected_list", [])]
        examples = list(dict.fromkeys(clip(value, 15) for value in values if value not in _NULLS))
        failing = f"{found['unexpected_count']:,} of {counted(found['element_count'], 'row')} failed"
        return f"{failing}, such as: {', '.join(examples[:_MAX_EXAMPLES])}" if examples else failing
    observed = clip(str(found.get("observed_value")), _DETAIL_TOKENS)
    return f"found {observed}" if "observed_value" in found else "it is not so"
