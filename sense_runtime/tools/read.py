"""The `read` tool: a document, a section, or a hit with its surroundings."""

import re
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, field_validator, model_validator

from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError
from sense_runtime.pack.base import Strict
from sense_runtime.routing.evidence import Renderer
from sense_runtime.tools.protocol import Question, Tool

if TYPE_CHECKING:
    from sense_runtime.artifacts.documents import Passage
    from sense_runtime.retrieval.corpus import Corpus

_LOCATION = re.compile(r"(.+)(?::|, pages? |#page=)(\d+)(?:-(\d+))?")


class ReadParams(Strict):
    id: Question
    """A hit's id, a document's id, source:id, or a location such as 'guide.md:10-20' or 'guide.pdf, page 3'."""
    section: Question | None = None
    """A heading, or its #number in the outline."""
    range: list[int] | None = Field(default=None, min_length=2, max_length=2)
    """First and last line or, in a PDF, page."""
    offset: int | None = Field(default=None, ge=0)
    """Where to go on, as given by a result that was cut."""

    @field_validator("range", mode="before")
    @classmethod
    def _parse_range(cls, lines: Any) -> Any:
        if isinstance(lines, str | int) and (match := re.fullmatch(r"(\d+)(?:\s*[-:]\s*(\d+))?", str(lines).strip())):
            return [match[1], match[2] or match[1]]
        return lines

    @model_validator(mode="after")
    def _one_part(self) -> Self:
        if self.section and self.range:
            raise ValueError("give only one of section and range")
        return self


class Read(Tool[ReadParams]):
    name = "read"
    description = "Read a hit with its surroundings, or a document, whole or by section, lines or pages."
    params = ReadParams

    def execute(self, stores: Stores, params: ReadParams) -> Renderer:
        from sense_runtime.retrieval.contents import find_section, table_of_contents
        from sense_runtime.retrieval.ingested import current_corpus
        from sense_runtime.routing.rendering.document import show_document

        corpus = current_corpus(stores)
        row, hit, cited = resolve_document(corpus, params.id)
        document, section = corpus.document(row), None
        if params.section:
            section = find_section(document, table_of_contents(corpus, row), params.section, hit)
        return partial(show_document, params.id, document, hit, section or params.range or cited, params.offset)


def resolve_document(corpus: "Corpus", name: str) -> tuple[int, "Passage | None", list[int] | None]:
    """Find a row of the document that `name` refers to, and any hit or range. It may be an id or a location."""
    # A document's own id reads all of it, also where an ingested item's first passage has the same id.
    if (row := corpus.find(name.strip("[]"))) is not None:
        passage = corpus.passage(row)
        return row, None if passage.id == passage.document else passage, None
    try:
        return corpus.find_document(name), None, None
    except SenseError:
        sources = corpus.segments[0].documents.documents["source"].unique().to_pylist()
        if not (match := _LOCATION.fullmatch(name)) or match[1] in sources:
            raise
    return corpus.find_document(match[1]), None, [int(match[2]), int(match[3] or match[2])]
