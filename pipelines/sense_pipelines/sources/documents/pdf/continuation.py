"""Gives a table that goes on over a page its caption and header again, so that each page can be read alone."""

from collections.abc import Container, Iterator, Sequence

from sense_pipelines.sources.documents.pdf.grid import Table
from sense_pipelines.sources.documents.pdf.header import Column
from sense_pipelines.sources.documents.pdf.paragraphs import Paragraph
from sense_runtime.chunking.captions import MAX_CAPTION_PARAGRAPHS, caption_start

# Such as a footnote, or the words "continued on the next page".
_MAX_NOTES = 2
_NOTE_CHARS = 60

_Blocks = Sequence[Paragraph | Table]


def continue_tables(pages: Sequence[_Blocks], headings: Container[Paragraph]) -> Iterator[list[str]]:
    """Sets the header of each table that continues one. Yields for each page the caption to repeat at its top."""
    last: Table | None = None
    caption: list[str] = []
    for blocks in pages:
        places = [place for place, block in enumerate(blocks) if isinstance(block, Table)]
        tables = [block for block in blocks if isinstance(block, Table)]
        follows = bool(tables) and _are_notes(blocks[: places[0]], tables[0], headings)
        continues = follows and last is not None and _take_header(last, tables[0])
        yield caption if continues and not any(line in _texts(blocks[: places[0]]) for line in caption) else []
        if tables and not (continues and len(tables) == 1):
            caption = _caption(blocks[: places[-1]], headings)
        last = tables[-1] if tables and _are_notes(blocks[places[-1] + 1 :], tables[-1], headings) else None


def _texts(blocks: _Blocks) -> str:
    return " ".join(block.text for block in blocks if isinstance(block, Paragraph))


def _are_notes(blocks: _Blocks, table: Table, headings: Container[Paragraph]) -> bool:
    notes = [block for block in blocks if isinstance(block, Paragraph) and block not in headings]
    is_minor = (len(note.text) <= _NOTE_CHARS or note.size < 0.95 * table.size for note in notes)
    return len(notes) == len(blocks) <= _MAX_NOTES and all(is_minor) and not _texts(notes).endswith(":")


def _caption(above: _Blocks, headings: Container[Paragraph]) -> list[str]:
    caption: list[str] = []
    for block in reversed(above[-MAX_CAPTION_PARAGRAPHS:]):
        if isinstance(block, Table) or block in headings or (start := caption_start(block.text)) is None:
            break
        caption.insert(0, block.text[start:])
        if start:
            break
    return caption


def _take_header(above: Table, table: Table) -> bool:
    """Whether it is the rest of the table above. If it has no header of its own, it gets that table's."""
    if not above.header or table.header == above.header:
        return bool(above.header)
    if table.is_header_marked or (places := _places(above.columns, table.columns)) is None:
        return False
    rows = [table.header, *table.rows] if table.header else table.rows
    cells = (dict(zip(places, row, strict=True)) for row in rows)
    table.rows = [[row.get(number, "") for number in range(len(above.columns))] for row in cells]
    table.header, table.columns = above.header, above.columns
    return True


def _places(above: Sequence[Column], columns: Sequence[Column]) -> list[int] | None:
    """The column above that each stands under, if they line up. Facing pages may have different margins."""
    for shift in (0, columns[0].left - above[0].left):
        under = [
            [
                number
                for number, old in enumerate(above)
                if old.left < new.right - shift and new.left - shift < old.right
            ]
            for new in columns
        ]
        if all(len(found) == 1 for found in under) and len({found[0] for found in under}) == len(under):
            return [found[0] for found in under]
    return None
