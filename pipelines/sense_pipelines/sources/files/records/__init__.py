"""Declares the `records` source."""

from sense_pipelines.sources.base import Reader, deferred
from sense_pipelines.sources.files.formats import SUFFIXES

READER = Reader(
    "documents",
    SUFFIXES,
    deferred("sense_pipelines.sources.files.records.reader:read_records"),
    selects_inside_files=True,
)
