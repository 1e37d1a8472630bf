"""The `ask` tool: routes a question, and curates what is found."""

from sense_runtime.errors import SenseError
from sense_runtime.pack.base import Strict
from sense_runtime.routing.curator import curate
from sense_runtime.routing.protocol import Evidence, Question, Tool
from sense_runtime.routing.router import Router
from sense_runtime.stores import Stores
from sense_runtime.text.budget import clip, count_tokens

_NOTHING = "Nothing relevant was found in this pack. Try other words, or call `describe` to see what it holds."
_NO_ROOM = "What was found does not fit. Raise `budget`."


class AskParams(Strict):
    question: Question


class Ask(Tool[AskParams]):
    name = "ask"
    description = (
        "Start here. Sends a question to the tables, documents and graph that can answer it, "
        "and returns cited evidence: rows with their SQL, passages and paths."
    )
    params = AskParams

    def __init__(self, router: Router) -> None:
        self._router = router

    def call(self, stores: Stores, params: AskParams, budget: int) -> Evidence:
        outcomes = self._router.dispatch(params.question)
        curated = curate(outcomes, budget)
        if curated.failures and not curated.evidence:
            # A leader that ran alone can still fail as it shortens what it found.
            outcomes = self._router.run_others(params.question, outcomes, self._router.tools)
            curated = curate(outcomes, budget)
        failures = " ".join(f"{name} failed: {cause}" for name, cause in curated.failures.items())
        if failures and not curated.evidence:
            # "Nothing relevant" would be untrue of a store that could not be searched.
            raise SenseError(failures)
        context = curated.text or clip(_NO_ROOM if curated.found_any else _NOTHING, budget)
        if failures:
            note = clip(f"\n\n{failures}", budget // 4)
            curated = curate(outcomes, budget - count_tokens(note))
            context = curated.text + note
        data = {
            "context": context,
            "tokens": count_tokens(context),
            "route": list(curated.evidence),
            "citations": [
                {"tool": name, "id": citation.id, "location": citation.location}
                for name, evidence in curated.evidence.items()
                for citation in evidence.citations
            ],
            "ran": [outcome.tool.name for outcome in outcomes],
            "failures": curated.failures,
        }
        return Evidence(context, data=data)
