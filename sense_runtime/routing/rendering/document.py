"""Renders part of a document within a token budget: a section, lines or pages, or a passage in its context."""

import json

from sense_runtime.artifacts.documents import Passage, StoredDocument, format_location
from sense_runtime.chunking.pages import page_label, page_starts
from sense_runtime.errors import SenseError
from sense_runtime.retrieval.contents import Entry
from sense_runtime.routing.evidence import Citation, Evidence
from sense_runtime.text.budget import BYTES_PER_TOKEN, clip, count_tokens, counted

_SURROUNDING_CHARS = 1_200
# A cut falls between words, unless that would keep less than this share of the text that fits.
_MIN_PART_SHARE = 0.7


def show_document(
    name: str,
    document: StoredDocument,
    passage: Passage | None,
    wanted: Entry | list[int] | None,
    offset: int | None,
    budget: int,
) -> Evidence:
    """Show the `wanted` section, lines or pages, or else the passage, or else all. `offset` resumes a cut result."""
    text = document.text.rstrip()
    lines, pages = text.count("\n") + 1, [] if document.place else page_starts(text)

    def heading(where: str) -> str:
        size = counted(len(pages), "page") if pages else counted(lines, "line")
        return f"{document.title or document.id} ({where}, of {size})\n"

    last_pages = f"pages {len(pages)}-{len(pages)}" if pages else document.place
    longest = format_location(document.file, last_pages, lines - 1, lines)
    room = budget - count_tokens(heading(longest) + f"\n[{_continuation(len(text))}]")
    if isinstance(wanted, Entry):
        start, end = wanted.start, wanted.end
    elif wanted:
        start, end = _span_of_pages(text, pages, *wanted) if pages else _span_of_lines(text, *wanted)
    elif passage and offset is None:
        start, end = _with_surroundings(text, passage.start, passage.end, room)
    else:
        start, end = 0, len(text)
    if offset is not None:
        if not start <= offset < end:
            raise SenseError(f"offset must be from {start} to {end - 1} here. Leave it out to start again.")
        start = offset

    shown = _prefix(text[start:end], room)
    shown_end = start + len(shown)
    truncated = shown_end < end
    first = text.count("\n", 0, start) + 1
    place = page_label(pages, start, shown_end) if pages else document.place
    location = format_location(document.file, place, first, first + shown.count("\n"))
    shown = shown.replace("\f", "") if pages else shown
    notes = (_continuation(shown_end),) if truncated else ()
    rendered = heading(location) + shown + "".join(f"\n[{note}]" for note in notes)
    if truncated and not shown:
        notes = (rendered := "Raise budget to read this.",)
    data = {
        "id": name,
        "source": document.source,
        "document": document.id,
        "title": document.title or document.id,
        "text": shown,
        "location": location,
        "metadata": json.loads(document.metadata),
        "truncated": truncated,
        # An offset that had not moved would send a caller round for ever.
        "next_offset": shown_end if truncated and shown else None,
    }
    return Evidence(clip(rendered, budget), (Citation(name, location),), data, notes)


def _prefix(text: str, budget: int) -> str:
    """The start of `text` within the budget. Unlike `clip` it drops nothing, so that parts join up exactly."""
    part = text.encode()[: max(0, budget) * BYTES_PER_TOKEN].decode(errors="ignore")
    space = max(part.rfind(" "), part.rfind("\n"))
    return part[:space] if len(part) < len(text) and space > len(part) * _MIN_PART_SHARE else part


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
    margin = min(_SURROUNDING_CHARS, (budget - count_tokens(text[start:end])) * BYTES_PER_TOKEN // 2)
    while margin > 0:
        before, after = max(0, start - margin), min(len(text), end + margin)
        if before > 0 and (line := text.find("\n", before, start)) >= 0:
            before = line + 1
        if after < len(text) and (line := text.rfind("\n", end, after)) >= 0:
            after = line
        if count_tokens(text[before:after]) <= budget:
            return before, after
        margin //= 2
    return start, end
