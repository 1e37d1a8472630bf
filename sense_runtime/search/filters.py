"""Turns a filter into the set of passages that may be ranked."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sense_runtime.artifacts.arrow import as_numpy
from sense_runtime.artifacts.index import field_number, field_text
from sense_runtime.errors import SenseError, suggest
from sense_runtime.stores import Stores

_OPERATORS = ("gte", "lte", "prefix")


def field_names(stores: Stores) -> list[str]:
    return sorted({"source", "document", *stores.index.fields["field"].unique().to_pylist()})


def allowed_passages(stores: Stores, conditions: Mapping[str, Any] | None) -> NDArray[np.bool_]:
    if not conditions:
        return np.ones(len(stores.index), np.bool_)
    allowed = np.ones(len(stores.documents.documents), np.bool_)
    for field, condition in conditions.items():
        if field not in (known := stores.derived(field_names)):
            raise SenseError(f"The filter names '{field}', which no document has. {suggest(field, known)}")
        values = stores.index.fields.filter(pc.equal(stores.index.fields["field"], field))
        matching = np.zeros_like(allowed)
        matching[as_numpy(values["document_row"].filter(_holds(values, field, condition)))] = True
        allowed &= matching
    passages: NDArray[np.bool_] = allowed[stores.documents.document_rows]
    return passages


def _holds(values: pa.RecordBatch, field: str, condition: Any) -> pa.Array:
    if isinstance(condition, dict) and condition:
        return reduce(pc.and_, (_compare(values, field, operator, bound) for operator, bound in condition.items()))
    wanted = condition if isinstance(condition, list) else [condition]
    if not all(isinstance(value, str | int | float) for value in wanted):
        raise SenseError(
            f"The filter on '{field}' must be a value, a list of values, or an object of gte, lte, prefix."
        )
    numbers = pa.array([number for value in wanted if (number := field_number(value)) is not None], pa.float64())
    texts = pa.array(map(field_text, wanted), pa.large_string())
    return pc.or_(pc.is_in(values["text"], texts), pc.is_in(values["number"], numbers))


def _compare(values: pa.RecordBatch, field: str, operator: str, bound: Any) -> pa.Array:
    if operator not in _OPERATORS:
        raise SenseError(f"The filter on '{field}' has the unknown key '{operator}'. {suggest(operator, _OPERATORS)}")
    if not isinstance(bound, str) and field_number(bound) is None:
        raise SenseError(f"'{operator}' in the filter on '{field}' takes a number or text.")
    if operator == "prefix":
        return pc.starts_with(values["text"], field_text(bound))
    compare = pc.greater_equal if operator == "gte" else pc.less_equal
    if values["number"].null_count < len(values):
        try:
            return compare(values["number"], float(bound))
        except ValueError:
            raise SenseError(f"'{field}' holds numbers, so '{operator}' needs a number, not '{bound}'.") from None
    if not isinstance(bound, str):
        raise SenseError(f"'{field}' holds text, so give '{operator}' as text, in quotes.")
    # Only as much is compared as the bound gives, so that a bound of 2031-03 takes in all of March.
    return compare(pc.utf8_slice_codeunits(values["text"], 0, len(bound)), bound)
