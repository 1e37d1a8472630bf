"""Builds packs with Dagster. The names in `__all__` are the public interface; every submodule is private."""

from sense_pipelines.sources.base import Document, Fetched, Reader, SourceFile, SourceTable, Triple

__all__ = ["Document", "Fetched", "Reader", "SourceFile", "SourceTable", "Triple"]
