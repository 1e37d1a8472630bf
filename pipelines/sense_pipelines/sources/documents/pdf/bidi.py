"""Right-to-left text. A PDF holds glyphs where they are shown, so the order of reading has to be worked out again."""

import unicodedata
from collections.abc import Iterator
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

_RIGHT = r"\p{Bidi_Class=R}\p{Bidi_Class=AL}"
_RIGHT_LETTER = regex.compile(rf"[{_RIGHT}]")
_LEFT_LETTER = regex.compile(r"\p{Bidi_Class=L}")
# Latin words with what stands between them, and numbers, run from the left wherever they are.
_NUMBER = r"\p{Sc}?\d+(?:[-.,:/\u066b\u066c]\d+)*%?"
_LEFT_RUN = regex.compile(
    rf"(?:{_NUMBER})?\p{{Bidi_Class=L}}(?:[^{_RIGHT}]*\p{{Bidi_Class=L}})?(?: ?{_NUMBER})?|{_NUMBER}"
)
_RIGHT_RUN = regex.compile(rf"\p{{M}}*[{_RIGHT}](?:\P{{Bidi_Class=L}}*[{_RIGHT}])?")
_PRESENTATION_FORMS = regex.compile("[\ufb1d-\ufdcf\ufdf0-\ufdff\ufe70-\ufefc]+")
_BRACKET = regex.compile(r"[()\[\]]")
_ALEFS = "\u0622\u0623\u0625\u0627"


def has_right_to_left(text: str) -> bool:
    return not text.isascii() and bool(_RIGHT_LETTER.search(text))


def is_right_to_left(text: str) -> bool:
    """Whether most of its letters run from the right."""
    return has_right_to_left(text) and len(_RIGHT_LETTER.findall(text)) >= len(_LEFT_LETTER.findall(text))


def visual_order(text: str, boxes: NDArray[Any], baselines: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The characters' order, with each line that has right-to-left text sorted from the left, and which were sorted."""
    order: list[int] = []
    is_moved: list[bool] = []
    for line in _lines(text, boxes, baselines):
        if moves := has_right_to_left("".join(text[index] for index in line)):
            line = _from_the_left(text, boxes, line)
        order += line
        is_moved += [moves] * len(line)
    return np.array(order), np.array(is_moved)


def _lines(text: str, boxes: NDArray[Any], baselines: NDArray[Any]) -> Iterator[list[int]]:
    line: list[int] = []
    baseline, height = 0.0, 0.0
    for index, character in enumerate(text):
        if not character.isspace() and not unicodedata.combining(character):
            if line and abs(baselines[index] - baseline) > 0.4 * height:
                yield line
                line = []
            baseline, height = baselines[index], boxes[index, 3] - boxes[index, 1]
        line.append(index)
    yield line


def _from_the_left(text: str, boxes: NDArray[Any], line: list[int]) -> list[int]:
    """The spaces that PDFium makes up have no width and no true place, and are left out."""
    line = [index for index in line if not text[index].isspace() or boxes[index, 2] - boxes[index, 0] > 0.1]
    centres = {index: round(float(boxes[index, 0] + boxes[index, 2]) / 2, 1) for index in line}
    letters = [index for index in line if text[index].isalpha() and not unicodedata.combining(text[index])] or line

    def place(index: int) -> tuple[float, int, int]:
        # What is read later stands further left: a vowel mark after its letter, or a ligature's alef after its lam.
        if unicodedata.combining(text[index]):
            base = min(
                letters, key=lambda other: max(boxes[other, 0] - centres[index], centres[index] - boxes[other, 2])
            )
            return centres[base], -2, -index
        return centres[index], -(text[index] in _ALEFS), index

    return sorted(line, key=place)


def logical_order(shown: str) -> str:
    """The text of a line that is given from left to right, in the order in which it is read."""
    if not has_right_to_left(shown):
        return shown
    text = (
        _read_backwards(shown)
        if is_right_to_left(shown)
        else _RIGHT_RUN.sub(lambda run: _read_backwards(run[0]), shown)
    )
    return _PRESENTATION_FORMS.sub(lambda forms: unicodedata.normalize("NFKC", forms[0]), text)


def _read_backwards(shown: str) -> str:
    return _BRACKET.sub(_facing, _LEFT_RUN.sub(lambda run: run[0][::-1], shown)[::-1])


def _facing(bracket: "regex.Match[str]") -> str:
    """Some files mirror a bracket and some do not. It opens if it touches only the word after it."""
    text, at = bracket.string, bracket.start()
    pair = "()" if bracket[0] in "()" else "[]"
    before, after = text[:at][-1:].strip(), text[at + 1 : at + 2].strip()
    if before and after and after not in ".,;:\u060c":
        return pair[sum(text.count(one, 0, at) for one in pair) % 2]
    return pair[bool(before)]
