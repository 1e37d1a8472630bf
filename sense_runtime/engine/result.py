"""The result of a tool call, and its rendering within a token budget."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from sense_runtime.routing.evidence import Evidence, Renderer
from sense_runtime.routing.notes import truncate, with_notes
from sense_runtime.tools.protocol import Tool


@dataclass(frozen=True)
class Result:
    text: str
    """For a model or a person, within the budget."""
    data: dict[str, Any]
    """The same evidence as JSON values, with its `notes` and the `build` id."""


class Reply:
    """What a tool found. It can be rendered for its budget or a smaller one while its build is leased."""

    def __init__(self, tool: Tool[Any], render: Renderer, budget: int, build: str) -> None:
        self.budget = budget
        self.build = build
        self._tool = tool
        self._render = cache(render)

    def evidence(self) -> Evidence:
        return with_notes(self._render, self.budget)

    def result(self) -> Result:
        evidence = self.evidence()
        return Result(evidence.text, self._data(evidence))

    def data_within(self, budget: int) -> dict[str, Any]:
        evidence = self._render(budget)
        if evidence.compact and budget < self.budget:
            evidence = evidence.compact
        return self._data(truncate(evidence, budget))

    def _data(self, evidence: Evidence) -> dict[str, Any]:
        return {**self._tool.data_of(evidence), "notes": list(dict.fromkeys(evidence.notes)), "build": self.build}
