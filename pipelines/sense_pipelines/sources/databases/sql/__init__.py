"""The `sql` source: any database that SQLAlchemy reaches. Start at `export`."""

from dataclasses import replace

from sense_pipelines.sources.base import deferred
from sense_pipelines.sources.databases import postgres

READER = replace(postgres.READER, export=deferred("sense_pipelines.sources.databases.sql.export:export_database"))
