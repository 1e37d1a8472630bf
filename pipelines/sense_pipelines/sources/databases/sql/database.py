"""What SQLAlchemy tells of any database: its catalog and its types, and how to read it in one snapshot."""

import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import ObjectKind
from sqlalchemy.exc import DBAPIError, SAWarning
from sqlglot.dialects import Dialect

from sense_pipelines.sources.databases.queries import trace
from sense_pipelines.sources.databases.relations import Attribute, Reference, Relation
from sense_pipelines.sources.names import find_name
from sense_runtime.errors import SenseError, suggest

_BEGIN = {
    "sqlite": ["PRAGMA query_only = ON", "BEGIN"],
    "oracle": ["SET TRANSACTION READ ONLY"],
}
_ALLOWS_SNAPSHOTS = "SELECT snapshot_isolation_state FROM sys.databases WHERE name = DB_NAME()"
# The first class that a declared type belongs to decides.
_TYPES = (
    (sa.Boolean, "BOOLEAN"),
    (sa.Integer, "BIGINT"),
    (sa.Float, "DOUBLE"),
    (sa.Numeric, "DECIMAL"),
    (sa.DateTime, "TIMESTAMP"),
    (sa.Date, "DATE"),
    (sa.Time, "TIME"),
    (sa.Uuid, "UUID"),
    (sa.String, "VARCHAR"),
    ((sa.LargeBinary, sa.BINARY, sa.VARBINARY), "BLOB"),
)


class Database:
    """An `Attribute`'s type is DuckDB's name for the declared one, or empty where the values must tell."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        name = {"mssql": "tsql", "mariadb": "mysql"}.get(connection.dialect.name, connection.dialect.name)
        self.dialect = name if Dialect.get(name) else ""
        """SQLGlot's name for it."""
        self.default_schema = connection.dialect.default_schema_name or ""
        self.functions: Iterable[str] | None = None
        """The database's own, if they are known."""

    def begin(self) -> bool:
        """Starts the transaction in which all is read, and returns whether it is a snapshot."""
        if self.dialect == "tsql":
            is_allowed = self.connection.exec_driver_sql(_ALLOWS_SNAPSHOTS).scalar() == 1
            self.connection.rollback()
            if is_allowed:
                self.connection.execution_options(isolation_level="SNAPSHOT")
            return is_allowed
        for statement in _BEGIN.get(self.dialect, ()):
            self.connection.exec_driver_sql(statement)
        return self.dialect in _BEGIN

    def schemas(self, wanted: Sequence[str]) -> list[str]:
        known = sa.inspect(self.connection).get_schema_names() if wanted else []
        for schema in wanted:
            if not find_name(schema, known):
                raise SenseError(f"The database has no schema '{schema}' that may be read. {suggest(schema, known)}")
        return [find_name(schema, known) or schema for schema in wanted] or [self.default_schema]

    def catalog(self, schemas: Sequence[str]) -> list[Relation]:
        inspector = sa.inspect(self.connection)
        with warnings.catch_warnings(action="ignore", category=SAWarning):  # It warns of each type that it lacks.
            relations = [one for schema in schemas for one in _relations(inspector, schema)]
        spelled = {(one.schema.lower(), one.name.lower()): one for one in relations}
        for relation in relations:
            relation.foreign_keys = [_respelled(key, spelled) for key in relation.foreign_keys]
        for schema in schemas:
            views = set(inspector.get_view_names(schema or None))
            with suppress(NotImplementedError):
                views.update(inspector.get_materialized_view_names(schema or None))
            for view in (one for one in relations if one.schema == schema and one.name in views):
                sql = None
                with suppress(NotImplementedError, DBAPIError, sa.exc.NoSuchTableError):
                    sql = inspector.get_view_definition(view.name, schema or None)
                self._trace(view, sql, relations)
        return relations

    def _trace(self, view: Relation, sql: str | None, relations: Sequence[Relation]) -> None:
        if sql:
            trace(view, sql, self.dialect, relations, self.functions)
        else:
            view.opaque = "the account may not see a view's definition, so it may show what is excluded"

    def select(self, relation: Relation, column: Attribute) -> sa.ColumnElement[Any]:
        """The column has no type, so that SQLAlchemy leaves the driver's values as they are."""
        return sa.column(column.name)

    def result_type(self, description: Sequence[Any]) -> str:
        """The type of a query's column, from its entry in the cursor's description."""
        return ""

    def caveat(self, relation: Relation) -> str:
        """What the load report should say of a table that is read."""
        return ""


def _relations(inspector: sa.Inspector, schema: str) -> list[Relation]:
    where: dict[str, Any] = {"schema": schema or None, "kind": ObjectKind.ANY}
    columns = inspector.get_multi_columns(**where)
    comments = inspector.get_multi_table_comment(**where) if inspector.dialect.supports_comments else {}
    primary = inspector.get_multi_pk_constraint(schema or None)
    foreign = inspector.get_multi_foreign_keys(schema or None)
    return [
        Relation(
            schema,
            key[1],
            (comments[key]["text"] if key in comments else "") or "",
            [Attribute(one["name"], _type(one["type"]), one.get("comment") or "", "computed" in one) for one in listed],
            tuple(primary[key]["constrained_columns"]) if key in primary else (),
            [
                Reference(
                    tuple(one["constrained_columns"]),
                    (one["referred_schema"] or schema, one["referred_table"]),
                    tuple(one["referred_columns"]),
                )
                for one in foreign.get(key, ())
            ],
        )
        for key, listed in sorted(columns.items())
    ]


def _respelled(key: Reference, relations: dict[tuple[str, str], Relation]) -> Reference:
    """A key may name its target in another letter case."""
    target = relations.get((key.target[0].lower(), key.target[1].lower()))
    return Reference(key.columns, target.full_name, key.references) if target else key


def _type(declared: sa.types.TypeEngine[Any]) -> str:
    name = next((name for kind, name in _TYPES if isinstance(declared, kind)), "")
    if name == "DECIMAL" and (digits := getattr(declared, "precision", None)):
        scale = getattr(declared, "scale", 0) or 0
        # Snowflake and Oracle declare every integer so.
        return f"DECIMAL({digits},{scale})" if scale else "BIGINT"
    return name
