"""The structure of a document: nested sections of blocks, and its links."""

from dataclasses import dataclass, field
from typing import Literal

from sense_runtime.text.budget import clip

MAX_HEADING_TOKENS = 250
"""The most that is kept of a title or a heading, which each passage under it repeats."""

# `filler` is what a reader never sees, such as comments and link definitions. `lines` are code, tables and the like.
# `page` is the mark that opens a page.
BlockKind = Literal["heading", "prose", "lines", "filler", "page"]


@dataclass(frozen=True)
class Block:
    """A paragraph, heading or table. It includes the blank lines after it, so that block sizes add up."""

    start: int
    end: int
    kind: BlockKind
    header_end: int = 0
    """For a table, where its header ends."""


@dataclass
class Section:
    path: tuple[str, ...] = ()
    level: int = 0
    blocks: list[Block] = field(default_factory=list)
    children: list["Section"] = field(default_factory=list)

    def all_blocks(self) -> list[Block]:
        """Its own blocks, and those of the sections under it."""
        sections = [self]
        for section in sections:
            sections += section.children
        return [block for section in sections for block in section.blocks]


@dataclass(frozen=True)
class Outline:
    root: Section
    title: str = ""
    subtitle: str = ""
    """A short line set directly under the title, which often names the subject that the title only numbers."""
    links: tuple[str, ...] = ()


class SectionBuilder:
    """Builds sections from headings and blocks in the order of the text."""

    def __init__(self) -> None:
        self.root = Section()
        self._open = [self.root]

    def open(self, level: int, name: str) -> None:
        while self._open[-1].level >= level:
            self._open.pop()
        section = Section((*self._open[-1].path, clip(name, MAX_HEADING_TOKENS)), level)
        self._open[-1].children.append(section)
        self._open.append(section)

    def add(self, block: Block) -> None:
        self._open[-1].blocks.append(block)

    @property
    def title(self) -> str:
        """The first heading, if it is of the top level or stands over all the rest."""
        tops = self.root.children
        return tops[0].path[0] if tops and (tops[0].level == 1 or len(tops) == 1) else ""
