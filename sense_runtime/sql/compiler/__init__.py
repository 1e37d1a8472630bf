"""Compiles the query model to DuckDB SQL. Start at `statements`.

`statements` lays out a SELECT, `relations` joins the tables that it reads, and `expressions` writes what is in it.
"""
