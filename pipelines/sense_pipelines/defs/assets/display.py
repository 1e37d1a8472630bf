"""The forms in which assets show lists."""

from collections.abc import Iterable, Sequence
from typing import Any

import dagster as dg

from sense_runtime.text.budget import clip
from sense_runtime.text.markdown import markdown_table

Metadata = dict[str, Any]

MAX_LISTED = 50
_CELL_TOKENS = 40


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> dg.MarkdownMetadataValue:
    cells = (["" if cell is None else clip(str(cell), _CELL_TOKENS) for cell in row] for row in rows)
    return dg.MetadataValue.md(markdown_table(header, cells))
