"""Answers one call, and says which tables the result could not draw on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sense_runtime.artifacts.rows import TableHit
from sense_runtime.artifacts.stores import Stores
from sense_runtime.graph import graph_of
from sense_runtime.graph.execution import traversal
from sense_runtime.graph.execution.executor import execute
from sense_runtime.graph.execution.shortest_paths import Routes, routes
from sense_runtime.graph.execution.traversal import Answers, Neighbourhood
from sense_runtime.graph.missing_tables import Gap, find_gaps, gap_notes, near
from sense_runtime.graph.planner.confidence import Verdict
from sense_runtime.graph.planner.parse import Role
from sense_runtime.graph.planner.plan import plan_question
from sense_runtime.graph.planner.weights import WEIGHTS
from sense_runtime.graph.store import Graph
from sense_runtime.graph.store.model import EdgeLabel
from sense_runtime.retrieval.table_text.row_scan import scan_tables
from sense_runtime.routing.evidence import Finding

_TOO_LARGE = "The ranking is too large for the graph. Use `nl2sql` or `sql`."


@dataclass(frozen=True)
class Found:
    result: Answers | Routes | Neighbourhood
    unsearched: tuple[str, ...]
    rows: tuple[TableHit, ...] = ()
    """For a name that is no node's: its rows in the tables that the graph leaves out."""


def answer_call(stores: Stores, question: str | None, start: str | None, relations: Sequence[str]) -> Found:
    """For a direct call. Through `ask`, it is `vector_search` that looks for rows."""
    if start and not graph_of(stores).lookup(start) and (found := _rows_left_out(stores, start)).unsearched:
        return found
    if start:
        return follow_relations(stores, start, relations).found
    found = answer_question(stores, question or "").found
    if isinstance(found.result, Neighbourhood) and not found.result.starts and _TOO_LARGE not in found.unsearched:
        return _rows_left_out(stores, question or "")
    return found


def follow_relations(stores: Stores, start: str, relations: Sequence[str]) -> Finding[Found]:
    graph, gaps = graph_of(stores), stores.derived(find_gaps)
    if relations:
        answers = traversal.traverse(graph, start, relations)
        return _finding(answers, float(bool(answers.listing.answers)), near(gaps, _types(graph, answers.steps), ""))
    around = traversal.neighbourhood(graph, traversal.entities(graph, start))
    return _finding(around, WEIGHTS.neighbourhood, near(gaps, {node.type for node in around.starts}, ""))


def answer_question(stores: Stores, question: str) -> Finding[Found]:
    graph, gaps = graph_of(stores), stores.derived(find_gaps)
    plan = plan_question(stores, question)
    if (verdict := plan.verdict) and (answers := execute(graph, verdict)):
        missed = near(gaps, _types(graph, (step for part in verdict.reading.parts for step in part.steps)), question)
        has_all = answers.count is not None or len(answers.listing.answers) == answers.listing.name_count
        whole = has_all and not (missed and _could_run_elsewhere(verdict))
        return _finding(answers, verdict.strength if answers.listing.answers else 0.0, missed, whole)
    if plan.between and (between := routes(graph, *plan.between)):
        return _finding(between, WEIGHTS.route, gaps, whole=not gaps)
    around = traversal.neighbourhood(graph, plan.starts)
    missed = near(gaps, {node.type for node in around.starts}, question) if around.starts else []
    notes = (*[_TOO_LARGE] * bool(verdict), *gap_notes(missed))
    return Finding(Found(around, notes), plan.strength if around.spokes else 0.0, unsearched=notes)


def _rows_left_out(stores: Stores, text: str) -> Found:
    """What stands in for a neighbourhood when `text` names no node."""
    gaps = stores.derived(find_gaps)
    scanned = scan_tables(stores, [gap.table for gap in gaps], text)
    holding = {found.table.id for found in scanned.tables}
    missed = [gap for gap in gaps if scanned.unsearched or gap.table.id in holding or gap.is_named_in(text)]
    return Found(Neighbourhood((), (), 0), gap_notes(missed), scanned.tables)


def _finding(
    result: Answers | Routes | Neighbourhood, strength: float, gaps: Sequence[Gap], whole: bool = True
) -> Finding[Found]:
    notes = gap_notes(gaps)
    return Finding(Found(result, notes), strength if whole else min(strength, WEIGHTS.incomplete), whole, notes)


def _types(graph: Graph, steps: Iterable[EdgeLabel]) -> set[str]:
    relations = [graph.summary.relations[step.relation] for step in steps]
    return {kind for relation in relations for kind in (*relation.subject_types, *relation.object_types)}


def _could_run_elsewhere(verdict: Verdict) -> bool:
    """A step whose relation no word names might have been one through a table that the graph lacks."""
    return not all(move.names(Role.RELATION) for part in verdict.reading.parts for move in part.moves)
