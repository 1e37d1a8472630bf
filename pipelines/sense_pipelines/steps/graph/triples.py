"""Nodes and edges from triples, joined to the table rows that they name."""

from collections.abc import Sequence
from dataclasses import fields

import pyarrow as pa

from sense_pipelines.sources.base import Fetched, Triple
from sense_pipelines.sources.batching import in_batches
from sense_pipelines.sources.loading import read
from sense_pipelines.steps.graph.staging import StagedGraph
from sense_runtime.text.budget import counted
from sense_runtime.text.words import name_key

_BATCH_ROWS = 100_000
_FIELDS = [field.name for field in fields(Triple)]

# A name is one entity for each type that it is given. Written without a type, it takes its only type, if it has one.
_MENTIONS = """
CREATE TABLE mentions AS
SELECT name, written, CASE
    WHEN written <> '' THEN type
    WHEN count(DISTINCT nullif(type, '')) OVER (PARTITION BY name) = 1 THEN max(type) OVER (PARTITION BY name)
    ELSE '' END AS type
FROM (SELECT subject AS name, subject_type AS written FROM triples UNION SELECT object, object_type FROM triples)
JOIN types USING (written)
"""
_ENTITIES = """
CREATE TABLE entities AS
WITH namesakes AS (
    SELECT lower(name) AS lowered, unnest([type, '']) AS type, id FROM nodes
), matched AS (
    SELECT e.name, e.type, count(n.id) AS candidates, min(n.id) AS id
    FROM (SELECT DISTINCT name, type FROM mentions) e
    LEFT JOIN namesakes n ON n.lowered = lower(e.name) AND n.type = e.type
    GROUP BY e.name, e.type
)
SELECT name, type, candidates,
    if(candidates = 1, id, $first + row_number() OVER (PARTITION BY candidates = 1 ORDER BY name, type) - 1) AS id
FROM matched
"""
_EDGES = """
INSERT INTO edges
WITH ids AS (SELECT name, written, id FROM mentions JOIN entities USING (name, type))
SELECT a.id, b.id, relation, source FROM triples
JOIN ids a ON a.name = subject AND a.written = subject_type
JOIN ids b ON b.name = object AND b.written = object_type
"""


def add_triples(graph: StagedGraph, sources: Sequence[Fetched]) -> None:
    if not sources:
        return
    _load(graph, sources)
    _match_types(graph)
    graph.run(_MENTIONS)
    graph.run(_ENTITIES, first=graph.next_id())
    graph.run("INSERT INTO nodes SELECT id, name, type, true FROM entities WHERE candidates <> 1")
    graph.run(_EDGES)
    ((repeats,),) = graph.run("SELECT count(*) - (SELECT count(*) FROM (SELECT DISTINCT * FROM triples)) FROM triples")
    if repeats:
        graph.report.notes.append(f"Graph: {counted(repeats, 'repeated triple')} gave no second edge.")
    ((count, example),) = graph.run("SELECT count(*), min(name) FROM entities WHERE candidates > 1")
    if count:
        graph.report.notes.append(
            f"Graph: {counted(count, 'name')} in the triples, such as '{example}', could mean several table rows "
            "and so joined none. Where the rows are in different tables, give the table's name as the type."
        )


def _load(graph: StagedGraph, sources: Sequence[Fetched]) -> None:
    graph.run(f"CREATE TABLE triples ({' VARCHAR, '.join(_FIELDS)} VARCHAR, source VARCHAR)")
    for source in sources:
        for batch in in_batches(read(source, graph.report), _BATCH_ROWS):
            columns = {name: pa.array([getattr(triple, name) for triple in batch], pa.string()) for name in _FIELDS}
            graph.connection.register("batch", pa.table(columns))
            graph.run("INSERT INTO triples SELECT *, $source FROM batch", source=source.name)


def _match_types(graph: StagedGraph) -> None:
    """Make the table `types`, which gives `Product` in the triples the spelling of the table `products`."""
    tables = {name_key(name): name for (name,) in graph.run("SELECT DISTINCT type FROM nodes ORDER BY 1")}
    written = [name for (name,) in graph.run("SELECT subject_type FROM triples UNION SELECT object_type FROM triples")]
    types = [name and tables.get(name_key(name), name) for name in written]
    columns = {"written": pa.array(written, pa.string()), "type": pa.array(types, pa.string())}
    graph.connection.register("types", pa.table(columns))
