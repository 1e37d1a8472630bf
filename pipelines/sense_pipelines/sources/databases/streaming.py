"""Streams a DuckDB query as a `SourceTable`, for a DuckDB file or the snapshot of a server."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace

import duckdb
import pyarrow as pa

from sense_pipelines.sources.base import Fetched, SourceTable
from sense_pipelines.sources.databases.selection import TableMetadata
from sense_pipelines.sources.isolation import quota
from sense_pipelines.sources.names import table_spec
from sense_pipelines.sources.type_inference.inference import BATCH_ROWS, UntypedRows, infer_types
from sense_runtime.artifacts.catalog import quote
from sense_runtime.artifacts.duckdb_connection import connect_for_loading
from sense_runtime.errors import SenseError

# The database that is being written has a share of its own.
_MEMORY = "512MB"


def scratch_database() -> AbstractContextManager[duckdb.DuckDBPyConnection]:
    # Without lossless conversion, a HUGEINT loses digits and a TIMETZ its zone.
    return connect_for_loading(arrow_large_buffer_size=True, arrow_lossless_conversion=True, memory_limit=_MEMORY)


def stream_table(
    rows: duckdb.DuckDBPyRelation,
    count: int,
    description: TableMetadata,
    source: Fetched,
    notes: list[str],
    batch_rows: int = BATCH_ROWS,
) -> Iterator[SourceTable]:
    """Yield the rows as one `SourceTable`, whose reader stays open until the generator resumes."""
    table_id, spec = f"{source.name}.{description.name}", table_spec(source, description.name)
    is_declared = bool(spec.types or spec.date_format)
    reader = (_without_nested_extensions(rows) if is_declared or not count else rows).to_arrow_reader(batch_rows)

    def batches() -> Iterator[pa.RecordBatch]:
        try:
            for batch in reader:
                quota.credit(batch.nbytes)
                yield batch
        except (OSError, pa.ArrowException) as error:
            raise unreadable(table_id, error) from None

    stream = pa.RecordBatchReader.from_batches(reader.schema, batches())
    table = SourceTable(rows=stream, rows_read=count, **dict(description))
    if not is_declared:
        yield table
        return
    texts = {field.name: () for field in reader.schema if field.type == pa.large_string()}
    with infer_types(table.name, UntypedRows(reader.schema, table.rows, texts), spec, table_id, notes) as declared:
        yield replace(table, rows=declared.rows)


def _without_nested_extensions(rows: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    """Cast lists of UUIDs and the like to JSON text, since Arrow cannot make an empty batch of them."""
    selected = []
    for field in rows.limit(0).to_arrow_table().schema:
        name = quote(field.name)
        is_awkward = pa.types.is_nested(field.type) and "extension<" in str(field.type)
        selected.append(f"to_json({name})::VARCHAR AS {name}" if is_awkward else name)
    return rows.project(", ".join(selected))


def unreadable(table_id: str, error: Exception) -> SenseError:
    return SenseError(f"{table_id} cannot be read: {first_line(error)}. Repair it, or put it under 'exclude'.")


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".!")
