"""Chooses a way to navigate, from a query's wording and from how its hits are spread."""

from dataclasses import dataclass
from typing import Any, Literal

from sense_runtime.kernels.reranking import cohesion
from sense_runtime.kernels.scoring import top_rows
from sense_runtime.navigation.view import View
from sense_runtime.navigation.wording import concepts_in, cue_in
from sense_runtime.search.query import Query

_HITS = 10
# A query of this many terms or fewer names a subject; a longer one describes what it seeks.
_SUBJECT_TERMS = 4
# Hits are scattered when they are less than this share of the way from unrelated passages to identical ones.
_SCATTERED = 0.12


@dataclass(frozen=True)
class Advice:
    strategy: Literal["direct", "intersection", "path", "zoom", "exploration"]
    reason: str
    calls: list[dict[str, Any]]


def advise(view: View, query: Query, *, may_search: bool) -> Advice:
    text = query.text
    concepts = concepts_in(text, [naming.span for naming in query.named.values() if naming.whole])
    subject = " ".join(concepts) or text
    if 2 <= len(concepts) <= 5 and (cue := cue_in(text, "intersection")):
        return Advice(
            "intersection",
            f"'{cue}' asks for what several subjects share.",
            [_call("sense_intersect", concepts=concepts)],
        )
    if len(concepts) == 2 and (cue := cue_in(text, "path")):
        call = _call("sense_path", start=concepts[0], end=concepts[1])
        return Advice("path", f"'{cue}' asks what leads from one subject to another.", [call])
    if cue := cue_in(text, "exploration"):
        return Advice("exploration", f"'{cue}' asks for breadth.", [_call("sense_look", query=subject, expand=True)])
    if cue := cue_in(text, "zoom"):
        return Advice("zoom", f"'{cue}' asks for the heart of one subject.", [_call("sense_zoom", query=subject)])
    if len(concepts) == 1 and len(view.query(subject).keywords.terms) <= _SUBJECT_TERMS and not cue_in(text, "explain"):
        if _is_scattered(query):
            reason = "It names a subject whose hits are scattered, so it may have several senses."
            return Advice("exploration", reason, [_call("sense_look", query=subject, expand=True)])
        return Advice("zoom", "It names one subject, and its hits lie together.", [_call("sense_zoom", query=subject)])
    if not may_search:
        reason = "It describes what it seeks. Look, and if the best hit only leads on, move to it and look again."
        return Advice("direct", reason, [_call("sense_look", query=text)])
    reason = "It describes what it seeks, so one search that follows the names in its hits should find it."
    return Advice("direct", reason, [_call("vector_search", query=text)])


def _is_scattered(query: Query) -> bool:
    usual = float(query.space.centre @ query.space.centre)
    together = cohesion(query.space.vectors(top_rows(query.hybrid, _HITS)))
    return together - usual < _SCATTERED * (1 - usual)


def _call(tool: str, **arguments: Any) -> dict[str, Any]:
    return {"tool": tool, "arguments": arguments}
