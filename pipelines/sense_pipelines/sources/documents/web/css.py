"""Applies the few CSS properties that change what a page says: those that hide, strike, raise or number text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import cssselect
import tinycss2
from lxml import etree
from lxml.html import HtmlElement

from sense_pipelines.sources.documents.symbol_fonts import symbol_font

Declarations = dict[str, str]

_PROPERTY = re.compile(
    r"display|visibility|mso-hide|text-decoration(?:-line)?|vertical-align|position|top|font-family"
    r"|list-style(?:-type)?|counter-(?:reset|increment|set)|content"
)
# A rule of a style sheet is worth matching against the page only if it says one of these.
_TELLING = re.compile(r"none|line-through|super|\bsub\b|list-style|counter")
_NAME = re.compile(r"[.#]([\w-]+)")
_NEGATION = re.compile(r":not\([^()]*\)")
_COMBINATOR = re.compile(r"[\s>+~]+")
_FOLDED_NAME = re.compile(r"(?<![a-z])tabs?(?![a-z])|pane|collaps|accordion|expand|toggle|answer|slide")


class Styles:
    def __init__(self, page: HtmlElement, sheets: Iterable[str] = ()) -> None:
        """`sheets` come before the page's own."""
        self.own: defaultdict[HtmlElement, Declarations] = defaultdict(dict)
        self.before: defaultdict[HtmlElement, Declarations] = defaultdict(dict)
        """The style of the text that is generated before an element, or as its marker."""
        written = page.xpath("//style[not(ancestor::noscript) and not(@media='print')]/text()")
        rules = [rule for sheet in (*sheets, *written) for rule in tinycss2.parse_stylesheet(sheet, True, True)]
        if rules:
            self._apply(page, rules)
        for element in page.xpath("//*[@style]"):
            self.own[element] |= _declarations(element.get("style"))

    def hidden(self) -> Iterator[HtmlElement]:
        for element, style in self.own.items():
            if "none" in style.get("display", "") or "hidden" in style.get("visibility", "") or "mso-hide" in style:
                yield element

    def _apply(self, page: HtmlElement, rules: list[Any]) -> None:
        present = {name for names in page.xpath("//@class | //@id") for name in names.split()}
        revealed = set(_revealed_names(rules))
        matching = [
            (selector, style, _subject_names(text))
            for texts, style in _style_rules(rules)
            if _TELLING.search(str(style)) or symbol_font(style.get("font-family"))
            for text in texts
            if present.issuperset(_NAME.findall(_NEGATION.sub("", text)))
            for selector in _parsed(text)
        ]
        for selector, style, names in sorted(matching, key=lambda rule: rule[0].specificity()):
            if selector.pseudo_element in (None, "before", "marker"):
                may_open = revealed >= names or _FOLDED_NAME.search(" ".join(names).lower())
                for element in _matches(page, selector):
                    found = (self.before if selector.pseudo_element else self.own)[element]
                    found |= style
                    # Animations, tabs and pages that wait for their scripts are hidden at first, and are content.
                    found.pop("visibility", None)
                    if may_open or next(element.iter("main", "h1"), None) is not None:
                        found.pop("display", None)


@lru_cache(maxsize=1_000)
def _declarations(text: str) -> Declarations:
    parsed = tinycss2.parse_blocks_contents(text) if _PROPERTY.search(text.lower()) else []
    found = (one for one in parsed if one.type == "declaration" and _PROPERTY.fullmatch(one.lower_name))
    values = ((one.lower_name, tinycss2.serialize(one.value).strip()) for one in found)
    return {name: value if name.startswith(("content", "counter")) else value.lower() for name, value in values}


def _style_rules(rules: Iterable[Any]) -> Iterator[tuple[list[str], Declarations]]:
    for rule in rules:
        if rule.type == "qualified-rule":
            selectors = tinycss2.serialize(rule.prelude).split(",")
            yield [selector.strip() for selector in selectors], _declarations(tinycss2.serialize(rule.content))


def _revealed_names(rules: list[Any]) -> Iterator[str]:
    """The classes and ids that some rule shows, perhaps only after a click or on another screen."""
    groups = (rule.content for rule in rules if rule.type == "at-rule" and rule.content)
    for selectors, style in _style_rules(
        [*rules, *(one for group in groups for one in tinycss2.parse_rule_list(group))]
    ):
        if style.get("display", "none") != "none":
            yield from (name for selector in selectors for name in _subject_names(selector))


def _subject_names(selector: str) -> set[str]:
    return set(_NAME.findall(_COMBINATOR.split(selector)[-1]))


def _parsed(selector: str) -> list[cssselect.Selector]:
    with suppress(cssselect.SelectorError, RecursionError):
        return cssselect.parse(selector)
    return []


def _matches(page: HtmlElement, selector: cssselect.Selector) -> list[HtmlElement]:
    with suppress(cssselect.SelectorError, etree.XPathError, ValueError, RecursionError):
        return list(page.xpath(cssselect.HTMLTranslator().selector_to_xpath(selector)))
    return []
