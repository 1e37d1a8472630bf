"""Derives from the build itself what each gold case should find, so that the answers follow the data."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sense_runtime.artifacts.catalog import quote
from sense_runtime.artifacts.stores import Stores
from sense_runtime.engine.pack import Engine, leased_build
from sense_runtime.errors import SenseError
from sense_runtime.evaluation.gold import Case, QuestionReference
from sense_runtime.evaluation.recall import Fact
from sense_runtime.graph import graph_of
from sense_runtime.graph.execution.traversal import reachable_names
from sense_runtime.retrieval.corpus import base_corpus


@dataclass(frozen=True)
class Target:
    question: str
    facts: tuple[Fact, ...] = ()
    documents: tuple[str, ...] = ()
    """Each as `source:id`."""
    tool: str | None = None
    problem: str = ""
    """Why the build cannot give this case's answer. It then scores 0 for every system, and is never left out."""
    unanswerable: bool = False


def derive_targets(engine: Engine, cases: Sequence[Case]) -> list[Target]:
    with leased_build(engine) as build:
        return [target_of(build.stores, case) for case in cases]


def target_of(stores: Stores, case: Case) -> Target:
    asked, corpus = case.question, stores.derived(base_corpus)
    question = asked if isinstance(asked, str) else f"question {asked.index} of {asked.source}"
    try:
        question = asked if isinstance(asked, str) else _look_up(stores, asked)
        found = (corpus.document(corpus.find_document(name)) for name in case.documents)
        documents = tuple(dict.fromkeys(f"{document.source}:{document.id}" for document in found))
        facts = [*case.facts, *_from_sql(stores, case), *_from_traversal(stores, case)]
    except SenseError as error:
        return Target(question, tool=case.tool, problem=str(error))
    return Target(question, tuple(dict.fromkeys(facts)), documents, case.tool, unanswerable=case.unanswerable)


def _from_sql(stores: Stores, case: Case) -> list[Fact]:
    if not case.sql:
        return []
    result = stores.database.query(case.sql)
    if result.truncated:
        raise SenseError(f"The result of its reference query is too large to score. {' '.join(result.notes)}")
    if not (facts := list(facts_in(result.rows))):
        raise SenseError("Its reference query gives no value.")
    return facts


def _from_traversal(stores: Stores, case: Case) -> list[str]:
    if case.traversal is None:
        return []
    if not (names := reachable_names(graph_of(stores), case.traversal.start, case.traversal.relations)):
        raise SenseError("Its traversal reaches no node.")
    return names


def facts_in(value: Any) -> Iterator[Fact]:
    """Every value in rows, however nested, but for nulls and blanks."""
    if isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from facts_in(inner)
    elif isinstance(value, bool):
        yield json.dumps(value)
    elif value is not None and str(value).strip():
        yield value if isinstance(value, int | float) else str(value)


def _look_up(stores: Stores, reference: QuestionReference) -> str:
    """The `question` column of a table's row, or a record's `question` field or else its text, counting from 0."""
    for table in stores.catalog.tables:
        if reference.source in (table.source, table.id) and "question" in (c.name.lower() for c in table.columns):
            query = f"SELECT question FROM {quote(table.source, table.name)} LIMIT 1 OFFSET {reference.index}"
            if rows := stores.database.query(query).rows:
                return str(rows[0][0])
    sources = stores.documents.documents["source"].to_pylist()
    for row in [row for row, source in enumerate(sources) if source == reference.source][reference.index :][:1]:
        document = stores.documents.document(row)
        return str(json.loads(document.metadata).get("question") or document.text)
    raise SenseError(
        f"The source '{reference.source}' has no record {reference.index}, or row with a 'question' column."
    )
