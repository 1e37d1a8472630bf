"""The `sql` source: any database that SQLAlchemy reaches. Start at `export`."""

from sense_pipelines.sources.base import Reader
from sense_pipelines.sources.databases.snapshot import read_snapshot
from sense_pipelines.sources.databases.sql.export import export_database

READER = Reader("tables", frozenset(), read_snapshot, selects_inside_files=True, export=export_database)
