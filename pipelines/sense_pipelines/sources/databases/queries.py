"""A database source's `queries`: checks that each is one SELECT, and finds what it or a view reads."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import ErrorLevel, SqlglotError

from sense_pipelines.sources.base import Fetched
from sense_pipelines.sources.databases.relations import Attribute, Relation
from sense_runtime.errors import SenseError
from sense_runtime.pack.sources import DatabaseSource

_FIRST_WORDS = ("SELECT", "WITH", "FROM", "VALUES", "TABLE", "PIVOT", "UNPIVOT", "(")


def queries_of(source: Fetched, dialect: str) -> dict[str, str]:
    """Each query by its table's name, with no semicolon or comment at its end. `dialect` is SQLGlot's name."""
    queries = {}
    for name, sql in source.spec.queries.items() if isinstance(source.spec, DatabaseSource) else ():
        try:
            tokens = sqlglot.tokenize(sql, dialect)
        except SqlglotError:
            raise failed(name, "a quote or a comment in it is not closed") from None
        while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
            tokens.pop()
        is_one = tokens and all(token.token_type != TokenType.SEMICOLON for token in tokens)
        writes = (tree := _parse(sql, dialect)) and tree.find(exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Into)
        if not is_one or writes or tokens[0].text.upper() not in _FIRST_WORDS:
            raise failed(name, "it must be a single SELECT")
        queries[name] = sql[: tokens[-1].end + 1]
    return queries


def failed(name: str, cause: object) -> SenseError:
    return SenseError(f"The query '{name}' cannot be run: {cause}. Correct it under 'queries'.")


def query_relation(
    name: str,
    sql: str,
    columns: Sequence[Attribute],
    dialect: str,
    relations: Sequence[Relation],
    functions: Iterable[str] | None,
) -> Relation:
    """A query as a view. If it only picks columns and rows of one table, it loses just what that table loses."""
    query = Relation("", name, columns=list(columns), query=sql)
    trace(query, sql, dialect, relations, functions)
    origins = [one for one in relations if one.full_name in {full_name for full_name, _ in query.reads}]
    if len(origins) == 1 and (plain := plain_selection(sql, dialect)):
        (origin,) = origins
        stored = {column.name.lower(): column for column in origin.columns}
        query.relatives = [origin.full_name]
        query.reads = [
            (origin.full_name, one) for one in ("", *(stored[n].name for n in sorted(plain.used & {*stored})))
        ]
        query.columns = [
            replace(one, comment=same.comment, generated=same.generated)
            if (same := stored.get(one.name.lower()))
            else one
            for one in columns
        ]
    return query


@dataclass(frozen=True)
class PlainSelection:
    table: str
    used: set[str]
    """The columns that it computes with, filters or sorts by, as opposed to just showing. All is in lower case."""


def plain_selection(sql: str, dialect: str) -> PlainSelection | None:
    """Recognises a SELECT from one table, in which `*` and bare columns show that table's under their own names."""
    tree = _parse(sql, dialect)
    if not isinstance(tree, exp.Select) or len(tables := list(tree.find_all(exp.Table))) != 1:
        return None
    shown = [one for one in tree.expressions if isinstance(one, exp.Column) or one.is_star]
    names = [one.output_name.lower() for one in tree.expressions]
    keys = [key for clause in tree.find_all(exp.Order, exp.Group, exp.Distinct) for key in clause.walk()]
    is_by_position = any(key.is_int or isinstance(key, exp.Var) for key in keys)
    # An engine renames a column that comes twice, and so would hide what it holds.
    may_repeat = len(set(names)) < len(names) or (len(names) > 1 and tree.is_star)
    if is_by_position or may_repeat or len(list(tree.find_all(exp.Select))) > 1:
        return None
    if any(any(star.args.values()) for one in shown for star in one.find_all(exp.Star)):
        return None
    tree.set("expressions", [one for one in tree.expressions if one not in shown])
    if _takes_whole_rows(tree, set()):
        return None
    aliases = {tables[0].name.lower(), tables[0].alias.lower()}
    return None if aliases & set(names) else PlainSelection(tables[0].name.lower(), _identifiers(tree))


def trace(
    view: Relation, sql: str, dialect: str, relations: Sequence[Relation], functions: Iterable[str] | None
) -> None:
    """Record what a view may read. `functions` are the database's own; with None, any that SQLGlot does not know is."""
    if (tree := _parse(sql, dialect)) is None:
        trace_by_names(view, sql, relations, functions or ())
        return
    common = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    read: list[Relation] = []
    for table in (table for table in tree.find_all(exp.Table) if table.name):
        named = [one for one in relations if one.name.lower() == table.name.lower()]
        found = [one for one in named if table.db.lower() in ("", one.schema.lower())] or named
        read += [one for one in found if one is not view]
        if not found and table.name.lower() not in common:
            view.opaque = f"it reads {table.name}, which is outside the source's schemas and may show what is excluded"
    names = _identifiers(tree)
    is_whole = _takes_whole_rows(tree, {column.name.lower() for one in read for column in one.columns})
    view.reads = [(one.full_name, None if is_whole else "") for one in read]
    view.reads += [(one.full_name, col.name) for one in read for col in one.columns if col.name.lower() in names]
    own = [call.name for call in tree.find_all(exp.Anonymous)] if functions is None else functions
    view.calls = next((name for name in own if _mentions(sql, name, r'["`]?\s*\(')), "")


def trace_by_names(view: Relation, sql: str, relations: Sequence[Relation], functions: Iterable[str]) -> None:
    """As `trace`, without parsing: every name in the text counts."""
    read = [one for one in relations if one is not view and _mentions(sql, one.name)]
    view.reads = [(one.full_name, None) for one in read]
    view.reads += [(one.full_name, col.name) for one in read for col in one.columns if _mentions(sql, col.name)]
    view.calls = next((name for name in functions if _mentions(sql, name)), "")


def _parse(sql: str, dialect: str) -> exp.Expr | None:
    try:
        # SQLGlot takes `(TABLE staff)` for a column with an alias.
        if any(token.token_type == TokenType.TABLE for token in sqlglot.tokenize(sql, dialect)):
            return None
        tree = sqlglot.parse(sql, dialect, error_level=ErrorLevel.RAISE)[0]
    except (SqlglotError, RecursionError):
        return None
    return None if tree is None or tree.find(exp.Command) else tree


def _identifiers(tree: exp.Expr) -> set[str]:
    return {identifier.name.lower() for identifier in tree.find_all(exp.Identifier)}


def _takes_whole_rows(tree: exp.Expr, columns: set[str]) -> bool:
    """Whether it can read a column without naming it."""
    tables = list(tree.find_all(exp.Table))
    rows = {name.lower() for table in tables for name in (table.name, table.alias)} - columns
    return (
        any(not isinstance(star.parent, exp.Count) for star in tree.find_all(exp.Star))
        or any(column.name.lower() in rows for column in tree.find_all(exp.Column))
        or any(table.alias_column_names for table in tables if table.name)
        or any(join.method == "NATURAL" for join in tree.find_all(exp.Join))
        or tree.find(exp.Columns, exp.Pivot, exp.PositionalColumn, exp.TableColumn) is not None
    )


def _mentions(sql: str, name: str, after: str = r"(?!\w)") -> bool:
    spelled = re.escape(name.replace('"', '""'))
    return re.search(rf"(?<!\w){spelled}{after}", sql, re.IGNORECASE) is not None
