"""The `ask` tool: routes a question to the data tools, and merges their evidence within one budget."""

from collections.abc import Mapping
from typing import Any

from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError
from sense_runtime.pack.base import Strict
from sense_runtime.routing.curator import Curated, curate
from sense_runtime.routing.evidence import Evidence, Renderer
from sense_runtime.routing.router import Router
from sense_runtime.text.budget import clip, count_tokens
from sense_runtime.tools.protocol import Question, Tool

_NOTHING = "Nothing relevant was found in this pack. Try other words, or call `describe` to see what it holds."
_NOT_ALL_SEARCHED = "No match, but not all of the pack was searched."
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

    def execute(self, stores: Stores, params: AskParams) -> Renderer:
        runs = self._router.dispatch(params.question)
        routes: dict[int, list[str]] = {}

        def render(budget: int) -> Evidence:
            nonlocal runs
            # The call's budget is the largest. Smaller ones keep its findings, so that both forms have their caveats.
            curated = curate(runs, budget, routes[max(routes)] if budget < max(routes, default=0) else None)
            if curated.failures and not curated.evidence:
                # A leader that ran alone can still fail as it shortens what it found.
                runs = self._router.run_remaining(params.question, runs, self._router.tools)
                curated = curate(runs, budget)
            routes[budget] = [*curated.evidence, *curated.failures]
            return _evidence(curated, [run.tool.name for run in runs], budget)

        return render

    def data_of(self, evidence: Evidence) -> Mapping[str, Any]:
        return {"context": evidence.text, "tokens": count_tokens(evidence.text), **evidence.data}


def _evidence(curated: Curated, ran: list[str], budget: int) -> Evidence:
    failures = [f"{name} failed: {cause}" for name, cause in curated.failures.items()]
    if failures and not (curated.evidence or curated.left_out):
        # "Nothing relevant" would be untrue of a store that could not be searched.
        raise SenseError(" ".join(failures))
    notes = [note for evidence in curated.evidence.values() for note in evidence.notes]
    if not curated.evidence:
        notes.append(_NO_ROOM if curated.left_out else _NOT_ALL_SEARCHED if curated.unsearched else _NOTHING)
    elif curated.left_out:
        notes.append(f"No room for what {' and '.join(curated.left_out)} found.")
    data = {
        "route": list(curated.evidence),
        "citations": [
            {"tool": name, "id": citation.id, "location": citation.location}
            for name, evidence in curated.evidence.items()
            for citation in evidence.citations
        ],
        "ran": ran,
        "failures": curated.failures,
    }
    text, parts = curated.text or clip(notes[0], budget), tuple(curated.evidence.items())
    return Evidence(text, data=data, notes=(*notes, *curated.unsearched, *failures), parts=parts)
