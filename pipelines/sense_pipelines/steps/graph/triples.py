"""Nodes and edges from triples, joined to the table rows that they name."""

from collections.abc import Iterator, Sequence
from dataclasses import fields

import pyarrow as pa

from sense_pipelines.sources.base import Fetched, Synonyms, Triple
from sense_pipelines.sources.batching import in_batches
from sense_pipelines.sources.loading import read
from sense_pipelines.steps.graph.staging import StagedGraph
from sense_runtime.graph.store.model import LITERAL
from sense_runtime.text.budget import counted
from sense_runtime.text.words import name_key

_BATCH_ROWS = 100_000
_FIELDS = [field.name for field in fields(Triple)]

# A name is one entity for each type that it is given. Written without a type, it takes its only type, if it has one.
# The same goes for the ids by which a source tells its nodes apart.
_MENTIONS = f"""
CREATE TABLE mentions AS
WITH typed AS (
    SELECT name, written, written_key, CASE
        WHEN written <> '' THEN type
        WHEN count(DISTINCT own) OVER (PARTITION BY name) = 1 THEN max(own) OVER (PARTITION BY name)
        ELSE '' END AS type
    FROM (
        SELECT subject AS name, subject_type AS written, subject_id AS written_key FROM triples
        UNION SELECT object, object_type, object_id FROM triples
    ) JOIN (SELECT *, nullif(nullif(type, ''), '{LITERAL}') AS own FROM types) USING (written)
)
SELECT *, CASE
    WHEN count(DISTINCT nullif(written_key, '')) OVER (PARTITION BY name, type) > 1 THEN written_key ELSE '' END AS key
FROM typed
"""
_ENTITIES = """
CREATE TABLE entities AS
WITH namesakes AS (
    SELECT lower(name) AS lowered, unnest([type, '']) AS type, id FROM nodes
), matched AS (
    SELECT e.name, e.type, e.key, count(n.id) AS candidates, min(n.id) AS id
    FROM (SELECT DISTINCT name, type, key FROM mentions) e
    LEFT JOIN namesakes n ON n.lowered = lower(e.name) AND n.type = e.type AND e.key = ''
    GROUP BY e.name, e.type, e.key
)
SELECT name, type, key, candidates,
    if(candidates = 1, id, $first + row_number() OVER (PARTITION BY candidates = 1 ORDER BY name, type, key) - 1) AS id
FROM matched
"""
_EDGES = """
INSERT INTO edges
WITH ids AS (SELECT name, written, written_key, id FROM mentions JOIN entities USING (name, type, key))
SELECT a.id, b.id, relation, source FROM triples
JOIN ids a ON a.name = subject AND a.written = subject_type AND a.written_key = subject_id
JOIN ids b ON b.name = object AND b.written = object_type AND b.written_key = object_id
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
        for batch in in_batches(_triples(graph, source), _BATCH_ROWS):
            columns = {name: pa.array([getattr(triple, name) for triple in batch], pa.string()) for name in _FIELDS}
            graph.connection.register("batch", pa.table(columns))
            graph.run("INSERT INTO triples SELECT *, $source FROM batch", source=source.name)


def _triples(graph: StagedGraph, source: Fetched) -> Iterator[Triple]:
    for item in read(source, graph.report):
        if isinstance(item, Synonyms):
            graph.synonyms.append(item)
        else:
            yield item


def _match_types(graph: StagedGraph) -> None:
    """Make the table `types`, which gives `Product` in the triples the spelling of the table `products`."""
    tables = {name_key(name): name for (name,) in graph.run("SELECT DISTINCT type FROM nodes ORDER BY 1")}
    written = [name for (name,) in graph.run("SELECT subject_type FROM triples UNION SELECT object_type FROM triples")]
    types = [name if name in ("", LITERAL) else tables.get(name_key(name), name) for name in written]
    columns = {"written": pa.array(written, pa.string()), "type": pa.array(types, pa.string())}
    graph.connection.register("types", pa.table(columns))
