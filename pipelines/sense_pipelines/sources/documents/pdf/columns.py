"""Finds the reading order: cuts a page into flows, each of which is read from the top down."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import median

from sense_pipelines.sources.documents.pdf.lines import Line, lines_of, runs_of
from sense_pipelines.sources.documents.pdf.model import Rule, Word

# In font sizes. The file goes back up by less than this between the cells of a row.
_COLUMN_HEIGHT = 14
_MIN_COLUMN_WIDTH = 9
_PARAGRAPH_GAP = 1.7
_MIN_LINES = 3
_MAX_COLUMNS = 8


def flows_of(words: Sequence[Word], rules: Sequence[Rule]) -> list[list[Line]]:
    runs = sorted(runs_of(words), key=lambda run: run.words[0].angle)
    by_angle = (list(group) for _, group in groupby(runs, lambda run: run.words[0].angle))
    drawn = (lines_of(flow) for group in by_angle for flow in _drawn_columns(group))
    return [flow for lines in drawn for flow in _aligned_columns(lines, rules)]


def _is_prose(line: Line) -> bool:
    return line.right - line.left >= _MIN_COLUMN_WIDTH * line.size


def _drawn_columns(runs: Sequence[Line]) -> list[list[Line]]:
    """Cuts where the file goes back up beside a column of text. Its own order is right more often than any guess."""
    flows = [[runs[0]]]
    current = flows[0]
    for last, run in pairwise(runs):
        if run.baseline - last.baseline > _COLUMN_HEIGHT * run.size and len(flows) < _MAX_COLUMNS**2:
            level = [other for other in current if abs(other.baseline - run.baseline) < _COLUMN_HEIGHT * run.size]
            passed = [other for other in level if other.baseline <= run.baseline + run.size]
            beside = [other for other in passed if other.right < run.left or run.right < other.left]
            is_text = sum(map(_is_prose, beside)) >= max(5, 0.6 * len(passed))
            if is_text and not run.cells[0].is_figure:
                flows.append(current := [])
            elif run.baseline > max(other.baseline for other in flows[0]):
                current = flows[0]
        elif current is flows[0] and last.baseline - run.baseline > _COLUMN_HEIGHT * run.size:
            current = flows[-1]
        current.append(run)
    return flows


def _aligned_columns(lines: list[Line], rules: Sequence[Rule], depth: int = 0) -> Iterator[list[Line]]:
    """Cuts at a gutter with running text on both sides, for short columns and for files that draw line by line."""
    done = start = 0
    while start < len(lines) and depth < _MAX_COLUMNS:
        pairs = pairwise(lines[start].cells)
        wide = _MIN_COLUMN_WIDTH * lines[start].size
        gap = next(((a.right, b.left) for a, b in pairs if min(a.right - a.left, b.right - b.left) >= wide), None)
        if gap is None:
            gap = _staggered_gap(lines[start : start + 2])
        if gap is None:
            start += 1
            continue
        gutter = gap[1] - min(gap[1] - gap[0], 3 * lines[start].size) / 2
        extents = list(_extents(lines, done, start, gutter))
        start = extents[-1][1]
        for first, end in extents:
            sides = [_side(lines[first:end], gutter, is_left) for is_left in (True, False)]
            if _are_columns(sides[0], sides[1], gutter, rules):
                yield from [lines[done:first]] if done < first else []
                for side in sides[::-1] if sides[0][0].is_right_to_left else sides:
                    yield from _aligned_columns(side, rules, depth + 1)
                done = start = end
                break
    yield from [lines[done:]] if done < len(lines) else []


def _staggered_gap(lines: Sequence[Line]) -> tuple[float, float] | None:
    """The gap between two lines of columns whose baselines differ."""
    if len(lines) < 2 or not all(map(_is_prose, lines)) or lines[0].baseline - lines[1].baseline > lines[0].size:
        return None
    left, right = sorted(lines, key=lambda line: line.left)
    return (left.right, right.left) if left.right < right.left else None


def _extents(lines: Sequence[Line], done: int, start: int, gutter: float) -> Iterator[tuple[int, int]]:
    """The lines around one that leave the gutter free: all of them, and then only those up to a gap across the page."""

    def is_free(number: int) -> bool:
        return not any(cell.left < gutter < cell.right for cell in lines[number].cells)

    def follows_gap(number: int) -> bool:
        return lines[number - 1].baseline - lines[number].baseline > _PARAGRAPH_GAP * lines[number].size

    end = next((number for number in range(start + 1, len(lines)) if not is_free(number)), len(lines))
    first = next((number + 1 for number in range(start - 1, done - 1, -1) if not is_free(number)), done)
    # What stands apart below both columns belongs to neither, unless it is more of the same.
    both = max(number for number in range(start, end) if lines[number].right > gutter or number == start)
    tail = next((number for number in range(both + 1, end) if follows_gap(number)), end)
    yield first, end if end - tail >= _MIN_LINES and _reads_on(lines[tail:end]) else tail
    yield start, next((number for number in range(start + 1, end) if follows_gap(number)), end)


def _side(lines: Sequence[Line], gutter: float, is_left: bool) -> list[Line]:
    parts = ([word for word in line.words if (word.left < gutter) == is_left] for line in lines)
    return [Line(words) for words in parts if words]


def _are_columns(left: Sequence[Line], right: Sequence[Line], gutter: float, rules: Sequence[Rule]) -> bool:
    """Columns read on from line to line. The cells of a table are ruled off, or start together again and again."""
    if min(len(left), len(right)) < _MIN_LINES or not (_reads_on(left) and _reads_on(right)):
        return False
    top, bottom = min(left[0].baseline, right[0].baseline), max(left[-1].baseline, right[-1].baseline)
    inside = rules[bisect_left(rules, (bottom,)) : bisect_left(rules, (top,))]
    if any(rule.left < gutter < rule.right for rule in inside):
        return False
    starts, others = _paragraph_starts(left), _paragraph_starts(right)
    return len(starts & others) < max(2, 0.7 * min(len(starts), len(others)))


def _reads_on(lines: Sequence[Line]) -> bool:
    firsts = [line.cells[0] for line in lines]
    left, right = min(cell.left for cell in firsts), median(cell.right for cell in firsts)
    is_full = [
        cell.right - cell.left >= max(0.7 * (right - left), _MIN_COLUMN_WIDTH * lines[0].size) for cell in firsts
    ]
    flowing = sum(
        full and cell.text[-1] not in ".。" and not below.text[0].isupper() and below.text[0].isalpha()
        for full, (cell, below) in zip(is_full, pairwise(firsts), strict=False)
    )
    has_figures = sum(any(cell.is_figure for cell in line.cells) for line in lines) > len(lines) / 3
    return flowing >= 0.4 * (len(lines) - 1) and not has_figures


def _paragraph_starts(lines: Sequence[Line]) -> set[int]:
    return {
        round(line.baseline)
        for above, line in pairwise(lines)
        if above.baseline - line.baseline > _PARAGRAPH_GAP * line.size
    }
