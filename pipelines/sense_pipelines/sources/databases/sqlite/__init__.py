"""Declares the `sqlite` source."""

from sense_pipelines.sources.base import Reader, deferred

READER = Reader(
    "tables",
    frozenset({".sqlite", ".sqlite3", ".db", ".db3"}),
    deferred("sense_pipelines.sources.databases.sqlite.reader:read_sqlite"),
    selects_inside_files=True,
    copy=deferred("sense_pipelines.sources.databases.sqlite.reader:copy_database"),
)
