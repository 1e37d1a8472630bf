"""Writes the blocks of a converted file as Markdown, escaping only what would change its structure."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sense_pipelines.sources.documents.inline import render
from sense_runtime.text.words import well_formed

_MAX_HEADING_LEVEL = 6
# One very wide row would pad every other to its width. Past these, each row is a paragraph.
_ALWAYS_PADDED_CELLS = 10_000
_MAX_PADDING = 10
_OPENS_A_BLOCK = re.compile(r"#{1,6}(?:\s|$)|```|~~~|<[!?/a-zA-Z]|[-=*_ ]+$|\[[^\]]*\]:")
_INLINE_MARKUP = re.compile(r"[\\*`<\[]|(?<![^\W_])_|_(?![^\W_])|(?<= )#(?=#*$)")
# Control codes, soft hyphens and zero-width spaces, which would split a word for search.
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\xad\u200b\ufeff\ufffe\uffff]")


@dataclass(frozen=True)
class Converted:
    text: str
    title: str = ""
    links: tuple[str, ...] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)


def join_blocks(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks))


def one_line(text: str) -> str:
    return " ".join(render(_INVISIBLE.sub("", well_formed(text))).split())


def heading(level: int, text: str) -> str:
    line = _INLINE_MARKUP.sub(r"\\\g<0>", one_line(text))
    return line and f"{'#' * min(level, _MAX_HEADING_LEVEL)} {line}"


def paragraph(text: str) -> str:
    lines = filter(None, map(one_line, text.split("\n")))
    return "\n".join(f"\\{line}" if _OPENS_A_BLOCK.match(line) else line for line in lines)


def list_item(marker: str, depth: int, text: str) -> str:
    body = paragraph(one_line(text))
    return body and f"{'  ' * depth}{marker} {body}"


def code(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    lines = _INVISIBLE.sub("", render("\n".join(text.splitlines()))).strip("\n").rstrip()
    return lines and f"{fence}\n{lines}\n{fence}"


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header. A table of one row or one column only frames text, and becomes paragraphs."""
    filled = [cells for row in rows if any(cells := [one_line(cell) for cell in row])]
    columns = sorted({number for row in filled for number, cell in enumerate(row) if cell})
    if len(filled) < 2 or len(columns) < 2:
        return join_blocks(paragraph(cell) for row in rows for cell in row)
    if len(filled) * len(columns) > max(_ALWAYS_PADDED_CELLS, _MAX_PADDING * sum(map(len, filled))):
        return join_blocks(paragraph(" | ".join(filter(None, row))) for row in filled)
    cells_by_row = ([row[n].replace("|", "\\|") if n < len(row) else "" for n in columns] for row in filled)
    header, *body = (f"| {' | '.join(cells)} |" for cells in cells_by_row)
    return "\n".join([header, "|" + "---|" * len(columns), *body])
