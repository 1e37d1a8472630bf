"""The Ask page: a question's evidence for a person, beside what an agent gets and why."""

import time
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from starlette.responses import Response

from sense_runtime.artifacts.catalog import Table
from sense_runtime.console.drawing.diagrams import Diagram, Node, network
from sense_runtime.console.page import Page
from sense_runtime.console.passages import ShownPassage, show_passage
from sense_runtime.console.rows import Rows, rows_of
from sense_runtime.console.teaching.lessons import gold_questions
from sense_runtime.errors import SenseError
from sense_runtime.retrieval.ingested import current_corpus
from sense_runtime.routing.evidence import Evidence
from sense_runtime.server.questions import record_question

_PATHS_DRAWN = 14
_PLAIN_HITS = 5
_EXAMPLES = 6


@dataclass
class Part:
    """One tool's evidence. Whatever has no other form here, such as a plug-in's, is shown as its text."""

    tool: str
    evidence: Evidence
    rows: Rows | None = None
    diagram: Diagram | None = None
    passages: list[ShownPassage] = field(default_factory=list)
    matching_rows: dict[str, Rows] = field(default_factory=dict)
    matching_nodes: list[str] = field(default_factory=list)
    nearest_tables: list[Table] = field(default_factory=list)
    """Where no query was written, those from which to write one."""


def ask(page: Page) -> Response:
    if not (question := page.text("q")):
        return page.render("ask_start", examples=_examples(page))
    started = time.perf_counter()
    try:
        reply = page.call("ask", question=question, budget=page.text("budget") or None)
        evidence, result = reply.evidence(), reply.result()
    except SenseError as error:
        return page.render("ask_start", 400, examples=[], error=str(error))
    seconds = time.perf_counter() - started
    if page.options.log_questions:
        record_question(page.stores.state, page.viewer.grant.caller.name, "ask", {"question": question}, result.data)
    parts = [_part(page, question, tool, one) for tool, one in evidence.parts]
    return page.render(
        "ask",
        question=question,
        result=result,
        budget=reply.budget,
        milliseconds=round(1000 * seconds),
        parts=parts,
        as_gold=_as_gold(parts[0]) if parts else {},
        scores=page.build.router.score(question),
        plain=_plain_search(page, question),
        cited={citation["id"] for citation in result.data["citations"]},
        paths_drawn=_PATHS_DRAWN,
    )


def _part(page: Page, question: str, tool: str, evidence: Evidence) -> Part:
    part, data = Part(tool, evidence), evidence.data
    if data.get("sql") and "rows" in data:
        part.rows = rows_of(data)
    elif data.get("reason"):
        part.nearest_tables = [table for cited in evidence.citations for table in page.stores.catalog.named(cited.id)]
    elif data.get("paths"):
        part.diagram = _paths(page, data["paths"][:_PATHS_DRAWN], data["answers"])
    elif tool == "vector_search":
        corpus = current_corpus(page.stores)
        for citation in evidence.citations:
            if (row := corpus.find(citation.id)) is not None:
                part.passages.append(show_passage(page, corpus.passage(row), question))
            elif citation.location.startswith("SELECT "):
                found = page.stores.database.query(citation.location)
                part.matching_rows[citation.id] = rows_of(vars(found), charted=False)
            else:
                part.matching_nodes += citation.location.split("; ")
    return part


def _as_gold(part: Part) -> dict[str, str]:
    """The fields of a gold case that this evidence would pass."""
    if part.rows:
        return {"sql": part.evidence.data["sql"]}
    if part.passages:
        return {"document": f"{part.passages[0].passage.source}:{part.passages[0].passage.document}"}
    return {"facts": "\n".join(map(str, part.evidence.data.get("answers", ())))}


def _paths(page: Page, paths: Sequence[Sequence[Mapping[str, str]]], answers: Sequence[Any]) -> Diagram:
    edges = [edge for path in paths for edge in _as_walked(path, answers)]
    names = dict.fromkeys(name for origin, _, target, _ in edges for name in (origin, target))
    nodes: dict[Hashable, Node] = {
        name: Node(name, page.url("graph", q=name), "answer" if name in answers else "") for name in names
    }
    return network(nodes, edges)


def _as_walked(path: Sequence[Mapping[str, str]], answers: Sequence[Any]) -> Iterator[tuple[str, str, str, bool]]:
    """A path's edges are given in their stored direction. This turns them to lead from its start to its end."""
    ahead = (path[1]["subject"], path[1]["object"]) if len(path) > 1 else answers
    at = next((end for edge in path[:1] for end in (edge["subject"], edge["object"]) if end not in ahead), None)
    for edge in path:
        is_backward = at == edge["object"] != edge["subject"]
        origin, at = (edge["object"], edge["subject"]) if is_backward else (edge["subject"], edge["object"])
        yield origin, edge["relation"], at, is_backward


def _plain_search(page: Page, question: str) -> list[dict[str, Any]]:
    with suppress(SenseError):  # The answer does not wait for a model that is loading or out of reach.
        return list(page.call("vector_search", query=question, mode="dense", k=_PLAIN_HITS).result().data["hits"])
    return []


def _examples(page: Page) -> list[str]:
    """The owner's gold questions or, without any, questions that the pack's own names suggest."""
    stores, pack_file = page.stores, page.pack_file()
    if pack_file and (gold := gold_questions(pack_file)):
        return gold[:_EXAMPLES]
    metrics = [f"What is the {name.replace('_', ' ')}?" for name in list(stores.semantics.metrics)[:2]]
    largest = sorted(stores.catalog.tables, key=lambda table: -table.rows)[:2]
    return [*metrics, *(f"How many rows are in {table.name}?" for table in largest)]
