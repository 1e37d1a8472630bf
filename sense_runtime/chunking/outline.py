"""The structure of a document: nested sections of blocks, and its links."""

import re
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

from sense_runtime.chunking.document import Document

# `filler` is what a reader never sees, such as comments and link definitions. `lines` are code, tables and the like.
Kind = Literal["heading", "prose", "lines", "filler"]

_MARKDOWN = MarkdownIt("commonmark").enable("table")
_LINE_BLOCKS = ("fence", "code_block", "table_open", "html_block")
_PARAGRAPH = re.compile(r".+?(?:\n\s*\n|\Z)", re.DOTALL)
_BLANK_LINES = re.compile(r"(?:[ \t]*\n)*")
_UNSEEN_HTML = re.compile(r"<!--(?:(?!<!--).)*?-->|<[^<>]*>", re.DOTALL)
_SUBTITLE_WORDS = 12


@dataclass(frozen=True)
class Block:
    """It runs over the blank lines after it, so that the sizes of blocks add up to the size of a passage."""

    start: int
    end: int
    kind: Kind


@dataclass
class Section:
    path: tuple[str, ...] = ()
    level: int = 0
    blocks: list[Block] = field(default_factory=list)
    children: list["Section"] = field(default_factory=list)


@dataclass(frozen=True)
class Outline:
    root: Section
    title: str = ""
    subtitle: str = ""
    """A short line set directly under the title, which often names the subject that the title only numbers."""
    links: tuple[str, ...] = ()


def outline(document: Document) -> Outline:
    if document.markdown:
        return _markdown(document.text, document.body_start)
    paragraphs = _PARAGRAPH.finditer(document.text, document.body_start)
    return Outline(Section(blocks=[Block(*paragraph.span(), "prose") for paragraph in paragraphs]))


def _markdown(text: str, body_start: int) -> Outline:
    body = text[body_start:]
    tokens = _MARKDOWN.parse(body)
    offsets = list(accumulate((len(line) + 1 for line in body.split("\n")), initial=body_start))
    stack = [Section()]
    position = body_start
    for number, token in enumerate(tokens):
        if token.level or token.map is None:
            continue
        start, end = offsets[token.map[0]], min(offsets[token.map[1]], len(text))
        if text[position:start].strip():
            stack[-1].blocks.append(Block(position, start, "filler"))
        blank = _BLANK_LINES.match(text, end)
        position = end = blank.end() if blank else end
        if token.type == "heading_open":
            level = int(token.tag[1:])
            while stack[-1].level >= level:
                stack.pop()
            section = Section((*stack[-1].path, _plain(tokens[number + 1])), level)
            stack[-1].children.append(section)
            stack.append(section)
        stack[-1].blocks.append(Block(start, end, _kind(token)))
    links = [str(part.attrs["href"]) for token in tokens for part in token.children or [] if part.type == "link_open"]
    return Outline(stack[0], _title(stack[0]), _subtitle(tokens), tuple(links))


def _kind(token: Token) -> Kind:
    if token.type == "heading_open":
        return "heading"
    if token.type == "hr" or (token.type == "html_block" and not _UNSEEN_HTML.sub("", token.content).strip()):
        return "filler"
    return "lines" if token.type in _LINE_BLOCKS else "prose"


def _title(root: Section) -> str:
    """The first heading, if it is of the top level or stands over all the rest."""
    if root.children and (root.children[0].level == 1 or len(root.children) == 1):
        return root.children[0].path[0]
    return ""


def _subtitle(tokens: list[Token]) -> str:
    if len(tokens) < 6 or (tokens[0].type, tokens[3].type) != ("heading_open", "paragraph_open"):
        return ""
    line = _plain(tokens[4])
    return line if len(line.split()) <= _SUBTITLE_WORDS and not line.endswith((".", ":")) else ""


def _plain(inline: Token) -> str:
    parts = (
        " " if part.type.endswith("break") else part.content
        for part in inline.children or []
        if part.type != "html_inline"
    )
    return " ".join("".join(parts).split())
