"""Answers one `knowledge_graph` call: plans it, runs it, and says how sure the result is."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sense_runtime.artifacts.rows import TableHit
from sense_runtime.artifacts.stores import Stores
from sense_runtime.graph import graph_of
from sense_runtime.graph.execution import traversal
from sense_runtime.graph.execution.executor import execute
from sense_runtime.graph.execution.shortest_paths import ShortestPaths, shortest_paths
from sense_runtime.graph.execution.traversal import Answers, Neighbourhood
from sense_runtime.graph.missing_tables import MissingTable, find_missing_tables, missing_notes, relevant_tables
from sense_runtime.graph.planner.confidence import Candidate
from sense_runtime.graph.planner.plan import Plan, Planner
from sense_runtime.graph.planner.vocabulary import vocabulary
from sense_runtime.graph.planner.weights import RANKING_WEIGHTS
from sense_runtime.graph.store.model import EdgeLabel
from sense_runtime.graph.store.reader import Graph
from sense_runtime.retrieval.table_text.row_scan import scan_tables
from sense_runtime.routing.evidence import MIN_STRENGTH, Finding, Status

# The probabilities from which a path's ends are a sure answer, an answer at all, and worth showing.
_SURE = 0.8
_LIKELY = 0.2
_POSSIBLE = 0.001
# Even beside a sure answer, a path this likely is shown.
_RIVAL = 0.05
_MAX_READINGS = 5
_ENDS_PER_READING = 12
_NAMESAKES_LISTED = 5
# Strengths. An answer that is unsure or may be incomplete stays under a half, so that `ask` tries other tools too.
_SHORTEST_PATH = 0.9
_UNSURE = 0.48
_NEIGHBOURHOOD = 0.35
_READINGS = 0.2


@dataclass(frozen=True)
class Reading:
    """A path that the question could mean, which is shown but not given as the answer."""

    start: str
    labels: tuple[EdgeLabel, ...]
    conditions: tuple[tuple[str, tuple[EdgeLabel, ...]], ...]
    ends: tuple[str, ...]
    has_more: bool


@dataclass(frozen=True)
class GraphResult:
    result: Answers | ShortestPaths | Neighbourhood
    status: Status
    notes: tuple[str, ...] = ()
    readings: tuple[Reading, ...] = ()
    rows: tuple[TableHit, ...] = ()
    """When a name matches no node, its rows in the tables that the graph leaves out."""


def planner_of(stores: Stores) -> Planner:
    return Planner(graph_of(stores), stores.derived(vocabulary), stores.similarity, RANKING_WEIGHTS)


def answer_call(stores: Stores, question: str | None, start: str | None, relations: Sequence[str]) -> GraphResult:
    """Answer a direct call, falling back to table rows. Through `ask`, `vector_search` looks for the rows."""
    if start and not graph_of(stores).lookup(start) and (found := _rows_left_out(stores, start)).notes:
        return found
    if start:
        return follow_relations(stores, start, relations).found
    found = answer_question(stores, question or "").found
    if isinstance(found.result, Neighbourhood) and not found.result.starts and not found.readings:
        return _rows_left_out(stores, question or "")
    return found


def follow_relations(stores: Stores, start: str, relations: Sequence[str]) -> Finding[GraphResult]:
    graph, missing = graph_of(stores), stores.derived(find_missing_tables)
    if relations:
        answers = traversal.traverse(graph, start, relations)
        notes = missing_notes(relevant_tables(missing, _types(graph, answers.labels), ""))
        result = GraphResult(answers, "found" if answers.results.answers else "not_found", notes)
        return _finding(result, float(bool(answers.results.answers)), unsearched=notes)
    around = traversal.neighbourhood(graph, traversal.entities(graph, start))
    notes = missing_notes(relevant_tables(missing, {node.type for node in around.starts}, ""))
    return _finding(GraphResult(around, "found", notes), _NEIGHBOURHOOD, unsearched=notes)


def answer_question(stores: Stores, question: str) -> Finding[GraphResult]:
    planner, missing = planner_of(stores), stores.derived(find_missing_tables)
    graph, plan = planner.graph, planner.plan(question)
    best = next((one for one in plan.candidates[:1] if one.probability >= _LIKELY), None)
    is_sure = best is not None and best.probability >= _SURE and not best.ignored and not best.guessed
    if plan.between and not is_sure and (between := shortest_paths(graph, *plan.between)):
        notes = missing_notes(missing)
        result = GraphResult(between, "partial" if missing else "found", notes)
        return _finding(result, _UNSURE if missing else _SHORTEST_PATH, not missing, notes)
    return _answer(planner, plan, best, missing, question) if best else _neighbourhood(graph, plan, missing, question)


def _answer(
    planner: Planner, plan: Plan, best: Candidate, missing: Sequence[MissingTable], question: str
) -> Finding[GraphResult]:
    graph, answers = planner.graph, execute(planner.graph, planner.known, best.parse, plan.form.counts)
    labels = [step.pattern.label for step in best.parse.route.steps]
    unsearched = missing_notes(relevant_tables(missing, _types(graph, labels), question))
    # Where some relation was only inferred, the intended path may run through a table that the graph lacks.
    is_inferred = any(
        not one.relation.match or label.relation in planner.known.keys
        for one, label in zip(best.parse.alignments, labels, strict=True)
    )
    has_all = answers.count is not None or len(answers.results.answers) == answers.results.name_count
    whole = has_all and not (unsearched and is_inferred)
    doubts = _doubts(best, answers)
    is_sure = not doubts and bool(answers.results.answers)
    readings = _readings(graph, [one for one in plan.candidates[1:] if doubts or one.share >= _RIVAL])
    result = GraphResult(answers, "found" if is_sure and whole else "partial", (*doubts, *unsearched), readings)
    strength = best.probability if is_sure and whole else _UNSURE * best.probability**0.25
    return _finding(result, strength if answers.results.answers else strength / 2, whole, unsearched)


def _doubts(best: Candidate, answers: Answers) -> list[str]:
    notes = [f"Not accounted for: {', '.join(best.ignored)}."] if best.ignored else []
    if best.is_faint or (best.probability < _SURE and best.guessed):
        notes.append(f"Meaning guessed: {', '.join(best.guessed)}.")
    if notes or best.probability < _SURE:
        notes.insert(0, "This may not be what was asked.")
    starts = sorted({path[0].origin.name for paths in answers.results.answers.values() for path in paths})
    route = best.parse.route
    is_picked = bool(route.steps[0].source) and len(starts) < 2
    for mention in route.mentions[is_picked:]:
        if mention.features.get("name_partial") and len(names := sorted({node.name for node in mention.nodes})) > 1:
            more = f" and {len(names) - _NAMESAKES_LISTED:,} more" if len(names) > _NAMESAKES_LISTED else ""
            notes.append(f"The name could mean any of: {' | '.join(names[:_NAMESAKES_LISTED])}{more}.")
    return notes


def _neighbourhood(graph: Graph, plan: Plan, missing: Sequence[MissingTable], question: str) -> Finding[GraphResult]:
    around = traversal.neighbourhood(graph, [node for mention in plan.names for node in mention.nodes])
    notes = missing_notes(
        relevant_tables(missing, {node.type for node in around.starts}, question) if around.starts else []
    )
    if not around.groups:
        return _finding(GraphResult(around, "not_found", notes), 0.0, unsearched=notes)
    others = (plan.form.content | plan.form.unsupported).difference(*(mention.span for mention in plan.names))
    strength = _NEIGHBOURHOOD * (1 if plan.names[0].is_certain else 0.6) / (1 + len(others))
    result = GraphResult(around, "partial" if plan.names[0].is_certain or len(others) < 4 else "not_found", notes)
    readings = _readings(graph, plan.candidates)
    if readings:
        nearest = plan.candidates[0]
        matches_a_word = any(link.match for step in nearest.parse.alignments for link in step.words.values())
        least = _READINGS if plan.names[0].is_certain and matches_a_word else 0
        strength = max(strength, least, _UNSURE * nearest.probability**0.5 / 2)
    return _finding(replace(result, readings=readings), strength, unsearched=notes)


def _readings(graph: Graph, candidates: Sequence[Candidate]) -> tuple[Reading, ...]:
    found = []
    likely = (one for one in candidates if one.share >= _POSSIBLE)
    for one in [one for one in likely if len(one.ends) and one.parse.route.start.nodes][:_MAX_READINGS]:
        route = one.parse.route
        ends = dict.fromkeys(graph.nodes["name"].take(one.ends[:_ENDS_PER_READING]).to_pylist())
        labels = tuple(pattern.label for pattern in route.patterns)
        found.append(
            Reading(route.start.nodes[0].name, labels, route.conditions, tuple(ends), len(one.ends) > _ENDS_PER_READING)
        )
    return tuple(found)


def _rows_left_out(stores: Stores, text: str) -> GraphResult:
    """The table rows that replace a neighbourhood when `text` names no node."""
    missing = stores.derived(find_missing_tables)
    scanned = scan_tables(stores, [one.table for one in missing], text)
    with_rows = {found.table.id for found in scanned.tables}
    relevant = [one for one in missing if scanned.unsearched or one.table.id in with_rows or one.is_named_in(text)]
    status: Status = "partial" if scanned.tables else "not_found"
    return GraphResult(Neighbourhood((), (), 0), status, missing_notes(relevant), rows=scanned.tables)


def _finding(
    result: GraphResult, strength: float, whole: bool = True, unsearched: tuple[str, ...] = ()
) -> Finding[GraphResult]:
    """In `ask`, a neighbourhood that says little about the question is left out."""
    return Finding(result, strength, whole, unsearched, result.status if strength >= MIN_STRENGTH else "not_found")


def _types(graph: Graph, labels: Iterable[EdgeLabel]) -> set[str]:
    relations = [graph.summary.relations[label.relation] for label in labels]
    return {kind for relation in relations for kind in (*relation.subject_types, *relation.object_types)}
