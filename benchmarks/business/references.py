"""Runs reference queries on a pack's data files, independently of Sense's own readers."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import pyarrow as pa

from benchmarks.metrics.execution import Reference
from sense_runtime.artifacts.catalog import quote

_ROUND = re.compile(r"\bround\s*\(", re.IGNORECASE)


def connect(folder: Path) -> duckdb.DuckDBPyConnection:
    """An in-memory database with the tables of every CSV, DuckDB and SQLite file under the folder."""
    connection = duckdb.connect(config={"threads": 1})
    for path in sorted(folder.rglob("*")):
        if path.suffix == ".csv":
            connection.read_csv(str(path)).to_table(quote(path.stem))
        elif path.suffix == ".duckdb":
            _copy_duckdb(path, connection)
        elif path.suffix in (".sqlite", ".db"):
            _copy_sqlite(path, connection)
    return connection


def schema_of(connection: duckdb.DuckDBPyConnection) -> dict[str, dict[str, str]]:
    """The type of each column of each table."""
    described = connection.execute("SELECT name, column_names, column_types FROM (SHOW ALL TABLES)").fetchall()
    return {table: dict(zip(columns, types, strict=True)) for table, columns, types in described}


def run_reference(connection: duckdb.DuckDBPyConnection | sqlite3.Connection, sql: str, ordered: bool) -> Reference:
    cursor = connection.execute(sql)
    return Reference(cursor.fetchall(), len(cursor.description), ordered, rounded=bool(_ROUND.search(sql)))


def _copy_duckdb(path: Path, connection: duckdb.DuckDBPyConnection) -> None:
    location = str(path).replace("'", "''")
    connection.execute(f"ATTACH '{location}' AS source (READ_ONLY)")
    listed = connection.execute("SELECT schema_name, table_name FROM duckdb_tables() WHERE database_name = 'source'")
    for schema, table in listed.fetchall():
        connection.execute(f"CREATE TABLE {quote(table)} AS FROM source.{quote(schema)}.{quote(table)}")
    connection.execute("DETACH source")


def _copy_sqlite(path: Path, connection: duckdb.DuckDBPyConnection) -> None:
    with closing(sqlite3.connect(path)) as source:
        listed = source.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'")
        for (table,) in listed.fetchall():
            types = dict(source.execute("SELECT name, upper(type) FROM pragma_table_info(?)", [table]))
            # SQLite's REAL has eight bytes, and DuckDB's has four.
            columns = ", ".join(f"{quote(name)} {kind.replace('REAL', 'DOUBLE')}" for name, kind in types.items())
            connection.execute(f"CREATE TABLE {quote(table)} ({columns})")
            if rows := source.execute(f"SELECT * FROM {quote(table)}").fetchall():
                values = pa.table(list(map(list, zip(*rows, strict=True))), names=list(types))
                connection.from_arrow(values).insert_into(quote(table))
