"""Builds packs with Dagster. The names in `__all__` are the public interface; every submodule is private."""

from sense_pipelines.sources.base import Fetched, Reader, SourceFile, SourceTable, Triple
from sense_runtime.chunking.document import Document

__all__ = ["Document", "Fetched", "Reader", "SourceFile", "SourceTable", "Triple"]
