"""The tool itself. The modules that need Arrow, NumPy or Kùzu are imported on first use."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Self, TypeAlias

from pydantic import model_validator

from sense_runtime.pack.base import Strict
from sense_runtime.routing.protocol import DataTool, Evidence, Finding, Question, Signal
from sense_runtime.stores import Stores

if TYPE_CHECKING:
    from sense_runtime.artifacts.graph import Graph
    from sense_runtime.tools.knowledge_graph.routes import Routes
    from sense_runtime.tools.knowledge_graph.traversal import Answers, Neighbourhood

Found: TypeAlias = "Answers | Routes | Neighbourhood"


class GraphParams(Strict):
    question: Question | None = None
    """A question that names an entity and up to three relations, or two entities."""
    start: Question | None = None
    """Instead of a question: an entity's name."""
    relations: tuple[str, ...] = ()
    """Relations to follow from `start`, in order; `~NAME` goes backwards. With none, its neighbours are listed."""

    @model_validator(mode="after")
    def _one_way_of_asking(self) -> Self:
        if (self.question is None) == (self.start is None) or (self.question and self.relations):
            raise ValueError("give either 'question', or 'start' and 'relations'")
        return self


class KnowledgeGraph(DataTool[GraphParams, Found]):
    name = "knowledge_graph"
    description = (
        "Follow relations between named things: facts, foreign keys and document links. Give a `question` (up to three "
        "steps, what two things share, their route, how many, the most), or a `start` entity and the `relations` to "
        'follow, such as ["OWNS", "~USES"] (~ is backwards). '
        "When unsure it lists the entity's neighbourhood, which shows the relations that can be followed."
    )
    params = GraphParams
    # An entity and a relation together earn the 2 points that let the graph run alone. Rows are entities too, so
    # forms that need SQL or prose count against it.
    signals = (
        Signal("relate", 1.0),
        Signal("count", -1.0),
        Signal("aggregate", -1.0),
        Signal("rank", -1.0),
        Signal("explain", -1.0),
    )
    needs_own_words = True

    def available(self, stores: Stores) -> bool:
        return stores.graph.summary.edges > 0

    def bootstrap(self, stores: Stores) -> Iterator[str]:
        from sense_runtime.tools.knowledge_graph.lexicon import lexicon

        return lexicon(stores)

    def to_params(self, question: str) -> GraphParams:
        return GraphParams(question=question)

    def run(self, stores: Stores, params: GraphParams) -> Finding[Found]:
        from sense_runtime.tools.knowledge_graph import planner, queries, routes, traversal
        from sense_runtime.tools.knowledge_graph.weights import WEIGHTS

        graph = stores.graph
        if params.start and params.relations:
            found = traversal.traverse(graph, params.start, params.relations)
            return Finding(found, float(bool(found.paths)))
        if params.start:
            around = traversal.neighbourhood(graph, traversal.entities(graph, params.start))
            return Finding(around, WEIGHTS.neighbourhood)
        plan = planner.plan(stores, params.question or "")
        if plan.verdict and (answers := queries.run(graph, plan.verdict)):
            return Finding(answers, plan.verdict.strength if answers.paths else 0.0)
        if plan.between and (between := routes.routes(graph, *plan.between)):
            return Finding(between, WEIGHTS.route)
        around = traversal.neighbourhood(graph, plan.starts)
        return Finding(around, plan.strength if around.spokes else 0.0)

    def curate(self, found: Found, budget: int) -> Evidence:
        from sense_runtime.tools.knowledge_graph import curation, routes, traversal

        if isinstance(found, traversal.Answers):
            return curation.curate_answers(found, budget)
        if isinstance(found, routes.Routes):
            return curation.curate_routes(found, budget)
        return curation.curate_neighbourhood(found, budget)


def follow(graph: "Graph", start: str, relations: Sequence[str]) -> list[str]:
    """The name of every answer of a traversal, however many there are, in alphabetical order."""
    from sense_runtime.tools.knowledge_graph.traversal import every_answer

    return every_answer(graph, start, relations)
