"""Detects a document's format from its extension and its first bytes."""

import re
from typing import Literal

from sense_pipelines.sources.decoding import UnreadableFile
from sense_pipelines.sources.scans import IMAGE_SUFFIXES, has_ocr
from sense_pipelines.sources.signatures import OLD_OFFICE, ZIP

Format = Literal["markdown", "text", "rst", "code", "html", "pdf", "image", "docx"]

# Settings files (JSON, YAML, INI) are not among the code: they often hold secrets, or are tables.
_CODE = """
    .bash .c .cc .cjs .clj .cpp .cs .css .cxx .dart .erl .ex .exs .go .graphql .groovy .h .hpp .hs .java .jl .js .jsx
    .kt .kts .lua .m .mjs .ml .php .pl .proto .ps1 .py .pyi .r .rb .rs .scala .scss .sh .sql .svelte .swift .ts .tsx
    .vue .zig .zsh
"""
_SUFFIXES_BY_FORMAT: dict[Format, str] = {
    "markdown": ".md .markdown .mdx",
    "text": ".txt .text",
    "rst": ".rst",
    "code": _CODE,
    "html": ".html .htm .xhtml",
    "pdf": ".pdf",
    "image": IMAGE_SUFFIXES,
    "docx": ".docx",
}
_FORMATS = {suffix: name for name, suffixes in _SUFFIXES_BY_FORMAT.items() for suffix in suffixes.split()}
SUFFIXES = frozenset(suffix for suffix, name in _FORMATS.items() if name != "image" or has_ocr())

_HTML_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html)", re.IGNORECASE)


def format_of(suffix: str, data: bytes) -> Format:
    """The bytes decide where they can: a file named on its own, such as a download, may have any extension."""
    if data.startswith(b"%PDF-"):
        return "pdf"
    if data.startswith(OLD_OFFICE):
        raise UnreadableFile("it has a password or is in an old Office format; save it as .docx without a password")
    if data.startswith(b"{\\rtf"):
        raise UnreadableFile("it is RTF; save it as .docx")
    if suffix in _FORMATS:
        return _FORMATS[suffix]
    if data.startswith(ZIP) and b"word/document" in data:
        return "docx"
    return "html" if _HTML_START.match(data) else "text"
