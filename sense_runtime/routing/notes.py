"""Appends a result's caveats to its text. If both do not fit the budget, the evidence is shortened."""

from collections.abc import Sequence
from dataclasses import replace

from sense_runtime.routing.evidence import Evidence, Renderer
from sense_runtime.text.budget import ELLIPSIS, clip, count_tokens

TRUNCATION_NOTE = "The rest is cut; raise `budget`."
# Notes are shortened only if together they would take more than this share of the budget.
_NOTES_SHARE = 0.5


def with_notes(render: Renderer, budget: int) -> Evidence:
    """The evidence within `budget`, followed by each of its notes that its text does not already hold."""
    room = budget
    while True:
        evidence = truncate(render(room), room)
        missing = [note for note in shorten_notes(evidence.notes, budget) if note.rstrip(ELLIPSIS) not in evidence.text]
        footer = "\n".join(["\n", *missing]) if missing else ""
        text = (evidence.text + footer).lstrip("\n")
        if count_tokens(text) <= budget or room == 1:
            return replace(evidence, text=clip(text, budget))
        room = max(1, min(room - 1, budget - count_tokens(footer)))


def truncate(evidence: Evidence, budget: int) -> Evidence:
    """Cut the text of a tool that overran its budget, as a plug-in may, and add a note that says so."""
    if count_tokens(evidence.text) <= budget:
        return evidence
    return replace(evidence, text=clip(evidence.text, budget), notes=(*evidence.notes, TRUNCATION_NOTE))


def shorten_notes(notes: Sequence[str], budget: int) -> list[str]:
    """Drop repeated notes and clip the rest, the longest first, so that every one keeps its opening words."""
    unique = list(dict.fromkeys(notes))
    remaining, clipped = int(budget * _NOTES_SHARE), {}
    for done, note in enumerate(sorted(unique, key=count_tokens)):
        clipped[note] = clip(note, remaining // (len(unique) - done))
        remaining -= count_tokens(clipped[note])
    return [clipped[note] for note in unique if clipped[note]]
