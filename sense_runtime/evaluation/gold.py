"""The model of gold.json: questions, and how to derive their answers at scoring time."""

import math
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from sense_runtime import plugins
from sense_runtime.errors import SenseError, suggest
from sense_runtime.pack.base import Spec, check_format_version
from sense_runtime.pack.loading import GOLD_FILE as GOLD_FILE
from sense_runtime.pack.loading import read_model

GOLD_FORMAT = 1


class QuestionReference(Spec):
    """For questions that may not be redistributed: a record or row of one of the pack's sources."""

    source: str
    """The source that holds the questions."""
    index: int = Field(ge=0)
    """The row or record, counting from 0. Its `question` is used, or else a record's text."""


class Traversal(Spec):
    start: str
    """The name of the entity to start from."""
    relations: list[str] = Field(min_length=1)
    """The relations to follow, in order. `~` before one follows it backwards."""


def _question_tag(question: Any) -> str:
    return "<reference>" if isinstance(question, dict | QuestionReference) else "<text>"


class Case(Spec):
    question: Annotated[
        Annotated[str, Field(min_length=1), Tag("<text>")] | Annotated[QuestionReference, Tag("<reference>")],
        Discriminator(_question_tag),
    ]
    """The question's text, or a reference to it."""
    tool: str | None = None
    """The tool whose evidence should come first."""
    sql: str | None = None
    """A reference query. Each distinct value of its result is a fact."""
    traversal: Traversal | None = None
    """A path through the graph. Each node that it reaches is a fact."""
    documents: list[str] = Field(default_factory=list)
    """Ids of documents, as `source:id` where two sources share one. Showing a passage of each is a fact."""
    facts: list[str | int | float] = Field(default_factory=list)
    """Text and numbers that the evidence must hold, spelt as the data spells them."""
    unanswerable: bool = False
    """The pack does not hold the answer, so a result whose status is `found` is a wrong answer."""

    @field_validator("tool")
    @classmethod
    def _known_tool(cls, tool: str | None) -> str | None:
        """Refuse an unknown tool, since a misspelt name would count as a routing error in every run."""
        if tool is not None and tool not in (known := plugins.installed("tools")):
            raise ValueError(f"there is no tool '{tool}'. {suggest(tool, known)}")
        return tool

    @field_validator("facts", mode="before")
    @classmethod
    def _plain_facts(cls, facts: Any) -> Any:
        """Refuse a blank fact, which every context would hold, and `true`, which pydantic would read as 1."""
        for fact in facts if isinstance(facts, list) else []:
            is_number = type(fact) is int or (type(fact) is float and math.isfinite(fact))
            if not (is_number or (isinstance(fact, str) and fact.strip())):
                raise ValueError("each fact must be a number, or text that is not blank")
        return facts

    @model_validator(mode="after")
    def _has_an_answer(self) -> Self:
        has_answer = bool(self.sql or self.traversal or self.documents or self.facts)
        if not (has_answer or self.unanswerable):
            raise ValueError("say what answers it, with 'sql', 'traversal', 'documents' or 'facts'")
        if self.unanswerable and (has_answer or self.tool):
            raise ValueError("an 'unanswerable' question has no 'tool', 'sql', 'traversal', 'documents' or 'facts'")
        return self


class Gold(Spec):
    format: int = Field(default=GOLD_FORMAT, ge=1)
    """The version of this file's format."""
    sets: dict[str, list[Case]]
    """Lists of cases by name, such as `gold` to tune on and `holdout` to check the result."""

    @model_validator(mode="before")
    @classmethod
    def _readable_format(cls, data: Any) -> Any:
        return check_format_version(data, GOLD_FORMAT)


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
