"""Layout analysis: turns the words of a document's pages into Markdown with its title, headings and tables."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from sense_pipelines.sources.documents import markdown
from sense_pipelines.sources.documents.markdown import Converted
from sense_pipelines.sources.documents.pdf.bidi import is_right_to_left
from sense_pipelines.sources.documents.pdf.columns import flows_of
from sense_pipelines.sources.documents.pdf.continuation import continue_tables
from sense_pipelines.sources.documents.pdf.grid import Table
from sense_pipelines.sources.documents.pdf.headings import heading_levels
from sense_pipelines.sources.documents.pdf.lattice import ruled_tables
from sense_pipelines.sources.documents.pdf.lines import Line, body_type
from sense_pipelines.sources.documents.pdf.margins import running_lines
from sense_pipelines.sources.documents.pdf.model import Bookmark, Page, Style, Word
from sense_pipelines.sources.documents.pdf.paragraphs import Paragraph, join_split_words, line_spacing, paragraphs_of
from sense_pipelines.sources.documents.pdf.tables import split_tables
from sense_pipelines.sources.documents.pdf.title import cover_title, opening_heading, stated_title
from sense_runtime.chunking.pages import page_mark

_Block = Paragraph | Table


def analyse_layout(pages: Sequence[Page], bookmarks: Sequence[Bookmark] = (), title: str = "") -> Converted:
    """`title` is the one in the file's metadata."""
    ruled = [ruled_tables(page) for page in pages]
    flows = [flows_of(words, page.rules) for page, (words, _) in zip(pages, ruled, strict=True)]
    lines = [[line for flow in page for line in flow] for page in flows]
    every_line = [line for page in lines for line in page]
    body, spacing = body_type(every_line), line_spacing(every_line)
    running = running_lines(pages, lines, body[0])
    blocks: list[list[_Block]] = []
    for page, page_flows, (_, tables) in zip(pages, flows, ruled, strict=True):
        kept = filter(None, ([line for line in flow if line not in running] for flow in page_flows))
        blocks.append([block for flow in kept for block in _blocks(flow, page, tables, spacing, body[1])])
    paragraphs = [[block for block in page if isinstance(block, Paragraph)] for page in blocks]
    cover = cover_title(list(filter(None, lines)), body)
    levels = _levels(paragraphs, bookmarks, body, has_cover=bool(cover))
    text = join_split_words(markdown.join_blocks(_markdown(blocks, levels)))
    return Converted(text, markdown.one_line(cover) or ("" if 0 in levels.values() else stated_title(title)))


def _blocks(
    lines: Sequence[Line], page: Page, ruled: dict[Word, Table], spacing: float, plain: Style
) -> Iterator[_Block]:
    left, right = min(line.left for line in lines), max(line.right for line in lines)

    def kind(line: Line) -> str:
        if ruled and any(word in ruled for word in line.words):
            return "ruled"
        is_code = line.words[0].style.monospace > plain.monospace and all(word.style.monospace for word in line.words)
        return "code" if is_code else "text"

    for name, group in groupby(lines, kind):
        alike = list(group)
        if name == "ruled":
            for is_table, run in groupby((word for line in alike for word in line.words), ruled.__contains__):
                words = list(run)
                yield from map(ruled.__getitem__, words) if is_table else [Paragraph([Line(words)])]
        elif name == "code":
            yield Paragraph(alike, is_code=True)
        else:
            for part in split_tables(alike, page.rules):
                yield from [part] if isinstance(part, Table) else paragraphs_of(part, page.rules, spacing, left, right)


def _levels(
    pages: Sequence[Sequence[Paragraph]], bookmarks: Sequence[Bookmark], body: tuple[float, Style], *, has_cover: bool
) -> dict[Paragraph, int]:
    """Each heading's depth, which is 0 for the title. What stands out on a cover or around a title heads nothing."""
    first_page = next(filter(None, pages), [])
    if has_cover:
        return heading_levels([[] if page is first_page and pages[2:] else page for page in pages], bookmarks, body)
    levels = heading_levels(pages, bookmarks, body)
    if not (title := opening_heading(first_page, list(levels), body[0])):
        return levels
    front = first_page[: first_page.index(title) + 1]
    for one, following in pairwise([*first_page[len(front) :], None]):
        if (
            one is None
            or one not in levels
            or (
                following is not None
                and levels.get(following, 7) > levels[one]
                and not (one.is_centred and following in levels)
            )
        ):
            break
        front = [*front, one]
    return heading_levels([[one for one in page if one not in front] for page in pages], bookmarks, body) | {title: 0}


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
                yield markdown.code(block.verbatim) if block.is_code else markdown.paragraph(block.text)


def _table(table: Table) -> str:
    """Markdown has no table without a header, so one that has none gets an empty one, and no row is taken for it."""
    rows = [table.header or ["-"] * len(table.columns), *table.rows]
    if is_right_to_left(" ".join(cell for row in rows[:5] for cell in row)):
        rows = [row[::-1] for row in rows]
    if table.header:
        return markdown.table(rows)
    header, rule, rest = markdown.table(rows).partition("\n|---")
    return header.replace("-", "") + rule + rest if rule else markdown.table(rows[1:])
