"""Groups lines into paragraphs, and joins the words that a line's end splits."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median

import regex

from sense_pipelines.sources.documents.pdf.lines import Line
from sense_pipelines.sources.documents.pdf.model import Rule, Style

# Distances are in font sizes, from one baseline to the next.
_TIGHT_SPACING = 1.35
_MAX_SPACING = 2.5
_SPACING_SLACK = 1.12
_PROSE_WIDTH = 16
# A line that fills this share of its paragraph's width was wrapped. A shorter one was ended on purpose.
_WRAPPED_SHARE = 0.75
_MAX_INDENT = 80
_ITEM = regex.compile(r"(?:[-*•◦▪●■☐☑☒\u2013]|\^?\(?\d{1,2}[.)]|\(\p{L}\)|\^\d+)\s")
_OPENS_PART = regex.compile(r"(?:\p{Lu}\p{L}+ )?\d{1,3}[A-Z]?\.[\d.]* ")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\u3001\u3002\uff0c]{2}")
# Stands for a hyphen at a line's end until the whole text is known. Unicode reserves it for such use.
_BREAK = "\ufde0"
_SPLIT_WORD = regex.compile(rf"(?r)(-?)(\p{{L}}*){_BREAK}(?=(\p{{L}}*)(-?))")
_WORD = regex.compile(rf"[\p{{L}}{_BREAK}-]+")


@dataclass(eq=False)
class Paragraph:
    lines: list[Line]
    is_centred: bool = False
    is_underlined: bool = False
    is_code: bool = False

    @cached_property
    def text(self) -> str:
        left, right = min(line.left for line in self.lines), max(line.right for line in self.lines)
        text = self.lines[0].text
        # Short lines that each start anew are a list or an address.
        is_prose = right - left > _PROSE_WIDTH * self.size or any(line.text[0].islower() for line in self.lines[1:])
        for above, line in pairwise(self.lines):
            is_full = (right - above.left if above.is_right_to_left else above.right - left) >= _WRAPPED_SHARE * (
                right - left
            )
            runs_on = is_prose or above.text[-1] == "-" or _UNSPACED.match(above.text[-1] + line.text[0])
            is_wrapped = ((is_full and runs_on) or line.text[0].islower()) and not _ITEM.match(line.text)
            text = unwrapped(text, line.text) if is_wrapped else f"{text}\n{line.text}"
        return text

    @property
    def verbatim(self) -> str:
        """Its lines with their indents and runs of spaces, for type whose letters are all as wide."""
        words = [word for line in self.lines for word in line.words]
        left, pitch = min(word.left for word in words), median((w.right - w.left) / len(w.text) for w in words)
        rows = []
        for above, line in zip([self.lines[0], *self.lines], self.lines, strict=False):
            rows += ["", ""] if above.baseline - line.baseline > 2 * line.size else [""]
            for word in line.words:
                column = min(round((word.left - left) / max(pitch, 1)), len(rows[-1]) + _MAX_INDENT)
                rows[-1] += " " * max(column - len(rows[-1]), word.spaced and bool(rows[-1])) + word.text
        return "\n".join(rows)

    @property
    def size(self) -> float:
        return self.lines[0].size

    @cached_property
    def style(self) -> Style | None:
        styles = {line.style for line in self.lines}
        return styles.pop() if len(styles) == 1 else None


def unwrapped(text: str, following: str) -> str:
    """Joins a line to the text before it."""
    if not (text and following):
        return text or following
    if text[-1] == "\xad" or _UNSPACED.match(text[-1] + following[0]):
        return text + following
    if text[-1] in "-\u2010" and text[-2:-1].isalnum():
        return text[:-1] + _BREAK + following
    return f"{text} {following}"


def join_split_words(text: str) -> str:
    """Keeps each hyphen at a line's end or drops it, by how the rest of the text spells the word."""
    if _BREAK not in text:
        return text
    words = {word for token in set(text.lower().split()) for word in _WORD.findall(token)}
    parts = {part for word in words if _BREAK not in word for part in word.split("-")}

    def joined(match: "regex.Match[str]") -> str:
        before, head, tail, after = match.groups()
        if not (head[-1:].isalpha() and tail[:1].isalpha()) or f"{head}-{tail}".lower() in words:
            keeps = True
        elif (head + tail).lower() in parts:
            keeps = False
        else:
            is_compound = min(len(head), len(tail)) > 2 and head.lower() in parts and tail.lower() in parts
            keeps = bool(before or after) or is_compound or head[-1].islower() != tail[0].islower()
        return before + head + "-" * keeps

    return _SPLIT_WORD.sub(joined, text)


def line_spacing(lines: Sequence[Line]) -> float:
    """The most that the lines of one paragraph are apart."""
    wrapped = ((above, line) for above, line in pairwise(lines) if not line.text[0].isupper() and not line.cells[1:])
    drops = Counter(round((above.baseline - line.baseline) / line.size, 1) for above, line in wrapped)
    usual = max((drop for drop in drops if 0.5 < drop <= _MAX_SPACING), key=drops.__getitem__, default=0)
    return max(_TIGHT_SPACING, usual * _SPACING_SLACK)


def paragraphs_of(
    lines: Sequence[Line], rules: Sequence[Rule], spacing: float, left: float, right: float
) -> Iterator[Paragraph]:
    """`left` and `right` are the edges of the column that the lines stand in."""
    groups: list[list[Line]] = []
    for line in (part for whole in lines for part in _unlike_parts(whole)):
        if groups and _continues(groups[-1], line, spacing, right):
            groups[-1].append(line)
        else:
            groups.append([line])
    for group in groups:
        indent, outdent = group[-1].left - left, right - group[-1].right
        is_centred = indent > 3 * group[0].size and abs(indent - outdent) < 0.06 * (right - left)
        yield Paragraph(group, is_centred, len(group) == 1 and _is_underlined(group[0], rules))


def _unlike_parts(line: Line) -> list[Line]:
    """A heading may share its line with small print."""
    parts = [Line(cell.words) for cell in line.cells] if line.cells[1:] else []
    return parts if parts and len(parts[0].text) > 3 and parts[0].size > 1.25 * parts[-1].size else [line]


def _is_underlined(line: Line, rules: Sequence[Rule]) -> bool:
    under = rules[bisect_left(rules, (line.baseline - line.size / 3,)) : bisect_left(rules, (line.baseline + 0.5,))]
    return any(abs(rule.left - line.cells[-1].left) + abs(rule.right - line.right) < line.size for rule in under)


def _continues(group: Sequence[Line], line: Line, spacing: float, right: float) -> bool:
    above = group[-1]
    if not 0 < above.baseline - line.baseline <= spacing * line.size or abs(above.size - line.size) > 0.1 * above.size:
        return False
    if line.left > above.right or line.right < above.left:
        return False
    first = line.words[0]
    had_room = right - above.right > first.right - first.left + line.size
    if above.style and above.style != first.style and (had_room or not above.text[-1].islower()):
        return line.text[0].islower() and not above.style.bold
    if had_room and line.style and line.style != above.words[-1].style:
        return False
    if had_room and line.style and line.style.bold and _OPENS_PART.match(line.text):
        return False
    is_aside = line.text[0] == "(" and line.text[-1] == ")" and line.style != Style()
    is_indented = 0.8 * line.size < line.left - above.left < 4 * line.size and len(group) > 1
    return not (had_room and (is_aside or (is_indented and above.text[-1] in ".?!")))
