"""Drops running headers, running footers and page numbers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from sense_pipelines.sources.documents.pdf.lines import Line
from sense_pipelines.sources.documents.pdf.model import Page

_EDGE_LINES = 4
_MARGIN_SHARE = 0.16
# Left and right pages often differ, and a chapter's first page may have none.
_NEARBY_PAGES = 3
# From baseline to baseline, in font sizes.
_SET_APART = 1.7
_ROW_SPACING = 3
_NUMBER = re.compile(r"\d{1,9}")
_FOOTER_CHARS = 80
_ENDS_IN_NUMBER = re.compile(r" \d{1,4}$")
_CONTINUED = re.compile(r"\(\w+\.?\)$")
_ROMAN = re.compile(r"(?=.)x{0,3}(?:ix|iv|v?i{0,3})")
_PAGE_NUMBER = re.compile(r"\W*(?:\w{1,6}\W{1,2})?#(?: ?(?:/|\w{1,3}) ?#)?\W*")


def running_lines(pages: Sequence[Page], lines: Sequence[Sequence[Line]], body_size: float) -> set[Line]:
    """Lines at the edge of a page, set apart from the rest, that nearby pages repeat but for the page's number."""
    downwards = [sorted(page, key=lambda line: -line.baseline) for page in lines]
    upwards = [page[::-1] for page in downwards]
    return {line for edge in (downwards, upwards) for line in _Edge(pages, edge, body_size).running()}


class _Edge:
    def __init__(self, pages: Sequence[Page], lines: Sequence[Sequence[Line]], body_size: float) -> None:
        self._pages, self._lines, self._body_size = pages, lines, body_size
        self._seen: dict[tuple[str, int], list[Line]] = defaultdict(list)
        for number, page in enumerate(lines):
            for line in page[:_EDGE_LINES]:
                self._seen[_pattern(line), number].append(line)
        self._counts = Counter(pattern for pattern, _ in self._seen)

    def running(self) -> Iterator[Line]:
        for number, lines in enumerate(self._lines):
            count = 0
            while count < min(_EDGE_LINES, len(lines) - 1) and self._recurs(lines[count], number):
                count += 1
            while count and not _is_set_apart(lines[count - 1], lines[count : count + 3]):
                count -= 1
            yield from (line for line in lines[:count] if not self._opens_part(line, number))
            if len(lines) == 1 and len(self._lines) > 1 and _PAGE_NUMBER.fullmatch(_pattern(lines[0])):
                yield from lines if self._recurs(lines[0], number) else ()

    def _recurs(self, line: Line, number: int) -> bool:
        pattern, page = _pattern(line), self._pages[number]
        is_small = line.size < 1.15 * self._body_size
        if line.text == str(number + 1) and is_small:
            return True
        in_margin = min(page.top - line.baseline, line.baseline - page.bottom) < _MARGIN_SHARE * (
            page.top - page.bottom
        )
        is_plain = is_small and not (line.style and line.style.bold and line.baseline > (page.top + page.bottom) / 2)
        if in_margin and is_small and _ROMAN.fullmatch(line.text):
            return True
        for distance in range(-_NEARBY_PAGES, _NEARBY_PAGES + 1):
            for other in self._seen.get((pattern, number + distance), ()) if distance else ():
                steps = [int(b) - int(a) for a, b in zip(*map(_NUMBER.findall, (line.text, other.text)), strict=True)]
                changes = [step for step in steps if step]
                is_level = abs(other.baseline - line.baseline) < 2 * line.size
                if not changes and in_margin and (is_level or self._counts[pattern] > max(5, len(self._lines) / 2)):
                    return True
                if changes == [distance] and (is_plain or pattern == "#") and (in_margin or _counts_pages(line)):
                    return True
        return in_margin and is_plain and self._has_page_number(line, number)

    def _has_page_number(self, line: Line, number: int) -> bool:
        """Whether it sets a section's name beside a number that goes on from a nearby page's, at the same height."""
        for own in (cell.text for cell in (line.cells[0], line.cells[-1]) if _NUMBER.fullmatch(cell.text)):
            for other in range(max(0, number - _NEARBY_PAGES), min(len(self._lines), number + _NEARBY_PAGES + 1)):
                for edge in self._lines[other][:1] if other != number else ():
                    follows = str(int(own) + other - number) in (edge.cells[0].text, edge.cells[-1].text)
                    if follows and abs(edge.baseline - line.baseline) < 1:
                        return True
        return False

    def _opens_part(self, line: Line, number: int) -> bool:
        """Whether it is a heading where it first appears, which the following pages only repeat."""
        pattern = _pattern(line)
        is_first = not any((pattern, number - back) in self._seen for back in range(1, _NEARBY_PAGES + 1))
        is_bold = bool(line.style and line.style.bold) and self._counts[pattern] < len(self._lines) / 2
        if _CONTINUED.search(line.text):
            return False
        return is_first and len(line.cells) == 1 and pattern != "#" and (is_bold or line.size > 1.15 * self._body_size)


def _pattern(line: Line) -> str:
    return _NUMBER.sub("#", line.text)


def _counts_pages(line: Line) -> bool:
    """A page that was printed from the web has its footer wherever its text ends."""
    return bool(
        _PAGE_NUMBER.fullmatch(_pattern(line)) or (len(line.text) < _FOOTER_CHARS and _ENDS_IN_NUMBER.search(line.text))
    )


def _is_set_apart(line: Line, inner: Sequence[Line]) -> bool:
    """A table's header, which each page repeats, stands close to a row with about as many cells."""
    distances = [abs(line.baseline - other.baseline) / min(line.size, other.size) for other in inner]
    has_row = any(len(other.cells) >= max(2, len(line.cells) - 1) for other in inner)
    is_header = len(line.cells) > 1 and has_row and inner[0].baseline < line.baseline
    is_row = len(line.cells) > 1 and len(inner[0].cells) == len(line.cells)
    return distances[0] > (_ROW_SPACING if is_header or is_row else 1 if _pattern(line) == "#" else _SET_APART)
