"""Calls the converter of a format. Each is imported on first use, since every command that loads a pack comes here."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath

from sense_pipelines.sources.decoding import UnreadableFile, read_lines
from sense_pipelines.sources.documents import markdown
from sense_pipelines.sources.documents.formats import SUFFIXES, Format, format_of
from sense_pipelines.sources.documents.inline import UNREAD_EQUATION
from sense_pipelines.sources.documents.markdown import Converted


def convert(kind: Format, data: bytes, encoding: str | None, note: Callable[[str], None]) -> Converted:
    converted = _convert(kind, data, encoding, note)
    if kind in ("doc", "docx") and UNREAD_EQUATION in converted.text:
        note(f"equations from MathType or Equation Editor 3 are pictures, and stand as {UNREAD_EQUATION}")
    return converted


def decode(data: bytes, encoding: str | None, note: Callable[[str], None]) -> str:
    """A file's text, with `\\n` for any line end."""
    text = "".join(read_lines(data, encoding, note))
    return re.sub(r"\r+\n?", lambda end: "\n" if "\n" in end[0] else "\n" * len(end[0]), text)


def _convert(kind: Format, data: bytes, encoding: str | None, note: Callable[[str], None]) -> Converted:
    match kind:
        case "pdf":
            from sense_pipelines.sources.documents.pdf.reader import convert_pdf

            return convert_pdf(data, note)
        case "image":
            from sense_pipelines.sources.documents.pdf.reader import convert_image

            return convert_image(data, note)
        case "docx":
            from sense_pipelines.sources.documents.word.docx import convert_docx

            return convert_docx(data, note)
        case "doc" | "odp" | "odt" | "ppt" | "pptx" | "rtf":
            from sense_pipelines.sources.documents.office.convert import convert_office

            return convert_office(kind, data, note)
        case "html":
            from sense_pipelines.sources.documents.web.html import convert_html

            # A page declares its encoding, and may name any.
            return convert_html("".join(read_lines(data, encoding, note, candidates=None)))
        case "epub":
            from sense_pipelines.sources.documents.web.epub import convert_epub

            return convert_epub(data, note)
        case "mail":
            from sense_pipelines.sources.documents.mail import convert_mail

            return convert_mail(data, partial(_attachment, note))
        case "notebook":
            from sense_pipelines.sources.documents.notebook import convert_notebook

            return convert_notebook(decode(data, encoding, note), note)
        case "subtitles":
            from sense_pipelines.sources.documents.subtitles import convert_subtitles

            return convert_subtitles(decode(data, encoding, note))
        case "asciidoc":
            from sense_pipelines.sources.documents.asciidoc.convert import convert_asciidoc

            return convert_asciidoc(decode(data, encoding, note))
    text = decode(data, encoding, note)
    return Converted(markdown.code(text) if kind == "code" else text)


def _attachment(note: Callable[[str], None], name: str, data: bytes) -> str:
    try:
        if (suffix := PurePosixPath(name).suffix.lower()) not in SUFFIXES or not data:
            raise UnreadableFile("it is not a document")
        return convert(format_of(suffix, data), data, None, lambda remark: note(f"in '{name}', {remark}")).text
    except UnreadableFile as error:
        note(f"its attachment '{name}' was not read: {error}")
        return ""
