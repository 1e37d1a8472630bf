"""Splits delimited text into rows of cells. It detects the delimiter and repairs common quoting mistakes."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from sense_runtime.errors import SenseError

_SAMPLE_LINES = 200
# In the order that settles a tie: commas are the likeliest to be part of the values.
_SEPARATORS = "\t;|,"
_NO_SEPARATOR = "\x1f"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_MAX_CELL_CHARS = 1 << 28

csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARS))


def detect_separator(lines: Iterator[str]) -> tuple[str, bool]:
    """The separator, and whether the first line declares it."""
    head = list(islice(lines, _SAMPLE_LINES))
    if head and (declared := _SEPARATOR_LINE.fullmatch(head[0])):
        return declared[1], True
    scores = {separator: _score(head, separator) for separator in _SEPARATORS}
    has_columns = any(max(scores.values())) and not _is_number_column(head)
    return max(scores, key=scores.__getitem__) if has_columns else _NO_SEPARATOR, False


def _is_number_column(head: list[str]) -> bool:
    """Whether the only commas are in numbers, under a header that has none."""
    is_one_name = bool(head[0].strip()) and not any(separator in head[0] for separator in _SEPARATORS)
    return is_one_name and all(re.fullmatch(r"[-+\d.]*(,\d+)?", line.strip()) for line in head[1:])


def _score(head: list[str], separator: str) -> tuple[int, int]:
    """Scores a delimiter: how many rows it splits into the commonest number of cells, and that number."""
    widths = []
    with suppress(SenseError):  # The sample may end inside a quoted cell.
        for _, cells in split_rows(head, separator, "", 1, len(head)):
            if any(cells) or len(cells) > 1:
                widths.append(len(cells))
    counts = Counter(width for width in widths if width > 1)
    if not counts:
        return 0, 0
    width, rows = counts.most_common(1)[0]
    # In a file of one column, a few values may hold any character.
    is_incidental = widths[0] == 1 and (rows < 2 or 1 in widths[widths.index(width) : -1][:rows])
    return (0, 0) if is_incidental and rows * 2 <= len(widths) else (rows, width)


def split_rows(
    lines: Iterable[str], separator: str, where: str, first_line: int, count: int
) -> Iterator[tuple[int, list[str]]]:
    """Each row that begins in the next `count` lines, as its line and its cells without their padding."""
    taken: list[str] = []

    def feed() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line.removeprefix("\ufeff").removesuffix("\x1a")

    reader = csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True)
    while reader.line_num < count:
        line = reader.line_num + first_line
        taken.clear()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            if (repaired := _repair_quotes(taken, separator)) is None:
                raise SenseError(
                    f"{where}, line {line}: a quoted value is not closed where it should be. "
                    'Close it, and write a quote inside a value as "".'
                ) from None
            cells = repaired
        yield line, list(map(str.strip, cells))


def _repair_quotes(lines: list[str], separator: str) -> list[str] | None:
    """Reads a row with padding after its closing quotes, with backslash escapes, or whose quotes are plain text."""
    text = "".join(lines)
    unpadded = re.sub(rf'" +(?={re.escape(separator)}|[\r\n]*\Z)', '"', text)
    for attempt in (unpadded, unpadded.replace('\\"', '""')):
        with suppress(csv.Error):
            return next(csv.reader([attempt], delimiter=separator, skipinitialspace=True, strict=True))
    cells = text.split(separator)
    return cells if len(lines) == 1 and all(cell.count('"') % 2 == 0 for cell in cells) else None
