"""Converts DOCX to Markdown. It walks the XML, since converters lose raised text, form fields or clause numbers."""

from collections.abc import Callable, Iterator

from lxml.etree import _Element as Element

from sense_pipelines.sources.documents.blocks import BULLET, Block, Heading, Item, Paragraph, footnote, titled
from sense_pipelines.sources.documents.grids import Cell, table_blocks
from sense_pipelines.sources.documents.markdown import Converted
from sense_pipelines.sources.documents.package import Package
from sense_pipelines.sources.documents.word.numbering import Numbering
from sense_pipelines.sources.documents.word.runs import NOT_SHOWN, RunReader, settle_controls
from sense_pipelines.sources.documents.word.styles import Styles, W, heading_level, integer, is_on, value
from sense_pipelines.sources.isolation import quota

_MAX_COLUMNS = 64
# A paragraph takes as long to read as this many characters.
_CHARS_PER_PARAGRAPH = 50


def convert_docx(data: bytes, note: Callable[[str], None]) -> Converted:
    package = Package(data, "a Word document")
    main = package.related("officeDocument") or ""
    if (body := package.xml(main).find(f"{W}body")) is None:
        raise package.damaged

    def part(kind: str) -> Element | None:
        return package.xml(name) if (name := package.related(kind, main)) else None

    settle_controls(body)
    reader = _BlockReader(Styles(part("styles")), part("numbering"))
    blocks = list(reader.blocks(body))
    for kind in ("footnote", "endnote"):
        if (notes := part(f"{kind}s")) is not None:
            blocks += reader.notes(kind, notes)
    if body.find(f".//{W}altChunk") is not None:
        note("a part that another program inserted was not read; open the file in Word and save it again")
    return titled(blocks, package.stated_title())


class _BlockReader:
    def __init__(self, styles: Styles, numbering: Element | None) -> None:
        self._styles, self._numbering, self._runs = styles, Numbering(numbering, styles), RunReader(styles)

    def blocks(self, parent: Element) -> Iterator[Block]:
        carried = ""
        for element in _descendants(parent, "p", "tbl"):
            if element.tag == f"{W}tbl":
                yield Paragraph(carried)
                yield from self._table(element)
                carried = ""
            elif len(element):
                own = self._runs.text(element)
                quota.credit(len(own) + _CHARS_PER_PARAGRAPH if own else 0)
                carried += own
                if not self._runs_on(element, carried):
                    if block := self._paragraph(element, carried):
                        yield block
                    carried = ""
                if element.find(f".//{W}txbxContent") is not None:
                    for box in _descendants(element, "txbxContent"):
                        yield from self.blocks(box)
        yield Paragraph(carried)

    def notes(self, kind: str, part: Element) -> list[Block]:
        by_id = {note.get(f"{W}id"): note for note in part}
        labels = list(self._runs.notes[kind].items())
        return [footnote(label, self.blocks(by_id[name])) for name, label in labels if name in by_id]

    def _runs_on(self, paragraph: Element, text: str) -> bool:
        """Whether a paragraph's end is deleted or hidden, so that it takes no number and joins the next."""
        if (properties := paragraph.find(f"{W}pPr")) is None:
            return False
        if is_on(properties, "rPr/del") or is_on(properties, "rPr/moveFrom"):
            return True
        return not text and self._styles.look(properties, value(properties, "pStyle")).hidden

    def _paragraph(self, element: Element, text: str) -> Block | None:
        if element.find(f"{W}pPr") is None:
            return Paragraph(text) if text else None
        chain = [element, *self._styles.chain(value(element, "pPr/pStyle"))]
        marker, depth = self._numbering.next_marker(chain) or ("", 0)
        number = "" if marker == BULLET else marker
        if not text.strip():
            # A table's rows are often numbered by a column of empty paragraphs.
            return Paragraph(number) if next(element.iterancestors(f"{W}tc"), None) is not None else None
        if (level := heading_level(chain)) is not None:
            return Heading(level, f"{number} {text}")
        return Item(marker, depth, text) if marker else Paragraph(text)

    def _table(self, table: Element) -> list[Block]:
        rows = [row for row in _descendants(table, "tr") if not is_on(row, "trPr/del")]
        laid_out: list[list[Cell]] = []
        above: dict[int, Cell] = {}
        for row in rows:
            column = _columns(row, "trPr/gridBefore", 0)
            cells, starts = [Cell([], column)] if column else [], {}
            for element in _descendants(row, "tc"):
                cell = Cell(list(self.blocks(element)), _columns(element, "tcPr/gridSpan", 1))
                is_empty = all(block == Paragraph("") for block in cell.blocks)
                if is_empty and _continues(element, "vMerge") and column in above:
                    starts[column] = above[column]
                    above[column].rows += 1
                elif is_empty and _continues(element, "hMerge") and cells:
                    cells[-1].columns += cell.columns
                else:
                    starts[column] = cell
                    cells.append(cell)
                column += cell.columns
            laid_out.append(cells)
            above = starts
        return table_blocks(laid_out, next((n for n, row in enumerate(rows) if not is_on(row, "trPr/tblHeader")), 0))


def _descendants(parent: Element, *names: str) -> Iterator[Element]:
    """The nearest descendants of these names, through content controls and other wrappers."""
    tags = [W + name for name in names]
    for child in parent:
        if child.tag in tags:
            yield child
        elif child.tag not in NOT_SHOWN:
            yield from _descendants(child, *names)


def _continues(cell: Element, merge: str) -> bool:
    return value(cell, f"tcPr/{merge}") in ("", "continue")


def _columns(element: Element, path: str, least: int) -> int:
    return min(max(integer(value(element, path), least), least), _MAX_COLUMNS)
