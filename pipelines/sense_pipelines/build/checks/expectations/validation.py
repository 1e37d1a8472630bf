"""Validates one expectation with Great Expectations, without loading a large table whole.

One that judges each row is run on batches, whose counts add up. For one that judges a statistic, DuckDB computes the
statistic. The few others get the columns that they name.
"""

import logging
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from sense_pipelines.build.checks.expectations.frames import Frames
from sense_runtime.errors import SenseError, suggest
from sense_runtime.pack.model import Expectation

_STATISTICS = {
    "table_row_count": "count(*)",
    "column_min": "min(v)",
    "column_max": "max(v)",
    "column_unique_value_count": "count(DISTINCT v)",
    "column_proportion_of_unique_values": "count(DISTINCT v) / greatest(count(v), 1)",
    "column_proportion_of_non_null_values": "count(v) / count(*)",
}
_NUMERIC_STATISTICS = {
    "column_sum": "coalesce(sum(v), 0)",
    "column_mean": "avg(v)",
    "column_median": "median(v::DOUBLE)",
    "column_stdev": "stddev_samp(v)",
}
_BOUNDS = ("min_value", "max_value", "strict_min", "strict_max")
_MOST_COMMON = "SELECT v FROM t WHERE v IS NOT NULL GROUP BY v QUALIFY count(*) = max(count(*)) OVER ()"
_ON_SCHEMA = re.compile(r"expect_(table_column|column_to_exist|column_type)")
_ON_DUPLICATES = ("expect_column_values_to_be_unique", "expect_compound_columns_to_be_unique")
_ON_ORDER = ("expect_column_values_to_be_increasing", "expect_column_values_to_be_decreasing")
# These judge each row against a statistic of all rows.
_ON_SPREAD = ("expect_column_value_z_scores_to_be_less_than", "expect_column_values_to_not_be_outliers")
_EXAMPLES_KEPT = 20


@dataclass(frozen=True)
class Outcome:
    success: bool
    details: Mapping[str, Any] = field(default_factory=dict)
    """Great Expectations' `result`."""
    error: str = ""


def instantiate(expectation: Expectation) -> Any:
    # Great Expectations takes seconds to import, so only a suite that has to run pays for it.
    from great_expectations.expectations import registry

    if expectation.type not in (known := registry.list_registered_expectation_implementations()):
        raise SenseError(f"Great Expectations has no '{expectation.type}'. {suggest(expectation.type, known)}")
    try:
        return registry.get_expectation_impl(expectation.type)(**expectation.kwargs)
    except (TypeError, ValueError) as error:
        cause = " ".join(str(error).split("\n", 1)[-1].split())
        raise SenseError(f"The kwargs of {expectation.type} are not valid: {cause}") from None


def validate(expectation: Expectation, frames: Frames) -> Outcome:
    kind, kwargs, instance = expectation.type, expectation.kwargs, instantiate(expectation)
    is_filtered = bool(kwargs.get("row_condition"))
    if frames.batch_count <= 1:
        return _validate(instance, frames.rows())
    if _ON_SCHEMA.match(kind):
        return _validate(instance, frames.rows("rowid = 0"))
    if kind in _ON_DUPLICATES:
        return _in_batches(instance, frames.by_hash(kwargs.get("column_list") or [kwargs["column"]]))
    if _judges_rows(instance) and kind not in _ON_SPREAD and not (is_filtered and kind in _ON_ORDER):
        return _in_batches(instance, frames.in_order(overlapping=kind in _ON_ORDER))
    return (None if is_filtered else _by_query(expectation, frames)) or _validate(instance, frames.rows())


def _judges_rows(instance: Any) -> bool:
    from great_expectations.expectations import expectation as base

    return isinstance(
        instance, base.ColumnMapExpectation | base.ColumnPairMapExpectation | base.MulticolumnMapExpectation
    )


def _by_query(expectation: Expectation, frames: Frames) -> Outcome | None:
    kind, kwargs, column = expectation.type.removeprefix("expect_"), expectation.kwargs, frames.columns[0]
    if kind.startswith("column_distinct_values"):
        return _validate(instantiate(expectation), frames.query("SELECT DISTINCT v FROM t"))
    if kind.startswith("column_most_common_value"):
        return _validate(instantiate(expectation), frames.query(_MOST_COMMON))
    name, _, test = kind.partition("_to_")
    is_number = column.minimum is not None and not column.type.startswith(("DATE", "TIME"))
    if not (statistic := (_STATISTICS | (_NUMERIC_STATISTICS if is_number else {})).get(name)):
        return None
    if test == "equal":
        bounds = {"min_value": kwargs["value"], "max_value": kwargs["value"]}
    elif test == "be_between":
        bounds = {key: kwargs[key] for key in _BOUNDS if key in kwargs}
    else:
        return None
    stand_in = Expectation(type="expect_column_max_to_be_between", kwargs={"column": column.name, **bounds})
    return _validate(instantiate(stand_in), frames.query(f"SELECT {statistic} FROM t"))


def _in_batches(instance: Any, batches: Iterable[tuple[Any, int]]) -> Outcome:
    rows = judged = unexpected = 0
    examples: list[Any] = []
    for frame, repeated in batches:
        found = (outcome := _validate(instance, frame)).details
        if "unexpected_count" not in found:  # An error, or a verdict on the column's type.
            if not outcome.success:
                return outcome
            continue
        rows += found["element_count"] - repeated
        judged += found["element_count"] - (found.get("missing_count") or 0) - repeated
        unexpected += found["unexpected_count"]
        examples = [*examples, *found.get("partial_unexpected_list", [])][:_EXAMPLES_KEPT]
    details = {"element_count": rows, "unexpected_count": unexpected, "partial_unexpected_list": examples}
    return Outcome(not judged or (judged - unexpected) / judged >= instance.mostly, details)


def _validate(instance: Any, frame: Any) -> Outcome:
    result = _batch_definition().get_batch({"dataframe": frame}).validate(instance, result_format="SUMMARY")
    raised = result.exception_info or {}
    errors = (info for info in [raised, *raised.values()] if hasattr(info, "get") and info.get("raised_exception"))
    return Outcome(bool(result.success), result.result, next((str(info["exception_message"]) for info in errors), ""))


def _batch_definition() -> Any:
    """A new one each time, since a context keeps the frames that it has seen."""
    import great_expectations as gx
    from great_expectations.data_context.types import base

    logging.getLogger("great_expectations").setLevel(logging.ERROR)
    config = base.DataContextConfig(
        analytics_enabled=False,
        progress_bars=base.ProgressBarsConfig(globally=False),
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
    )
    asset = gx.get_context(config, mode="ephemeral").data_sources.add_pandas("pack").add_dataframe_asset("table")
    return asset.add_batch_definition_whole_dataframe("all")
