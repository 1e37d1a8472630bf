"""Reads what was added to a page: the answers in a form, typed notes, and lines that strike text out."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from sense_pipelines.sources.documents.pdf.bidi import logical_order
from sense_pipelines.sources.documents.pdf.graphics import turned
from sense_pipelines.sources.documents.pdf.model import Box, Rule, Word

_NOT_SHOWN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_PASSWORD = 1 << 13
_BOXES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_CHOICES = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_DEFAULT_SIZE = 10.0


def read_annotations(page: pdfium.PdfPage, angle: float) -> tuple[list[tuple[Box, str]], list[Rule]]:
    """The text of each filled field and typed note with its box, and the lines that strike text out."""
    entries: list[tuple[Box, str]] = []
    strikes: list[Rule] = []
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = None if raw.FPDFAnnot_GetFlags(annotation) & _NOT_SHOWN else raw.FPDFAnnot_GetSubtype(annotation)
        if kind == raw.FPDF_ANNOT_STRIKEOUT:
            strikes += [
                Rule(0.52 * box.bottom + 0.48 * box.top, box.left, box.right) for box in _marked(annotation, angle)
            ]
        elif kind == raw.FPDF_ANNOT_FREETEXT:
            entries.append(
                (_box(annotation, angle), _string(partial(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")))
            )
        elif kind == raw.FPDF_ANNOT_WIDGET and page.formenv:
            entries.append((_box(annotation, angle), _answer(page.formenv, annotation)))
        raw.FPDFPage_CloseAnnot(annotation)
    return [(box, " ".join(text.split())) for box, text in entries if text.strip()], strikes


def _answer(form: Any, widget: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    if kind in _BOXES:
        return "☒" if raw.FPDFAnnot_IsChecked(form, widget) else "☐"
    if kind in _CHOICES:
        options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
        if chosen := [number for number in options if raw.FPDFAnnot_IsOptionSelected(form, widget, number)]:
            return ", ".join(_string(partial(raw.FPDFAnnot_GetOptionLabel, form, widget, number)) for number in chosen)
    elif kind != raw.FPDF_FORMFIELD_TEXTFIELD or raw.FPDFAnnot_GetFormFieldFlags(form, widget) & _PASSWORD:
        return ""
    return _string(partial(raw.FPDFAnnot_GetFormFieldValue, form, widget))


def _string(read: Callable[[Any, int], int]) -> str:
    buffer = ctypes.create_string_buffer(read(None, 0))
    read(ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), len(buffer))
    return buffer.raw[:-2].decode("utf-16-le", "replace")


def _box(annotation: Any, angle: float) -> Box:
    box = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(annotation, box)
    return Box(*turned([box.left, box.bottom, box.right, box.top], angle)[0].tolist())


def _marked(annotation: Any, angle: float) -> Iterator[Box]:
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        quad = raw.FS_QUADPOINTSF()
        raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad)
        x, y = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
        yield Box(*turned([min(x), min(y), max(x), max(y)], angle)[0].tolist())


def with_entries(words: Sequence[Word], entries: Sequence[tuple[Box, str]]) -> list[Word]:
    """Puts each entry on its label's line, after it in the order of reading, in place of the blank that it fills."""
    added: dict[int, list[Word]] = {}
    blanks = {word for word in words if not word.text.strip("_.") and len(word.text) > 2}
    kept = [word for word in words if word not in blanks or not any(_lies_in(word, box) for box, _ in entries)]
    for box, text in sorted(entries, key=lambda entry: (-round(entry[0].top), entry[0].left)):
        level = [
            n for n, word in enumerate(kept) if box.bottom - 0.3 * word.size < word.baseline < box.top - 0.3 * word.size
        ]
        nearest = min(level or range(len(kept)), key=lambda n: _distance(kept[n], box), default=None)
        size = _DEFAULT_SIZE if nearest is None else kept[nearest].size
        baseline = kept[nearest].baseline if level and nearest is not None else box.top - size
        place = 0 if nearest is None else nearest + (not level or kept[nearest].left < box.left)
        shown = logical_order(text)  # Reordering twice gives the text again.
        right = min(box.right, box.left + len(text) * size * 0.6)
        added.setdefault(place, []).append(Word(shown, box.left, right, baseline, size))
    merged = (word for place in range(len(kept) + 1) for word in (*added.get(place, ()), *kept[place : place + 1]))
    return [word._replace(order=order) for order, word in enumerate(merged)]


def _lies_in(word: Word, box: Box) -> bool:
    return box.left < (word.left + word.right) / 2 < box.right and box.bottom - word.size / 2 < word.baseline < box.top


def _distance(word: Word, box: Box) -> float:
    return max(0, box.left - word.right, word.left - box.right) + 2 * abs(word.baseline - box.top)
