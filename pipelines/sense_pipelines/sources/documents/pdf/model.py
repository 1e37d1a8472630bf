"""What a page shows. Positions are in points along and across the text, and heights grow upwards."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Style(NamedTuple):
    bold: bool = False
    italic: bool = False
    monospace: bool = False
    coloured: bool = False


class Word(NamedTuple):
    """A word, or the part of one that has a single baseline and style."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    style: Style = Style()
    spaced: bool = True
    """Whether the file has a space before it."""
    order: int = 0
    """Its place in the order in which the file draws the page."""
    angle: int = 0
    """In degrees from the direction of most of the page's text."""


class Rule(NamedTuple):
    """A horizontal line."""

    height: float
    left: float
    right: float


class Wall(NamedTuple):
    """A vertical line."""

    x: float
    bottom: float
    top: float


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.top - self.bottom)


@dataclass
class Page:
    words: list[Word] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    """In order of height."""
    walls: list[Wall] = field(default_factory=list)
    bottom: float = 0
    top: float = 0
    is_scan: bool = False
    """Whether what it shows is a picture, with no text to go with it."""


class Bookmark(NamedTuple):
    page: int
    level: int
    text: str
