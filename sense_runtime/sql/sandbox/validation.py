"""Validates that SQL is one read-only statement, by walking the syntax tree from DuckDB's own parser."""

import json
from collections.abc import Iterator
from typing import Any

import duckdb

from sense_runtime.errors import SenseError

_READ_ONLY_NODES = frozenset({"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"})
# Other table functions read files, change the engine's state or run SQL that is hidden in a string.
_ALLOWED_TABLE_FUNCTIONS = ("generate_series", "json_each", "json_tree", "pragma_table_info", "range", "unnest")
# These bind SQL that is hidden in a string, leave state for the next caller, or reveal file paths.
_DENIED_FUNCTIONS = frozenset({"current_setting", "json_serialize_plan", "setseed", "write_log"})
_DENIED_VIEWS = frozenset({"duckdb_databases", "duckdb_logs", "pg_settings", "pragma_database_list"})

_READ_ONLY_ERROR = "Only a query that reads is allowed. Send one SELECT, WITH … SELECT, DESCRIBE or SUMMARIZE."


def without_terminator(sql: str) -> str:
    """Strip the closing semicolons and any comment after them, so that the statement can be used as a subquery."""
    text = sql.encode()
    for offset, kind in reversed(duckdb.tokenize(sql)):
        if kind != duckdb.token_type.comment and offset < len(text):
            if text[offset] != ord(";"):
                break
            text = text[:offset]
    return text.decode()


def validate(cursor: duckdb.DuckDBPyConnection, sql: str) -> list[str]:
    """Refuse `sql` unless it is one harmless query, and return the names of the tables that it reads."""
    tables: list[str] = []
    ctes: set[str] = set()
    for node in _walk(_parse(cursor, sql)):
        kind = str(node.get("type"))
        if kind.endswith("_NODE") and kind not in _READ_ONLY_NODES:
            raise SenseError(_READ_ONLY_ERROR)
        if kind == "TABLE_FUNCTION" and (name := _function_name(node["function"])) not in _ALLOWED_TABLE_FUNCTIONS:
            raise SenseError(
                f"The table function '{name}' is not allowed. "
                f"Select from the pack's tables, or from {', '.join(_ALLOWED_TABLE_FUNCTIONS)}."
            )
        if (name := _function_name(node)) in _DENIED_FUNCTIONS:
            raise SenseError(f"The function '{name}' is not allowed. Write the query without it.")
        if kind == "BASE_TABLE":
            if node["table_name"].lower() in _DENIED_VIEWS:
                raise SenseError(f"'{node['table_name']}' is not allowed. Call `describe` for the pack's tables.")
            tables.append(".".join(filter(None, (node.get("schema_name"), node["table_name"]))))
        ctes.update(entry["key"].lower() for entry in node.get("cte_map", {}).get("map", ()))
    return [table for table in dict.fromkeys(tables) if table.lower() not in ctes]


def _parse(cursor: duckdb.DuckDBPyConnection, sql: str) -> Any:
    if "\0" in sql:
        raise SenseError("The statement holds a NUL character. Remove it, or write chr(0).")
    # `extract_statements` would call a DELETE inside WITH a SELECT. A bound parameter would import pandas.
    literal = "'" + sql.replace("'", "''") + "'"
    tree = json.loads(cursor.execute(f"SELECT json_serialize_sql({literal})").fetchall()[0][0])
    if tree["error"] and tree["error_type"] == "parser":
        raise SenseError(f"The statement does not parse: {tree['error_message']}. Write it in DuckDB's dialect.")
    if tree["error"]:
        hint = " A PIVOT must list its values with IN (…)." if "pivot" in sql.lower() else ""
        raise SenseError(_READ_ONLY_ERROR + hint)
    if len(tree["statements"]) != 1:
        raise SenseError(f"Send exactly one statement in each call, not {len(tree['statements'])}.")
    return tree["statements"][0]


def _walk(tree: Any) -> Iterator[dict[str, Any]]:
    stack = [tree]
    while stack:
        item = stack.pop()
        if isinstance(item, dict):
            yield item
            stack += reversed(item.values())
        elif isinstance(item, list):
            stack += reversed(item)


def _function_name(node: dict[str, Any]) -> str:
    return str(node.get("function_name", "")).lower()
