"""Converts an HTML page's main content to Markdown."""

from collections.abc import Iterable, Mapping

from lxml import etree
from lxml.html import HtmlElement

from sense_pipelines.sources.documents.blocks import BULLET, Block, Code, Heading, Item, Paragraph, write
from sense_pipelines.sources.documents.grids import Cell, table_blocks
from sense_pipelines.sources.documents.markdown import Converted, one_line
from sense_pipelines.sources.documents.web.boilerplate import drop_unseen, main_content, parse, text_size
from sense_pipelines.sources.documents.web.confluence import escape_cdata, expand_macros
from sense_pipelines.sources.documents.web.counters import markers
from sense_pipelines.sources.documents.web.css import Styles
from sense_pipelines.sources.documents.web.looks import mark_looks
from sense_pipelines.sources.documents.web.widgets import write_out_widgets

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCK_TAGS = """
    address article aside blockquote body button caption center dd details div dl dt fieldset figcaption figure footer
    form header hr legend li main ol p pre section summary table td textarea th tr ul
"""
_BLOCKS = frozenset([*_BLOCK_TAGS.split(), *_HEADINGS])
_LINE_ENDS = str.maketrans("\r\n", "  ")
_MAX_COLUMN_SPAN = 100
# A cell that holds a table and more text than this is a part of the page.
_MAX_NESTING_CELL_CHARS = 1_000
_OWN_ROWS = etree.XPath("tr | */tr | */form/tr")


def convert_html(markup: str) -> Converted:
    page = parse(escape_cdata(markup))
    head_title = one_line(page.findtext("head/title") or "")
    styles = _render(page)
    content = main_content(page)
    blocks = _blocks(page, content, styles)
    h1s = [text for one in blocks if isinstance(one, Heading) and one.level == 1 and (text := one_line(one.text))]
    # The <title> often adds the site's name to the heading.
    title = next((text for text in h1s if text in head_title), h1s[0] if len(h1s) == 1 else head_title)
    links = tuple(target for link in content.iter("a") if (target := link.get("href")))
    return Converted(write(blocks), title, links)


def html_blocks(markup: str, sheets: Iterable[str] = ()) -> list[Block]:
    """All that is shown of HTML that is not a site's page, and so has no menus: a chapter, a message, an output."""
    if not markup.strip():
        return []
    page = parse(f"{markup}<br>")  # With nothing but a comment, it would not be a page.
    return _blocks(page, page, _render(page, sheets))


def _render(page: HtmlElement, sheets: Iterable[str] = ()) -> Styles:
    expand_macros(page)
    write_out_widgets(page)
    styles = Styles(page, sheets)
    drop_unseen(page, set(styles.hidden()))
    return styles


def _blocks(page: HtmlElement, content: HtmlElement, styles: Styles) -> list[Block]:
    numbers = markers(page, styles)
    mark_looks(content, styles)
    return _BlockReader(numbers).read(content)


