"""Finds headings and their levels, from the file's bookmarks, their numbering and how they look."""

from collections.abc import Container, Iterator, Sequence
from itertools import pairwise
from statistics import mode
from typing import NamedTuple

import regex

from sense_pipelines.sources.documents.pdf.model import Bookmark, Style
from sense_pipelines.sources.documents.pdf.paragraphs import Paragraph

LARGER = 1.15
_MAX_CHARS = 160
_MAX_LINES = 4
_SENTENCE_WORDS = 7
_MIN_BOOKMARKS = 3
_NUMBERED = regex.compile(
    r"(?:(\p{Lu}\p{L}+) |(?!\d{3}|\d+[A-Z]))(\d{1,3}[A-Z]?(?:\.\d{1,2})*|[IVX]{1,5})(?:[.:\u2013\u2014]|\s|$)"
)
_CAPTION = regex.compile(r"(?:table|tab\.|figure|fig\.|listing|chart|source|tabelle|tableau|tabla)[ :]+\w*\d", regex.I)
_NOT_A_NAME = regex.compile(r"^(?:[•◦▪●☐☑☒*^/$€£\"“]|\p{Ll}+ |\(.*\)$|\[.*\]$)|[,;]$|@|://|___")
_LETTERS = regex.compile(r"\p{L}.*\p{L}", regex.DOTALL)
_DIGITS = regex.compile(r"\d+")

_Rank = tuple[float, ...]
_Series = tuple[str, int]
"""The word before a heading's number, if any, and how many points the number has."""


class _Number(NamedTuple):
    series: _Series
    value: tuple[int, ...]


def is_prominent(paragraph: Paragraph, body: tuple[float, Style]) -> bool:
    """Whether it is short, is no sentence, and looks other than the running text."""
    size, plain = body
    if paragraph.is_code or len(paragraph.lines) > _MAX_LINES or len(text := paragraph.text) > _MAX_CHARS:
        return False
    style = paragraph.style or plain
    is_bold, is_slanted = style.bold > plain.bold, style.italic > plain.italic
    if paragraph.size < 0.85 * size:
        stands_out = is_bold and paragraph.is_centred and text.isupper()
    elif style.coloured > plain.coloured:
        stands_out = is_bold or is_slanted or not (paragraph.is_underlined or paragraph.lines[1:])  # Or it is a link.
    else:
        stands_out = (
            is_bold or is_slanted or paragraph.is_underlined or (text.isupper() and bool(_NUMBERED.match(text)))
        )
    if not (stands_out or paragraph.size >= LARGER * size) or len(paragraph.lines[0].cells) > 2:
        return False
    lower_words = sum(word.islower() for word in text.split())
    is_sentence = text[-1] in ".:" and lower_words >= (_SENTENCE_WORDS if style.bold else _SENTENCE_WORDS - 3)
    is_name = paragraph.size > 1.3 * size or not _NOT_A_NAME.search(text)
    return is_name and not is_sentence and bool(_LETTERS.search(text)) and not _CAPTION.match(text)


def look(heading: Paragraph) -> _Rank:
    """How it is set. Lower for a look that stands over more."""
    style = heading.style or Style()
    marks = style.bold, not style.italic, heading.is_centred, heading.text.isupper(), heading.is_underlined
    return -round(heading.size), *(not mark for mark in marks)


def heading_levels(
    pages: Sequence[Sequence[Paragraph]], bookmarks: Sequence[Bookmark], body: tuple[float, Style]
) -> dict[Paragraph, int]:
    """Each heading's depth from 1. A heading goes under the last one before it that outranks it."""
    marked = dict(_bookmarked(pages, bookmarks))
    marked = marked if len(marked) >= _MIN_BOOKMARKS else {}
    # A sentence that ends a page is a footnote to it.
    footnotes = {page[-1] for page in pages if page and page[-1].text[-1] == "."}
    headings = [
        one for page in pages for one in page if one in marked or (one not in footnotes and is_prominent(one, body))
    ]
    series = _series(headings)
    ranks = {one: (0, marked[one]) if one in marked else _rank(one, series, body[0]) for one in headings}
    levels: dict[Paragraph, int] = {}
    above: list[Paragraph] = []
    latest: dict[_Series, tuple[_Number, list[Paragraph]]] = {}
    for heading in headings:
        above = [outer for outer in above if ranks[outer] < ranks[heading]]
        if (number := _number(heading)) and number.series in series:
            # The next of a series closes all that was opened since the one before it, however large.
            before, parents = latest.get(number.series, (number, []))
            if before.value < number.value:
                above = [one for one in above if one in parents or one in marked or _is_in(one, series)]
            latest[number.series] = number, above
        above = [*above, heading]
        levels[heading] = len(above)
    return levels


def _bookmarked(pages: Sequence[Sequence[Paragraph]], bookmarks: Sequence[Bookmark]) -> Iterator[tuple[Paragraph, int]]:
    """The paragraphs that bookmarks name. A bookmark often leaves out its heading's number."""
    by_page: dict[int, dict[str, list[int]]] = {}
    for bookmark in bookmarks:
        by_page.setdefault(bookmark.page, {}).setdefault(_key(bookmark.text), []).append(bookmark.level)
    for number, page in enumerate(pages):
        names = by_page.get(number, {})
        for paragraph in (one for one in page if names and len(one.lines) <= _MAX_LINES):
            label = _NUMBERED.match(paragraph.text)
            keys = _key(paragraph.text), _key(paragraph.text[label.end() if label else 0 :])
            if key := next((key for key in keys if key and names.get(key)), None):
                yield paragraph, names[key].pop(0)


def _key(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _number(heading: Paragraph) -> _Number | None:
    if not (match := _NUMBERED.match(heading.text)):
        return None
    return _Number(((match[1] or "").casefold(), match[2].count(".")), tuple(map(int, _DIGITS.findall(match[2]))))


def _is_in(heading: Paragraph, series: Container[_Series]) -> bool:
    return (number := _number(heading)) is not None and number.series in series


def _series(headings: Sequence[Paragraph]) -> dict[_Series, _Rank]:
    """The size and rank of each numbered series, such as parts or chapters, that has other headings between its own.

    The outer one starts first.
    """
    places: dict[_Series, list[int]] = {}
    for place, heading in enumerate(headings):
        if number := _number(heading):
            places.setdefault(number.series, []).append(place)
    found: dict[_Series, _Rank] = {}
    for series, own in sorted(places.items(), key=lambda item: item[0][1]):
        labels = [_NUMBERED.findall(headings[place].text)[0] for place in own]
        steps = [
            b - a for (a, b), (first, second) in zip(pairwise(own), pairwise(labels), strict=True) if first != second
        ]
        is_decimal = not series[0] and (series[1] > 0 or ("", 1) in places)
        if is_decimal or sum(step > 1 for step in steps) > len(steps) / 4:
            found[series] = mode(round(headings[place].size) for place in own), len(found)
    return found


def _rank(heading: Paragraph, series: dict[_Series, _Rank], body_size: float) -> _Rank:
    """Sizes near the running text's count as one, since authors vary them without meaning anything by it."""
    number, style = _number(heading), heading.style or Style()
    size, place = series[number.series] if number and number.series in series else (round(heading.size), len(series))
    size = size if size >= LARGER * body_size else 0
    if place < len(series) and (style.bold or size or heading.text.isupper()):
        return 1, -size, place
    return 1, -size, len(series), *look(heading)[1:]
