"""Groups words into lines, and cuts each line into cells at its wide gaps. Distances are in font sizes."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from operator import attrgetter
from statistics import median

import regex

from sense_pipelines.sources.documents.pdf.bidi import is_right_to_left
from sense_pipelines.sources.documents.pdf.inline import line_text
from sense_pipelines.sources.documents.pdf.model import Style, Word

_CELL_GAP = 0.9
WIDE_SPACE = 0.4
# Justified text stretches a space up to this wide.
_STRETCHED_SPACE = 2.5
_JUSTIFIED_WORDS = 5
_MARKER_GAP = 6
_MARK_WORDS = 3
_MAX_HOSTS = 100
_MARKER = regex.compile(r"[^\w\p{Sc}#%(\u2014]|o|\^?\(?(?:\d{1,2}|\p{L}|[ivx]{2,4})[.)]|\^\S{1,3}")
_CURRENCY = regex.compile(r"\(?[A-Z]{0,2}\p{Sc}\(?")
_CLOSES_FIGURE = regex.compile(r"\)?%\)?|\)")
_AMOUNT = r"[-+\u2212\u2013(\p{Sc} ]*[.,]?\d(?:[\d.,' \u2019]*\d)?[)%\p{Sc} ]*(?:[xkKMB]|bps|pts?)?"
_FIGURE = regex.compile(rf"(?:{_AMOUNT}|\p{{Sc}}? ?[-\u2013\u2014]+ ?%?)(?: ?\^\S+|\*+)?")
_YEAR = regex.compile(r"(?:19|20)\d\d(?: ?\^\S+|\*+)?")
_LEADER = regex.compile(r"[.·…]+")
_MIN_LEADER_DOTS = 4


class Cell:
    """Words that stand together on one line."""

    def __init__(self, words: Sequence[Word]) -> None:
        self.words, self.left, self.right = words, words[0].left, words[-1].right

    @cached_property
    def text(self) -> str:
        return line_text(self.words)

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    @cached_property
    def is_figure(self) -> bool:
        """Whether it is an amount, or the dash that stands for none. A year is more often the name of a column."""
        return bool(_FIGURE.fullmatch(self.text)) and not _YEAR.fullmatch(self.text)


class Line:
    def __init__(self, words: Sequence[Word], like: "Line | None" = None) -> None:
        """It has the baseline and size of `like`, or else of a word in its middle that is no mark."""
        self.words, self.left, self.right = words, words[0].left, max(words[0].right, words[-1].right)
        middle = len(words) // 2
        typical = like or max(words[max(0, middle - 1) : middle + 2], key=attrgetter("size"))
        self.baseline: float = typical.baseline
        self.size: float = typical.size

    @cached_property
    def is_right_to_left(self) -> bool:
        return is_right_to_left("".join([cell.text for cell in self.cells]))

    @cached_property
    def cells(self) -> list[Cell]:
        return _cells(self.words, self.size)

    @cached_property
    def text(self) -> str:
        return " ".join(
            cell.text for cell in (self.cells[::-1] if self.cells[1:] and self.is_right_to_left else self.cells)
        )

    @cached_property
    def style(self) -> Style | None:
        """The style of all its words, or None if they differ."""
        if len(styles := set(map(attrgetter("style"), self.words))) > 1:
            styles = {word.style for word in self.words if any(map(str.isalpha, word.text)) and word.size >= self.size}
        return styles.pop() if len(styles) == 1 else None


def runs_of(words: Sequence[Word]) -> list[Line]:
    """The words that the file draws one after another along a line, with the marks that it adds to them later."""
    runs = list(_drawn_runs(words))
    by_height = sorted(range(len(runs)), key=lambda number: runs[number].baseline)
    heights = [runs[number].baseline for number in by_height]
    marks = set()
    for number, mark in enumerate(runs):
        if len(mark.words) <= _MARK_WORDS:
            first, last = (bisect_left(heights, mark.baseline + sign * mark.size) for sign in (-1.2, 0.8))
            hosts = (n for n in by_height[first:last][:_MAX_HOSTS] if n not in marks and _is_mark_on(mark, runs[n]))
            if (host := min(hosts, key=lambda n: _distance(mark, runs[n]), default=None)) is not None:
                runs[host] = Line(sorted([*runs[host].words, *mark.words], key=attrgetter("left")), like=runs[host])
                marks.add(number)
    return [run for number, run in enumerate(runs) if number not in marks]


def _is_mark_on(mark: Line, host: Line) -> bool:
    if mark.size > 0.92 * host.size or mark.words[0].angle != host.words[0].angle:
        return False
    is_shifted = abs(rise := (mark.baseline - host.baseline) / host.size) > 0.1 and -0.4 < rise < 0.7
    return is_shifted and host.left - 2 * host.size < mark.right and mark.left < host.right + 0.6 * host.size


def _distance(mark: Line, host: Line) -> float:
    return max(0, host.left - mark.right, mark.left - host.right) + abs(mark.baseline - host.baseline - mark.size / 2)


def _drawn_runs(words: Sequence[Word]) -> Iterator[Line]:
    start = 0
    for number, (last, word) in enumerate(pairwise(words), 1):
        size = last.size if last.size > word.size else word.size
        is_level = abs(word.baseline - last.baseline) < (0.5 if word.size == last.size else 0.7) * size
        # Small text that is set close under a heading is no subscript of it.
        is_lower = last.baseline - word.baseline > 0.4 * size and word.size < last.size
        leftmost = last.right - size / 2 if is_lower else last.left - 0.1 * size
        if not (is_level and leftmost < word.left < last.right + size and word.angle == last.angle):
            yield Line(words[start:number])
            start = number
    if words:
        yield Line(words[start:])


def lines_of(runs: Sequence[Line]) -> list[Line]:
    """Joins the runs that share a baseline, from the top down."""
    groups: list[list[Line]] = []
    for run in sorted(runs, key=lambda run: -run.baseline):
        if groups and groups[-1][0].baseline - run.baseline < 0.45 * min(run.size, groups[-1][0].size) + 0.5:
            groups[-1].append(run)
        else:
            groups.append([run])
    ordered = (sorted(group, key=attrgetter("left")) for group in groups)
    return [group[0] if len(group) == 1 else Line([word for run in group for word in run.words]) for group in ordered]


def body_type(lines: Sequence[Line]) -> tuple[float, Style]:
    """The size and style of most of the text. Running text decides where there is any, since tables are set smaller."""
    widths: Counter[tuple[float, Style]] = Counter()
    for line in lines:
        widths[round(line.size * 2) / 2, line.words[-1].style] += len(line.words) * (1 if line.cells[1:] else 10)
    return widths.most_common(1)[0][0]


def _cells(words: Sequence[Word], size: float) -> list[Cell]:
    gaps = [word.left - last.right for last, word in pairwise(words)]
    if not gaps or (max(gaps) <= WIDE_SPACE * size and words[len(words) // 2].text != "."):
        return [Cell(words)]
    if len(kept := _without_leaders(words)) < len(words):
        return _cells(kept, size)
    widest = (_CELL_GAP + 0.5 * words[0].style.monospace) * size
    if len(words) >= _JUSTIFIED_WORDS and (usual := median(gaps)) < _STRETCHED_SPACE * size:
        is_prose = sum(word.text[0].islower() for word in words) > len(words) / 2
        widest = max(widest, 1.4 * usual) if is_prose else widest
        # Some typesetters stretch the space after a sentence further.
        gaps = [
            gap / 2 if is_prose and word.text[-1] in ".:?!" else gap for word, gap in zip(words, gaps, strict=False)
        ]
    cuts = []
    for number, gap in enumerate(gaps, 1):
        last, word = words[number - 1], words[number]
        # Words that the file does not draw one after the other need less of a gap.
        if _is_cut(
            last.text, word.text, gap, widest if abs(word.order - last.order) <= _MARK_WORDS else 0.7 * size, size
        ):
            cuts.append(number)
    is_close = gaps[0] < _MARKER_GAP * size or (len(cuts) == 1 and len(words[0].text) == 1)
    is_item = cuts[:1] == [1] and is_close and _MARKER.fullmatch(words[0].text)
    cuts = cuts[1:] if is_item and not _FIGURE.fullmatch(words[1].text) else cuts
    return [Cell(words[start:end]) for start, end in pairwise([0, *cuts, len(words)])]


def _is_cut(before: str, after: str, gap: float, widest: float, size: float) -> bool:
    """Accountants set a currency sign at the far side of its cell, where it nearly touches the figure before it."""
    if gap <= 0.15 * size:
        return False
    if _CLOSES_FIGURE.fullmatch(after) and gap < 2 * size and _FIGURE.fullmatch(before):
        return False
    if _CURRENCY.fullmatch(before) and _FIGURE.fullmatch(after) and not _follows_figure(before, gap, size):
        return False
    if gap > widest:
        return True
    is_figure = _FIGURE.fullmatch(before) or _CLOSES_FIGURE.fullmatch(before)
    return bool(is_figure and (after == "$" or (gap > 1.6 * WIDE_SPACE * size and _FIGURE.fullmatch(after))))


def _follows_figure(sign: str, gap: float, size: float) -> bool:
    """Whether a currency sign that is far from the next figure belongs to the one before it, as in `12 €`."""
    return "$" not in sign and "£" not in sign and gap > _CELL_GAP * size


def _without_leaders(words: Sequence[Word]) -> Sequence[Word]:
    """Drops the rows of dots that lead the eye from a label to its figure."""
    dots = [bool(_LEADER.fullmatch(word.text)) for word in words]
    if sum(len(word.text) for word, is_dot in zip(words, dots, strict=True) if is_dot) <= _MIN_LEADER_DOTS:
        return words
    return [word for word, is_dot in zip(words, dots, strict=True) if not is_dot] or words
