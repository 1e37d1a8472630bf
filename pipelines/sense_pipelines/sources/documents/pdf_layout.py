"""PDF layout analysis: finds paragraphs, headings and tables from the text's positions, without reordering it."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import regex

from sense_pipelines.sources.documents.markdown import heading, paragraph, table

# Distances are in font sizes, from one baseline to the next.
_TIGHT_SPACING = 1.35
_MAX_SPACING = 2.5
_SPACING_SLACK = 1.12
_ROW_SPACING = 4
_HEADING_SIZE = 1.15
# Justified text stretches a space up to this wide.
_STRETCHED_SPACE = 1.7
_WIDE_SPACE = 0.4
_NEARBY_SPANS = 12
_HEADING_CHARS = 150
# A line that fills this share of its paragraph's width was wrapped. A shorter one was ended on purpose.
_WRAPPED_SHARE = 0.75
_TITLE_WITHIN_BLOCKS = 5
_ITEM = regex.compile(r"(?:[-*•◦▪\u2013\uf0b7]|\d+[.)])\s")
_SPLIT_WORD = regex.compile(r"(?<=\p{Ll})\x02(?=\p{Ll})")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\u3001\u3002\uff0c]{2}")


@dataclass(frozen=True)
class Span:
    """Words that stand together on one line."""

    text: str
    left: float
    right: float
    baseline: float
    """Measured from the foot of the page."""
    size: float
    gaps: tuple[tuple[int, float, float], ...] = ()
    """Each space that is wider than usual: its offset in the text, and its left and right edge."""

    def joined(self, other: "Span") -> "Span":
        width = other.left - self.right
        # PDFium breaks a line after a raised character, such as the 2 of km².
        text = self.text if other.text[0] in ").,;:" and width < self.size / 5 else f"{self.text} "
        gaps = [(len(self.text), self.right, other.left)] if width > _WIDE_SPACE * self.size else []
        gaps += [(len(text) + offset, left, right) for offset, left, right in other.gaps]
        right = max(self.right, other.right)
        return Span(text + other.text, self.left, right, self.baseline, self.size, (*self.gaps, *gaps))


class _Box:
    """Spans under one another: a paragraph, or a cell of a table."""

    def __init__(self, span: Span) -> None:
        self.spans, self.left, self.right = [span], span.left, span.right
        self.top = self.bottom = span.baseline
        self.size = span.size

    def add(self, span: Span) -> None:
        self.spans.append(span)
        self.left, self.right, self.bottom = min(self.left, span.left), max(self.right, span.right), span.baseline

    @property
    def text(self) -> str:
        parts = [self.spans[0].text]
        for above, span in pairwise(self.spans):
            is_full = above.right - self.left >= _WRAPPED_SHARE * (self.right - self.left)
            wrapped = is_full and not _ITEM.match(span.text)
            unbroken = above.text.endswith("\x02") or (wrapped and _UNSPACED.match(above.text[-1] + span.text[0]))
            parts += ["" if unbroken else " " if wrapped else "\n", span.text]
        return _SPLIT_WORD.sub("", "".join(parts)).replace("\x02", "-")


_Row = list[_Box]


def analyse_layout(pages: Sequence[Sequence[Span]]) -> tuple[list[list[str]], bool]:
    """Each page's blocks of Markdown, and whether the first heading is the title."""
    bodies = (_without_page_number(spans, number) for number, spans in enumerate(pages, 1))
    blocks = [list(_blocks(_rows(_merge_spans(spans)))) for spans in bodies]
    characters: Counter[int] = Counter()
    for span in (span for spans in pages for span in spans):
        characters[round(span.size)] += len(span.text)
    body_size = characters.most_common(1)[0][0]
    headings = [box for page in blocks for box in page if isinstance(box, _Box) and _is_heading(box, body_size)]
    sizes = sorted({round(box.size) for box in headings}, reverse=True)
    largest = [box for box in headings if round(box.size) == sizes[0]]
    has_title = bool(largest) and largest == headings[:1] and largest[0] in blocks[0][:_TITLE_WITHIN_BLOCKS]
    levels = {box: sizes.index(round(box.size)) + 2 - has_title for box in headings}

    def to_markdown(block: _Box | str) -> str:
        if isinstance(block, str):
            return block
        return heading(levels[block], block.text) if block in levels else paragraph(block.text)

    return [list(map(to_markdown, page)) for page in blocks], has_title


def _without_page_number(spans: Sequence[Span], number: int) -> Sequence[Span]:
    """Drops the page number, if it stands alone at the foot of the page."""
    is_set_apart = len(spans) > 1 and spans[-2].baseline - spans[-1].baseline > 2 * spans[-1].size
    return spans[:-1] if is_set_apart and spans[-1].text == str(number) else spans


