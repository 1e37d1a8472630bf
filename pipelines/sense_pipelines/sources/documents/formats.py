"""Detects a document's format from its extension and its first bytes."""

import re
from typing import Literal

from sense_pipelines.sources.decoding import UnreadableFile
from sense_pipelines.sources.scans import IMAGE_SUFFIXES, has_ocr
from sense_pipelines.sources.signatures import OLD_OFFICE, ZIP
from sense_runtime.chunking.code import CODE_SUFFIXES

OfficeFormat = Literal["doc", "odp", "odt", "ppt", "pptx", "rtf"]
Format = (
    Literal["markdown", "text", "rst", "code", "asciidoc", "html", "mail", "notebook", "subtitles"]
    | Literal["pdf", "image", "docx", "epub"]
    | OfficeFormat
)

_CONTAINERS: dict[Format, str] = {
    "docx": ".docx .docm .dotx",
    "doc": ".doc",
    "odt": ".odt",
    "pptx": ".pptx .pptm .ppsx",
    "ppt": ".ppt .pps",
    "odp": ".odp",
    "epub": ".epub",
}
_SUFFIXES_BY_FORMAT: dict[Format, str] = {
    "markdown": ".md .markdown .mdx",
    "text": ".txt .text",
    "rst": ".rst",
    "asciidoc": ".adoc .asciidoc",
    "code": " ".join(CODE_SUFFIXES),
    "html": ".html .htm .xhtml",
    "mail": ".eml .mht .mhtml",
    "notebook": ".ipynb",
    "subtitles": ".vtt .srt",
    "pdf": ".pdf",
    "image": IMAGE_SUFFIXES,
    "rtf": ".rtf",
    **_CONTAINERS,
}
_FORMATS = {suffix: name for name, suffixes in _SUFFIXES_BY_FORMAT.items() for suffix in suffixes.split()}
SUFFIXES = frozenset(suffix for suffix, name in _FORMATS.items() if name != "image" or has_ocr())
PAGE_SUFFIXES = SUFFIXES - frozenset(CODE_SUFFIXES)

_TEXT_STARTS: dict[Format, re.Pattern[bytes]] = {
    "html": re.compile(rb"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)|\s*<(?:p|h\d|ac:)(?s:.*)</ac:", re.IGNORECASE),
    "mail": re.compile(rb"(?:[\w-]+:.*\n(?:[ \t].*\n)*)*?(?:MIME-Version|Message-ID):", re.IGNORECASE),
    "notebook": re.compile(rb'\s*\{\s*"cells"\s*:\s*\[\s*\{'),
    "subtitles": re.compile(rb"WEBVTT\s"),
}
_START_BYTES = 20_000


def format_of(suffix: str, data: bytes) -> Format:
    """The bytes decide where they can: a file named on its own, such as a download, may have any extension."""
    named = _FORMATS.get(suffix)
    if data.startswith(b"%PDF-"):
        return "pdf"
    if data.startswith(b"{\\rtf"):
        return "rtf"
    if data.startswith((ZIP, OLD_OFFICE)):
        return _container_format(data, named)
    if named and named not in ("doc", "rtf"):
        return named
    # Word opens pages, messages and text under these two endings, so wikis and other programs export them so.
    start = data[:_START_BYTES].removeprefix(b"\xef\xbb\xbf")
    return next((name for name, pattern in _TEXT_STARTS.items() if pattern.match(start)), "text")


def _container_format(data: bytes, named: Format | None) -> Format:
    import anydoc

    if data.startswith(OLD_OFFICE) and "EncryptedPackage".encode("utf-16-le") in data:
        raise UnreadableFile("it has a password; save it without one")
    if (found := anydoc.format_from_bytes(data)) in ("xlsx", "ods"):
        raise UnreadableFile("it is a spreadsheet; read it with a tables source")
    return _FORMATS.get(f".{found}") or named or "text"
