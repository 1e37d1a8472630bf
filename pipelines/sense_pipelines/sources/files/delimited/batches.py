"""Delimited text and Parquet as untyped rows, cut down to the columns that are wanted."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from sense_pipelines.sources.base import in_batches
from sense_pipelines.sources.files.delimited.layout import Delimited
from sense_pipelines.sources.type_inference import parsers
from sense_pipelines.sources.type_inference.inference import BATCH_ROWS, Untyped, to_batch
from sense_pipelines.sources.word_lists import word_list
from sense_runtime.text.budget import counted

Choose = Callable[[Sequence[str]], dict[int, str]]
"""From the names as written to the position and name of each column to load."""


def _text_schema(names: Iterable[str]) -> pa.Schema:
    return pa.schema([(name, pa.large_string()) for name in names])


def delimited_rows(table: Delimited, choose: Choose, where: str, notes: list[str]) -> Untyped:
    kept = choose(table.header)
    schema = _text_schema(kept.values())

    def batches() -> Iterator[pa.RecordBatch]:
        spelled = word_list("exportedNulls")
        missing, found = {"", *spelled}, 0
        for rows in in_batches((row.cells for row in table.rows), BATCH_ROWS):
            columns = [cells for at, cells in enumerate(zip(*rows, strict=True)) if at in kept]
            found += sum(cells.count(null) for cells in columns for null in spelled)
            yield to_batch(([None if cell in missing else cell for cell in cells] for cells in columns), schema)
        if found:
            notes.append(f"{where}: {counted(found, 'value')} written as {' or '.join(spelled)}, loaded as null.")

    unnamed = frozenset(name for at, name in kept.items() if not table.header[at])
    readings = {name: (parsers.POINT,) if at in table.fractional else parsers.EVERY for at, name in kept.items()}
    return Untyped(schema, batches(), readings, table.decimal_point, unnamed)


def parquet_rows(file: pq.ParquetFile, choose: Choose) -> Untyped:
    kept = choose(file.schema_arrow.names)
    fields = [(name, _loadable(file.schema_arrow.types[at])) for at, name in kept.items()]
    schema = pa.schema(fields)
    batches = (
        pa.record_batch([batch.column(at).cast(kind) for at, kind in zip(kept, schema.types, strict=True)], schema)
        for batch in file.iter_batches(BATCH_ROWS)
    )
    return Untyped(schema, batches, {name: () for name, kind in fields if kind == pa.large_string()})


def _loadable(kind: pa.DataType) -> pa.DataType:
    """DuckDB has no half floats or 76-digit decimals, and would make an integer of a column of nulls."""
    if pa.types.is_dictionary(kind):
        return _loadable(kind.value_type)
    if kind in (pa.string(), pa.string_view(), pa.null()) or pa.types.is_decimal256(kind):
        return pa.large_string()
    return pa.float32() if kind == pa.float16() else kind
