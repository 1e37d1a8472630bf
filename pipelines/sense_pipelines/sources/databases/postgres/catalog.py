"""Reads relations from `pg_catalog`. `information_schema` would hide the keys from a role that may only SELECT."""

from collections.abc import Mapping, Sequence

from sense_pipelines.sources.databases.postgres.connection import Server, ServerError
from sense_pipelines.sources.databases.queries import failed, query_relation
from sense_pipelines.sources.databases.relations import Attribute, Reference, Relation
from sense_pipelines.sources.names import distinct_names
from sense_runtime.artifacts.catalog import quote
from sense_runtime.errors import SenseError, suggest

_SCHEMAS = "SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'"

_RELATIONS = f"""
SELECT c.oid::int8 AS id, nspname::text AS schema, relname::text AS name, relkind::text AS kind,
    relispopulated AS populated, coalesce(obj_description(c.oid, 'pg_class'), '') AS comment,
    EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e') AS extension
FROM pg_class c JOIN ({_SCHEMAS}) n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm', 'f') ORDER BY nspname, relname
"""

# A domain counts as the type that it is made from. A type that is not built in has no name here.
_COLUMNS = f"""
WITH RECURSIVE based (type, base, modifier) AS (
    SELECT oid, oid, -1 FROM pg_type WHERE typtype <> 'd'
    UNION ALL
    SELECT t.oid, base, greatest(modifier, typtypmod) FROM pg_type t JOIN based ON typbasetype = type
)
SELECT attrelid::int8 AS id, attname::text AS name, attgenerated <> '' AS generated, attinhcount > 0 AS inherited,
    CASE WHEN t.typnamespace = 'pg_catalog'::regnamespace
        THEN format_type(base, CASE WHEN t.typname = 'numeric' THEN greatest(atttypmod, modifier) END)
        WHEN t.typcategory = 'A' AND (SELECT typtype FROM pg_type WHERE oid = t.typelem) = 'e' THEN 'text[]'
        ELSE '' END AS type,
    coalesce(col_description(attrelid, attnum), '') AS comment,
    has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(attrelid, attnum, 'SELECT') AS readable
FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN ({_SCHEMAS}) n ON n.oid = relnamespace
    JOIN based ON type = atttypid JOIN pg_type t ON t.oid = base
WHERE attnum > 0 AND NOT attisdropped AND relkind IN ('r', 'p', 'v', 'm', 'f') ORDER BY attrelid, attnum
"""

_KEY_COLUMNS = """
ARRAY(SELECT attname::text FROM unnest({key}) WITH ORDINALITY u (number, place)
    JOIN pg_attribute ON attrelid = {table} AND attnum = number ORDER BY place)
"""

# A key that refers to a partitioned table is repeated for each partition.
_KEYS = f"""
SELECT conrelid::int8 AS id, confrelid::int8 AS target,
    {_KEY_COLUMNS.format(key="conkey", table="conrelid")} AS columns,
    {_KEY_COLUMNS.format(key="confkey", table="confrelid")} AS "references"
FROM pg_constraint k
WHERE contype IN ('p', 'f')
    AND NOT EXISTS (SELECT FROM pg_constraint WHERE oid = k.conparentid AND conrelid = k.conrelid)
ORDER BY conkey, conname
"""

_ANCESTORS = """
WITH RECURSIVE line (id, ancestor) AS (
    SELECT inhrelid, inhparent FROM pg_inherits
    UNION SELECT id, inhparent FROM line JOIN pg_inherits ON inhrelid = ancestor
)
SELECT id::int8, ancestor::int8, relispartition AS partition FROM line JOIN pg_class ON oid = id ORDER BY relname
"""

# pg_depend does not record that a view takes a whole row, as `to_json(t)` does. Its stored query shows that.
_VIEW_DEPENDENCIES = """
SELECT ev_class::int8 AS id, refobjid::int8 AS origin, attname::text AS column,
    ev_action::text LIKE '%:varattno 0 %' AS whole
FROM pg_rewrite r JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid
    JOIN pg_class c ON refclassid = 'pg_class'::regclass AND c.oid = refobjid
    LEFT JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
WHERE ev_type = '1' AND refobjid <> ev_class ORDER BY relname, refobjsubid
"""

# An immutable function promises to read no table.
_VIEW_FUNCTIONS = """
SELECT ev_class::int8 AS id, min(proname::text) AS name
FROM pg_rewrite r JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid
    JOIN pg_proc p ON refclassid = 'pg_proc'::regclass AND p.oid = refobjid
WHERE ev_type = '1' AND provolatile <> 'i' GROUP BY ev_class
"""

