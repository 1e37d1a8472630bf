"""Outlines Markdown with markdown-it. PDF, DOCX and HTML files are converted to Markdown first."""

import re
from itertools import accumulate
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from sense_runtime.chunking.pages import page_starts
from sense_runtime.chunking.sections import MAX_HEADING_TOKENS, Block, BlockKind, Outline, SectionBuilder
from sense_runtime.text.budget import clip

_MARKDOWN = MarkdownIt("commonmark").enable("table")
# Inline markup takes most of a parser's time and memory, and matters only in headings and where there may be a link.
_BLOCKS = MarkdownIt("commonmark").enable("table").disable("inline")
_MAY_LINK = re.compile(r"\]\(|<[^\s<>:@]++[:@]")
_LINE_BLOCKS = ("fence", "code_block", "table_open", "html_block")
_BLANK_LINES = re.compile(r"(?:[ \t]*\n)*")
_INVISIBLE_HTML = re.compile(r"<!--(?:(?!<!--).)*?-->|<[^<>]*>", re.DOTALL)
_SUBTITLE_WORDS = 12
# After the three tokens of a heading, and the one that opens a paragraph.
_SUBTITLE_TOKEN = 4


def markdown_outline(text: str, body_start: int) -> Outline:
    body = text[body_start:]
    tokens = _parse(body)
    offsets = list(accumulate((len(line) + 1 for line in body.split("\n")), initial=body_start))
    pages = set(page_starts(text))
    sections = SectionBuilder()
    position = body_start
    for number, token in enumerate(tokens):
        if token.level or token.map is None:
            continue
        start, end = offsets[token.map[0]], min(offsets[token.map[1]], len(text))
        if text[position:start].strip():
            sections.add(Block(position, start, "filler"))
        blank = _BLANK_LINES.match(text, end)
        position = end = blank.end() if blank else end
        if token.type == "heading_open":
            sections.open(int(token.tag[1:]), _plain_text(tokens[number + 1]))
        is_mark = start in pages and token.map[1] - token.map[0] == 1
        header_end = offsets[token.map[0] + 2] if token.type == "table_open" else 0
        sections.add(Block(start, end, "page" if is_mark else _kind(token), header_end))
    links = [str(part.attrs["href"]) for token in tokens for part in token.children or [] if part.type == "link_open"]
    return Outline(sections.root, sections.title, _subtitle(tokens), tuple(links))


def _parse(text: str) -> list[Token]:
    env: dict[str, Any] = {}
    tokens = _BLOCKS.parse(text, env)
    for number, token in enumerate(tokens):
        if token.type == "inline":
            is_name = number <= _SUBTITLE_TOKEN or tokens[number - 1].type == "heading_open"
            if is_name or _MAY_LINK.search(token.content) or (env.get("references") and "]" in token.content):
                token.children = _MARKDOWN.parseInline(token.content, env)[0].children
    return tokens


def _kind(token: Token) -> BlockKind:
    if token.type == "heading_open":
        return "heading"
    if token.type == "hr" or (token.type == "html_block" and not _INVISIBLE_HTML.sub("", token.content).strip()):
        return "filler"
    return "lines" if token.type in _LINE_BLOCKS else "prose"


def _subtitle(tokens: list[Token]) -> str:
    if len(tokens) < 6 or (tokens[0].type, tokens[3].type) != ("heading_open", "paragraph_open"):
        return ""
    line = clip(_plain_text(tokens[_SUBTITLE_TOKEN]), MAX_HEADING_TOKENS)
    return line if len(line.split()) <= _SUBTITLE_WORDS and not line.endswith((".", ":")) else ""


def _plain_text(inline: Token) -> str:
    parts = (
        " " if part.type.endswith("break") else part.content
        for part in inline.children or []
        if part.type != "html_inline"
    )
    return " ".join("".join(parts).split())
