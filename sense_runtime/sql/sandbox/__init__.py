"""Runs untrusted SQL on a build's tables. docs/reference/sql.md describes how it is confined."""

from sense_runtime.sql.sandbox.pool import Sandbox

__all__ = ["Sandbox"]
