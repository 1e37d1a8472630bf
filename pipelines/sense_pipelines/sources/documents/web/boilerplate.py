"""Parses a web page and removes its boilerplate: menus, banners, scripts and hidden elements."""

import re

from lxml import etree, html
from lxml.html import HtmlElement

from sense_pipelines.sources.decoding import UnreadableFile

_NEVER_READ = {"script", "style", "template", "noscript", "svg", "iframe", "datalist", "dialog", "nav", "title"}
_MENU_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar", "toolbar", "dialog", "alertdialog"}
_PAGE_FRAME = {"header", "footer", "aside"}
_MENU_NAME = re.compile(
    r"(?<![a-z])(?:nav(?:bar|box|igation)?|(?:top|side|main)?menu|sidebar|breadcrumbs?|toc|footer|header|pagination"
    r"|skip|share|social|toolbar|dropdown|(?:header|perma|cat)links?|editsection)(?![a-z])"
)
_NOTICE_NAME = re.compile(r"cookie[-_]?(?:banner|bar|consent|notice|popup)")
# A class name is weak evidence, since a restaurant has a menu too. It counts where this share of the text is links.
_MENU_LINK_SHARE = 0.4
# The parser lets these into the tree, but text that holds one cannot be put back there.
_CONTROL_CODE = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#0*(?:[1-8]|1[124-9]|2\d|3[01]|6553[45])(?!\d);?"
    r"|&#x0*(?:[1-8bcef]|1[\da-f]|fff[ef])(?![\da-f]);?",
    re.IGNORECASE,
)


def parse(text: str) -> HtmlElement:
    text = _CONTROL_CODE.sub(lambda code: " " if code[0].isspace() else "", text)
    # Without huge_tree, the parser silently drops what follows some hundreds of unclosed tags.
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    try:
        page = html.document_fromstring(text.encode(errors="replace"), parser)
    except etree.ParserError:
        raise UnreadableFile("it holds no text") from None
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        raise UnreadableFile("its tags are nested too deeply to be read")
    return page


def drop_unseen(page: HtmlElement, hidden: set[HtmlElement]) -> None:
    """`hidden` are the elements that the page's styles hide."""
    _drop([element for element in page.iterdescendants() if _is_never_read(element, element in hidden)])


def main_content(page: HtmlElement) -> HtmlElement:
    """The element that holds the content, with all else taken out of it."""
    marked = [element for element in page.xpath("//main | //*[@role='main']") if text_size(element)]
    is_marked = set(marked).__contains__
    outermost = [element for element in marked if not any(is_marked(parent) for parent in element.iterancestors())]
    content = outermost[0] if len(outermost) == 1 else page
    _drop([element for element in content.iterdescendants() if _is_menu(element, framed=content is page)])
    return content


def _drop(elements: list[HtmlElement]) -> None:
    for element in elements:
        element.clear(keep_tail=True)


def _is_never_read(element: HtmlElement, is_hidden: bool) -> bool:
    if element.tag in ("body", "main"):  # Scripts show these once they have loaded.
        return False
    is_hidden = is_hidden or element.get("hidden") not in (None, "until-found")
    # A tab that is not in front is hidden too, and is content.
    is_folded = element.get("role") == "tabpanel"
    return element.tag in _NEVER_READ or element.get("role") in _MENU_ROLES or (is_hidden and not is_folded)


def _is_menu(element: HtmlElement, framed: bool) -> bool:
    names = f"{element.get('class', '')} {element.get('id', '')}".lower()
    is_frame = element.tag in _PAGE_FRAME
    is_notice = _NOTICE_NAME.search(names)
    if not (is_frame or is_notice or _MENU_NAME.search(names)) or element.tag in ("body", "h1", "h2", "h3", "h4"):
        return False
    if element.xpath("boolean(.//h1[not(.//a)])"):
        return False
    in_text = next(element.iterancestors("article", "section"), None) is not None
    if is_notice or (framed and element.tag in ("header", "footer") and not in_text):
        return True
    if element.tag == "a":  # A heading may be a link to itself, with such a class.
        return text_size(element) <= 1 or next(element.iterancestors("h1", "h2", "h3", "h4", "h5", "h6"), None) is None
    return sum(map(text_size, element.iter("a"))) > _MENU_LINK_SHARE * text_size(element)


def text_size(element: HtmlElement) -> int:
    return len("".join(element.text_content().split()))
