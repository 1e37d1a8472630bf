"""Answers one `knowledge_graph` call: plans it, runs it, and notes which tables it could not search."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sense_runtime.artifacts.rows import TableHit
from sense_runtime.artifacts.stores import Stores
from sense_runtime.graph import graph_of
from sense_runtime.graph.execution import traversal
from sense_runtime.graph.execution.executor import execute
from sense_runtime.graph.execution.shortest_paths import ShortestPaths, shortest_paths
from sense_runtime.graph.execution.traversal import Answers, Neighbourhood
from sense_runtime.graph.missing_tables import MissingTable, find_missing_tables, missing_notes, relevant_tables
from sense_runtime.graph.planner.confidence import Decision
from sense_runtime.graph.planner.parse import WordRole
from sense_runtime.graph.planner.plan import plan_question
from sense_runtime.graph.planner.weights import WEIGHTS
from sense_runtime.graph.store import Graph
from sense_runtime.graph.store.model import EdgeLabel
from sense_runtime.retrieval.table_text.row_scan import scan_tables
from sense_runtime.routing.evidence import Finding

_Kind = Answers | ShortestPaths | Neighbourhood
_TOO_LARGE = "The ranking is too large for the graph. Use `nl2sql` or `sql`."


@dataclass(frozen=True)
class GraphResult:
    result: _Kind
    unsearched: tuple[str, ...]
    rows: tuple[TableHit, ...] = ()
    """When a name matches no node, its rows in the tables that the graph leaves out."""


def answer_call(stores: Stores, question: str | None, start: str | None, relations: Sequence[str]) -> GraphResult:
    """Answer a direct call, falling back to table rows. Through `ask`, `vector_search` looks for the rows."""
    if start and not graph_of(stores).lookup(start) and (found := _rows_left_out(stores, start)).unsearched:
        return found
    if start:
        return follow_relations(stores, start, relations).found
    found = answer_question(stores, question or "").found
    if isinstance(found.result, Neighbourhood) and not found.result.starts and _TOO_LARGE not in found.unsearched:
        return _rows_left_out(stores, question or "")
    return found


def follow_relations(stores: Stores, start: str, relations: Sequence[str]) -> Finding[GraphResult]:
    graph, missing = graph_of(stores), stores.derived(find_missing_tables)
    if relations:
        answers = traversal.traverse(graph, start, relations)
        relevant = relevant_tables(missing, _types(graph, answers.labels), "")
        return _finding(answers, float(bool(answers.results.answers)), relevant)
    around = traversal.neighbourhood(graph, traversal.entities(graph, start))
    return _finding(around, WEIGHTS.neighbourhood, relevant_tables(missing, {node.type for node in around.starts}, ""))


def answer_question(stores: Stores, question: str) -> Finding[GraphResult]:
    graph, missing = graph_of(stores), stores.derived(find_missing_tables)
    plan = plan_question(stores, question)
    if (decision := plan.decision) and (answers := execute(graph, decision)):
        labels = (label for part in decision.parse.parts for label in part.labels)
        relevant = relevant_tables(missing, _types(graph, labels), question)
        has_all = answers.count is not None or len(answers.results.answers) == answers.results.name_count
        whole = has_all and not (relevant and _could_run_elsewhere(decision))
        return _finding(answers, decision.strength if answers.results.answers else 0.0, relevant, whole)
    if plan.between and (between := shortest_paths(graph, *plan.between)):
        return _finding(between, WEIGHTS.shortest_path, missing, whole=not missing)
    around = traversal.neighbourhood(graph, plan.starts)
    relevant = relevant_tables(missing, {node.type for node in around.starts}, question) if around.starts else []
    notes = (_TOO_LARGE, *missing_notes(relevant)) if decision else tuple(missing_notes(relevant))
    return Finding(GraphResult(around, notes), plan.strength if around.groups else 0.0, unsearched=notes)


def _rows_left_out(stores: Stores, text: str) -> GraphResult:
    """The table rows that replace a neighbourhood when `text` names no node."""
    missing = stores.derived(find_missing_tables)
    scanned = scan_tables(stores, [one.table for one in missing], text)
    with_rows = {found.table.id for found in scanned.tables}
    relevant = [one for one in missing if scanned.unsearched or one.table.id in with_rows or one.is_named_in(text)]
    return GraphResult(Neighbourhood((), (), 0), missing_notes(relevant), scanned.tables)


def _finding(
    result: _Kind, strength: float, missing: Sequence[MissingTable], whole: bool = True
) -> Finding[GraphResult]:
    notes = missing_notes(missing)
    return Finding(GraphResult(result, notes), strength if whole else min(strength, WEIGHTS.incomplete), whole, notes)


def _types(graph: Graph, labels: Iterable[EdgeLabel]) -> set[str]:
    relations = [graph.summary.relations[label.relation] for label in labels]
    return {kind for relation in relations for kind in (*relation.subject_types, *relation.object_types)}


def _could_run_elsewhere(decision: Decision) -> bool:
    """Whether some relation was inferred, so that the intended path may run through a table that the graph lacks."""
    return not all(action.names(WordRole.RELATION) for part in decision.parse.parts for action in part.actions)
