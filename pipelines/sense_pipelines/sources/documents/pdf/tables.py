"""Finds tables from how the cells of neighbouring lines stand. Distances are in font sizes."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from sense_pipelines.sources.documents.pdf.grid import Table, table_of
from sense_pipelines.sources.documents.pdf.lines import WIDE_SPACE, Cell, Line
from sense_pipelines.sources.documents.pdf.model import Rule

_ROW_SPACING = 4.2
_HEADER_SPACING = 2.4
_WRAP_SPACING = 1.45
_MAX_HEADER_LINES = 6
_CLAUSE_NUMBER = re.compile(
    r"\(?\d{1,3}(?:\.\d{1,3})+[.)]?\W*|(?:[A-Z][a-zA-Z]+|§) ?\d+[A-Z]?(?:\.\d+)*\.|(?:Section|§) [\d.]+"
)


def split_tables(lines: Sequence[Line], rules: Sequence[Rule]) -> Iterator[Table | Sequence[Line]]:
    """Yields each table of a flow, and the lines between them."""
    _part_close_cells(lines)
    done = start = 0
    while start < len(lines):
        if len(lines[start].cells) == 1:
            start += 1
            continue
        end = _table_end(lines, start)
        first = _header_start(lines, done, start, end)
        rows = [line for line in lines[start:end] if len(line.cells) > 1]
        if (
            rows[1:]
            and not all(_is_clause(row) or _is_field(row) for row in rows)
            and (table := table_of(lines[first:end], rules))
        ):
            yield from [lines[done:first]] if done < first else []
            yield table
            done = end
        start = end
    yield from [lines[done:]] if done < len(lines) else []


def _part_close_cells(lines: Sequence[Line]) -> None:
    """Parts cells that are little more than a space apart, where the gap goes on from a neighbouring row's."""
    for ordered in (lines, lines[::-1]):
        for row, line in pairwise(ordered):
            if len(row.cells) > 1 and abs(_drop(row, line)) < _HEADER_SPACING:
                line.cells = [part for cell in line.cells for part in _parts(cell, row, line.size)]


def _parts(cell: Cell, row: Line, size: float) -> Iterator[Cell]:
    gaps, start = [word.left - last.right for last, word in pairwise(cell.words)], 0
    if gaps and max(gaps) > WIDE_SPACE * size:
        # Justified text has all its spaces wide.
        space = min(gap for gap in gaps if gap > 0.1 * size) if len(gaps) > 3 else 0
        for number, gap in enumerate(gaps, 1):
            last, word = cell.words[number - 1 : number + 1]
            is_wide = gap > max(WIDE_SPACE * size, 1.4 * space) and not word.style.monospace
            in_gutter = any(
                a.right < word.left - gap / 2 < b.left
                and min(abs(b.left - word.left), abs(a.right - last.right)) < size
                for a, b in pairwise(row.cells)
            )
            if is_wide and in_gutter and any(map(str.isalnum, last.text)) and any(map(str.isalnum, word.text)):
                yield Cell(cell.words[start:number])
                start = number
    yield Cell(cell.words[start:]) if start else cell


def _drop(above: Line, line: Line) -> float:
    return (above.baseline - line.baseline) / max(above.size, line.size)


def _has_figures(line: Line) -> bool:
    return any(cell.is_figure for cell in line.cells[1:])


def _is_clause(line: Line) -> bool:
    """Whether it is text beside its number, as in a contract."""
    return (
        len(line.cells) == 2 and bool(_CLAUSE_NUMBER.fullmatch(line.cells[0].text)) and line.cells[1].text[0].isalpha()
    )


def _is_field(line: Line) -> bool:
    """Whether it is a label and its value, as in a form."""
    return len(line.cells) == 2 and line.cells[0].text.endswith(":")


def _table_end(lines: Sequence[Line], start: int) -> int:
    """A line of one cell belongs to a table if it keeps to a column, and either wraps a cell or has rows below it."""
    end, row, figures = start + 1, lines[start], lines[start] if _has_figures(lines[start]) else None
    for number in range(start + 1, len(lines)):
        line, drop = lines[number], _drop(lines[number - 1], lines[number])
        if drop > _ROW_SPACING or (figures and _is_new_header(line, figures, drop)):
            break
        if _is_clause(line) and len(row.cells) > 2 and drop > _WRAP_SPACING:
            break
        if len(line.cells) > 1:
            if number > end and not figures and drop > _WRAP_SPACING and _is_new_table(lines[start:number], line):
                break
            end, row, figures = number + 1, line, line if _has_figures(line) else figures
            continue
        crossed = [cell for cell in row.cells if line.left < cell.right and cell.left < line.right]
        is_label = line.left < row.cells[0].right
        rows = [row, *(other for other in lines[number + 1 : number + 4] if other.cells[1:])]
        is_heading = line.size > 1.2 * max(other.size for other in rows)
        runs_across = line.right > row.cells[1].centre if figures else len(crossed) > 1
        if is_heading or (is_label and runs_across):
            break
        is_wrapped = drop < _WRAP_SPACING and (not is_label or line.text[0].islower()) and len(crossed) < 2
        if number == end and (is_wrapped or (line.cells[0].is_figure and not is_label and drop < _HEADER_SPACING)):
            end = number + 1
    return end


def _is_new_header(line: Line, figures: Line, drop: float) -> bool:
    """Whether it sets only words over the columns that held figures."""
    if drop < _WRAP_SPACING or any(cell.is_figure for cell in line.cells):
        return False
    edge = next(cell for cell in figures.cells[1:] if cell.is_figure).left
    over = [cell for cell in line.cells if cell.right > edge and cell.left > figures.cells[0].right]
    return any(len(cell.text) > 3 for cell in over)


def _is_new_table(above: Sequence[Line], line: Line) -> bool:
    """Whether a row of words that follows a lone line has other columns than the rows before."""
    rows = [row for row in above if len(row.cells) > 1]
    return not _has_figures(line) and len(line.cells) != len(rows[-1].cells) and _drop(rows[-1], line) > _ROW_SPACING


def _header_start(lines: Sequence[Line], done: int, start: int, end: int) -> int:
    """Takes in the lone lines above the first row that stand over its later columns."""
    rows = [line for line in lines[start:end] if len(line.cells) > 1]
    rows = [line for line in rows if _has_figures(line)] or rows
    edge = max(line.cells[0].right for line in rows if line.left < min(rows[0].left, rows[-1].left) + 4 * line.size)
    middle = (min(line.left for line in rows) + max(line.right for line in rows)) / 2
    second = median(line.cells[1].left for line in rows)
    first = start
    for number in range(start - 1, max(done, start - _MAX_HEADER_LINES) - 1, -1):
        line = lines[number]
        if _drop(line, lines[number + 1]) > _HEADER_SPACING or line.size > 1.2 * rows[0].size:
            break
        is_title = abs(line.cells[0].centre - middle) < 1.5 * line.size
        if line.cells[-1].left > min(edge, second - line.size) and not is_title:
            first = number
        elif line.right > second or is_title:
            break
    return first
