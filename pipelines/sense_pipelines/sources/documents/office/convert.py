"""Converts a file with anydoc, and writes its model of the document as Markdown."""

from collections.abc import Callable, Iterable, Iterator, Mapping

import anydoc

from sense_pipelines.sources.decoding import UnreadableFile
from sense_pipelines.sources.documents.blocks import (
    BULLET,
    Block,
    Code,
    Heading,
    Item,
    Paragraph,
    flatten,
    footnote,
    titled,
    write,
)
from sense_pipelines.sources.documents.formats import OfficeFormat
from sense_pipelines.sources.documents.grids import Cell, table_blocks
from sense_pipelines.sources.documents.inline import CHECKED, UNCHECKED, Look, mark
from sense_pipelines.sources.documents.markdown import Converted, join_blocks, one_line
from sense_pipelines.sources.documents.numerals import numeral
from sense_pipelines.sources.documents.office import doc, odf, ppt, pptx, rtf
from sense_pipelines.sources.documents.office.prepared import DAMAGED, SLIDE_START
from sense_pipelines.sources.isolation import quota
from sense_runtime.chunking.pages import page_mark

_PREPARE = {
    "doc": doc.prepare,
    "odp": odf.prepare,
    "odt": odf.prepare,
    "ppt": ppt.prepare,
    "pptx": pptx.prepare,
    "rtf": rtf.prepare,
}
_SLIDES = ("odp", "ppt", "pptx")


def convert_office(kind: OfficeFormat, data: bytes, note: Callable[[str], None]) -> Converted:
    prepared = _PREPARE[kind](data, note)
    try:
        document = anydoc.to_document(prepared.data, kind)
    except anydoc.EncryptedError:
        raise UnreadableFile("it has a password; save it without one") from None
    except anydoc.ResourceLimitError as error:
        raise UnreadableFile(f"it is too costly to read ({error.limit})") from None
    except anydoc.UnsupportedError as error:
        raise UnreadableFile(f"it is in a form that is not read ({error}); save it in a newer format") from None
    except anydoc.ConvertError:
        raise UnreadableFile(DAMAGED) from None
    blocks = _BlockReader(prepared.stand_ins, is_slides=kind in _SLIDES).document(document)
    return _slides(blocks, prepared.title) if kind in _SLIDES else titled(blocks, prepared.title)


def _slides(blocks: Iterable[Block], stated_title: str) -> Converted:
    """Each slide is a page. The first one's title is the deck's, since the stated one is often a template's."""
    slides: list[list[Block]] = [[]]
    for block in blocks:
        if isinstance(block, Heading | Paragraph | Item) and block.text == SLIDE_START:
            slides.append([])
        else:
            slides[-1].append(block)
    first = next(filter(None, slides), [])
    title = one_line(next((block.text for block in first if isinstance(block, Heading)), stated_title))
    pages = (part for number, slide in enumerate(slides[1:], 1) for part in (page_mark(number), write(slide)))
    return Converted(join_blocks([write(slides[0]), *pages]), title)


class _BlockReader:
    def __init__(self, stand_ins: Mapping[int, str], *, is_slides: bool) -> None:
        self._stand_ins, self._is_slides = stand_ins, is_slides
        self._note_numbers: dict[str, int] = {}

    def document(self, document: anydoc.Document) -> list[Block]:
        blocks = list(self._blocks(document.blocks))
        notes = {note.id: note for note in document.notes}
        for name, number in list(self._note_numbers.items()):
            blocks.append(footnote(str(number), self._blocks(notes[name].blocks if name in notes else [])))
        return blocks

    def _blocks(self, blocks: Iterable[anydoc.Block], depth: int = 0) -> Iterator[Block]:
        for block in blocks:
            if listed := block.list:
                yield from self._list(listed, depth)
            elif table := block.table:
                yield from self._table(table)
            elif block.kind == "block_quote" and self._is_slides:
                notes = flatten(self._blocks(block.blocks or [])).removesuffix("*")  # The slide's number, in PPT.
                yield Paragraph(notes.strip() and f"Notes: {notes}")
            elif block.kind == "block_quote":
                yield from self._blocks(block.blocks or [], depth)
            elif block.kind == "code_block":
                yield Code((block.text or "").translate(self._stand_ins))
            elif (text := self._text(block.content or []) or block.text or "").strip():
                quota.credit(len(text))
                yield Heading(block.level or 1, text) if block.kind == "heading" else Paragraph(text)

    def _list(self, listed: anydoc.List, depth: int) -> Iterator[Block]:
        style = listed.marker.replace("_", "-")
        for number, item in enumerate(listed.items, listed.start):
            marker = BULLET if style == "bullet" else item.marker_label or f"{numeral(number, style)}."
            match list(self._blocks(item.blocks, depth + 1)):
                case [Paragraph(text), *rest]:
                    yield from (Item(marker, depth, text), *rest)
                case [Heading(level, text), *rest] if marker != BULLET:
                    yield from (Heading(level, f"{marker} {text}"), *rest)
                case rest:
                    yield from rest

    def _table(self, table: anydoc.Table) -> list[Block]:
        origins = ([cell for slot in row if (cell := slot.cell)] for row in table.grid)
        rows = [[Cell(list(self._blocks(one.blocks)), one.col_span, one.row_span) for one in row] for row in origins]
        return table_blocks(rows, table.header_rows)

    def _text(self, inlines: Iterable[anydoc.Inline]) -> str:
        return "".join(map(self._inline, inlines))

    def _inline(self, inline: anydoc.Inline) -> str:
        match inline.kind:
            case "text":
                is_struck = inline.style is not None and inline.style.strike
                return mark((inline.text or "").translate(self._stand_ins), Look(struck=is_struck))
            case "math":
                return f"${inline.text}$"
            case "note_ref":
                return f"[^{self._note_numbers.setdefault(inline.note_id or '', len(self._note_numbers) + 1)}]"
            case "checkbox":
                return f"{CHECKED if inline.checked else UNCHECKED} "
        return "\n" if inline.kind == "line_break" else self._text(inline.content or [])
