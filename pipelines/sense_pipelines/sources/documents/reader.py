"""Reads each file as a document, or says in the load report why it cannot."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

from sense_pipelines.sources.base import Fetched, SourceFile
from sense_pipelines.sources.credentials.masking import FileMasker
from sense_pipelines.sources.decoding import UnreadableFile, read_lines
from sense_pipelines.sources.documents.formats import format_of
from sense_pipelines.sources.documents.front_matter import front_matter
from sense_pipelines.sources.documents.markdown import Converted
from sense_pipelines.sources.isolation import quota
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.chunking.document import Document
from sense_runtime.limits import Limit

# Nobody writes code with lines this long on average.
_MINIFIED_LINE_CHARS = 1_000
# Prose packs to a fifth of its size at best, and a generated report to a fiftieth.
_MAX_GROWTH = 200
_ALWAYS_READ_CHARS = 2_000_000


def read(source: Fetched, report: LoadReport) -> Iterator[Document]:
    for file in source.files:
        notes: list[str] = []
        quota.begin(f"{source.name}:{file.name}", file.size)
        masker = FileMasker(source, file.name)
        try:
            document = _document(file, masker, notes.append)
        except UnreadableFile as error:
            report.skip(source.name, file.name, str(error).rstrip("."))
            continue
        report.notes += [f"{source.name}:{file.name}: {note}." for note in notes]
        masker.report_to(report)
        yield document


def _document(file: SourceFile, masker: FileMasker, note: Callable[[str], None]) -> Document:
    if file.size > Limit.DOCUMENT_MB.get() * 1e6:
        raise UnreadableFile(f"it is larger than {Limit.DOCUMENT_MB.get()} MB ({Limit.DOCUMENT_MB.setting})")
    if not (data := file.path.read_bytes()):
        raise UnreadableFile("it holds no text")
    name, syntax = file.name, format_of(file.suffix, data)
    if syntax == "pdf" or syntax == "image" or syntax == "docx" or syntax == "html":
        converted = _convert(syntax, file, data, note)
        if len(converted.text) > max(_ALWAYS_READ_CHARS, _MAX_GROWTH * len(data)):
            raise UnreadableFile(f"it repeats itself until its text is over {_MAX_GROWTH} times the size of the file")
        text, title = masker.text(converted.text), masker.value(converted.title, "the title")
        return Document(name, text, name, title, syntax="markdown", links=converted.links)
    text = "".join(read_lines(file.path, file.encoding, note))
    text = re.sub(r"\r+\n?", lambda end: "\n" if "\n" in end[0] else "\n" * len(end[0]), text)
    if syntax == "code" and len(text) > _MINIFIED_LINE_CHARS * (text.count("\n") + 1):
        raise UnreadableFile("it is minified or generated code")
    text = masker.text(text, is_code=syntax == "code")
    if syntax == "markdown":
        metadata, body_start = front_matter(text, note)
        title = str(metadata.pop("title", ""))
        return Document(name, text, name, title, syntax=syntax, metadata=metadata, body_start=body_start)
    return Document(name, text, name, PurePosixPath(name).name if syntax == "code" else "", syntax=syntax)


def _convert(syntax: str, file: SourceFile, data: bytes, note: Callable[[str], None]) -> Converted:
    # Each parser is imported on first use, since every command that loads a pack imports this reader.
    if syntax == "pdf":
        from sense_pipelines.sources.documents.pdf.reader import convert_pdf

        return convert_pdf(data, note)
    if syntax == "image":
        from sense_pipelines.sources.documents.pdf.reader import convert_image

        return convert_image(data, note)
    if syntax == "docx":
        from sense_pipelines.sources.documents.docx import convert_docx

        return convert_docx(data)
    from sense_pipelines.sources.documents.html import convert_html

    # A page declares its encoding, and may name any.
    return convert_html("".join(read_lines(file.path, file.encoding, note, candidates=None)))
