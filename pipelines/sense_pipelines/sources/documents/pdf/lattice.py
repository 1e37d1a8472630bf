"""Reads the tables whose cells are ruled on all sides, where the lines say more than the text's positions can."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import compress, pairwise, product

import numpy as np

from sense_pipelines.sources.documents.grids import spanned_text
from sense_pipelines.sources.documents.pdf.grid import Table
from sense_pipelines.sources.documents.pdf.header import Column
from sense_pipelines.sources.documents.pdf.lines import Line, lines_of, runs_of
from sense_pipelines.sources.documents.pdf.model import Page, Rule, Wall, Word
from sense_pipelines.sources.documents.pdf.paragraphs import unwrapped

# In points. Lines this close are one line, or meet.
_TOLERANCE = 3.5
_MAX_CROSSINGS = 1_000_000
_MAX_CELLS = 10_000
_MIN_FILLED_SHARE = 0.3
_MAX_HEADER_ROWS = 4

_Place = tuple[int, int]


def ruled_tables(page: Page) -> tuple[list[Word], dict[Word, Table]]:
    """The page's words, with a single word that stands in for each ruled table's, and the table for each such word."""
    words, tables = page.words, {}
    for rules, walls in _grids(page.rules, page.walls):
        grid = _Grid(rules, walls)
        inside = [word for word in words if grid.place(word)] if 1 < grid.size <= _MAX_CELLS else []
        if inside and not any(word in tables for word in inside) and (table := grid.table(inside)):
            text, top = " ".join(word.text for word in inside), max(word.baseline for word in inside if not word.angle)
            stand_in = inside[0]._replace(text=text, left=grid.xs[0], right=grid.xs[-1], baseline=top, angle=0)
            tables[stand_in], others = table, set(inside[1:])
            words = [stand_in if word is inside[0] else word for word in words if word not in others]
    return words, tables


def _grids(rules: Sequence[Rule], walls: Sequence[Wall]) -> Iterator[tuple[list[Rule], list[Wall]]]:
    """Each group of lines that touch one another."""
    if not 0 < len(rules) * len(walls) <= _MAX_CROSSINGS:
        return
    (y, left, right), (x, bottom, top) = np.array(rules).T[:, :, None], np.array(walls).T
    meets = (left - _TOLERANCE < x) & (x < right + _TOLERANCE) & (bottom - _TOLERANCE < y) & (y < top + _TOLERANCE)
    waiting = meets.any(axis=0)
    while waiting.any():
        group, grown = np.zeros(len(walls), bool), np.arange(len(walls)) == waiting.argmax()
        while (grown != group).any():
            group, grown = grown, meets[meets[:, grown].any(axis=1)].any(axis=0)
        waiting &= ~group
        yield list(compress(rules, meets[:, group].any(axis=1))), list(compress(walls, group))


def _distinct(places: Sequence[float]) -> list[float]:
    ordered = sorted(places)
    return [ordered[0], *(place for last, place in pairwise(ordered) if place - last > _TOLERANCE)]


class _Grid:
    def __init__(self, rules: Sequence[Rule], walls: Sequence[Wall]) -> None:
        self._rules, self._walls = rules, walls
        self.xs = _distinct([*(wall.x for wall in walls), min(r.left for r in rules), max(r.right for r in rules)])
        self._ys = _distinct(
            [*(rule.height for rule in rules), min(w.bottom for w in walls), max(w.top for w in walls)]
        )
        self._height, self._width = len(self._ys) - 1, len(self.xs) - 1
        self.size = self._height * self._width * (self._width > 1)

    def place(self, word: Word) -> _Place | None:
        """Its row from the top, and its column."""
        along, across = (word.left + word.right) / 2, word.baseline + 0.3 * word.size
        x, y = {0: (along, across), 90: (-across, along), 270: (across, -along)}.get(word.angle, (-np.inf, 0))
        row, column = self._height - bisect_right(self._ys, y), bisect_right(self.xs, x) - 1
        return (row, column) if 0 <= row < self._height and 0 <= column < self._width else None

    def table(self, words: Sequence[Word]) -> Table | None:
        """None if it only frames text or a chart, or if it has rows or columns that no line parts."""
        owners = self._owners()
        by_cell: dict[_Place, list[Word]] = {}
        for word in words:
            by_cell.setdefault(owners[self.place(word) or (0, 0)], []).append(word)
        cells = {place: lines_of(runs_of(own)) for place, own in by_cell.items()}
        rows, columns = (sorted({place[axis] for place in cells}) for axis in (0, 1))
        if (
            len(columns) < 2
            or len(cells) < _MIN_FILLED_SHARE * len({*owners.values()})
            or all(word.angle for word in words)
        ):
            return None
        lines = [[cells.get((row, column), []) for column in columns] for row in rows]
        if any(map(_holds_rows, lines)):
            return None
        texts = {place: reduce(unwrapped, (line.text for line in own)) for place, own in cells.items()}
        length = _header_length(lines, [[owners[row, column] for column in columns] for row in rows])
        names = (dict.fromkeys(owners[row, column] for row in rows[:length]) for column in columns)
        header = [reduce(unwrapped, (texts.get(place, "") for place in own), "") for own in names] if length else []
        body = [[_body_text(texts, owners, (row, column)) for column in columns] for row in rows[length:]]
        first, last = ([line for cell in row for line in cell] for row in (lines[0], lines[-1]))
        is_marked = length > 1 or (bool(length) and all(map(_is_bold, first)) and not all(map(_is_bold, last)))
        edges = [Column(self.xs[column] + _TOLERANCE, self.xs[column + 1] - _TOLERANCE) for column in columns]
        return Table(header, body, edges, last[0].size, is_marked)

    def _owners(self) -> dict[_Place, _Place]:
        """For each place, the top left place of the cell that it is part of."""
        walled, ruled = set(), set()
        middles_x, middles_y = ([(a + b) / 2 for a, b in pairwise(edges)] for edges in (self.xs, self._ys))
        for x, bottom, top in self._walls:
            rows = range(bisect_left(middles_y, bottom), bisect_left(middles_y, top))
            walled |= {(self._height - 1 - row, bisect_left(middles_x, x)) for row in rows}
        for y, left, right in self._rules:
            columns = range(bisect_left(middles_x, left), bisect_left(middles_x, right))
            ruled |= {(self._height - bisect_left(middles_y, y), column) for column in columns}
        owners: dict[_Place, _Place] = {}
        for place in product(range(self._height), range(self._width)):
            row, column = place
            if column and place not in walled:
                owners[place] = owners[row, column - 1]
            else:
                owners[place] = owners[row - 1, column] if row and place not in ruled else place
        return owners


def _is_bold(line: Line) -> bool:
    return line.words[0].style.bold and line.words[-1].style.bold


def _holds_rows(cells: Sequence[Sequence[Line]]) -> bool:
    """Whether one ruled row is in truth several: a cell is a list of figures, or has columns of its own."""
    lists = sum(sum(line.cells[-1].is_figure for line in cell) > 1 for cell in cells)
    is_tall = sum(len(cell) > 1 for cell in cells) > 1
    return (lists > 0 and is_tall) or any(
        sum(len(line.cells) > 1 for line in cell) > max(2, len(cell) / 2) for cell in cells
    )


def _header_length(lines: Sequence[Sequence[Sequence[Line]]], owners: Sequence[Sequence[_Place]]) -> int:
    """The first row, and each that divides a cell of the row above it. 0 if the first row is data."""
    first = [cell[0] for cell in lines[0] if cell]
    has_figures = any(cell[0].cells[0].is_figure for cell in lines[0][1:] if cell)
    if len(lines) == 1 or first[0].text.endswith(":") or (has_figures and not all(map(_is_bold, first))):
        return 0
    length = 1
    while length < min(_MAX_HEADER_ROWS, len(lines) - 1):
        above, row = owners[length - 1], owners[length]
        divides = any(a == b and c != d for (a, b), (c, d) in zip(pairwise(above), pairwise(row), strict=True))
        if not divides or any(cell[0].cells[0].is_figure for cell in lines[length] if cell):
            break
        length += 1
    return length


def _body_text(texts: dict[_Place, str], owners: dict[_Place, _Place], place: _Place) -> str:
    """A cell that spans rows is repeated in each, and one that spans columns stands in the first."""
    owner = owners[place]
    text = texts.get(owner, "") if owner[1] == place[1] else ""
    return text if owner == place else spanned_text(text)
