"""A database's snapshot in the cache: a Parquet file for each table, and one file that describes them."""

from collections.abc import Iterator

from pydantic import BaseModel

from sense_pipelines.sources.base import Fetched, SourceTable
from sense_pipelines.sources.databases.postgres.columns import conversion
from sense_pipelines.sources.databases.selection import TableMetadata
from sense_pipelines.sources.databases.streaming import scratch_database, stream_table
from sense_runtime.artifacts.catalog import quote
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError

CONTENTS_FILE = "contents.json"
_FORMAT = 1


class Exported(BaseModel):
    file: str
    rows: int
    types: dict[str, str]
    """Each column's type on the server."""
    description: TableMetadata


class Contents(BaseModel):
    format: int = _FORMAT
    tables: list[Exported]


def read_snapshot(source: Fetched, report: LoadReport) -> Iterator[SourceTable]:
    paths = {file.name: file.path for file in source.files}
    contents = Contents.model_validate_json(paths[CONTENTS_FILE].read_bytes())
    if contents.format != _FORMAT:
        raise SenseError(f"The snapshot of '{source.name}' was taken by another Sense. Materialize the source again.")
    with scratch_database() as database:
        for table in contents.tables:
            stored = database.read_parquet(str(paths[table.file]), hive_partitioning=False)
            expressions = []
            for name, kind in table.types.items():
                converted = conversion(stored, name, kind)
                expressions.append(f"{converted.expression} AS {quote(name)}")
                if converted.remark:
                    report.notes.append(f"{source.name}.{table.description.name}: column '{name}' {converted.remark}.")
            rows = stored.project(", ".join(expressions))
            yield from stream_table(rows, table.rows, table.description, source, report.notes)
