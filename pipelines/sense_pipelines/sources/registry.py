"""Finds the reader for a source."""

from collections.abc import Iterable
from typing import Any

from sense_pipelines.sources.base import Fetched, Reader
from sense_runtime import plugins
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.pack.sources import Source


def reader_for(spec: Source) -> Reader:
    reader: Reader = plugins.load("sources", spec.type)
    return reader


def read(source: Fetched, report: LoadReport) -> Iterable[Any]:
    return reader_for(source.spec).read(source, report)
