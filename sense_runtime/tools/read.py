"""The `read` tool: a document, or a hit with its surroundings."""

import json
import re
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic import Field, field_validator

from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError
from sense_runtime.pack.base import Strict
from sense_runtime.routing.evidence import Citation, Evidence, Renderer
from sense_runtime.text.budget import BYTES_PER_TOKEN, clip, count_tokens, counted
from sense_runtime.tools.protocol import Question, Tool

if TYPE_CHECKING:
    from sense_runtime.artifacts.documents import Passage, StoredDocument

_SURROUNDING_CHARS = 1_200
# A part ends between words unless that would leave less than this share of it.
_LEAST_PART_SHARE = 0.7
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
    def _as_in_a_location(cls, lines: Any) -> Any:
        if isinstance(lines, str | int) and (match := re.fullmatch(r"(\d+)(?:\s*[-:]\s*(\d+))?", str(lines).strip())):
            return [match[1], match[2] or match[1]]
        return lines


class Read(Tool[ReadParams]):
    name = "read"
    description = "Read a hit with its surroundings, or a document, whole or by lines or pages."
    params = ReadParams

    def execute(self, stores: Stores, params: ReadParams) -> Renderer:
        return partial(_show, params, *_find(stores, params.id))


def _show(
    params: ReadParams, document: "StoredDocument", passage: "Passage | None", cited: list[int] | None, budget: int
) -> Evidence:
    from sense_runtime.artifacts.documents import locate
    from sense_runtime.chunking.pages import page_label, page_starts

    text = document.text.rstrip()
    lines, pages = text.count("\n") + 1, [] if document.place else page_starts(text)

    def heading(where: str) -> str:
        size = counted(len(pages), "page") if pages else counted(lines, "line")
        return f"{document.title or document.id} ({where}, of {size})\n"

    longest = locate(document.file, f"pages {len(pages)}-{len(pages)}" if pages else document.place, lines - 1, lines)
    room = budget - count_tokens(heading(longest) + f"\n[{_continuation(len(text))}]")
    if wanted := params.range or cited:
        start, end = _span_of_pages(text, pages, *wanted) if pages else _span_of_lines(text, *wanted)
    elif passage and params.offset is None:
        start, end = _with_surroundings(text, passage.start, passage.end, room)
    else:
        start, end = 0, len(text)
    if params.offset is not None:
        if not start <= params.offset < end:
            raise SenseError(f"offset must be from {start} to {end - 1} here. Leave it out to start again.")
        start = params.offset

    shown = _part(text[start:end], room)
    reached = start + len(shown)
    truncated = reached < end
    first = text.count("\n", 0, start) + 1
    place = page_label(pages, start, reached) if pages else document.place
    location = locate(document.file, place, first, first + shown.count("\n"))
    shown = shown.replace("\f", "") if pages else shown
    notes = (_continuation(reached),) if truncated else ()
    rendered = heading(location) + shown + "".join(f"\n[{note}]" for note in notes)
    if truncated and not shown:
        notes = (rendered := "Raise budget to read this.",)
    data = {
        "id": params.id,
        "source": document.source,
        "document": document.id,
        "title": document.title or document.id,
        "text": shown,
        "location": location,
        "metadata": json.loads(document.metadata),
        "truncated": truncated,
        # An offset that had not moved would send a caller round for ever.
        "next_offset": reached if truncated and shown else None,
    }
    return Evidence(clip(rendered, budget), (Citation(params.id, location),), data, notes)


def _find(stores: Stores, name: str) -> tuple["StoredDocument", "Passage | None", list[int] | None]:
    """What `name` stands for. Agents also copy an id with its brackets, or a location with its lines."""
    from sense_runtime.retrieval.ingested import current_corpus

    space = current_corpus(stores)
    # A document's own id reads all of it, also where an ingested item's first passage has the same id.
    if (row := space.find(name.strip("[]"))) is not None:
        passage = space.passage(row)
        return space.document(row), None if passage.id == passage.document else passage, None
    try:
        return space.document(space.find_document(name)), None, None
    except SenseError:
        sources = stores.documents.documents["source"].unique().to_pylist()
        if not (match := _LOCATION.fullmatch(name)) or match[1] in sources:
            raise
    return space.document(space.find_document(match[1])), None, [int(match[2]), int(match[3] or match[2])]


def _part(text: str, budget: int) -> str:
    """The start of `text` within the budget. Unlike `clip` it drops nothing, so that parts join up exactly."""
    part = text.encode()[: max(0, budget) * BYTES_PER_TOKEN].decode(errors="ignore")
    space = max(part.rfind(" "), part.rfind("\n"))
    return part[:space] if len(part) < len(text) and space > len(part) * _LEAST_PART_SHARE else part


def _continuation(offset: int) -> str:
    return f"cut; go on with offset={offset}"


def _span_of_lines(text: str, first: int, last: int) -> tuple[int, int]:
    lines = text.split("\n")
    if not 1 <= first <= min(last, len(lines)):
        raise SenseError(f"range must be a first and a last line, in order, from 1 to {len(lines)}.")
    start = sum(len(line) + 1 for line in lines[: first - 1])
    return start, start + len("\n".join(lines[first - 1 : last]))


def _span_of_pages(text: str, starts: list[int], first: int, last: int) -> tuple[int, int]:
    if not 1 <= first <= min(last, len(starts)):
        raise SenseError(f"range must be a first and a last page, in order, from 1 to {len(starts)}.")
    return starts[first - 1], len(text[: starts[last]].rstrip()) if last < len(starts) else len(text)


def _with_surroundings(text: str, start: int, end: int, budget: int) -> tuple[int, int]:
    """Widen a span on both sides, to whole lines where it can, without letting it outgrow the budget."""
    reach = min(_SURROUNDING_CHARS, (budget - count_tokens(text[start:end])) * BYTES_PER_TOKEN // 2)
    while reach > 0:
        before, after = max(0, start - reach), min(len(text), end + reach)
        if before > 0 and (line := text.find("\n", before, start)) >= 0:
            before = line + 1
        if after < len(text) and (line := text.rfind("\n", end, after)) >= 0:
            after = line
        if count_tokens(text[before:after]) <= budget:
            return before, after
        reach //= 2
    return start, end