def _merge_spans(spans: Sequence[Span]) -> list[Span]:
    """Joins spans across a narrow gap, unless a line nearby has a gap at the same place, as the rows of a table do."""
    gaps = {n: (a, b) for n, (a, b) in enumerate(pairwise(spans), 1) if abs(a.baseline - b.baseline) < a.size / 2}
    merged: list[Span] = []
    for number, span in enumerate(spans):
        if number in gaps and span.left - (start := spans[number - 1].right) < _STRETCHED_SPACE * span.size:
            nearby = (gaps[n] for n in range(number - _NEARBY_SPANS, number + _NEARBY_SPANS) if n in gaps)
            others = ((a, b) for a, b in nearby if 0 < abs(b.baseline - span.baseline) < 2 * _ROW_SPACING * span.size)
            if not any(min(b.left, span.left) - max(a.right, start) > span.size / 2 for a, b in others):
                merged[-1] = merged[-1].joined(span)
                continue
        merged.append(span)
    return merged


def _is_heading(box: _Box, body_size: int) -> bool:
    if box.size < _HEADING_SIZE * body_size:
        return False
    return len(text := box.text) <= _HEADING_CHARS and sum(map(str.isalpha, text)) > 1


def _rows(spans: Sequence[Span]) -> list[_Row]:
    """Groups spans into rows of boxes that stand side by side. A row of plain text has one box."""
    drops = (round((above.baseline - span.baseline) / span.size, 1) for above, span in pairwise(spans))
    usual = Counter(drop for drop in drops if 0.5 < drop <= _MAX_SPACING).most_common(1)
    spacing = max([_TIGHT_SPACING, *(drop * _SPACING_SLACK for drop, _ in usual)])
    rows: list[_Row] = []
    for span, following in zip(spans, [*spans[1:], None], strict=False):
        if rows and _goes_under(rows[-1], span, following, spacing):
            rows[-1][-1].add(span)
        elif rows and _goes_beside(rows[-1], span):
            rows[-1].append(_Box(span))
        else:
            rows.append([_Box(span)])
    return rows


def _goes_under(row: _Row, span: Span, following: Span | None, spacing: float) -> bool:
    box = row[-1]
    is_next_line = 0 < box.bottom - span.baseline <= spacing * span.size and abs(box.size - span.size) < 0.1 * box.size
    in_column = span.left < box.right and span.right > box.left and (len(row) == 1 or span.left >= row[-2].right)
    # The first cell of a table that starts directly under a paragraph has its neighbour under that paragraph too.
    opens_row = following and abs(following.baseline - span.baseline) < span.size / 2 and following.left < box.right
    return is_next_line and in_column and not opens_row


def _goes_beside(row: _Row, span: Span) -> bool:
    lowest, highest = min(box.bottom for box in row), max(box.top for box in row)
    return span.left > row[-1].right and lowest - span.size / 2 < span.baseline < highest + span.size


def _blocks(rows: Sequence[_Row]) -> Iterator[_Box | str]:
    """Yields each box of text, and each table as Markdown."""
    runs: list[list[_Row]] = []
    for row in rows:
        if runs and _extends(runs[-1], row):
            runs[-1].append(row)
        else:
            runs.append([row])
    for run in runs:
        if len(run) > 1:
            yield table(_aligned(run))
            continue
        for is_line, boxes in groupby(run[0], lambda box: len(box.spans) == 1):
            (first, *others) = boxes
            if is_line and others:
                yield paragraph(" ".join(box.text for box in (first, *others)))
            else:
                yield from (first, *others)


def _extends(run: Sequence[_Row], row: _Row) -> bool:
    """Whether it is the next row of a table. A lone cell is one if it stands close below, past the first column."""
    first, drop = run[0][0], min(box.bottom for box in run[-1]) - max(box.top for box in row)
    if len(row) > 1:
        return len(run[0]) > 1 and 0 < drop <= _ROW_SPACING * row[0].size
    is_cell = row[0].left > first.right and row[0].size <= first.size and len(row[0].spans) == 1
    return len(run) > 1 and is_cell and 0 < drop <= _MAX_SPACING * first.size


def _aligned(rows: Sequence[_Row]) -> list[list[str]]:
    """Puts each cell in the column that it stands in, so that an empty cell shifts nothing."""
    widest = max(map(len, rows))
    full = [row for row in rows if len(row) == widest]
    gutters = [(max(row[n].right for row in full), min(row[n + 1].left for row in full)) for n in range(widest - 1)]
    borders = [(left + right) / 2 for left, right in gutters]
    aligned = []
    for row in rows:
        parts = [part for box in row for part in _split_cells(box, gutters)]
        if len(parts) > widest:
            parts = [part for box in row for part in _split_cells(box, [])]
        cells, column = [""] * widest, -1
        for number, (text, middle) in enumerate(parts):
            column = min(max(bisect_right(borders, middle), column + 1), widest - len(parts) + number)
            cells[column] = text
        aligned.append(cells)
    return aligned


def _split_cells(box: _Box, gutters: Sequence[tuple[float, float]]) -> Iterator[tuple[str, float]]:
    """Yields each cell's text and centre. Cells that nearly touch came as one box, and split where other rows do."""
    text, start, edge = box.text, 0, box.left
    for offset, left, right in box.spans[0].gaps if len(box.spans) == 1 else ():
        if any(left < gutter_right and gutter_left < right for gutter_left, gutter_right in gutters):
            yield text[start:offset], (edge + left) / 2
            start, edge = offset, right
    yield text[start:], (edge + box.right) / 2
