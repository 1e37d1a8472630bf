"""Each file format as untyped rows, cut down to the columns that are wanted."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from sense_pipelines.sources.base import SourceFile
from sense_pipelines.sources.tabular import spellings
from sense_pipelines.sources.tabular.columns import BATCH_ROWS, Untyped, in_batches, to_batch
from sense_pipelines.sources.tabular.delimited import Delimited
from sense_pipelines.sources.tabular.objects import Number, as_text, read_objects
from sense_pipelines.sources.tabular.wording import wording
from sense_runtime.text.budget import counted

Choose = Callable[[Sequence[str]], dict[int, str]]
"""From the names as written to the position and name of each column to load."""


def _text_schema(names: Iterable[str]) -> pa.Schema:
    return pa.schema([(name, pa.large_string()) for name in names])


def delimited_rows(table: Delimited, choose: Choose, where: str, notes: list[str]) -> Untyped:
    kept = choose(table.header)
    schema = _text_schema(kept.values())

    def batches() -> Iterator[pa.RecordBatch]:
        spelled = wording("exportedNulls")
        missing, found = {"", *spelled}, 0
        for rows in in_batches(row.cells for row in table.rows):
            columns = [cells for at, cells in enumerate(zip(*rows, strict=True)) if at in kept]
            found += sum(cells.count(null) for cells in columns for null in spelled)
            yield to_batch(([None if cell in missing else cell for cell in cells] for cells in columns), schema)
        if found:
            notes.append(f"{where}: {counted(found, 'value')} written as {' or '.join(spelled)}, loaded as null.")

    unnamed = frozenset(name for at, name in kept.items() if not table.header[at])
    return Untyped(schema, batches(), dict.fromkeys(schema.names, spellings.EVERY), table.separator == ",", unnamed)


def json_rows(file: SourceFile, choose: Choose, where: str, notes: list[str]) -> Untyped:
    """Reads the file twice, since the last record may bring a new field."""
    kinds: dict[str, set[type]] = defaultdict(set)
    for _, record in read_objects(file, where, notes):
        for key, value in record.items():
            kinds[key].add(type(value))
    written = list(kinds)
    kept = {written[at]: name for at, name in choose(written).items()}
    schema = _text_schema(kept.values())
    batches = (
        to_batch(([_cell(record.get(key)) for _, record in records] for key in kept), schema)
        for records in in_batches(read_objects(file, where, []))
    )
    return Untyped(schema, batches, {name: _json_readings(kinds[key]) for key, name in kept.items()})


def _cell(value: Any) -> str | None:
    if isinstance(value, Number) and "e" in value.written.lower():
        return repr(float(value))
    return as_text(value)


def _json_readings(kinds: set[type]) -> Sequence[spellings.Reading]:
    """JSON has its own numbers and booleans, so a field that is always quoted is text, or a date."""
    if kinds & {int, Number}:
        return (spellings.POINT,)
    return (spellings.BOOLEAN,) if bool in kinds else (*spellings.DATES, spellings.TIME)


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
