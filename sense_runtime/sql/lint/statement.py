"""Parses a statement with SQLGlot, and resolves its table and column names against the catalog."""

import string
from collections.abc import Sequence

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, traverse_scope
from sqlglot.schema import MappingSchema

from sense_runtime.artifacts.catalog import Catalog, Table

DIALECT = "duckdb"

_MAX_CHARS = 10_000
# These bound the statement as it would be with its aliases, CTEs and stars expanded, which can be exponentially larger.
_MAX_NODES = 10_000
_MAX_TABLE_READS = 100
_MAX_STAR_COLUMNS = 2_000
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def parse(sql: str, catalog: Catalog) -> list[Scope]:
    """Return the statement's scopes, the innermost first, with every name qualified. A huge statement has none."""
    if len(sql) > _MAX_CHARS:
        return []
    tree = normalize_identifiers(sqlglot.parse_one(sql, dialect=DIALECT), dialect=DIALECT)
    scopes = traverse_scope(tree)
    if not scopes or _is_too_large(scopes, catalog):
        return []
    # Only the tables that it reads go into the schema, so the size of the catalog does not matter.
    columns: dict[str, dict[str, dict[str, str]]] = {}
    for scope in scopes:
        for node in scope.tables:
            if (node.db or node.name not in scope.cte_sources) and (table := stored_table(node, catalog)):
                node.set("db", exp.to_identifier(source := normalize(table.source), quoted=True))
                columns.setdefault(source, {})[node.name] = {normalize(one.name): "UNKNOWN" for one in table.columns}
    schema = MappingSchema(dict(columns), dialect=DIALECT, normalize=False)
    qualify(tree, DIALECT, schema=schema, validate_qualify_columns=False, identify=False, max_nodes=_MAX_NODES)
    return traverse_scope(tree)


def stored_table(node: exp.Expr | Scope, catalog: Catalog) -> Table | None:
    """Return the catalog's table that a FROM item reads unchanged, if there is one."""
    if not isinstance(node, exp.Table) or node.args.get("pivots") or node.alias_column_names:
        return None
    found = catalog.named(f"{node.db}.{node.name}" if node.db else node.name)
    return found[0] if len(found) == 1 else None


def normalize(name: str) -> str:
    """Lower the case of ASCII letters only, as DuckDB does when it compares names."""
    return name.translate(_ASCII_LOWER)


def to_sql(node: exp.Expr) -> str:
    return node.sql(DIALECT, comments=False, normalize_functions="lower", unsupported_level=sqlglot.ErrorLevel.IGNORE)


def _is_too_large(scopes: Sequence[Scope], catalog: Catalog) -> bool:
    reads: dict[Scope | exp.Expr, int] = {}
    widths: dict[Scope | exp.Expr, int] = {}
    for scope in scopes:
        sources = [source for _, source in scope.selected_sources.values()]
        for source in sources:
            if table := stored_table(source, catalog):
                widths[source] = len(table.columns)
        reads[scope] = sum(reads.get(source, 1) for source in sources)
        selects = scope.expression.selects if isinstance(scope.expression, exp.Query) else []
        widths[scope] = len(selects) + sum(one.is_star for one in selects) * sum(widths.get(one, 0) for one in sources)
    return max(reads.values()) > _MAX_TABLE_READS or sum(widths[scope] for scope in scopes) > _MAX_STAR_COLUMNS
