"""A server's snapshot in the cache: a Parquet file for each table, and one file that describes them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from sense_pipelines.sources.base import Fetched, Part, SourceFile, SourceTable
from sense_pipelines.sources.databases.conversion import conversion
from sense_pipelines.sources.databases.selection import TableMetadata
from sense_pipelines.sources.databases.streaming import scratch_database, stream_table
from sense_pipelines.sources.parts import as_part
from sense_pipelines.sources.type_inference.inference import BATCH_ROWS
from sense_runtime.artifacts.catalog import quote
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError

_CONTENTS_FILE = "contents.json"
_FORMAT = 2
_BATCH_BYTES = 16 << 20


class Exported(BaseModel):
    file: str
    rows: int
    types: dict[str, tuple[str, ...]]
    """For each column, the DuckDB types to try on its text. With none, it stays as it is stored."""
    description: TableMetadata
    encoded: tuple[str, ...] = ()
    """The columns whose text is stored as UTF-8 bytes."""


class _Contents(BaseModel):
    format: int = _FORMAT
    tables: list[Exported]


class _Format(BaseModel):
    format: int


def file_name(number: int, table: TableMetadata) -> str:
    return f"{number}-{re.sub(r'[^A-Za-z0-9]+', '_', table.name)}.parquet"


def write_rows(file: Path, batches: Iterable[pa.RecordBatch]) -> int:
    """Writes at least one batch, and counts their rows."""
    stream, rows = iter(batches), 0
    with pq.ParquetWriter(file, (first := next(stream)).schema, compression="zstd") as writer:
        for batch in chain([first], stream):
            # DuckDB needs a row group's pages in memory, and a fetch may have met far wider rows than it expected.
            writer.write_batch(batch, max(1, batch.num_rows * _BATCH_BYTES // max(batch.nbytes, _BATCH_BYTES)))
            rows += batch.num_rows
    return rows


def write_contents(folder: Path, tables: Sequence[Exported]) -> None:
    (folder / _CONTENTS_FILE).write_bytes(_Contents(tables=list(tables)).model_dump_json().encode())


def read_snapshot(source: Fetched, report: LoadReport) -> Iterator[SourceTable | Part]:
    files = {file.name: file for file in source.files}
    if _Format.model_validate_json(contents := files[_CONTENTS_FILE].path.read_bytes()).format != _FORMAT:
        raise SenseError(f"The snapshot of '{source.name}' was taken by another Sense. Materialize the source again.")
    with scratch_database() as database:
        for table in _Contents.model_validate_json(contents).tables:
            key = partial(_key, table, files[table.file])
            yield from as_part(source, report, key, _read(database, table, files[table.file], source, report.notes))


def _key(table: Exported, file: SourceFile) -> object:
    return [file.sha256, table.model_dump_json(exclude={"file"})]


def _read(
    database: duckdb.DuckDBPyConnection, table: Exported, file: SourceFile, source: Fetched, notes: list[str]
) -> Iterator[SourceTable]:
    decoded = (f"decode({quote(n)}) AS {quote(n)}" if n in table.encoded else quote(n) for n in table.types)
    stored = database.read_parquet(str(file.path), hive_partitioning=False).project(", ".join(decoded))
    expressions = []
    for name, types in table.types.items():
        converted = conversion(stored, name, types)
        expressions.append(f"{converted.expression} AS {quote(name)}")
        if converted.remark:
            notes.append(f"{source.name}.{table.description.name}: column '{name}' {converted.remark}.")
    rows = stored.project(", ".join(expressions))
    yield from stream_table(rows, table.rows, table.description, source, notes, _batch_rows(file.path))


def _batch_rows(file: Path) -> int:
    """Fewer than usual where the rows are wide, as with pictures or documents."""
    metadata = pq.read_metadata(file)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    fitting = (_BATCH_BYTES * group.num_rows // group.total_byte_size for group in groups if group.num_rows)
    return max(1, min([BATCH_ROWS, *fitting]))
