"""The `nl2sql` tool. The planner is imported on first use, so that a server lists its tools at once."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from sense_runtime.artifacts.stores import Stores
from sense_runtime.pack.base import Strict
from sense_runtime.routing.evidence import Evidence, Finding, Renderer, Signal
from sense_runtime.tools.protocol import DataTool, Question

if TYPE_CHECKING:
    from sense_runtime.sql.english.outcome import Answer


class Nl2SqlParams(Strict):
    question: Question
    """A question about the tables, in plain words."""


class Nl2Sql(DataTool[Nl2SqlParams, "Answer"]):
    name = "nl2sql"
    description = (
        "Answer a question from the pack's tables: lists, counts, totals and rankings. Returns the SQL and its rows "
        "when sure, and always the relevant tables, joins and stored spellings, from which to write a query for `sql`."
    )
    params = Nl2SqlParams
    # Counting and adding up are what only tables do. Documents and graphs are ranked, compared and listed too.
    signals = (Signal("count", 2), Signal("aggregate", 2), Signal("rank", 1), Signal("compare", 1), Signal("list", 0.5))
    needs_own_words = True

    def available(self, stores: Stores) -> bool:
        return bool(stores.catalog.tables)

    def bootstrap(self, stores: Stores) -> Iterable[str]:
        from sense_runtime.sql.english.routing_words import routing_words

        return routing_words(stores)

    def to_params(self, question: str) -> Nl2SqlParams:
        return Nl2SqlParams(question=question)

    def run(self, stores: Stores, params: Nl2SqlParams) -> Finding["Answer"]:
        return _answer(stores, params.question, routed=True)

    def curate(self, found: "Answer", budget: int) -> Evidence:
        return found.show(budget, with_schema=False)

    def execute(self, stores: Stores, params: Nl2SqlParams) -> Renderer:
        return partial(_answer(stores, params.question, routed=False).found.show, with_schema=True)


def _answer(stores: Stores, question: str, routed: bool) -> Finding["Answer"]:
    stores.database.start()
    from sense_runtime.sql.english.answer import answer

    return answer(stores, question, routed)
