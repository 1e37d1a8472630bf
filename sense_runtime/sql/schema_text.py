"""Tables as text from which a model can write a query. Every name is spelt as SQL needs it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from sense_runtime.artifacts.catalog import Catalog, Column, ForeignKey, Table
from sense_runtime.sql.compiler.quoting import name_sql, table_sql, value_sql
from sense_runtime.text.budget import clip, count_tokens, counted, max_that_fit

_COMMENT_TOKENS = 40
_EXAMPLE_TOKENS = 12


@dataclass(frozen=True)
class Excerpt:
    """The part of a catalog that a question is about."""

    tables: tuple[Table, ...]
    """The most relevant first."""
    central: int
    """How many of them explain the question or lie on a path between those that do."""
    columns: frozenset[tuple[str, str]]
    """The table id and name of each column that the question touches."""
    values: tuple[tuple[str, str, tuple[str, ...]], ...]
    """A table's id, a column, and the stored spellings of what the question mentions."""
    definitions: tuple[str, ...]
    """A sentence for each definition or convention that its words call on."""
    example: str = ""
    """The nearest verified query."""


def describe_table(catalog: Catalog, table: Table) -> str:
    """A line for the table and for each column, with types, keys, comments and the profile."""
    lines = [_heading(catalog, table)]
    lines += [f"- {_column(column)}: {_profile(column)}{_comment(column.comment)}" for column in table.columns]
    if table.primary_key:
        lines.append(f"Primary key: {', '.join(map(name_sql, table.primary_key))}")
    keys = [(other, key) for other, key in _keys_between(catalog.tables) if table.id in (other.id, key.table)]
    if keys:
        lines.append("Joins: " + "; ".join(_join(catalog, other, key) for other, key in keys))
    return "\n".join(lines)


def describe_excerpt(catalog: Catalog, excerpt: Excerpt, budget: int) -> str:
    """The excerpt's tables within `budget`. Detail goes first, then untouched columns, then the last tables."""
    if not excerpt.tables:
        names = [table_sql(catalog, table) for table in catalog.tables]

        def listing(count: int) -> str:
            rest = [f"{len(names) - count:,} more"] if count < len(names) else []
            return f"Tables: {', '.join([*names[:count], *rest])}. `describe` gives their columns."

        return clip(listing(max_that_fit(len(names), listing, budget)), budget)
    if count_tokens(excerpt.example) > budget // 2:
        excerpt = replace(excerpt, example="")
    count, central = len(excerpt.tables), max(excerpt.central, 1)
    # Tables, then how many of them have every column, then how many have comments and examples.
    for shown, whole, detailed in ((count, count, central), (count, count, 0), (count, central, 0)):
        if count_tokens(text := _schema(catalog, excerpt, shown, detailed, whole)) <= budget:
            return text
    for whole, fewest in ((central, central), (1, central), (0, 0)):
        shown = max_that_fit(count, partial(_schema, catalog, excerpt, detailed=0, whole=whole), budget)
        if shown >= fewest:
            break
    return clip(_schema(catalog, excerpt, max(shown, 1), 0, whole), budget)


def _schema(catalog: Catalog, excerpt: Excerpt, shown: int, detailed: int, whole: int) -> str:
    """The first `shown` tables: `whole` of them with every column, and `detailed` with comments and examples."""
    tables = excerpt.tables[:shown]
    keys = _keys_between(tables)
    lines = []
    for place, table in enumerate(tables):
        touched = {name for owner, name in excerpt.columns if owner == table.id}
        needed = touched.union(table.primary_key, table.label, *(key.columns for owner, key in keys if owner is table))
        columns = [
            _column(column) + (_hint(column, column.name in touched) if place < detailed else "")
            for column in table.columns
            if place < whole or column.name in needed
        ]
        if left_out := len(table.columns) - len(columns):
            columns.append(f"{left_out:,} more")
        comment = _comment(table.comment) if place < detailed else ""
        lines.append(f"{table_sql(catalog, table)}({', '.join(columns)}){comment}")
    if keys:
        lines.append("Joins: " + "; ".join(_join(catalog, table, key) for table, key in keys))
    values = [
        f"{_qualified(catalog, table, column)} = {value_sql(value)}"
        for owner, column, spellings in excerpt.values
        if (table := catalog.table(owner)).id in (one.id for one in tables)
        for value in spellings
    ]
    if values:
        lines.append("Values: " + "; ".join(values))
    lines += filter(None, (*excerpt.definitions, excerpt.example)) if whole else ()
    if shown < len(excerpt.tables):
        lines.append(f"({counted(len(excerpt.tables) - shown, 'more table')} left out.)")
    return "\n".join(lines)


def _keys_between(tables: Sequence[Table]) -> list[tuple[Table, ForeignKey]]:
    ids = {table.id for table in tables}
    return [(table, key) for table in tables for key in table.foreign_keys if key.table in ids]


def _heading(catalog: Catalog, table: Table) -> str:
    return f"{table_sql(catalog, table)}: {counted(table.rows, 'row')} from '{table.source}'{_comment(table.comment)}"


def _column(column: Column) -> str:
    return f"{name_sql(column.name)} {column.type}"


def _comment(comment: str) -> str:
    return f" -- {' '.join(comment.split())}" if comment else ""


def _hint(column: Column, touched: bool) -> str:
    """Examples of a column that the question touches, and the whole of a short list of categories."""
    category = 0 < column.distinct <= len(column.examples)
    notes = [clip(" ".join(column.comment.split()), _COMMENT_TOKENS), _values(column) if touched or category else ""]
    return f" [{'; '.join(filter(None, notes))}]" if any(notes) else ""


def _values(column: Column) -> str:
    if column.minimum is not None:
        return f"{column.minimum} to {column.maximum}"
    examples = ", ".join(value_sql(clip(example, _EXAMPLE_TOKENS)) for example in column.examples)
    return examples + (", …" if 0 < len(column.examples) < column.distinct else "")


def _profile(column: Column) -> str:
    facts = [f"{column.distinct:,} distinct", counted(column.nulls, "null") if column.nulls else "", _values(column)]
    return "; ".join(filter(None, facts))


def _qualified(catalog: Catalog, table: Table, column: str) -> str:
    return f"{table_sql(catalog, table)}.{name_sql(column)}"


def _join(catalog: Catalog, table: Table, key: ForeignKey) -> str:
    target = catalog.table(key.table)
    pairs = (
        f"{_qualified(catalog, table, column)} = {_qualified(catalog, target, reference)}"
        for column, reference in zip(key.columns, key.references, strict=True)
    )
    return " AND ".join(pairs) + (" (inferred)" if key.inferred else "")
