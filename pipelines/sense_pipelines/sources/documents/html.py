"""Converts an HTML page's main content to Markdown."""

from typing import NamedTuple

from lxml import etree
from lxml.html import HtmlElement

from sense_pipelines.sources.documents import markdown
from sense_pipelines.sources.documents.boilerplate import main_content, parse, text_size
from sense_pipelines.sources.documents.markdown import Converted, join_blocks, one_line, paragraph

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCK_TAGS = """
    address article aside blockquote body button caption center dd details div dl dt fieldset figcaption figure footer
    form header hr legend li main ol p pre section summary table td th tr ul
"""
_BLOCKS = frozenset([*_BLOCK_TAGS.split(), *_HEADINGS])
_LINE_ENDS = str.maketrans("\r\n", "  ")
_MAX_SPAN = 100
_ALWAYS_REPEATED_CELLS = 5_000
_MAX_REPEATS = 10


class _Cell(NamedTuple):
    text: str
    end_column: int
    end_row: int


def convert_html(markup: str) -> Converted:
    page = parse(markup)
    head_title = one_line(page.findtext("head/title") or "")
    content = main_content(page)
    h1s = [text for element in content.iter("h1") if (text := one_line(_text(element)))]
    # The <title> often adds the site's name to the heading.
    title = next((text for text in h1s if text in head_title), h1s[0] if len(h1s) == 1 else head_title)
    links = tuple(target for link in content.iter("a") if (target := link.get("href")))
    return Converted(_Writer().write(content), title, links)


class _Writer:
    """Walks the tree without recursion, since pages with unclosed tags nest deeper than Python recurses."""

    def __init__(self) -> None:
        self._blocks: list[str] = []
        self._line: list[str] = []
        self._lists: list[int | None] = []
        """For each open list, the number of its next item, if it has numbers."""
        self._marker = ""
        self._after_item = False

    def write(self, content: HtmlElement) -> str:
        walk = etree.iterwalk(content, ("start", "end"))
        for event, element in walk:
            if element.tag in _BLOCKS:
                self._end_line()
            if event == "end":
                self._close(element, is_last=element is content)
            elif (whole := _whole_block(element)) is not None:
                self._add(whole)
                walk.skip_subtree()
            else:
                self._open(element)
        self._end_line()
        return join_blocks(self._blocks)

    def _open(self, element: HtmlElement) -> None:
        if element.tag in ("ul", "ol"):
            start = element.get("start", "")
            self._lists.append(None if element.tag == "ul" else int(start[:9]) if start.isdecimal() else 1)
        elif element.tag == "li":
            number = self._lists[-1] if self._lists else None
            self._marker = "-" if number is None else f"{number}."
            if number is not None:
                self._lists[-1] = number + 1
        self._line.append(_leading_text(element))

    def _close(self, element: HtmlElement, is_last: bool) -> None:
        if element.tag in ("ul", "ol"):
            self._lists.pop()
        elif element.tag == "li":
            self._marker = ""
        if not is_last:
            self._line.append((element.tail or "").translate(_LINE_ENDS))

    def _end_line(self) -> None:
        text, self._line = "".join(self._line), []
        if not self._marker:
            self._add(paragraph(text))
        elif item := markdown.list_item(self._marker, max(len(self._lists) - 1, 0), text):
            self._blocks.append(f"{self._blocks.pop()}\n{item}" if self._after_item else item.lstrip())
            self._marker, self._after_item = "", True

    def _add(self, block: str) -> None:
        if block:
            self._blocks.append(block)
            self._after_item = False


def _whole_block(element: HtmlElement) -> str | None:
    if element.tag in _HEADINGS:
        return markdown.heading(int(str(element.tag)[1]), _text(element))
    if element.tag == "pre":
        for line_break in element.iter("br"):
            line_break.text = "\n"
        return markdown.code(element.text_content())
    if element.tag == "table" and not _is_layout_table(element):
        return join_blocks([*map(paragraph, map(_text, element.iter("caption"))), markdown.table(_rows(element))])
    return None


def _is_layout_table(element: HtmlElement) -> bool:
    """Whether a table is for page layout, or is so malformed that some of its text is outside its cells."""
    holds_page_parts = next(element.iterdescendants("table", "h1", "h2", "h3"), None) is not None
    if holds_page_parts or element.get("role") == "presentation":
        return True
    return sum(map(text_size, element.xpath("caption | .//tr/td | .//tr/th"))) != text_size(element)


def _rows(element: HtmlElement) -> list[list[str]]:
    """A table's cells as text. A cell that spans rows is repeated in each, so that every row reads on its own.

    Only the rows and columns in which a cell starts are laid out, so a huge span costs nothing.
    """
    grid: list[dict[int, str]] = []
    previous: dict[int, _Cell] = {}
    remaining = _ALWAYS_REPEATED_CELLS
    for number, row in enumerate(element.iter("tr")):
        if not (own := list(row.iter("td", "th"))):
            continue
        spanning = {at: one for at, one in previous.items() if one.end_row > number}
        cells = {at: one._replace(text=markdown.spanned_text(one.text)) for at, one in spanning.items()}
        remaining += _MAX_REPEATS * len(own) - len(cells)
        if remaining < 0:  # Such spans lay out no real table.
            return [[_text(cell) for cell in row.iter("td", "th")] for row in element.iter("tr")]
        above, column = sorted(cells, reverse=True), 0
        for cell in own:
            while above and above[-1] <= column:
                column = max(column, cells[above.pop()].end_column)
            cells[column] = _Cell(_text(cell), column + _span(cell, "colspan"), number + _span(cell, "rowspan"))
            column = cells[column].end_column
        grid.append({column: cell.text for column, cell in cells.items()})
        previous = cells
    places = {column: place for place, column in enumerate(sorted({column for cells in grid for column in cells}))}
    columns = list(places)
    return [[cells.get(column, "") for column in columns[: places[max(cells)] + 1]] for cells in grid]


def _span(cell: HtmlElement, name: str) -> int:
    written = cell.get(name, "").strip()
    return min(max(int(written[:9]), 1), _MAX_SPAN) if written.isdecimal() else 1


def _text(parent: HtmlElement) -> str:
    parts = []
    for event, element in etree.iterwalk(parent, ("start", "end")):
        parts.append("\n" if element.tag in _BLOCKS else "")
        if event == "start":
            parts.append(_leading_text(element))
        elif element is not parent:
            parts.append((element.tail or "").translate(_LINE_ENDS))
    return "".join(parts)


def _leading_text(element: HtmlElement) -> str:
    """An element's text up to its first child. A superscript number is marked, or ten cubed would read as 103."""
    text = (element.text or "").translate(_LINE_ENDS)
    return "\n" if element.tag == "br" else f"^{text}" if element.tag == "sup" and text[:1].isdigit() else text
