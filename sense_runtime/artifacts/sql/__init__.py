"""Runs untrusted SQL on a build's tables. docs/sql.md describes how it is confined."""

from sense_runtime.artifacts.sql.database import Database
from sense_runtime.artifacts.sql.messages import Rows

__all__ = ["Database", "Rows"]
