"""Layout analysis: turns the words of a document's pages into Markdown with its title, headings and tables."""

from collections.abc import Iterator, Sequence

from sense_pipelines.sources.documents import markdown
from sense_pipelines.sources.documents.markdown import Converted
from sense_pipelines.sources.documents.pdf.columns import flows_of
from sense_pipelines.sources.documents.pdf.continuation import continue_tables
from sense_pipelines.sources.documents.pdf.grid import Table
from sense_pipelines.sources.documents.pdf.headings import heading_levels
from sense_pipelines.sources.documents.pdf.lines import Line, body_type
from sense_pipelines.sources.documents.pdf.margins import running_lines
from sense_pipelines.sources.documents.pdf.model import Bookmark, Page
from sense_pipelines.sources.documents.pdf.paragraphs import Paragraph, join_split_words, line_spacing, paragraphs_of
from sense_pipelines.sources.documents.pdf.tables import split_tables
from sense_pipelines.sources.documents.pdf.title import cover_title, opening_heading, stated_title
from sense_runtime.chunking.pages import page_mark

_Block = Paragraph | Table


def analyse_layout(pages: Sequence[Page], bookmarks: Sequence[Bookmark] = (), title: str = "") -> Converted:
    """`title` is the one in the file's metadata."""
    flows = [flows_of(page) for page in pages]
    lines = [[line for flow in page for line in flow] for page in flows]
    every_line = [line for page in lines for line in page]
    body, spacing = body_type(every_line), line_spacing(every_line)
    running = running_lines(pages, lines, body[0])
    blocks = [
        [block for flow in page_flows for block in _blocks([one for one in flow if one not in running], page, spacing)]
        for page, page_flows in zip(pages, flows, strict=True)
    ]
    paragraphs = [[block for block in page if isinstance(block, Paragraph)] for page in blocks]
    first_page = next(filter(None, paragraphs), [])
    cover = cover_title(list(filter(None, lines)), body)
    # What stands out on a full cover heads nothing.
    headed = [[] if cover and page is first_page and len(pages) > 2 else page for page in paragraphs]
    levels = heading_levels(headed, bookmarks, body)
    opening = None if cover else opening_heading(first_page, list(levels), body[0])
    if opening:
        levels = heading_levels([[one for one in page if one is not opening] for page in paragraphs], bookmarks, body)
        levels = {one: level for one, level in levels.items() if one not in first_page[: first_page.index(opening)]}
        levels[opening] = 0
    text = join_split_words(markdown.join_blocks(_markdown(blocks, levels)))
    return Converted(text, markdown.one_line(join_split_words(cover)) or ("" if opening else stated_title(title)))


def _blocks(lines: Sequence[Line], page: Page, spacing: float) -> Iterator[_Block]:
    left, right = min((line.left for line in lines), default=0), max((line.right for line in lines), default=0)
    for part in split_tables(lines, page.rules):
        yield from [part] if isinstance(part, Table) else paragraphs_of(part, page.rules, spacing, left, right)


def _markdown(pages: Sequence[Sequence[_Block]], levels: dict[Paragraph, int]) -> Iterator[str]:
    for number, (blocks, captions) in enumerate(zip(pages, continue_tables(pages, levels), strict=True), 1):
        yield page_mark(number)
        yield from map(markdown.paragraph, captions)
        for block in blocks:
            if isinstance(block, Table):
                yield _table(block)
            elif block in levels:
                yield markdown.heading(levels[block] + 1, block.text)
            else:
                yield markdown.paragraph(block.text)


def _table(table: Table) -> str:
    """Markdown has no table without a header, so one that has none gets an empty one, and no row is taken for it."""
    if table.header:
        return markdown.table([table.header, *table.rows])
    header, rule, rows = markdown.table([["-"] * len(table.columns), *table.rows]).partition("\n|---")
    return header.replace("-", "") + rule + rows if rule else markdown.table(table.rows)
