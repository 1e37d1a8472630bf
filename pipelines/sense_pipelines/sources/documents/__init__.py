"""The `documents` source: a document for each file of text, markup or code, and each page, PDF or Office file."""

from sense_pipelines.sources.base import Reader
from sense_pipelines.sources.documents.formats import SUFFIXES
from sense_pipelines.sources.documents.reader import read

READER = Reader("documents", SUFFIXES, read)
