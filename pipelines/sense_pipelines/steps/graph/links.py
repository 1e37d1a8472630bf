"""Edges from the links between documents."""

from pathlib import Path

import pyarrow as pa

from sense_pipelines.steps.graph.staging import StagedGraph
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import map_arrow

DOCUMENT_TYPE = "document"
LINKS_TO = "LINKS_TO"


def add_links(graph: StagedGraph, chunks: Path) -> None:
    links = map_arrow(chunks / layout.LINKS_FILE)
    if not links.num_rows:
        return
    documents = map_arrow(chunks / layout.DOCUMENTS_FILE).select(["source", "id", "title"])
    documents = documents.append_column("position", pa.arange(0, documents.num_rows))
    graph.connection.register("documents", pa.table(documents))
    graph.connection.register("links", pa.table(links))
    graph.run(
        """CREATE TABLE linked AS
        SELECT $first + row_number() OVER (ORDER BY position) - 1 AS node, position, source,
            coalesce(nullif(title, ''), id) AS name
        FROM documents WHERE position IN (SELECT unnest([origin, target]) FROM links WHERE origin <> target)""",
        first=graph.next_id(),
    )
    graph.run("INSERT INTO nodes SELECT node, name, $type, true FROM linked", type=DOCUMENT_TYPE)
    graph.run(
        """INSERT INTO edges SELECT a.node, b.node, $relation, a.source
        FROM links JOIN linked a ON a.position = origin JOIN linked b ON b.position = target WHERE origin <> target""",
        relation=LINKS_TO,
    )
