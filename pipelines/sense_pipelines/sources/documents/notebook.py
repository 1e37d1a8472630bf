"""Converts a Jupyter notebook to Markdown: its prose, its code, and the outputs that are text or tables."""

import json
import re
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field

from sense_pipelines.sources.decoding import UnreadableFile
from sense_pipelines.sources.documents import markdown
from sense_pipelines.sources.documents.blocks import write
from sense_pipelines.sources.documents.markdown import Converted, join_blocks
from sense_pipelines.sources.documents.web.html import html_blocks
from sense_runtime.text.words import well_formed

_MAX_OUTPUT_CHARS = 20_000
_COLOUR_CODE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
# A progress bar draws over its own line.
_OVERWRITTEN = re.compile(r"^.*\r(?!\n)", re.MULTILINE)
_EMBEDDED_IMAGE = re.compile(r"data:image/[\w+.-]+;base64,[\w+/=]+")
_OBJECT = re.compile(r"\[?<[^<>]*>\]?")


def _joined(value: Any) -> str:
    """A notebook stores text whole or as a list of lines."""
    lines = value if isinstance(value, list) else [value]
    return well_formed("".join(line for line in lines if isinstance(line, str)))


_Text = Annotated[str, BeforeValidator(_joined)]


class _Output(BaseModel):
    text: _Text = ""
    data: dict[str, _Text] = {}
    ename: _Text = ""
    evalue: _Text = ""


class _Cell(BaseModel):
    cell_type: str
    source: _Text = Field("", validation_alias=AliasChoices("source", "input"))
    outputs: list[_Output] = []


class _Notebook(BaseModel):
    cells: list[_Cell] = []
    worksheets: list["_Notebook"] = []
    """Before version 4, the cells were in these."""


def convert_notebook(text: str, note: Callable[[str], None]) -> Converted:
    try:
        notebook = _Notebook.model_validate(json.loads(text))
    except (ValueError, RecursionError):
        raise UnreadableFile("it is damaged, cut short or not a Jupyter notebook") from None
    parts = []
    for number, cell in enumerate((cell for sheet in (notebook, *notebook.worksheets) for cell in sheet.cells), 1):
        if cell.cell_type in ("code", "raw"):
            parts.append(markdown.code(cell.source))
        else:
            parts.append(_EMBEDDED_IMAGE.sub("", cell.source).replace("\r\n", "\n").strip("\n"))
        parts += (_output(output, f"cell {number}", note) for output in cell.outputs)
    return Converted(join_blocks(parts))


def _output(output: _Output, place: str, note: Callable[[str], None]) -> str:
    if rich := output.data.get("text/markdown") or write(html_blocks(output.data.get("text/html", ""))):
        return rich.strip("\n")
    plain = output.data.get("text/latex") or output.data.get("text/plain", "")
    if _OBJECT.fullmatch(plain):  # Such as `<Figure size 640x480>`, which stands for a picture.
        return ""
    text = plain or output.text or (output.ename and f"{output.ename}: {output.evalue}")
    text = _OVERWRITTEN.sub("", _COLOUR_CODE.sub("", text))
    if len(text) > _MAX_OUTPUT_CHARS:
        note(f"only the start and the end of the long output of {place} were read")
        text = f"{text[: _MAX_OUTPUT_CHARS // 2]}\n…\n{text[-_MAX_OUTPUT_CHARS // 2 :]}"
    return markdown.code(text)
