"""Parses a document into sections with the parser for its syntax."""

import re

from sense_runtime.chunking.code import code_outline
from sense_runtime.chunking.document import Document
from sense_runtime.chunking.markdown import markdown_outline
from sense_runtime.chunking.rst import rst_outline
from sense_runtime.chunking.sections import Block, Outline, Section

_PARAGRAPH = re.compile(r".+?(?:\n\s*\n|\Z)", re.DOTALL)
_OUTLINES = {"markdown": markdown_outline, "rst": rst_outline, "code": code_outline}


def outline(document: Document) -> Outline:
    if document.syntax in _OUTLINES:
        return _OUTLINES[document.syntax](document.text, document.body_start)
    paragraphs = _PARAGRAPH.finditer(document.text, document.body_start)
    return Outline(Section(blocks=[Block(*paragraph.span(), "prose") for paragraph in paragraphs]))
