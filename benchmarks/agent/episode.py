"""Runs one model on one question: it calls tools until it submits its passages or runs out of turns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from benchmarks.agent.chat import Call, Outcome, ToolSpec
from benchmarks.agent.model import Model
from benchmarks.agent.toolbox import Toolbox
from benchmarks.metrics.ranking import distinct
from benchmarks.navigation.metrics import TOP
from sense_runtime.errors import suggest

# Without it, a turn limit would not limit the calls.
CALLS_PER_TURN = 5

SUBMIT = ToolSpec(
    "submit",
    "Give your result, and end the task.",
    {
        "type": "object",
        "properties": {
            "ids": {"type": "array", "items": {"type": "string"}, "description": "Passage ids, best first."}
        },
        "required": ["ids"],
    },
)

_TASK = (
    "Find the documents that bear on the user's question: those it names, those that answer it, and those that link "
    "its parts. Do not answer the question. Call `submit` with the ids of {top} passages from {top} different "
    "documents, best first; a hit shows its id in square brackets. You have {turns} turns, with up to {calls} tool "
    "calls in each, and `submit` must be called by the last."
)
_NO_CALL = "Call a tool, or call `submit`."
_LAST_TURN = "This is your last turn. Call `submit` now."


@dataclass
class Episode:
    documents: list[str] = field(default_factory=list)
    """What was submitted, best first."""
    outcomes: list[Outcome] = field(default_factory=list)
    turns: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def costs(self) -> dict[str, float]:
        return {
            "turns": self.turns,
            "tool calls": sum(outcome.call.tool != SUBMIT.name for outcome in self.outcomes),
            "failed calls": sum(outcome.is_error for outcome in self.outcomes),
            "input tokens": self.input_tokens,
            "output tokens": self.output_tokens,
        }


def play(model: Model, toolbox: Toolbox, question: str, turns: int, documents: Mapping[str, str]) -> Episode:
    """`documents` gives each passage id's document. Only ids count, as a model could recall a title unaided."""
    task = _TASK.format(top=TOP, turns=turns, calls=CALLS_PER_TURN)
    chat = model.chat(f"{task}\n\n{toolbox.instructions}", [*toolbox.tools, SUBMIT])
    episode, text = Episode(), question
    outcomes: list[Outcome] = []
    while episode.turns < turns:
        episode.turns += 1
        reply = chat.send(outcomes, f"{text}\n\n{_LAST_TURN}".strip() if episode.turns == turns else text)
        episode.input_tokens += reply.input_tokens
        episode.output_tokens += reply.output_tokens
        outcomes, text = [], "" if reply.calls else _NO_CALL
        for number, call in enumerate(reply.calls):
            if call.tool == SUBMIT.name:
                outcomes.append(_submit(call, episode, documents))
            else:
                outcomes.append(_run(call, number, toolbox))
            episode.outcomes.append(outcomes[-1])
            if call.tool == SUBMIT.name and not outcomes[-1].is_error:
                return episode
    return episode


def _run(call: Call, number: int, toolbox: Toolbox) -> Outcome:
    if call.tool not in (offered := [SUBMIT.name, *(tool.name for tool in toolbox.tools)]):
        return Outcome(call, f"There is no tool '{call.tool}'. {suggest(call.tool, offered)}", is_error=True)
    if call.arguments is None:
        return Outcome(call, "The arguments must be a JSON object.", is_error=True)
    if number >= CALLS_PER_TURN:
        return Outcome(call, f"Only {CALLS_PER_TURN} calls are run in a turn.", is_error=True)
    return toolbox.call(call)


def _submit(call: Call, episode: Episode, documents: Mapping[str, str]) -> Outcome:
    """Keep the valid ids of a list with mistakes, unless the model has a turn left and submits a better one."""
    given = (call.arguments or {}).get("ids")
    if not isinstance(given, list):
        return Outcome(call, 'submit takes {"ids": [...]}, a list of passage ids.', is_error=True)
    ids = [str(id_).strip("[] ") for id_ in given]
    episode.documents = distinct(documents[id_] for id_ in ids if id_ in documents)[:TOP]
    if unknown := [id_ for id_ in ids if id_ not in documents]:
        return Outcome(call, f"These are not passage ids: {', '.join(unknown[:TOP])}. Submit again.", is_error=True)
    return Outcome(call, "Submitted.")
