"""The `read` tool: a document, or a hit with its surroundings."""

import re
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic import Field, field_validator

from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError
from sense_runtime.pack.base import Strict
from sense_runtime.routing.evidence import Renderer
from sense_runtime.tools.protocol import Question, Tool

if TYPE_CHECKING:
    from sense_runtime.artifacts.documents import Passage, StoredDocument

_LOCATION = re.compile(r"(.+)(?::|, pages? |#page=)(\d+)(?:-(\d+))?")


class ReadParams(Strict):
    id: Question
    """A hit's id, a document's id, source:id, or a location such as 'guide.md:10-20' or 'guide.pdf, page 3'."""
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


class Read(Tool[ReadParams]):
    name = "read"
    description = "Read a hit with its surroundings, or a document, whole or by lines or pages."
    params = ReadParams

    def execute(self, stores: Stores, params: ReadParams) -> Renderer:
        from sense_runtime.routing.rendering.document import show_document

        document, passage, cited = _resolve(stores, params.id)
        return partial(show_document, params.id, document, passage, params.range or cited, params.offset)


def _resolve(stores: Stores, name: str) -> tuple["StoredDocument", "Passage | None", list[int] | None]:
    """Find the document, passage and range that `name` refers to. It may be an id in brackets, or a location."""
    from sense_runtime.retrieval.ingested import current_corpus

    corpus = current_corpus(stores)
    # A document's own id reads all of it, also where an ingested item's first passage has the same id.
    if (row := corpus.find(name.strip("[]"))) is not None:
        passage = corpus.passage(row)
        return corpus.document(row), None if passage.id == passage.document else passage, None
    try:
        return corpus.document(corpus.find_document(name)), None, None
    except SenseError:
        sources = stores.documents.documents["source"].unique().to_pylist()
        if not (match := _LOCATION.fullmatch(name)) or match[1] in sources:
            raise
    return corpus.document(corpus.find_document(match[1])), None, [int(match[2]), int(match[3] or match[2])]
