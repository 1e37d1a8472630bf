"""Lays out a table with merged cells and several header rows, so that each row reads on its own under one header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sense_pipelines.sources.documents.blocks import Block, Paragraph, Table, flatten

_ALWAYS_REPEATED_CELLS = 5_000
_MAX_REPEATS = 10
_MAX_REPEATED_CHARS = 1_000
_MAX_HEADER_ROWS = 4
# A number that is not a year, which a heading seldom is.
_AMOUNT = re.compile(r"(?!(?:19|20)\d\d$)\W*\d[\d\W]*")


@dataclass
class Cell:
    blocks: Sequence[Block]
    columns: int = 1
    rows: int = 1


class _Placed(NamedTuple):
    text: str
    end_column: int
    start_row: int
    end_row: int


# The cells of a row by the column in which each starts, with those that reach down into it.
_Row = dict[int, _Placed]


def table_blocks(rows: Sequence[Sequence[Cell]], header_rows: int = 0) -> list[Block]:
    """`header_rows` is how many rows the file marks as the header. A table that only frames text gives that text."""
    grid = _lay_out(rows)
    columns = sorted({column for row in grid.values() for column, cell in row.items() if cell.text})
    if len(grid) < 2 or len(columns) < 2:
        return [block for row in rows for cell in row for block in cell.blocks]
    numbers, captions = list(grid), list[Block]()
    while len(numbers) > 2 and (caption := _caption(grid[numbers[0]], columns)):
        captions.append(Paragraph(caption))
        del numbers[0]
    marked = sum(number < header_rows for number in numbers)
    # Some authors mark every row as a header.
    count = marked if 0 < marked < min(len(numbers), _MAX_HEADER_ROWS + 1) else 1
    while count < min(len(numbers) - 1, _MAX_HEADER_ROWS):
        if not _continues_header(grid[numbers[count - 1]], grid[numbers[count]], numbers[count]):
            break
        count += 1
    header = [grid[number] for number in numbers[:count]]
    places = {column: place for place, column in enumerate(columns)}
    named = {column for row in header for column, cell in row.items() if cell.text}
    body = (_body_row(grid[number], places, named) for number in numbers[count:])
    return [*captions, Table([_header(header, places), *body])]


def _lay_out(rows: Sequence[Sequence[Cell]]) -> dict[int, _Row]:
    """The rows that have text, by number. Only places where a cell starts are laid out, so a huge span is cheap."""
    grid: dict[int, _Row] = {}
    previous: _Row = {}
    remaining = _ALWAYS_REPEATED_CELLS
    for number, own in enumerate(rows):
        if not own:
            continue
        cells = {at: one._replace(text=spanned_text(one.text)) for at, one in previous.items() if one.end_row > number}
        remaining += _MAX_REPEATS * len(own) - len(cells)
        if remaining < 0:  # Such spans lay out no real table.
            return _lay_out([[Cell(cell.blocks) for cell in row] for row in rows])
        above, column = sorted(cells, reverse=True), 0
        for cell in own:
            while above and above[-1] <= column:
                column = max(column, cells[above.pop()].end_column)
            cells[column] = _Placed(flatten(cell.blocks), column + cell.columns, number, number + cell.rows)
            column = cells[column].end_column
        if any(cell.text for cell in cells.values() if cell.start_row == number):
            grid[number] = cells
        previous = cells
    return grid


def spanned_text(text: str) -> str:
    """The text to repeat in the other places that a cell spans. A long text is not repeated."""
    return text if len(text) <= _MAX_REPEATED_CHARS else ""


def _caption(row: _Row, columns: Sequence[int]) -> str:
    """The text of a row that is one cell across the whole table."""
    return next((cell.text for at, cell in row.items() if at <= columns[0] and cell.end_column > columns[-1]), "")


def _continues_header(upper: _Row, lower: _Row, number: int) -> bool:
    """Whether a row divides the groups that the row above it names, and has nothing under its other headings."""
    own = {at: cell.text for at, cell in lower.items() if cell.start_row == number and cell.text}
    under = [sum(column in own for column in range(at, cell.end_column)) for at, cell in upper.items() if cell.text]
    if max(under, default=0) < 2:
        return False
    if any(cell.start_row < number for cell in lower.values()):
        return True
    return 1 not in under and not any(map(_AMOUNT.fullmatch, own.values()))


def _header(rows: Sequence[_Row], places: dict[int, int]) -> list[str]:
    """Names each column by all the cells over it, as in `Sales 2031`."""
    names: list[dict[int, str]] = [{} for _ in places]
    for row in rows:
        for at, cell in row.items():
            for column in filter(places.__contains__, range(at, cell.end_column)):
                names[places[column]].setdefault(cell.start_row, cell.text if column == at else spanned_text(cell.text))
    return [" ".join(filter(None, parts.values())) for parts in names]


def _body_row(row: _Row, places: dict[int, int], named: set[int]) -> list[str]:
    """A value that spans columns holds for each that has a heading. A label that opens the row is given once."""
    texts = {places[at]: cell.text for at, cell in row.items() if cell.text}
    for at, cell in row.items():
        if cell.text and places[at] and at in named:
            texts |= {places[one]: spanned_text(cell.text) for one in range(at + 1, cell.end_column) if one in named}
    return [texts.get(place, "") for place in range(max(texts) + 1)]
