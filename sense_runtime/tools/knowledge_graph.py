"""The `knowledge_graph` tool. It imports the planner on first use, since that needs Arrow, NumPy and Kùzu."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Self

from pydantic import model_validator

from sense_runtime.artifacts.stores import Stores
from sense_runtime.graph import graph_of
from sense_runtime.pack.base import Strict
from sense_runtime.routing.evidence import Evidence, Finding, Renderer, Signal
from sense_runtime.tools.protocol import DataTool, Question

if TYPE_CHECKING:
    from sense_runtime.graph.answer import GraphResult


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


class KnowledgeGraph(DataTool[GraphParams, "GraphResult"]):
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
        return graph_of(stores).summary.edges > 0

    def bootstrap(self, stores: Stores) -> Iterator[str]:
        from sense_runtime.graph.planner.lexicon import lexicon

        return lexicon(stores)

    def to_params(self, question: str) -> GraphParams:
        return GraphParams(question=question)

    def run(self, stores: Stores, params: GraphParams) -> Finding["GraphResult"]:
        if params.question:
            stores.model_loader.loading(in_background=True)
        from sense_runtime.graph.answer import answer_question, follow_relations

        if params.start:
            return follow_relations(stores, params.start, params.relations)
        return answer_question(stores, params.question or "")

    def curate(self, found: "GraphResult", budget: int) -> Evidence:
        from sense_runtime.graph.rendering import render_result

        return render_result(found, budget)

    def execute(self, stores: Stores, params: GraphParams) -> Renderer:
        from sense_runtime.graph.answer import answer_call

        return partial(self.curate, answer_call(stores, params.question, params.start, params.relations))
