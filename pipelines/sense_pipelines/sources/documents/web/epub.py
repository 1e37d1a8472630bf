"""Converts an EPUB book to Markdown, chapter by chapter in the order of reading."""

import posixpath
from collections.abc import Callable

from sense_pipelines.sources.decoding import UnreadableFile, read_lines
from sense_pipelines.sources.documents.blocks import Block, titled
from sense_pipelines.sources.documents.markdown import Converted, one_line
from sense_pipelines.sources.documents.package import Package, resolve
from sense_pipelines.sources.documents.web.html import html_blocks
from sense_pipelines.sources.isolation import quota

_ENCRYPTION = "META-INF/encryption.xml"


def convert_epub(data: bytes, note: Callable[[str], None]) -> Converted:
    package = Package(data, "an EPUB book")
    listed = package.xml("META-INF/container.xml").iterfind(".//{*}rootfile")
    index = package.xml(root := next((one.get("full-path", "") for one in listed), ""))
    files = {item.get("id"): resolve(root, item.get("href", "")) for item in index.iterfind(".//{*}item")}
    chapters = dict.fromkeys(files.get(one.get("idref"), "") for one in index.iterfind(".//{*}itemref"))
    if not chapters.keys().isdisjoint(_encrypted(package)):
        raise UnreadableFile("it is locked by DRM")
    sheets = {name: _text(package, name) for name in files.values() if name.endswith(".css") and name in package}
    blocks: list[Block] = []
    for name in chapters:
        if name not in package:
            note(f"its chapter '{name}' is missing")
        elif not name.lower().endswith((".jpg", ".jpeg", ".png", ".svg")):
            quota.credit(len(markup := _text(package, name)))
            blocks += html_blocks(markup, (css for sheet, css in sheets.items() if posixpath.basename(sheet) in markup))
    return Converted(titled(blocks, "").text, one_line(index.findtext(".//{*}title") or ""))


def _encrypted(package: Package) -> list[str]:
    """A book that is not locked may have its fonts among these."""
    references = package.xml(_ENCRYPTION).iterfind(".//{*}CipherReference") if _ENCRYPTION in package else ()
    return [resolve("", one.get("URI", "")) for one in references]


def _text(package: Package, name: str) -> str:
    return "".join(read_lines(data, candidates=None)) if (data := package.read(name)) else ""
