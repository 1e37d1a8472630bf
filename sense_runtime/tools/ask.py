"""The `ask` tool: routes a question to the data tools, and merges their evidence within one budget."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError
from sense_runtime.pack.base import Strict
from sense_runtime.routing.curator import Curated, curate
from sense_runtime.routing.evidence import Evidence, Renderer, Status
from sense_runtime.routing.parts import split_question
from sense_runtime.routing.router import Router, ToolRun
from sense_runtime.text.budget import clip, count_tokens
from sense_runtime.tools.protocol import Question, Tool

_NOTHING = "Nothing relevant was found in this pack. Try other words, or call `describe` to see what it holds."
_NOT_ALL_SEARCHED = "No match, but not all of the pack was searched."
_NO_ROOM = "What was found does not fit. Raise `budget`."
_UNSURE = "This is related, but may not answer the question."
# With less than this for each, a question's parts are not shown apart.
_MIN_PART_TOKENS = 60
_PART_HEADING_TOKENS = 25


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
        parts = split_question(params.question)
        if len(parts) == 1:
            return _Inquiry(self._router, params.question).render
        # Only these could answer it whole, which spares most questions of several parts a search as a whole.
        computing = [tool for tool in self._router.tools if tool.needs_own_words]
        if _is_computed(runs := self._router.run_remaining(params.question, [], computing)):
            whole = _Inquiry(self._router, params.question, runs)
            if _is_computed(whole.runs):
                return whole.render
        return partial(_render_parts, [_Inquiry(self._router, part) for part in parts])

    def data_of(self, evidence: Evidence) -> Mapping[str, Any]:
        return {"context": evidence.text, "tokens": count_tokens(evidence.text), **evidence.data}


def _is_computed(runs: Sequence[ToolRun]) -> bool:
    """Whether a tool that accounts for every word has answered, as one query may answer both parts."""
    return any(run.tool.needs_own_words and run.status == "found" for run in runs)


class _Inquiry:
    """One question, and what the tools found for it."""

    def __init__(self, router: Router, question: str, made: Sequence[ToolRun] = ()) -> None:
        self._router, self.question = router, question
        self._routes: dict[int, list[str]] = {}
        self.runs = router.dispatch(question, made)

    def render(self, budget: int) -> Evidence:
        # The call's budget is the largest. Smaller ones keep its findings, so that both forms have their caveats.
        routes = self._routes
        curated = curate(self.runs, budget, routes[max(routes)] if budget < max(routes, default=0) else None)
        if curated.failures and not curated.evidence:
            # A leader that ran alone can still fail as it shortens what it found.
            self.runs = self._router.run_remaining(self.question, self.runs, self._router.tools)
            curated = curate(self.runs, budget)
        routes[budget] = [*curated.evidence, *curated.failures]
        return _evidence(curated, [run.tool.name for run in self.runs], budget)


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
    if curated.status == "partial" and not notes:
        notes.append(_UNSURE)
    data = {
        "status": curated.status,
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
    return Evidence(text, data=data, notes=(*notes, *curated.absent, *curated.unsearched, *failures), parts=parts)


def _render_parts(inquiries: Sequence[_Inquiry], budget: int) -> Evidence:
    """Each part under its own question. They start with equal shares, and the longest then takes what is left."""
    count = max(1, min(len(inquiries), budget // _MIN_PART_TOKENS))
    headings = [f"Q: {clip(one.question, _PART_HEADING_TOKENS)}\n" * (count > 1) for one in inquiries[:count]]
    room = budget - sum(count_tokens(heading + "\n\n") for heading in headings if heading)
    shown = [one.render(room // count) for one in inquiries[:count]]
    longest = max(range(count), key=lambda at: count_tokens(shown[at].text))
    others = sum(count_tokens(one.text) for at, one in enumerate(shown) if at != longest)
    shown[longest] = inquiries[longest].render(room - others)
    statuses = {one.data["status"] for one in shown}
    status: Status = statuses.pop() if len(statuses) == 1 and count == len(inquiries) else "partial"
    notes = [
        f"Nothing relevant was found for: {inquiry.question}" if note == _NOTHING else note
        for inquiry, one in zip(inquiries, shown, strict=False)
        for note in one.notes
    ]
    notes += [f"No room for: {one.question}" for one in inquiries[count:]]
    data = {
        "status": status,
        "route": list(dict.fromkeys(tool for one in shown for tool in one.data["route"])),
        "citations": list({tuple(cited.values()): cited for one in shown for cited in one.data["citations"]}.values()),
        "ran": list(dict.fromkeys(tool for one in shown for tool in one.data["ran"])),
        "failures": {tool: cause for one in shown for tool, cause in one.data["failures"].items()},
    }
    text = "\n\n".join(heading + one.text for heading, one in zip(headings, shown, strict=True))
    return Evidence(text, data=data, notes=tuple(notes), parts=tuple(part for one in shown for part in one.parts))
