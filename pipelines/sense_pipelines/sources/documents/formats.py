"""Detects a document's format from its extension and its first bytes."""

import re
from typing import Literal

from sense_pipelines.sources.decoding import UnreadableFile
from sense_pipelines.sources.signatures import OLD_OFFICE, ZIP
from sense_runtime.chunking.code import CODE_SUFFIXES

Format = Literal["markdown", "text", "rst", "code", "html", "pdf", "docx"]

_SUFFIXES_BY_FORMAT: dict[Format, str] = {
    "markdown": ".md .markdown .mdx",
    "text": ".txt .text",
    "rst": ".rst",
    "code": " ".join(CODE_SUFFIXES),
    "html": ".html .htm .xhtml",
    "pdf": ".pdf",
    "docx": ".docx",
}
_FORMATS = {suffix: name for name, suffixes in _SUFFIXES_BY_FORMAT.items() for suffix in suffixes.split()}
SUFFIXES = frozenset(_FORMATS)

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
