"""Runs untrusted SQL in read-only DuckDB worker processes with time and memory limits. Start at `pool`."""

from sense_runtime.sql.sandbox.pool import Sandbox

__all__ = ["Sandbox"]
