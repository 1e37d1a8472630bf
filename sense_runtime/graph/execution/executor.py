"""Turns the path that the planner chose into one query, and runs it."""

from dataclasses import replace

from sense_runtime.graph.execution.paths import list_paths
from sense_runtime.graph.execution.traversal import Answers
from sense_runtime.graph.planner.alignment import Alignment
from sense_runtime.graph.planner.beam_search import Parse
from sense_runtime.graph.planner.entity_linking import Mention
from sense_runtime.graph.planner.vocabulary import Vocabulary, best_match
from sense_runtime.graph.store.model import Level, PathQuery
from sense_runtime.graph.store.reader import Graph


def execute(graph: Graph, known: Vocabulary, parse: Parse, counts: bool) -> Answers:
    route = parse.route
    # Among answers with equally many paths, the one with the highest degree is the likeliest to be meant.
    results = list_paths(graph, query := _query(known, parse), by_degree=True)
    # Of several namesakes, the one that has a path is shown.
    starts = [*(path[0].origin for paths in results.answers.values() for path in paths[:1]), *route.start.nodes]
    start = starts[0].name if route.start.nodes else "*"
    return Answers(start, query.labels, results, route.conditions, results.node_count if counts else None)


def _query(known: Vocabulary, parse: Parse) -> PathQuery:
    """A path never passes through an entity that the question names."""
    route = parse.route
    named = tuple(node for mention in route.mentions for node in _ids(mention))
    levels = [Level(among=_ids(route.start)) if route.start.nodes else Level(types=(route.start.type,))]
    for step, alignment in zip(route.steps, parse.alignments, strict=True):
        if step.source:
            conditions = (*levels[-1].conditions, (_ids(step.source), step.pattern.label))
            levels[-1] = replace(levels[-1], conditions=conditions)
        else:
            levels.append(Level(_types_named(known, alignment), without=named))
    return PathQuery(tuple(pattern.label for pattern in route.patterns), tuple(levels), not route.start.nodes)


def _types_named(known: Vocabulary, alignment: Alignment) -> tuple[str, ...]:
    """Where a word names the step's type, every type that it names: `employees` may be managers too."""
    if not (match := alignment.target.match) or not match.is_exact:
        return ()
    found = ((kind, best_match(match.keyword.text, phrases)) for kind, phrases in known.types.items())
    return tuple(kind for kind, other in found if other and other.is_exact)


def _ids(mention: Mention) -> tuple[int, ...]:
    return tuple(node.id for node in mention.nodes)