_FUNCTIONS = f"""
SELECT DISTINCT proname::text AS name FROM pg_proc JOIN ({_SCHEMAS}) n ON n.oid = pronamespace WHERE provolatile <> 'i'
"""


def read_catalog(server: Server, schemas: Sequence[str]) -> list[Relation]:
    """Every relation outside the system's schemas. With `schemas`, only theirs are loadable."""
    wanted = _find_schemas(server, schemas)
    relations = {
        row["id"]: Relation(
            row["schema"],
            row["name"],
            row["comment"],
            loadable=row["schema"] in wanted and not row["extension"],
            skip_reason=_skip_reason(row["kind"], row["populated"]),
        )
        for row in server.rows(_RELATIONS)
    }
    adds_columns = set()
    for row in server.rows(_COLUMNS):
        column = Attribute(row["name"], row["type"], row["comment"], row["generated"], bool(row["readable"]))
        relations[row["id"]].columns.append(column)
        if not row["inherited"]:
            adds_columns.add(row["id"])
    _add_keys(server, relations)
    _add_inheritance(server, relations, adds_columns)
    _add_reads(server, relations)
    return list(relations.values())


def read_queries(server: Server, queries: Mapping[str, str], relations: Sequence[Relation]) -> list[Relation]:
    functions = sorted(row["name"] for row in server.rows(_FUNCTIONS)) if queries else []
    found = []
    for name, sql in queries.items():
        try:
            (empty,) = server.batches(f"SELECT * FROM ({sql}) AS q LIMIT 0")
            names = distinct_names(empty.schema.names)
            # COALESCE takes a domain to its base type, and the join gives a row without running the query.
            typed = ", ".join(f"pg_typeof(coalesce(t.{quote(one)}, NULL))::text" for one in names)
            rows = f"(SELECT * FROM ({sql}) AS q LIMIT 0) AS t ({', '.join(map(quote, names))})"
            (described,) = server.rows(
                f"SELECT ARRAY[{typed}] AS types FROM (SELECT 1) AS one LEFT JOIN {rows} ON true"
            )
        except ServerError as error:
            raise failed(name, error) from None
        columns = [Attribute(*pair) for pair in zip(names, described["types"], strict=True)]
        found.append(query_relation(name, sql, columns, "postgres", relations, functions))
    return found


def _find_schemas(server: Server, schemas: Sequence[str]) -> set[str]:
    known = [row["name"] for row in server.rows(f"SELECT nspname::text AS name FROM ({_SCHEMAS}) n")]
    found: set[str] = set()
    for schema in schemas:
        if not (alike := [name for name in known if name.lower() == schema.lower()]):
            raise SenseError(f"The database has no schema '{schema}'. {suggest(schema, known)}")
        found.update([schema] if schema in alike else alike)
    return found or set(known)


def _skip_reason(kind: str, populated: bool) -> str:
    if kind == "f":
        return "it is a foreign table, whose rows lie outside the database. A view of it would be read"
    return "" if populated else "it is a materialized view that has not been refreshed"


def _add_keys(server: Server, relations: Mapping[int, Relation]) -> None:
    for row in (row for row in server.rows(_KEYS) if row["id"] in relations):
        relation, columns = relations[row["id"]], tuple(row["columns"])
        if not row["target"]:
            relation.primary_key = columns
        elif target := relations.get(row["target"]):
            relation.foreign_keys.append(Reference(columns, target.full_name, tuple(row["references"])))


def _add_inheritance(server: Server, relations: Mapping[int, Relation], adds_columns: set[int]) -> None:
    """Link parent and child tables. A child that adds no column is not loaded, since its parent shows its rows."""
    for row in server.rows(_ANCESTORS):
        if (child := relations.get(row["id"])) and (ancestor := relations.get(row["ancestor"])):
            child.relatives.append(ancestor.full_name)
            ancestor.relatives.append(child.full_name)
            if not row["partition"]:  # Under plain inheritance, a key binds only the parent's own rows.
                ancestor.primary_key = ()
            if row["id"] not in adds_columns and ancestor.loadable and any(one.readable for one in ancestor.columns):
                child.loadable = False


def _add_reads(server: Server, relations: Mapping[int, Relation]) -> None:
    for row in server.rows(_VIEW_DEPENDENCIES):
        if row["id"] in relations and row["origin"] in relations:
            column = None if row["whole"] else row["column"]
            relations[row["id"]].reads.append((relations[row["origin"]].full_name, column))
    for row in server.rows(_VIEW_FUNCTIONS):
        if row["id"] in relations:
            relations[row["id"]].calls = row["name"]
