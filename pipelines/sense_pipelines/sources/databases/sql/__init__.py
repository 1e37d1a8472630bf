"""The `sql` source: any database that SQLAlchemy reaches. Start at `export`."""

from sense_pipelines.sources.base import Reader, deferred

READER = Reader(
    "tables",
    frozenset(),
    deferred("sense_pipelines.sources.databases.snapshot:read_snapshot"),
    selects_inside_files=True,
    export=deferred("sense_pipelines.sources.databases.sql.export:export_database"),
)
