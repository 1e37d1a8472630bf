"""Extracts what a page shows with PDFium: its words, in the order in which the file draws them, and its lines."""

from collections.abc import Container, Sequence
from contextlib import closing
from typing import Any

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray

from sense_pipelines.sources.documents.pdf import native
from sense_pipelines.sources.documents.pdf.annotations import read_annotations, with_entries
from sense_pipelines.sources.documents.pdf.characters import Characters
from sense_pipelines.sources.documents.pdf.graphics import Graphics, read_graphics, turned
from sense_pipelines.sources.documents.pdf.model import Box, Page, Rule, Word
from sense_pipelines.sources.documents.pdf.visibility import hidden_words, strikes

# Text that was turned into outlines takes a path for each letter or word.
_OUTLINED_PATHS = 50
# A scanner or an archive may stamp a few words in the margins of a scan.
_STAMP_MARGIN = 0.08


def read_page(page: pdfium.PdfPage) -> Page:
    with closing(page.get_textpage()) as text_page:
        characters = Characters(text_page)
        graphics = read_graphics(page, characters.angle)
        entries, struck_by_hand = read_annotations(page, characters.angle)
        rules = sorted([*graphics.rules, *struck_by_hand])
        words = _shown_words(page, characters, graphics, rules) if characters.shown.any() else []
    box = Box(*turned(page.get_bbox(), characters.angle)[0].tolist())
    is_scan = _is_scan(words, graphics, box)
    words = with_entries(words, entries) if entries else words
    return Page(words, graphics.rules, graphics.walls, box.bottom, box.top, is_scan)


def _shown_words(page: pdfium.PdfPage, characters: Characters, graphics: Graphics, rules: Sequence[Rule]) -> list[Word]:
    words, objects, colours = _words(characters)
    if _part_words(characters, words, objects, colours, rules):
        words, objects, colours = _words(characters)
    struck = (word for rule, touched in strikes(words, rules) for word in touched if _is_under(word, rule))
    dropped = hidden_words(page, characters.angle, graphics, words, objects, colours) | {word.order for word in struck}
    return _without(words, dropped) if dropped else words


def _words(characters: Characters) -> tuple[list[Word], list[int], NDArray[Any]]:
    starts, ends = characters.bounds()
    objects = characters.objects(starts)
    colours = _colours(objects)
    return characters.words(starts, ends, objects, colours), objects, colours


def _colours(objects: list[int]) -> NDArray[Any]:
    return native.collect(native.object_fill, objects, shape=(len(objects), 4), dtype=np.int32)


def _part_words(
    characters: Characters, words: Sequence[Word], objects: list[int], colours: NDArray[Any], rules: Sequence[Rule]
) -> bool:
    """Parts each word whose font or colour changes, or that is struck out in part. Returns whether there were any."""
    starts, ends = characters.bounds()
    before = characters.joined.copy()
    last = characters.objects(ends)
    for place in np.flatnonzero((_looks(objects, colours) != _looks(last, _colours(last))).any(axis=1)):
        inner = characters.objects(np.arange(starts[place], ends[place] + 1))
        characters.joined[starts[place] : ends[place]] &= ~np.diff(_looks(inner, _colours(inner)), axis=0).any(axis=1)
    for rule, touched in strikes(words, rules):
        for word in touched:
            edges = np.r_[characters.lefts[starts[word.order] : ends[word.order] + 1], word.right]
            centres = (edges[1:] + edges[:-1]) / 2
            is_struck = (rule.left < centres) & (centres < rule.right)
            characters.joined[starts[word.order] : ends[word.order]] &= is_struck[1:] == is_struck[:-1]
    return bool((before != characters.joined).any())


def _looks(objects: list[int], colours: NDArray[Any]) -> NDArray[Any]:
    return np.column_stack([np.fromiter(map(native.object_font, objects), np.int64, len(objects)), colours])


def _is_under(word: Word, rule: Rule) -> bool:
    return rule.left < (word.left + word.right) / 2 < rule.right


def _without(words: Sequence[Word], dropped: Container[int]) -> list[Word]:
    """A neighbour on the line takes over the room of each dropped word, lest the gap be taken for a column's."""
    kept: list[Word] = []
    gone: Word | None = None
    for word in words:
        last = gone or (kept[-1] if kept else None)
        touches = (
            last is not None
            and last.baseline == word.baseline
            and word.left - last.left >= 0
            and word.left - last.right < word.size / 2
        )
        if word.order not in dropped:
            kept.append(word._replace(left=gone.left, spaced=word.spaced or gone.spaced) if gone and touches else word)
            gone = None
        else:
            gone = gone._replace(right=word.right) if gone and touches else word
    return kept


def _is_scan(words: Sequence[Word], graphics: Graphics, page: Box) -> bool:
    if not words:
        return bool(graphics.images) or graphics.path_count >= _OUTLINED_PATHS
    margin = _STAMP_MARGIN * (page.top - page.bottom)
    is_covered = sum(image.area for image in graphics.images) > 0.6 * page.area
    return is_covered and not any(page.bottom + margin < word.baseline < page.top - margin for word in words)
