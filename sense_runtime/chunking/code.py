"""Outlines source code in any language, with a section for each definition, found by its keyword and indent."""

import re

from sense_runtime.chunking.sections import Block, Outline, SectionBuilder

# Settings files (JSON, YAML, INI) are not among the code: they often hold secrets, or are tables.
_SUFFIXES = """
    .bash .c .cc .cjs .clj .cpp .cs .css .cxx .dart .erl .ex .exs .go .graphql .groovy .h .hpp .hs .java .jl .js .jsx
    .kt .kts .lua .m .mjs .ml .php .pl .proto .ps1 .py .pyi .r .rb .rs .scala .scss .sh .sql .svelte .swift .ts .tsx
    .vue .zig .zsh
"""
CODE_SUFFIXES = frozenset(_SUFFIXES.split())

_PARAGRAPH = re.compile(r".+?(?:\n(?:[ \t]*\n)+|\Z)", re.DOTALL)
_NOT_CODE = re.compile(r"\s*(?:#|//|/\*|\*|--|;|@|\[|$)")
_DEFINITION = re.compile(
    r"""
    (?:(?:pub(?:\([\w ]+\))?|export|default|async|unsafe|public|private|protected|internal|static|final|abstract
        |sealed|override|open|data|local|create|or|replace)\s+)*
    (?:def|defp|defmodule|class|fn|fun|func|function|sub|struct|enum|trait|interface|impl(?:<[^>]*>)?|module|mod|message
        |type|(?-i:TABLE|VIEW|PROCEDURE))\s+
    (?:\([^()]*\)\s*|if\s+not\s+exists\s+)?     # the receiver of a method in Go
    (?P<named>[\w.$]+)(?=\s*(?:[({<\[:=;]|$)|\s+(?:extends|implements|for|struct|interface|do|as)\b)
    # In C and Java, a function has no keyword, but types and then its name.
    | (?!(?:return|else|new|await|throw|yield|if|while|for|switch|raise|assert|with|not|catch)\b)
      (?:[\w:<>\[\],*&]+[ ]+){1,6}[*&]*(?P<typed>[\w:~]+)\([^;]*[{),]\s*$
    """,
    re.VERBOSE | re.IGNORECASE,
)
_MAX_LINE_CHARS = 300


def code_outline(text: str, body_start: int) -> Outline:
    sections = SectionBuilder()
    indents: list[int] = []
    for paragraph in _PARAGRAPH.finditer(text, body_start):
        # Comments and decorators belong to the definition under them.
        lines = paragraph[0].split("\n")
        line = next((line for line in lines if not _NOT_CODE.match(line)), lines[0])[:_MAX_LINE_CHARS]
        indent = len(line) - len(line.lstrip())
        match = _DEFINITION.match(line, indent)
        if match or (indents and indent <= indents[-1]):
            indents = [*(outer for outer in indents if outer < indent), indent]
            sections.open(len(indents), (match["named"] or match["typed"]) if match else "")
            indents = indents if match else indents[:-1]
        sections.add(Block(*paragraph.span(), "lines"))
    return Outline(sections.root)
