"""Starter expectations and smoke-test questions, derived from samples of the data."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from sense_pipelines.scaffold.dry_run import Samples
from sense_pipelines.scaffold.language import sentences_of
from sense_runtime.artifacts.catalog import Catalog, Table, quote
from sense_runtime.text.words import spell_out

_CASES_PER_TOOL = 8
_QUESTION_CHARS = 100
# Each suite adds about a second to a build, and is checked in memory.
_MAX_SUITES = 20
_MAX_CHECKED_ROWS = 1_000_000


def expectations(catalog: Catalog) -> dict[str, list[dict[str, Any]]]:
    """Only what should hold tomorrow too: a table has rows, and its key is filled in and unique."""
    suites = {}
    for table in [table for table in _largest_first(catalog) if table.rows <= _MAX_CHECKED_ROWS][:_MAX_SUITES]:
        suite = [_expect("column_values_to_not_be_null", column=name) for name in _non_null_key(table)]
        if len(suite) == 1:
            suite.append(_expect("column_values_to_be_unique", column=table.primary_key[0]))
        suites[catalog.short_name(table)] = suite or [_expect("table_row_count_to_be_between", min_value=1)]
    return suites


def smoke_cases(samples: Samples) -> list[dict[str, Any]]:
    kinds = (_table_cases(samples.catalog), _document_cases(samples), _graph_cases(samples))
    return [case for cases in kinds for case in islice(cases, _CASES_PER_TOOL)]


def _expect(what: str, **kwargs: Any) -> dict[str, Any]:
    return {"type": f"expect_{what}", "kwargs": kwargs}


def _largest_first(catalog: Catalog) -> list[Table]:
    return sorted((table for table in catalog.tables if table.rows), key=lambda table: -table.rows)


def _non_null_key(table: Table) -> tuple[str, ...]:
    """SQLite lets a declared key hold nulls."""
    has_nulls = any(column.nulls for column in table.columns if column.name in table.primary_key)
    return () if has_nulls else table.primary_key


def _table_cases(catalog: Catalog) -> Iterator[dict[str, Any]]:
    for table in _largest_first(catalog):
        if len(catalog.named(table.name)) == 1:
            question = f"How many rows are in {spell_out(table.name)}?"
            sql = f"SELECT count(*) FROM {quote(table.source, table.name)}"
            yield {"question": question, "tool": "nl2sql", "sql": sql}


def _document_cases(samples: Samples) -> Iterator[dict[str, Any]]:
    for source, document in samples.documents[:: max(1, len(samples.documents) // (2 * _CASES_PER_TOOL))]:
        if sentences := sentences_of(document):
            question = min(sentences, key=lambda sentence: abs(len(sentence) - _QUESTION_CHARS))
            yield {"question": question, "tool": "vector_search", "documents": [f"{source}:{document.id}"]}


def _graph_cases(samples: Samples) -> Iterator[dict[str, Any]]:
    for triple in {triple.relation: triple for triple in samples.triples}.values():
        traversal = {"start": triple.subject, "relations": [triple.relation]}
        question = f"{triple.subject} {spell_out(triple.relation)} what?"
        yield {"question": question, "tool": "knowledge_graph", "traversal": traversal}
