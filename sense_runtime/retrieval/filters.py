"""Metadata filters: turns a filter on fields into a mask of the passages that may be ranked."""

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
from sense_runtime.retrieval.corpus import Corpus

_OPERATORS = ("gte", "lte", "prefix")
# Finding similar spellings is slow.
_MAX_SUGGESTION_CANDIDATES = 2_000


def field_names(corpus: Corpus) -> list[str]:
    """List the fields that a filter may name: those of the build's documents and of current ingested items."""
    return sorted({"source", "document", *(name for segment in corpus.segments for name in segment.index.field_names)})


def allowed_passages(corpus: Corpus, conditions: Mapping[str, Any] | None) -> NDArray[np.bool_]:
    allowed = corpus.everything
    for field, condition in (conditions or {}).items():
        if field not in (known := field_names(corpus)):
            raise SenseError(f"The filter names '{field}', which no document has. {suggest(field, known)}")
        values = _field_values(corpus, field)
        documents = as_numpy(values["document_row"].filter(_matches(values, field, condition)))
        allowed = allowed & np.isin(corpus.document_rows, documents, kind="table")
    return allowed


def filter_advice(corpus: Corpus, conditions: Mapping[str, Any]) -> str:
    """Explain an empty result: name the first value that no document has, and suggest similar ones."""
    for field, wanted in conditions.items():
        values = _field_values(corpus, field)
        if isinstance(wanted, str) and not _matches(values, field, wanted).true_count:
            known = values["text"].unique()[:_MAX_SUGGESTION_CANDIDATES].to_pylist()
            return f"No document has the {field} '{wanted}'. {suggest(wanted, known)}"
    return "Try a wider filter."


def _field_values(corpus: Corpus, field: str) -> pa.RecordBatch:
    """Gather a field's values from every segment, with the corpus's document numbers."""
    batches, first = [], 0
    for segment in corpus.segments:
        fields = segment.index.fields
        values = fields.filter(pc.equal(fields["field"], field))
        numbers = pa.array(as_numpy(values["document_row"]) + first)
        batches.append(values.drop_columns(["document_row"]).append_column("document_row", numbers))
        first += len(segment.documents.documents)
    return pa.concat_batches(batches)


def _matches(values: pa.RecordBatch, field: str, condition: Any) -> pa.Array:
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
    texts = values["number"].null_count
    if texts < len(values):
        try:
            return compare(values["number"], float(bound))
        except ValueError:
            # One item with a number among dates must not stop the dates from being compared.
            if not texts:
                raise SenseError(f"'{field}' holds numbers, so '{operator}' needs a number, not '{bound}'.") from None
    if not isinstance(bound, str):
        raise SenseError(f"'{field}' holds text, so give '{operator}' as text, in quotes.")
    # Only as much is compared as the bound gives, so that a bound of 2031-03 takes in all of March.
    in_range = compare(pc.utf8_slice_codeunits(values["text"], 0, len(bound)), bound)
    return pc.and_(in_range, values["number"].is_null())
