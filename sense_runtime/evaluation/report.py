"""A report as plain parts, written out as one self-contained HTML page, as Markdown, or as terminal text."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from sense_runtime.text.markdown import code_block, escape_markdown, markdown_table


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Chart:
    name: str
    description: str
    svg: bytes

    @property
    def data_url(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()


@dataclass(frozen=True)
class Detail:
    """Folded away until it is opened."""

    summary: str
    lines: Sequence[str]
    quoted: str


Part = Paragraph | Heading | Table | Chart | Detail


@dataclass(frozen=True)
class Report:
    title: str
    parts: Sequence[Part]

    def save(self, folder: Path) -> None:
        """Writes report.html, and report.md with its charts beside it."""
        templates = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
        parts = [(type(part).__name__, part) for part in self.parts]
        page = templates.get_template("report.html").render(title=self.title, parts=parts)
        (folder / "report.html").write_text(page, encoding="utf-8")
        (folder / "report.md").write_text(self.markdown(), encoding="utf-8")
        for chart in (part for part in self.parts if isinstance(part, Chart)):
            (folder / f"{chart.name}.svg").write_bytes(chart.svg)

    def markdown(self) -> str:
        return "\n\n".join([f"# {escape_markdown(self.title)}", *map(as_markdown, self.parts)]) + "\n"

    def overview(self) -> Sequence[Part]:
        """The paragraphs and tables before the first heading."""
        end = next((number for number, part in enumerate(self.parts) if isinstance(part, Heading)), None)
        return [part for part in self.parts[:end] if not isinstance(part, Chart)]


def as_markdown(part: Part) -> str:
    match part:
        case Paragraph():
            return escape_markdown(part.text)
        case Heading():
            return f"## {escape_markdown(part.text)}"
        case Table():
            return markdown_table(part.header, part.rows)
        case Chart():
            return f"![{escape_markdown(part.description)}]({part.name}.svg)"
        case Detail():
            lines = "\n".join(f"- {escape_markdown(line)}" for line in part.lines)
            return f"### {escape_markdown(part.summary)}\n\n{lines}\n\n{code_block(part.quoted)}"


def as_text(part: Part) -> str:
    match part:
        case Paragraph() | Heading():
            return part.text
        case Table():
            widths = [max(map(len, column)) for column in zip(part.header, *part.rows, strict=True)]
            return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in (part.header, *part.rows))
        case Chart():
            return part.description
        case Detail():
            return "\n".join([part.summary, *(f"  {line}" for line in part.lines), "", part.quoted])
