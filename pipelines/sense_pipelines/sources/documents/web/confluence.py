"""Rewrites the macros, links and tasks of a Confluence page as plain HTML."""

import html
import re

from lxml.html import HtmlElement

from sense_pipelines.sources.documents.inline import CHECKED, UNCHECKED
from sense_pipelines.sources.documents.web.widgets import replace_with_text
from sense_pipelines.sources.documents.wikilinks import wiki_link

_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_AS_HTML = {
    **dict.fromkeys(("ac:rich-text-body", "ac:layout-cell", "ac:adf-content", "ac:caption"), "div"),
    "ac:plain-text-body": "pre",
    "ac:task-list": "ul",
    "ac:task": "li",
}
_NOT_SHOWN = ("ac:task-id", "ac:task-uuid", "ac:placeholder", "ac:adf-attribute", "ac:adf-fallback")
# The others are settings, such as a colour or a language.
_SHOWN_PARAMETERS = ("title", "key")
_PANELS = ("info", "note", "tip", "warning")
_EMOTICONS = {"tick": "✓", "cross": "✗", "warning": "⚠", "question": "?", "plus": "+", "minus": "-"}


def escape_cdata(markup: str) -> str:
    """Macros keep their code in CDATA sections, which an HTML parser takes for comments."""
    return _CDATA.sub(lambda section: html.escape(section[1]), markup) if "<ac:" in markup else markup


def expand_macros(page: HtmlElement) -> None:
    for element in list(page.iter()):
        if str(element.tag).startswith("ac:"):
            _expand(element)
        elif element.tag == "script" and element.get("type") == "syntaxhighlighter":
            code = _CDATA.sub(lambda section: section[1], element.text or "")
            replace_with_text(element, html.unescape(code), "pre")
        elif element.tag == "li" and element.get("data-inline-task-id"):
            element.text = f"{CHECKED if 'checked' in element.classes else UNCHECKED} {element.text or ''}"


def _expand(element: HtmlElement) -> None:
    name = element.get("ac:name", "")
    match element.tag:
        case "ac:structured-macro" | "ac:macro" if name in _PANELS:
            element.tag, element.text = "div", f"{name.capitalize()}: "
        case "ac:parameter" if name in _SHOWN_PARAMETERS:
            element.text = f" {element.text or ''} "
        case "ac:parameter" | "ac:default-parameter" if not len(element):
            element.text = ""
        case "ac:link":
            _link(element)
        case "ac:task-status":
            element.text = f"{CHECKED if element.text_content().strip() == 'complete' else UNCHECKED} "
        case "ac:emoticon":
            element.text = _EMOTICONS.get(name) or element.get("ac:emoji-fallback", "")
        case tag if tag in _NOT_SHOWN:
            element.clear(keep_tail=True)
        case tag:
            element.tag = _AS_HTML.get(str(tag), tag)


def _link(link: HtmlElement) -> None:
    """A link with no words of its own shows the name of its page or file."""
    title = next((found for target in link if (found := target.get("ri:content-title"))), "")
    file = next((found for target in link if (found := target.get("ri:filename"))), "")
    link.tag = "a"
    if title:
        link.set("href", wiki_link(title))
    if not link.text_content().strip():
        link.text = title or file or link.get("ac:anchor", "")
