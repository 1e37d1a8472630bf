"""Reads Parquet as Arrow batches for a table, or as Python records."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from sense_pipelines.sources.base import SourceFile
from sense_pipelines.sources.files.json.parser import Record
from sense_pipelines.sources.isolation import quota
from sense_pipelines.sources.names import ColumnChooser
from sense_pipelines.sources.pipelining import read_ahead
from sense_pipelines.sources.type_inference.inference import BATCH_ROWS, UntypedRows

_RECORD_BATCH_ROWS = 1_024
_BYTES_PER_FIELD = 16


def parquet_rows(file: pq.ParquetFile, choose: ColumnChooser) -> UntypedRows:
    kept = choose(file.schema_arrow.names)
    stored = file.schema_arrow.types
    schema = pa.schema([(name, _loadable(stored[at])) for at, name in kept.items()])

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in file.iter_batches(BATCH_ROWS):
            yield pa.record_batch([batch.column(at).cast(_loadable(stored[at])) for at in kept], schema)

    texts = {field.name: () for field in schema if field.type == pa.large_string()}
    return UntypedRows(schema, read_ahead(batches()), texts, again=read_ahead(batches()), count=file.metadata.num_rows)


def _loadable(kind: pa.DataType) -> pa.DataType:
    """The type to load a column as. DuckDB has no half floats or 76-digit decimals, and reads nulls as integers."""
    if pa.types.is_dictionary(kind):
        return _loadable(kind.value_type)
    if kind in (pa.string(), pa.string_view(), pa.null()) or pa.types.is_decimal256(kind):
        return pa.large_string()
    return pa.float32() if kind == pa.float16() else kind


def parquet_records(file: SourceFile) -> Iterator[tuple[str, Record]]:
    with pq.ParquetFile(file.path) as parquet:
        records = (record for batch in parquet.iter_batches(_RECORD_BATCH_ROWS) for record in batch_records(batch))
        for number, record in enumerate(records, 1):
            quota.credit(_BYTES_PER_FIELD * len(record))
            yield f"record {number}", record


def batch_records(batch: pa.RecordBatch) -> list[Record]:
    try:
        records: list[Record] = batch.to_pylist()
    except OverflowError:
        records = [{name: _value(batch[name][row]) for name in batch.schema.names} for row in range(len(batch))]
    return records


def _value(scalar: pa.Scalar) -> object:
    """The scalar as a Python value. A date outside the years 1 to 9999 becomes text."""
    try:
        return scalar.as_py()
    except OverflowError:
        return scalar.cast(pa.string()).as_py()
