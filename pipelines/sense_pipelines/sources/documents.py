"""The `documents` source: Markdown and plain text."""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from sense_pipelines.sources.base import Fetched, Reader, SourceFile
from sense_pipelines.sources.decoding import NotText, decode
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.chunking.document import Document
from sense_runtime.limits import Limit
from sense_runtime.text.words import well_formed

_MARKDOWN = frozenset({".md", ".markdown", ".mdx"})
# Formats that are text inside, or partly so, but would be indexed as their markup.
_OTHER_FORMATS = frozenset({".pdf", ".docx", ".doc", ".rtf", ".html", ".htm"})
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_FIRST_KEY = re.compile(r"(?:\s*#.*\n)*\s*[\w\"'][^:\n]{0,40}:(?:\s|$)")


def read(source: Fetched, report: LoadReport) -> Iterator[Document]:
    for file in source.files:
        try:
            text = _text_of(file)
        except NotText as error:
            report.skip(source.name, file.name, str(error).rstrip("."))
            continue
        markdown = file.suffix in _MARKDOWN
        metadata, body_start = _front_matter(text, f"{source.name}:{file.name}", report) if markdown else ({}, 0)
        title = str(metadata.pop("title", ""))
        yield Document(file.name, text, file.name, title, markdown=markdown, metadata=metadata, body_start=body_start)


def _text_of(file: SourceFile) -> str:
    if file.suffix in _OTHER_FORMATS:
        raise NotText(f"a documents source does not read {file.suffix} files")
    if file.path.stat().st_size > Limit.DOCUMENT_MB.get() * 1e6:
        raise NotText(f"it is larger than {Limit.DOCUMENT_MB.get()} MB ({Limit.DOCUMENT_MB.setting})")
    return re.sub(r"\r+\n?", lambda end: "\n" if "\n" in end[0] else "\n" * len(end[0]), decode(file.path.read_bytes()))


def _front_matter(text: str, name: str, report: LoadReport) -> tuple[dict[str, Any], int]:
    """Its plain values and lists of them, and where the text after it starts."""
    match = _FRONT_MATTER.match(text)
    if match is None or not _FIRST_KEY.match(match[1]):
        return {}, 0
    try:
        # This loader leaves every value as text; YAML's own guesses turn `NO` into false and `1.10` into 1.1.
        fields = yaml.load(match[1], yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        report.notes.append(f"{name}: its front matter is not valid YAML, so it is read as part of the text.")
        return {}, 0
    metadata: dict[str, Any] = {}
    for key, value in fields.items():
        if isinstance(value, str):
            metadata[well_formed(key)] = well_formed(value) if key == "title" else _typed(value)
        elif isinstance(value, list):
            metadata[well_formed(key)] = [_typed(item) for item in value if isinstance(item, str)]
    return metadata, match.end()


def _typed(value: str) -> Any:
    """A number or a truth value, where that would be written back just as it stands."""
    if re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?|true|false", value, re.ASCII):
        parsed = json.loads(value)
        if json.dumps(parsed) == value:
            return parsed
    return well_formed(value)


READER = Reader("documents", _MARKDOWN | {".txt", ".text"}, read)
