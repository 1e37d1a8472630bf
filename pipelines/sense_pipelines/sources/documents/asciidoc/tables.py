"""Splits the body of an AsciiDoc table into rows of cells."""

import csv
import re
from collections.abc import Callable, Sequence

from sense_pipelines.sources.documents.blocks import Paragraph
from sense_pipelines.sources.documents.grids import Cell

_MAX_COLUMNS = 100
# Before its bar, a cell may say how it spans (`2.3+`) or repeats (`2*`), its alignment and its style.
_CELL_START = re.compile(
    r"(?:(?<!\S)(?:(\d{0,2})(?:\.(\d{1,4}))?([+*]))?[<^>]?(?:\.[<^>])?(?:(?<![| ])[adehlms]|(?<= )a)?)?(?<!\\)\|"
)
_COLUMNS = re.compile(r'cols\s*=\s*(?:"([^"]*)"|([^,\]]*))')
_REPEAT = re.compile(r"\s*(\d{1,2})\*")


def table_rows(lines: Sequence[str], attributes: str, is_csv: bool, write: Callable[[str], str]) -> list[list[Cell]]:
    """`attributes` is the line in brackets above the table, and `write` rewrites a cell's text."""
    if is_csv or re.search(r'format="?csv', attributes):
        rows = csv.reader((line[: csv.field_size_limit()] for line in lines), skipinitialspace=True)
        return [[Cell([Paragraph(write(text))]) for text in row] for row in rows]
    cells = _cells("\n".join(lines), write)
    first_line = next((line for line in lines if line.strip()), "")
    width = _declared_width(attributes) or sum(cell.columns for cell in _cells(first_line, str))
    laid_out: list[list[Cell]] = []
    free, taken_below = 0, dict[int, int]()
    for cell in cells:
        if free <= 0:
            free = width - taken_below.get(len(laid_out), 0)
            laid_out.append([])
        laid_out[-1].append(cell)
        free -= cell.columns
        for number in range(len(laid_out), len(laid_out) + cell.rows - 1):
            taken_below[number] = taken_below.get(number, 0) + cell.columns
    return laid_out


def _cells(text: str, write: Callable[[str], str]) -> list[Cell]:
    _, *parts = _CELL_START.split(text)
    cells = []
    for across, down, operator, written in zip(*[iter(parts)] * 4, strict=True):
        blocks, count = [Paragraph(write(written.replace("\\|", "|")))], max(int(across or 1), 1)
        cells += [Cell(blocks)] * count if operator == "*" else [Cell(blocks, count, int(down or 1))]
    return cells


def _declared_width(attributes: str) -> int:
    if not (found := _COLUMNS.search(attributes)):
        return 0
    if re.fullmatch(r"\d{1,2}", columns := found[1] or found[2] or ""):
        return int(columns)
    repeats = (_REPEAT.match(column) for column in re.split("[,;]", columns))
    return min(sum(int(repeat[1]) if repeat else 1 for repeat in repeats), _MAX_COLUMNS)
