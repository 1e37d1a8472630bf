"""Caveats that follow from how a query was compiled."""

from collections.abc import Iterator

from sense_runtime.sql.compiler.statements import Statement
from sense_runtime.sql.query import Query
from sense_runtime.sql.schema import Schema


def overlap_notes(query: Query, statement: Statement, schema: Schema) -> Iterator[str]:
    for table in statement.overlapping if query.group and not query.limit else ():
        yield f"A row of {schema.tables[table].name} counts once in each group that it is in, so the groups overlap."
