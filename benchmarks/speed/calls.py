"""A call of every tool. Each round has other arguments, so that no cache can answer."""

from typing import Any, NamedTuple

from benchmarks.speed.pack import report, site, supplier, technician, topic


class Call(NamedTuple):
    tool: str
    detail: str
    arguments: dict[str, Any]
    scans: bool
    """Whether its job is to go through all the data, and not to look something up."""

    @property
    def label(self) -> str:
        return f"{self.tool}, {self.detail}" if self.detail else self.tool


def calls(number: int) -> list[Call]:
    """In an order that makes sense within one session, which ends as it began."""
    place, subject, year = site(number), topic(number), 2022 + number % 4
    found, supplied = f"What fault was found at {place}?", f"Who supplies what {place} operates?"
    costly = f"How many jobs cost more than {100 + number}?"
    joined = f"SELECT region, sum(cost) FROM jobs JOIN sites s ON s.id = site_id WHERE cost > {number} GROUP BY 1"
    by_region = {"metrics": ["spend"], "by": ["sites.region", "month"], "filter": {"time": {"gte": f"{year}-01-01"}}}
    item = {"id": "note", "text": f"{technician(number)} noticed {subject} at {place}."}
    return [
        Call("ask", "documents", {"question": found}, True),
        Call("ask", "tables", {"question": costly}, True),
        Call("ask", "graph", {"question": f"Who maintains {place}?"}, True),
        Call("ask", "two parts", {"question": f"{costly[:-1]}, and who maintains {place}?"}, True),
        Call("vector_search", "", {"query": found}, True),
        Call("vector_search", "keyword", {"query": subject, "mode": "keyword"}, True),
        Call("vector_search", "filtered", {"query": subject, "filter": {"document": report(number)}}, False),
        Call("nl2sql", "count", {"question": costly}, True),
        Call("nl2sql", "a named row", {"question": f"What is the region of {place}?"}, True),
        Call("metrics", "", by_region, True),
        Call("sql", "join", {"query": joined}, True),
        Call("sql", "by key", {"query": f"FROM jobs WHERE id = {number}"}, False),
        Call("knowledge_graph", "neighbours", {"start": place}, False),
        Call("knowledge_graph", "two steps", {"question": supplied}, False),
        Call("knowledge_graph", "route", {"question": f"How is {place} connected to {supplier(number // 10)}?"}, False),
        Call("describe", "", {}, False),
        Call("describe", "table", {"table": "jobs"}, False),
        Call("describe", "documents", {"documents": place}, True),
        Call("read", "", {"id": report(number)}, False),
        Call("sense_scan", "", {}, False),
        Call("sense_scan", "around a query", {"query": subject}, True),
        Call("sense_suggest", "", {"query": found}, True),
        Call("sense_look", "", {"query": subject}, True),
        Call("sense_focus", "", {"query": found}, True),
        Call("sense_zoom", "", {"query": subject}, True),
        Call("sense_intersect", "", {"concepts": [technician(number // 4), subject]}, True),
        Call("sense_path", "", {"start": place, "end": topic(number + 1)}, True),
        Call("sense_move", "toward", {"target": f"toward:{place}"}, True),
        Call("sense_look", "after a move", {"query": subject}, True),
        Call("sense_remember", "", {"name": "here"}, False),
        Call("sense_history", "", {}, False),
        Call("sense_status", "", {}, False),
        Call("sense_move", "origin", {"target": "origin"}, False),
        Call("sense_ingest", "", {"items": [item]}, False),
        Call("sense_forget", "", {"ids": ["note"], "bookmarks": ["here"]}, False),
    ]
