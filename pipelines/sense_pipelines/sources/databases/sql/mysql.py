"""MySQL and MariaDB. SQLAlchemy's own reflection needs more than SELECT for a view or for a grant on some columns."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import sqlalchemy as sa
from pymysql.constants import FIELD_TYPE

from sense_pipelines.sources.databases.relations import Attribute, FullName, Reference, Relation
from sense_pipelines.sources.databases.sql.database import Database
from sense_runtime.errors import SenseError

_TABLES = "SELECT table_name, table_type, table_comment, engine FROM information_schema.tables"
_COLUMNS = """
SELECT table_name, column_name, data_type, column_type, numeric_precision, numeric_scale, column_comment,
    generation_expression, privileges
FROM information_schema.columns
"""
_KEYS = """
SELECT table_name, constraint_name, referenced_table_schema, referenced_table_name, column_name, referenced_column_name
FROM information_schema.key_column_usage
"""
_VIEWS = "SELECT table_name, view_definition FROM information_schema.views"
_ROUTINES = "SELECT routine_name FROM information_schema.routines"

# An unsigned column gets the next size, so that subtracting from it does not overflow.
_INTEGERS = {
    "tinyint": ("TINYINT", "SMALLINT"),
    "smallint": ("SMALLINT", "INTEGER"),
    "mediumint": ("INTEGER", "INTEGER"),
    "int": ("INTEGER", "BIGINT"),
    "bigint": ("BIGINT", "BIGINT"),
}
_TYPES = {
    "float": "FLOAT",
    "double": "DOUBLE",
    "bit": "BIGINT",
    "year": "SMALLINT",
    "date": "DATE",
    "datetime": "TIMESTAMP",
    "timestamp": "TIMESTAMPTZ",
    "time": "TIME",
    "uuid": "UUID",
}
_BINARY = ("binary", "blob", "vector")
_SHAPES = ("geometry", "point", "linestring", "polygon", "collection")
_RESULT_TYPES = {
    **dict.fromkeys(
        (FIELD_TYPE.TINY, FIELD_TYPE.SHORT, FIELD_TYPE.INT24, FIELD_TYPE.LONG, FIELD_TYPE.LONGLONG, FIELD_TYPE.YEAR),
        "BIGINT",
    ),
    **dict.fromkeys((FIELD_TYPE.FLOAT, FIELD_TYPE.DOUBLE), "DOUBLE"),
    **dict.fromkeys((FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL), "DECIMAL"),
    **dict.fromkeys((FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP), "TIMESTAMP"),
    FIELD_TYPE.DATE: "DATE",
    FIELD_TYPE.TIME: "TIME",
    FIELD_TYPE.BIT: "BIT",
}


class MySql(Database):
    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        self._stored_types: dict[tuple[FullName, str], str] = {}
        self._engines: dict[FullName, str] = {}
        """Empty for a view."""

    def begin(self) -> bool:
        is_mariadb = getattr(self.connection.dialect, "is_mariadb", False)
        # As in mysqldump, limits that are meant for an application's queries are cleared.
        limit = "max_statement_time" if is_mariadb else "max_execution_time"
        for statement in (
            f"SET SESSION {limit} = 0, sql_select_limit = 18446744073709551615, net_write_timeout = 3600",
            "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
            "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
        ):
            self.connection.exec_driver_sql(statement)
        return True

    def schemas(self, wanted: Sequence[str]) -> list[str]:
        if not (wanted or self.default_schema):
            raise SenseError("The dsn names no database. Put one after its last slash, or list them under 'schemas'.")
        return super().schemas(wanted)

    def catalog(self, schemas: Sequence[str]) -> list[Relation]:
        relations = [one for schema in schemas for one in self._relations(schema)]
        views = {(schema, name): sql or "" for schema in schemas for name, sql in self._rows(_VIEWS, schema)}
        # A view's stored text quotes the functions that are not built in, even those that the account cannot see.
        called = [name for sql in views.values() for name in re.findall(r"`([^`]+)`\(", sql)]
        self.functions = [
            *called,
            *self.connection.exec_driver_sql(f"{_ROUTINES} WHERE routine_schema <> 'sys'").scalars(),
        ]
        for view in (one for one in relations if not self._engines[one.full_name]):
            self._trace(view, views.get(view.full_name), relations)
        return relations

    def _relations(self, schema: str) -> list[Relation]:
        relations = {}
        for name, kind, comment, engine in sorted(self._rows(_TABLES, schema)):
            if kind != "SEQUENCE":
                relations[name] = Relation(schema, name, "" if kind == "VIEW" else comment or "")
                self._engines[schema, name] = engine or ""
        for table, name, kind, declared, digits, scale, comment, computed, rights in self._rows(
            _COLUMNS, schema, "ORDER BY ordinal_position"
        ):
            if table in relations:
                as_type = _type(kind, "unsigned" in declared, digits, scale)
                relations[table].columns.append(Attribute(name, as_type, comment, bool(computed), "select" in rights))
                self._stored_types[(schema, table), name] = kind
        for broken in (one for one in relations.values() if not one.columns):
            broken.columns, broken.skip_reason = [Attribute("*", "")], "it is a view that the server cannot run"
        keys = sorted(self._rows(_KEYS, schema, "ORDER BY ordinal_position"), key=_constraint)
        for (table, constraint, *target), rows in groupby(keys, _constraint):
            columns, references = zip(*(row[4:] for row in rows), strict=True)
            if target[1]:
                relations[table].foreign_keys.append(Reference(columns, (target[0], target[1]), references))
            elif constraint == "PRIMARY":
                # A system-versioned table's key ends in a hidden column, which is the same for all current rows.
                listed = {one.name for one in relations[table].columns}
                relations[table].primary_key = tuple(one for one in columns if one in listed or one != "row_end")
        return list(relations.values())

    def _rows(self, query: str, schema: str, order: str = "") -> list[tuple[Any, ...]]:
        statement = sa.text(f"{query} WHERE table_schema = :schema {order}")
        rows = self.connection.execute(statement, {"schema": schema})
        return [tuple(cell.decode() if isinstance(cell, bytes) else cell for cell in row) for row in rows]

    def select(self, relation: Relation, column: Attribute) -> sa.ColumnElement[Any]:
        kind, value = self._stored_types[relation.full_name, column.name], super().select(relation, column)
        if kind == "float":  # It would be printed with only six digits.
            return value.op("+")(sa.literal_column("0e0"))
        if kind == "bit":
            return value.op("+")(sa.literal_column("0"))
        if kind == "timestamp":  # In UTC, while the session keeps its zone, with which views may compute.
            since = sa.func.unix_timestamp(value).op("*")(sa.literal_column("1000000"))
            epoch: sa.ColumnElement[Any] = sa.literal_column("TIMESTAMP '1970-01-01 00:00:00'")
            moment = sa.func.timestampadd(sa.literal_column("MICROSECOND"), since, epoch)
            return sa.case((since > sa.literal_column("0"), moment), else_=sa.func.concat(value))
        return sa.func.st_astext(value) if kind.endswith(_SHAPES) else value

    def result_type(self, description: Sequence[Any]) -> str:
        return _RESULT_TYPES.get(description[1], "")

    def caveat(self, relation: Relation) -> str:
        engine = self._engines.get(relation.full_name, "")
        is_plain = engine.lower() in ("myisam", "aria", "memory", "csv", "archive", "mrg_myisam")
        return f"is stored by {engine}, which has no snapshots, so it is as it was when it was read" if is_plain else ""


def _constraint(row: tuple[Any, ...]) -> tuple[str, ...]:
    """A unique key and a foreign key may share a name."""
    return tuple(cell or "" for cell in row[:4])


def _type(kind: str, is_unsigned: bool, digits: object, scale: object) -> str:
    if kind in _INTEGERS:
        return _INTEGERS[kind][is_unsigned]
    if kind == "decimal":
        return f"DECIMAL({digits},{scale})"
    return "BLOB" if kind.endswith(_BINARY) else _TYPES.get(kind, "VARCHAR")
