"""Runs a pack's Great Expectations.

`suite` makes the checks, `proofs` passes the plainest in DuckDB, and `validation` keeps a large table out of memory.
"""
