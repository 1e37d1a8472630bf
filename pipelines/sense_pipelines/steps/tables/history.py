"""What one run of the tables step leaves for the next, so that only changed tables are loaded and profiled again."""

from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from sense_pipelines.sources.base import Part
from sense_pipelines.steps.tables.loading import add_comments
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import map_arrow
from sense_runtime.artifacts.catalog import Catalog, ForeignKey, Table, quote
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.indexing.phrases import merge_phrases

_ATTACHED = "_earlier"


class GivenKeys(BaseModel):
    """A table's keys as its reader gave them. The catalog has only those that were decided among all the tables."""

    primary_key: tuple[str, ...]
    foreign_keys: tuple[ForeignKey, ...]
    label: tuple[str, ...]


class LoadedPart(BaseModel):
    part: Part
    tables: dict[str, GivenKeys]
    """By id."""
    report: LoadReport
    """What loading added to the reader's report."""


class LoadedSource(BaseModel):
    settings: str
    """A hash of all that decides its tables besides its files."""
    files: str
    report: LoadReport
    """The reader's."""
    parts: list[LoadedPart]


class History(BaseModel):
    sources: dict[str, LoadedSource] = {}
    unmatched: dict[str, int] = {}
    """The results of `Inclusions`."""


class EarlierTables:
    """The files of an earlier run. Tables are copied one by one, since a copy of the file would keep dropped rows."""

    def __init__(self, database: duckdb.DuckDBPyConnection, folder: Path) -> None:
        self._database, self._folder = database, folder
        catalog = Catalog.model_validate_json((folder / layout.CATALOG_FILE).read_bytes())
        self._tables = {table.id: table for table in catalog.tables}
        self.copied: list[str] = []
        literal = str(folder / layout.DATABASE_FILE).replace("'", "''")  # ATTACH takes no parameters.
        database.execute(f"ATTACH '{literal}' AS {_ATTACHED} (TYPE duckdb, READ_ONLY)")

    def copy(self, table_id: str, keys: GivenKeys) -> Table:
        table = self._tables[table_id].model_copy(update=dict(keys))
        name = quote(table.source, table.name)
        self._database.execute(f"CREATE TABLE {name} AS FROM {_ATTACHED}.{name}")
        add_comments(self._database, table)
        self.copied.append(table_id)
        return table

    def write_values(self, path: Path, new: pa.Table, tables: list[str]) -> None:
        """Write the index of values: the `new` rows and those of the copied tables, in the order of `tables`."""
        stored, copied = map_arrow(self._folder / layout.VALUES_FILE), set(self.copied)
        ids = pa.array([one if one in copied else None for one in tables], pa.string()), pa.array(tables, pa.string())
        ranks = [
            pc.index_in(rows["table"], known).fill_null(-1) for rows, known in zip((stored, new), ids, strict=True)
        ]
        merge_phrases(path, new, "value", stored, np.concatenate([one.to_numpy() for one in ranks]))
