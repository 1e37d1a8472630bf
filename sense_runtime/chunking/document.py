"""The `Document` that a source reader yields or an agent ingests."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Document:
    id: str
    text: str
    file: str
    title: str = ""
    """If empty for a whole file, taken from its first heading or its name."""
    place: str = ""
    """For one record of a file, where it is, such as `line 3`."""
    syntax: Literal["text", "markdown", "rst", "code"] = "text"
    importance: float = 0.5
    metadata: Mapping[str, Any] = field(default_factory=dict)
    body_start: int = 0
    """Text before this offset, such as front matter, counts in line numbers but is not searched."""
    links: tuple[str, ...] = ()
    """Relative URLs of other documents, beyond those that its text spells out."""
