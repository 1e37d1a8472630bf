"""Compiles the query model to DuckDB SQL.

`statements` lays out a SELECT, `relations` joins the tables that it reads, and `expressions` writes what is in it.
"""

from sense_runtime.sql.compiler.statements import Statement, compile_query

__all__ = ["Statement", "compile_query"]
