"""The blocks that a converter makes of a document, and how a sequence of them is written as Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from sense_pipelines.sources.documents import markdown
from sense_pipelines.sources.documents.markdown import Converted, one_line

BULLET = "-"
_MARKDOWN_MARKER = re.compile(r"-|\d{1,9}[.)]")


@dataclass(frozen=True)
class Heading:
    level: int
    """0 for a title that stands over the top headings."""
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Item:
    marker: str
    """The bullet or the number as it is shown, such as `2.1` or `(b)`."""
    depth: int
    text: str


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Table:
    rows: Sequence[Sequence[str]]
    """The header, and then the body."""


Block = Heading | Paragraph | Item | Code | Table


def write(blocks: Iterable[Block], heading_offset: int = 0) -> str:
    parts: list[str] = []
    for is_list, run in groupby(blocks, _is_list_item):
        if is_list:
            parts.append("\n".join(_list([item for item in run if isinstance(item, Item)])))
        else:
            parts += (_markdown(block, heading_offset) for block in run)
    return markdown.join_blocks(parts)


def titled(blocks: Sequence[Block], stated_title: str) -> Converted:
    """A word processor's document. Its stated title, which is often a template's, counts if it shows none."""
    levels = [block.level for block in blocks if isinstance(block, Heading) and one_line(block.text)]
    # Under a title, or as one of several, a top heading does not stand for the whole document.
    offset = int(sum(level <= 1 for level in levels) > 1)
    has_title = bool(levels) and levels[0] + offset <= 1
    return Converted(write(blocks, offset), "" if has_title else one_line(stated_title))


def flatten(blocks: Iterable[Block]) -> str:
    """The blocks on one line, as a table's cell or a footnote must be."""
    return " ".join(filter(None, map(one_line, map(_flat, blocks))))


def footnote(label: str, blocks: Iterable[Block]) -> Paragraph:
    text = flatten(blocks)
    return Paragraph(text and f"[^{label}] {text}")


def _flat(block: Block) -> str:
    if isinstance(block, Table):
        return f"({'; '.join(' / '.join(row) for row in block.rows if any(row))})"
    return f"{block.marker} {block.text}" if isinstance(block, Item) and one_line(block.text) else block.text


def _is_list_item(block: Block) -> bool:
    """Markdown's lists have no marker such as `2.1` or `(b)`, so such a clause is a paragraph."""
    return isinstance(block, Item) and _MARKDOWN_MARKER.fullmatch(block.marker) is not None


def _list(items: Sequence[Item]) -> Iterator[str]:
    """Depths count from the first item, since an indented first line would be code."""
    for item in items:
        if line := markdown.list_item(item.marker, max(item.depth - items[0].depth, 0), item.text):
            yield line


def _markdown(block: Block, heading_offset: int) -> str:
    match block:
        case Heading(level, text):
            return markdown.heading(max(1, level + heading_offset), text)
        case Code(text):
            return markdown.code(text)
        case Table(rows):
            return markdown.table(rows)
    return markdown.paragraph(_flat(block))
