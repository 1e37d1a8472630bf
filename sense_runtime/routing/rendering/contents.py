"""Renders a list of documents, or one document's outline, within a token budget."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import pyarrow as pa

from sense_runtime.artifacts.documents import StoredDocument
from sense_runtime.chunking.pages import page_label, page_starts
from sense_runtime.errors import SenseError
from sense_runtime.retrieval.contents import Entry
from sense_runtime.routing.evidence import Evidence, Renderer
from sense_runtime.text.budget import clip, count_tokens, counted, max_that_fit

_HEADING_TOKENS = 30

# A line of text, and its JSON value.
_Item = tuple[str, dict[str, Any]]


def documents_renderer(documents: pa.Table, offset: int) -> Renderer:
    """Each document is named as `read` takes it, with its source where the list has several."""
    has_sources = len(documents["source"].unique()) > 1

    @cache
    def item(number: int) -> _Item:
        [row] = documents.slice(number, 1).to_pylist()
        name = f"{row['source']}:{row['id']}" if has_sources else row["id"]
        title = f": {clip(row['title'], _HEADING_TOKENS)}" if row["title"] else ""
        return f"{name}{title} ({counted(row['tokens'], 'token')})", row

    total = len(documents)
    heading = f"{counted(total, 'document')}:" if total else "No document matches. Give * to list them all."
    return partial(_show_page, heading, "document", item, total, offset, {"total": total})


def _show_page(
    heading: str, noun: str, item: Callable[[int], _Item], total: int, offset: int, data: dict[str, Any], budget: int
) -> Evidence:
    """Show as many of the `total` items from `offset` on as fit, and say where to go on."""
    if offset and offset >= total:
        raise SenseError(f"offset must be less than the {counted(total, noun)} here. Leave it out to start again.")
    # No line is shorter than a token.
    items = [item(number) for number in range(offset, min(total, offset + budget))]

    def notes(count: int) -> tuple[str, ...]:
        if not (rest := total - offset - count):
            return ()
        remedy = f"go on with offset={offset + count}" if count else "raise budget"
        return (f"{rest:,} of {counted(total, noun)} left out; {remedy}",)

    def render(count: int) -> str:
        return "\n".join([heading, *(line for line, _ in items[:count]), *(f"[{note}]" for note in notes(count))])

    shown = max_that_fit(len(items), render, budget)
    truncated = offset + shown < total
    data = data | {f"{noun}s": [value for _, value in items[:shown]], "truncated": truncated}
    data["next_offset"] = offset + shown if truncated and shown else None
    return Evidence(clip(render(shown), budget), data=data, notes=notes(shown))


def outline_renderer(
    document: StoredDocument, entries: Sequence[Entry], within: Entry | None, offset: int | None
) -> Renderer:
    """Show as many whole levels as fit. Where even the first does not, it is shown a page at a time."""
    text = document.text.rstrip()
    pages = [] if document.place else page_starts(text)
    line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
    size = counted(len(pages), "page") if pages else counted(len(line_starts), "line")
    title = document.title or document.id
    heading = f"{clip(title, _HEADING_TOKENS)} ({document.id}, {size}, {counted(count_tokens(text), 'token')})"
    data = {"source": document.source, "document": document.id, "title": title, "tokens": count_tokens(text)}
    if within:
        entries = entries[within.number - 1 : within.number + within.subsections]
    heading += ". Sections, for `read`:" if entries else " has no headings. `read` gives it whole, or by range."
    top = len(entries[0].path) if entries else 0
    # A heading that stands over all the others is no level to choose from.
    lone = next((number for number, entry in enumerate(entries) if entry.subsections < len(entries) - number - 1), None)
    first_level = len(entries[-1 if lone is None else lone].path) if entries else 0

    @cache
    def item(entry: Entry, is_folded: bool) -> _Item:
        first, last = (bisect_right(line_starts, at) for at in (entry.start, entry.end - 1))
        lines = f"line {first}" if first == last else f"lines {first}-{last}"
        place = page_label(pages, entry.start, entry.end) if pages else lines
        name, tokens = clip(entry.path[-1], _HEADING_TOKENS), count_tokens(text[entry.start : entry.end])
        folded = {"subsections": entry.subsections} if is_folded else {}
        details = [place, counted(tokens, "token"), *(counted(count, "subsection") for count in folded.values())]
        value = {"section": f"#{entry.number}", "heading": name, "level": len(entry.path), "location": place}
        line = f"{' ' * (len(entry.path) - top)}#{entry.number} {name} ({', '.join(details)})"
        return line, value | {"tokens": tokens} | folded

    def to_level(level: int, budget: int) -> Evidence:
        kept = [entry for entry in entries if len(entry.path) <= level]
        deeper = len(entries) - len(kept)
        notes = (f"{counted(deeper, 'subsection')} left out; give a section to see its own",) if deeper else ()
        footer = "".join(f"\n[{note}]" for note in notes)

        def nth(number: int) -> _Item:
            return item(kept[number], len(kept[number].path) == level and kept[number].subsections > 0)

        page = _show_page(heading, "section", nth, len(kept), offset or 0, data, max(1, budget - count_tokens(footer)))
        return replace(page, text=clip(page.text + footer, budget), notes=(*page.notes, *notes))

    def render(budget: int) -> Evidence:
        deepest = max((len(entry.path) for entry in entries), default=0)
        deeper = (to_level(level, budget) for level in range(first_level if offset else deepest, first_level, -1))
        shown = next((page for page in deeper if not page.data["truncated"]), None) or to_level(first_level, budget)
        return replace(shown, data={**shown.data, "truncated": bool(shown.notes)})

    return render
