"""Stages a graph's nodes and edges in DuckDB, then removes duplicate edges and summarizes each relation."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import duckdb
import pyarrow as pa

from sense_pipelines.sources.base import Synonyms
from sense_runtime.artifacts.report import DroppedEdges, LoadReport
from sense_runtime.graph.store.model import GraphSummary, Relation

_EXAMPLES = 3
# Without types, a relation is between peers when this share of its rarer end also appears at the other end. A few
# such nodes prove nothing: unrelated things share names.
_PEER_SHARE = 0.1

_RELATIONS = """
WITH ends AS (
    SELECT relation, type, bool_or(side = 0) AS is_subject, bool_or(side = 1) AS is_object
    FROM (SELECT relation, subject AS id, 0 AS side FROM kept UNION SELECT relation, object, 1 FROM kept)
    JOIN nodes USING (id) GROUP BY relation, id, type
)
SELECT relation, any_value(edges) AS edges,
    list(DISTINCT type ORDER BY type) FILTER (is_subject),
    list(DISTINCT type ORDER BY type) FILTER (is_object),
    count_if(is_subject AND is_object) / least(count_if(is_subject), count_if(is_object))
FROM ends JOIN (SELECT relation, count(*) AS edges FROM kept GROUP BY relation) USING (relation)
GROUP BY relation ORDER BY edges DESC, relation
"""


class StagedGraph:
    """The tables `nodes` and `edges`. Node ids count up from 0 with no gaps."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, report: LoadReport) -> None:
        self.connection = connection
        self.report = report
        self.synonyms: list[Synonyms] = []
        self.run("CREATE TABLE nodes (id INTEGER, name VARCHAR, type VARCHAR, named BOOLEAN)")
        self.run("CREATE TABLE edges (subject INTEGER, object INTEGER, relation VARCHAR, source VARCHAR)")

    def run(self, query: str, /, **values: object) -> list[tuple[Any, ...]]:
        return self.connection.execute(query, values).fetchall()

    def next_id(self) -> int:
        return int(self.run("SELECT count(*) FROM nodes")[0][0])

    def report_dropped(self, relation: str, reason: str, query: str, /, **values: object) -> None:
        """Count the edges that `query` describes, one to a row in a column `example`, as dropped."""
        ((count, examples),) = self.run(f"SELECT count(*), min(example, {_EXAMPLES}) FROM ({query})", **values)
        if count:
            dropped = DroppedEdges(relation=relation, count=count, reason=reason, examples=examples)
            self.report.dropped_edges.append(dropped)

    def finish(self, graph_sources: Sequence[str]) -> tuple[pa.Table, pa.Table, GraphSummary]:
        """The nodes, the edges with each repeated one kept once, and their summary."""
        self.run("CREATE TABLE kept AS SELECT subject, object, relation, min(source) AS source FROM edges GROUP BY ALL")
        relations = {
            name: Relation(
                count=count,
                subject_types=subjects,
                object_types=objects,
                between_peers=bool(set(subjects) & set(objects) - {""}) or at_both_ends >= _PEER_SHARE,
            )
            for name, count, subjects, objects, at_both_ends in self.run(_RELATIONS)
        }
        types = dict(self.run("SELECT type, count(*) AS n FROM nodes GROUP BY type ORDER BY n DESC, type"))
        nodes = self.connection.sql("FROM nodes ORDER BY id").to_arrow_table()
        edges = self.connection.sql("FROM kept ORDER BY relation, subject, object").to_arrow_table()
        summary = GraphSummary(
            types=types,
            relations=relations,
            type_synonyms=_merged((one.types for one in self.synonyms), types),
            relation_synonyms=_merged((one.relations for one in self.synonyms), relations),
            graph_sources=tuple(graph_sources),
        )
        return nodes, edges, summary


def _merged(synonyms: Iterable[Mapping[str, set[str]]], known: Collection[str]) -> dict[str, tuple[str, ...]]:
    every = list(synonyms)
    merged = {name: tuple(sorted({other for one in every for other in one.get(name, ())})) for name in known}
    return {name: others for name, others in merged.items() if others}
