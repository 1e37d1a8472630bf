"""The `documents` source: a document for each file of text, markup or code, and each page, PDF or Office file."""

from sense_pipelines.sources.base import Reader, deferred
from sense_pipelines.sources.documents.formats import SUFFIXES

READER = Reader("documents", SUFFIXES, deferred("sense_pipelines.sources.documents.reader:read"))
