"""Admits one statement that only reads, judged by the tree from DuckDB's own parser."""

import json
from collections.abc import Iterator
from typing import Any

import duckdb

from sense_runtime.errors import SenseError

_READING_NODES = frozenset({"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"})
# Other table functions read files, change the engine's state or run SQL that is hidden in a string.
_TABLE_FUNCTIONS = ("generate_series", "json_each", "json_tree", "pragma_table_info", "range", "unnest")
# These bind SQL that is hidden in a string, leave state for the next caller, or tell where files lie.
_REFUSED_FUNCTIONS = frozenset({"current_setting", "json_serialize_plan", "setseed", "write_log"})
_REFUSED_VIEWS = frozenset({"duckdb_databases", "duckdb_logs", "pg_settings", "pragma_database_list"})

_ONLY_READS = "Only a query that reads is allowed. Send one SELECT, WITH … SELECT, DESCRIBE or SUMMARIZE."


def without_terminator(sql: str) -> str:
    """`sql` up to its closing semicolons and any comment after them, so that it can stand as a subquery."""
    text = sql.encode()
    for offset, kind in reversed(duckdb.tokenize(sql)):
        if kind != duckdb.token_type.comment and offset < len(text):
            if text[offset] != ord(";"):
                break
            text = text[:offset]
    return text.decode()


def admit(cursor: duckdb.DuckDBPyConnection, sql: str) -> list[str]:
    """Refuse `sql` unless it is one harmless query, and return the names of the tables that it reads."""
    tables: list[str] = []
    subqueries: set[str] = set()
    for node in _nodes(_parse(cursor, sql)):
        kind = str(node.get("type"))
        if kind.endswith("_NODE") and kind not in _READING_NODES:
            raise SenseError(_ONLY_READS)
        if kind == "TABLE_FUNCTION" and (name := _function_name(node["function"])) not in _TABLE_FUNCTIONS:
            raise SenseError(
                f"The table function '{name}' is not allowed. "
                f"Select from the pack's tables, or from {', '.join(_TABLE_FUNCTIONS)}."
            )
        if (name := _function_name(node)) in _REFUSED_FUNCTIONS:
            raise SenseError(f"The function '{name}' is not allowed. Write the query without it.")
        if kind == "BASE_TABLE":
            if node["table_name"].lower() in _REFUSED_VIEWS:
                raise SenseError(f"'{node['table_name']}' is not allowed. Call `describe` for the pack's tables.")
            tables.append(".".join(filter(None, (node.get("schema_name"), node["table_name"]))))
        subqueries.update(entry["key"].lower() for entry in node.get("cte_map", {}).get("map", ()))
    return [table for table in dict.fromkeys(tables) if table.lower() not in subqueries]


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
        raise SenseError(_ONLY_READS + hint)
    if len(tree["statements"]) != 1:
        raise SenseError(f"Send exactly one statement in each call, not {len(tree['statements'])}.")
    return tree["statements"][0]


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    waiting = [tree]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict):
            yield item
            waiting += reversed(item.values())
        elif isinstance(item, list):
            waiting += reversed(item)


def _function_name(node: dict[str, Any]) -> str:
    return str(node.get("function_name", "")).lower()
