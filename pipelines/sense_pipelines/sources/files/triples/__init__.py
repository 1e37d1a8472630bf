"""Declares the `triples` source."""

from sense_pipelines.sources.base import Reader, deferred
from sense_pipelines.sources.files.formats import RDF_SUFFIXES, SUFFIXES

READER = Reader(
    "triples",
    SUFFIXES | RDF_SUFFIXES,
    deferred("sense_pipelines.sources.files.triples.reader:read_triples"),
    selects_inside_files=True,
    read_tables=deferred("sense_pipelines.sources.files.triples.reader:read_class_tables"),
)
