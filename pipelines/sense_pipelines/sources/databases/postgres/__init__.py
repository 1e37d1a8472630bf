"""The `postgres` source: one consistent snapshot of a database's tables and views, with their keys and comments."""

from sense_pipelines.sources.base import Reader
from sense_pipelines.sources.databases.postgres.export import export_database
from sense_pipelines.sources.databases.snapshot import read_snapshot

READER = Reader("tables", frozenset(), read_snapshot, selects_inside_files=True, export=export_database)
