"""The model of gold.json: questions, and how to derive their answers at scoring time."""

import math
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from sense_runtime import plugins
from sense_runtime.errors import SenseError, suggest
from sense_runtime.pack.base import Spec, of_known_format
from sense_runtime.pack.loading import read_model

GOLD_FILE = "gold.json"
GOLD_FORMAT = 1


class QuestionReference(Spec):
    """For questions that may not be redistributed: a record or row of one of the pack's sources."""

    source: str
    index: int = Field(ge=0)


class Traversal(Spec):
    start: str
    relations: list[str] = Field(min_length=1)
    """`~` before a relation follows it backwards."""


def _question_tag(question: Any) -> str:
    return "<reference>" if isinstance(question, dict | QuestionReference) else "<text>"


class Case(Spec):
    question: Annotated[
        Annotated[str, Field(min_length=1), Tag("<text>")] | Annotated[QuestionReference, Tag("<reference>")],
        Discriminator(_question_tag),
    ]
    tool: str | None = None
    """The tool whose evidence should come first."""
    sql: str | None = None
    """A reference query. Each value of its result is a fact."""
    traversal: Traversal | None = None
    """Each node that it reaches is a fact."""
    documents: list[str] = Field(default_factory=list)
    """Ids of documents. Showing a passage of each is a fact."""
    facts: list[str | int | float] = Field(default_factory=list)

    @field_validator("tool")
    @classmethod
    def _known_tool(cls, tool: str | None) -> str | None:
        """A misspelt name would count as a routing error in every run."""
        if tool is not None and tool not in (known := plugins.installed("tools")):
            raise ValueError(f"there is no tool '{tool}'. {suggest(tool, known)}")
        return tool

    @field_validator("facts", mode="before")
    @classmethod
    def _plain_facts(cls, facts: Any) -> Any:
        """Every context holds a blank, and pydantic would read `true` as the number 1."""
        for fact in facts if isinstance(facts, list) else []:
            is_number = type(fact) is int or (type(fact) is float and math.isfinite(fact))
            if not (is_number or (isinstance(fact, str) and fact.strip())):
                raise ValueError("each fact must be a number, or text that is not blank")
        return facts

    @model_validator(mode="after")
    def _has_an_answer(self) -> Self:
        if not (self.sql or self.traversal or self.documents or self.facts):
            raise ValueError("say what answers it, with 'sql', 'traversal', 'documents' or 'facts'")
        return self


class Gold(Spec):
    format: int = Field(default=GOLD_FORMAT, ge=1)
    sets: dict[str, list[Case]]

    @model_validator(mode="before")
    @classmethod
    def _readable_format(cls, data: Any) -> Any:
        return of_known_format(data, GOLD_FORMAT)


def load_cases(pack_folder: Path, name: str) -> list[Case]:
    path = pack_folder / GOLD_FILE
    if not path.is_file():
        example = '{"sets": {"gold": [{"question": "…", "facts": ["…"]}]}}'
        raise SenseError(f"There is no {path} to score against. Write one like {example}.")
    sets = read_model(path, Gold).sets
    if name not in sets:
        raise SenseError(f"{path} has no set '{name}'. {suggest(name, sets)}")
    if not sets[name]:
        raise SenseError(f"The set '{name}' in {path} has no cases. Add some.")
    return sets[name]
