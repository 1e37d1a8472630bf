"""Turns what a page draws without text into text: equations, form controls and the check boxes of note apps."""

import re

from lxml.html import HtmlElement

from sense_pipelines.sources.documents.equations.mathml import read_mathml
from sense_pipelines.sources.documents.inline import CHECKED, UNCHECKED

_NO_ANSWER = {"hidden", "password", "submit", "reset", "button", "image", "file", "search"}
# Style sheets open and close menus with a check box that nobody sees.
_SWITCH_NAME = re.compile(r"toggle|dropdown|menu|nav|tab|drawer")
_TEXT_IMAGE_NAME = re.compile(r"math|latex|equation|formula|emoji|emoticon")


def write_out_widgets(page: HtmlElement) -> None:
    for element in list(page.iter()):
        if (text := _text(element)) is not None:
            replace_with_text(element, text)


def replace_with_text(element: HtmlElement, text: str, tag: str = "span") -> None:
    del element[:]
    element.tag, element.text = tag, text


def _text(element: HtmlElement) -> str | None:
    classes = element.get("class", "").split()
    match element.tag:
        case "math" | "m:math" | "mml:math":
            return _equation(element)
        case "script" if element.get("type", "").startswith("math/tex"):
            return f" {element.text or ''} "
        case "input":
            return _answer(element)
        case "select":
            return f" {', '.join(option.text_content() for option in element.xpath('.//option[@selected]'))} "
        case "img" if _TEXT_IMAGE_NAME.search(" ".join(classes)) and "mwe-math" not in " ".join(classes):
            return element.get("alt", "")
        case "time" if not element.text_content().strip():
            return element.get("datetime", "")
        case "en-todo":  # Evernote
            return _box(element.get("checked") == "true") + element.text_content()
        case "div" if "checkbox-on" in classes or "checkbox-off" in classes:  # Notion
            return _box("checkbox-on" in classes)
        case "rt" | "rp":  # A reading aid over a word would split it.
            return ""
    # KaTeX and MathJax draw a second copy of an equation, piece by piece.
    is_drawn = "katex-html" in classes or (element.tag != "mjx-container" and "MathJax" in "".join(classes[:1]))
    return "" if is_drawn else None


def _equation(math: HtmlElement) -> str:
    if (parent := math.getparent()) is not None and "mwe-math-mathml" in parent.get("class", ""):
        parent.attrib.clear()  # MediaWiki hides it behind a picture of itself.
    return f" {read_mathml(math)} " if math.get("display") == "block" else read_mathml(math)


def _answer(control: HtmlElement) -> str:
    kind = control.get("type", "").lower()
    if kind not in ("checkbox", "radio"):
        return "" if kind in _NO_ANSWER else f" {control.get('value', '')} "
    is_switch = _SWITCH_NAME.search(control.get("class", "")) or control.get("role") == "button"
    return "" if is_switch else _box(control.get("checked") is not None)


def _box(is_checked: bool) -> str:
    return f" {CHECKED if is_checked else UNCHECKED} "
