"""Declares the `tables` source."""

from sense_pipelines.sources.base import Reader, deferred
from sense_pipelines.sources.files.formats import SUFFIXES

READER = Reader(
    "tables", SUFFIXES, deferred("sense_pipelines.sources.files.tables.reader:read_tables"), selects_inside_files=True
)