class _BlockReader:
    """Walks the tree without recursion, since pages with unclosed tags nest deeper than Python recurses."""

    def __init__(self, markers: Mapping[HtmlElement, str]) -> None:
        self._markers = markers
        self._blocks: list[Block] = []
        self._line: list[str] = []
        self._open_lists = 0
        self._marker = ""

    def read(self, content: HtmlElement) -> list[Block]:
        walk = etree.iterwalk(content, ("start", "end"))
        for event, element in walk:
            if element.tag in _BLOCKS:
                self._end_line()
            if event == "end":
                self._close(element, is_last=element is content)
            elif (whole := self._whole_blocks(element)) is not None:
                self._blocks += whole
                walk.skip_subtree()
            else:
                self._open(element)
        self._end_line()
        return self._blocks

    def _open(self, element: HtmlElement) -> None:
        self._open_lists += element.tag in ("ul", "ol")
        if element.tag == "li":
            self._marker = self._markers.get(element, "")
        self._line.append(self._leading_text(element))

    def _close(self, element: HtmlElement, is_last: bool) -> None:
        self._open_lists -= element.tag in ("ul", "ol")
        if element.tag == "li":
            self._marker = ""
        if not is_last:
            self._line.append((element.tail or "").translate(_LINE_ENDS))

    def _end_line(self) -> None:
        text, self._line = "".join(self._line), []
        if one_line(text):
            depth = max(self._open_lists - 1, 0)
            self._blocks.append(Item(self._marker, depth, text) if self._marker else Paragraph(text))
            self._marker = ""

    def _whole_blocks(self, element: HtmlElement) -> list[Block] | None:
        if element.tag in _HEADINGS:
            number, self._marker = "" if self._marker == BULLET else self._marker, ""
            return [Heading(int(str(element.tag)[1]), f"{number} {self._text(element)}")]
        if element.tag == "pre":
            for line_break in element.iter("br"):
                line_break.text = "\n"
            return [Code(element.text_content())]
        return self._table(element) if element.tag == "table" and not _is_layout_table(element) else None

    def _table(self, table: HtmlElement) -> list[Block]:
        # A footer is shown last, wherever it is written.
        rows = sorted(_OWN_ROWS(table), key=lambda row: row.getparent().tag == "tfoot")
        cells = [
            [Cell(_BlockReader(self._markers).read(cell), *_spans(cell, len(rows))) for cell in _cells(row)]
            for row in rows
        ]
        header_rows = next((number for number, row in enumerate(rows) if not _is_header(row)), 0)
        captions = [Paragraph(self._text(caption)) for caption in table.iterchildren("caption")]
        return [*captions, *table_blocks(cells, header_rows)]

    def _text(self, parent: HtmlElement) -> str:
        parts = []
        for event, element in etree.iterwalk(parent, ("start", "end")):
            parts.append("\n" if element.tag in _BLOCKS else "")
            if event == "start":
                parts.append(self._leading_text(element))
            elif element is not parent:
                parts.append((element.tail or "").translate(_LINE_ENDS))
        return "".join(parts)

    def _leading_text(self, element: HtmlElement) -> str:
        """An element's text up to its first child, after the number that a style gives it."""
        number = "" if element.tag == "li" else self._markers.get(element, "")
        return "\n" if element.tag == "br" else f"{number and number + ' '}{element.text or ''}".translate(_LINE_ENDS)


def _is_layout_table(table: HtmlElement) -> bool:
    """Whether a table is for page layout, or is so malformed that some of its text is outside its cells."""
    is_deep = any(next(inner.iterdescendants("table"), None) is not None for inner in table.iterdescendants("table"))
    if is_deep or table.get("role") == "presentation":
        return True
    cells = [cell for row in _OWN_ROWS(table) for cell in _cells(row)]
    if not any(cell.tag == "th" for cell in cells):
        nesting = (cell for cell in cells if cell.find(".//table") is not None)
        has_headings = next(table.iter("h1", "h2", "h3"), None) is not None
        if has_headings or any(text_size(cell) > _MAX_NESTING_CELL_CHARS for cell in nesting):
            return True
    return sum(map(text_size, [*table.iterchildren("caption"), *cells])) != text_size(table)


def _cells(row: HtmlElement) -> list[HtmlElement]:
    return list(row.iterchildren("td", "th"))


def _is_header(row: HtmlElement) -> bool:
    """A lone heading across the table, under the header, names a section of it."""
    if any(parent.tag == "thead" for parent in row.xpath("..")):
        return True
    filled = [cell for cell in _cells(row) if text_size(cell)]
    return all(cell.tag == "th" for cell in filled) and (len(filled) > 1 or row.getprevious() is None)


def _spans(cell: HtmlElement, rows: int) -> tuple[int, int]:
    across, down = (cell.get(name, "").strip()[:9] for name in ("colspan", "rowspan"))
    columns = min(max(int(across), 1), _MAX_COLUMN_SPAN) if across.isdecimal() else 1
    return columns, (int(down) or rows) if down.isdecimal() else 1
