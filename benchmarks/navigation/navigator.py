"""A navigator with no model: it asks `sense_suggest`, makes the calls that it is given, and keeps their hits."""

import uuid
from typing import Any

from benchmarks.metrics.ranking import distinct
from sense_runtime import Engine

# With the two ends, at least the ten documents that are scored.
_PATH_HITS_EACH_STEP = 3


def navigate(engine: Engine, question: str, depth: int) -> list[str]:
    """Documents, best first, from a new session. `depth` is the number of passages that the baselines may rank."""
    session = engine.navigate(uuid.uuid4().hex)
    hits: list[dict[str, Any]] = []
    for call in session.suggest(question).data["calls"]:
        arguments = {"k": _PATH_HITS_EACH_STEP if call["tool"] == "sense_path" else depth} | call["arguments"]
        arguments |= {"session": session.session} if call["tool"].startswith("sense_") else {}
        hits += hits_of(engine.call(call["tool"], arguments).data)
    return distinct(hit["document"] for hit in hits)


def hits_of(result: dict[str, Any]) -> list[dict[str, Any]]:
    """A path gives its hits in the order of its steps, so they are put in the order of their scores."""
    if "steps" in result:
        return sorted((hit for step in result["steps"] for hit in step["hits"]), key=lambda hit: -hit["score"])
    return list(result.get("hits", []))
