"""Answers one call, and says which tables the result could not draw on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sense_runtime.artifacts.graph import Graph
from sense_runtime.artifacts.graph.model import Step
from sense_runtime.routing.protocol import Finding
from sense_runtime.stores import Stores
from sense_runtime.tools.knowledge_graph import planner, queries, traversal
from sense_runtime.tools.knowledge_graph.confidence import Verdict
from sense_runtime.tools.knowledge_graph.gaps import Gap, find_gaps, gap_notes, near
from sense_runtime.tools.knowledge_graph.reading import Role
from sense_runtime.tools.knowledge_graph.routes import Routes, routes
from sense_runtime.tools.knowledge_graph.traversal import Answers, Neighbourhood
from sense_runtime.tools.knowledge_graph.weights import WEIGHTS

_TOO_LARGE = "The ranking is too large for the graph. Use `nl2sql` or `sql`."


@dataclass(frozen=True)
class Found:
    result: Answers | Routes | Neighbourhood
    unsearched: tuple[str, ...]


def follow_relations(stores: Stores, start: str, relations: Sequence[str]) -> Finding[Found]:
    graph, gaps = stores.graph, stores.derived(find_gaps)
    if relations:
        answers = traversal.traverse(graph, start, relations)
        return _finding(answers, float(bool(answers.listing.answers)), near(gaps, _types(graph, answers.steps), ""))
    around = traversal.neighbourhood(graph, traversal.entities(graph, start))
    return _finding(around, WEIGHTS.neighbourhood, near(gaps, {node.type for node in around.starts}, ""))


def answer_question(stores: Stores, question: str) -> Finding[Found]:
    graph, gaps = stores.graph, stores.derived(find_gaps)
    plan = planner.plan(stores, question)
    if (verdict := plan.verdict) and (answers := queries.run(graph, verdict)):
        missed = near(gaps, _types(graph, (step for part in verdict.reading.parts for step in part.steps)), question)
        has_all = answers.count is not None or len(answers.listing.answers) == answers.listing.name_count
        whole = has_all and not (missed and _could_run_elsewhere(verdict))
        return _finding(answers, verdict.strength if answers.listing.answers else 0.0, missed, whole)
    if plan.between and (between := routes(graph, *plan.between)):
        return _finding(between, WEIGHTS.route, gaps, whole=not gaps)
    around = traversal.neighbourhood(graph, plan.starts)
    missed = near(gaps, {node.type for node in around.starts}, question)
    notes = (*[_TOO_LARGE] * bool(verdict), *gap_notes(missed))
    return Finding(Found(around, notes), plan.strength if around.spokes else 0.0, unsearched=notes)


def _finding(
    result: Answers | Routes | Neighbourhood, strength: float, gaps: Sequence[Gap], whole: bool = True
) -> Finding[Found]:
    notes = gap_notes(gaps)
    return Finding(Found(result, notes), strength if whole else min(strength, WEIGHTS.incomplete), whole, notes)


def _types(graph: Graph, steps: Iterable[Step]) -> set[str]:
    relations = [graph.summary.relations[step.relation] for step in steps]
    return {kind for relation in relations for kind in (*relation.subject_types, *relation.object_types)}


def _could_run_elsewhere(verdict: Verdict) -> bool:
    """A step whose relation no word names might have been one through a table that the graph lacks."""
    return not all(move.names(Role.RELATION) for part in verdict.reading.parts for move in part.moves)
