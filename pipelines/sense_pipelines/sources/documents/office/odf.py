"""Prepares OpenDocument text or slides for anydoc: marks runs and slides, and writes out forms, formulas and charts."""

import re
from collections.abc import Callable
from functools import cache

from lxml import etree
from lxml.etree import _Element as Element

from sense_pipelines.sources.decoding import UnreadableFile
from sense_pipelines.sources.documents.equations.mathml import read_mathml
from sense_pipelines.sources.documents.inline import CHECKED, UNCHECKED, Look, mark
from sense_pipelines.sources.documents.office.prepared import SLIDE_START, Prepared
from sense_pipelines.sources.documents.package import Package, resolve
from sense_pipelines.sources.documents.symbol_fonts import symbol_font

_DRAW, _FORM, _PRESENTATION, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("drawing", "form", "presentation", "style", "table", "text")
)
_CONTENT, _MANIFEST = "content.xml", "META-INF/manifest.xml"
_PARAGRAPHS = (f"{_TEXT}p", f"{_TEXT}h")
_SHIFT = re.compile(r"super|sub|-?[\d.]*[1-9]")


def prepare(data: bytes, note: Callable[[str], None]) -> Prepared:
    package = Package(data, "an OpenDocument file")
    if _MANIFEST in package and b"encryption-data" in package.read(_MANIFEST):
        raise UnreadableFile("it has a password; save it without one")
    content = package.xml(_CONTENT)
    styles = _Styles([package.xml("styles.xml"), content] if "styles.xml" in package else [content])
    _write_out_controls(content)
    _write_out_objects(content, package)
    for body in content.iterchildren("{*}body"):
        _mark_runs(body, Look(), styles)
    hidden = 0
    for slide in content.findall(f".//{_DRAW}page"):
        if styles.properties("drawing-page", slide.get(f"{_DRAW}style-name")).get("visibility") == "hidden":
            hidden += 1
            del slide[:]
        slide.insert(0, frame := etree.Element(f"{_DRAW}frame", {f"{_PRESENTATION}class": "title"}))
        etree.SubElement(etree.SubElement(frame, f"{_DRAW}text-box"), f"{_TEXT}p").text = SLIDE_START
    if hidden:
        note(f"its hidden slides ({hidden}) were left out")
    return Prepared(package.repacked({_CONTENT: content}), package.stated_title())


class _Styles:
    def __init__(self, parts: list[Element]) -> None:
        styles = (style for part in parts for style in part.iter(f"{_STYLE}style"))
        self._styles = {(style.get(f"{_STYLE}family"), style.get(f"{_STYLE}name")): style for style in styles}
        self.properties = cache(self._properties)

    def _properties(self, family: str, name: str | None) -> dict[str, str]:
        """A style's properties, with those that it inherits, by their names without namespaces."""
        chain: list[Element] = []
        while name and (style := self._styles.get((family, name))) is not None and style not in chain:
            chain.insert(0, style)
            name = style.get(f"{_STYLE}parent-style-name")
        return {key: value for style in chain for group in style for key, value in _attributes(group).items()}


def _mark_runs(element: Element, outer: Look, styles: _Styles) -> None:
    """anydoc itself tells of struck-out text."""
    look = outer
    if element.tag in (*_PARAGRAPHS, f"{_TEXT}span"):
        is_paragraph = element.tag in _PARAGRAPHS
        properties = styles.properties("paragraph" if is_paragraph else "text", element.get(f"{_TEXT}style-name"))
        look = _look(properties, Look() if is_paragraph else outer)
    if _is_hidden(element) or (look.hidden and element.tag == f"{_TEXT}note"):
        _replace_with_text(element, "")
    element.text = mark(element.text or "", look)
    for child in element:
        _mark_runs(child, look, styles)
        child.tail = mark(child.tail or "", look)


def _look(properties: dict[str, str], look: Look) -> Look:
    if "text-position" in properties:
        shift = _SHIFT.match(properties["text-position"])
        is_lowered = shift is not None and shift[0].startswith(("sub", "-"))
        look = look._replace(raised=shift is not None and not is_lowered, lowered=is_lowered)
    if font := properties.get("font-family") or properties.get("font-name"):
        look = look._replace(font=symbol_font(re.sub(r"(?<=\S)\d$", "", font)))  # Its second use is `Symbol1`.
    return look._replace(hidden=properties["display"] == "none") if "display" in properties else look


def _is_hidden(element: Element) -> bool:
    is_footer = element.get(f"{_PRESENTATION}class") in ("page-number", "date-time", "footer", "header")
    is_hidden = element.get(f"{_TEXT}display") == "none" or element.get(f"{_TEXT}is-hidden") == "true"
    return is_footer or element.tag == f"{_TEXT}ruby-text" or (is_hidden and element.tag != f"{_TEXT}variable-set")


def _write_out_controls(content: Element) -> None:
    controls = {one.get(f"{_FORM}id"): one for one in content.iterfind(f".//*[@{_FORM}id]")}
    for shape in content.findall(f".//{_DRAW}control"):
        if (control := controls.get(shape.get(f"{_DRAW}control"))) is not None:
            _replace_with_text(shape, f" {_control_answer(control)} ")
    for field in content.findall(".//{*}fieldmark"):
        settings = [(found.get("name"), found.get("value", "")) for found in map(_attributes, field)]
        entries = {str(n): one for n, one in enumerate(text for name, text in settings if name == "Dropdown_ListEntry")}
        box = CHECKED if ("Checkbox_Checked", "true") in settings else UNCHECKED
        is_box = _attributes(field).get("type", "").endswith("FORMCHECKBOX")
        _replace_with_text(field, box if is_box else entries.get(dict(settings).get("Dropdown_Selected", ""), ""))


def _control_answer(control: Element) -> str:
    found = _attributes(control)
    if control.tag in (f"{_FORM}checkbox", f"{_FORM}radio"):
        is_checked = found.get("current-state") == "checked" or found.get("current-selected") == "true"
        return f"{CHECKED if is_checked else UNCHECKED} {found.get('label', '')}"
    chosen = [one.get("label", "") for one in map(_attributes, control) if one.get("current-selected") == "true"]
    return "" if control.tag == f"{_FORM}password" else ", ".join(chosen) or found.get("current-value", "")


def _write_out_objects(content: Element, package: Package) -> None:
    """A formula becomes its text, and a chart the table of its data."""
    for frame in content.findall(f".//{_DRAW}frame[{_DRAW}object]"):
        folder = next(
            (link for one in frame.iterchildren(f"{_DRAW}object") if (link := _attributes(one).get("href"))), ""
        )
        if not folder or (name := resolve("", f"{folder}/{_CONTENT}")) not in package:
            continue
        embedded, is_on_slide = package.xml(name), next(frame.iterancestors(*_PARAGRAPHS), None) is None
        if etree.QName(embedded).localname == "math" and not is_on_slide:
            _replace_with_text(frame, read_mathml(embedded))
        elif etree.QName(embedded).localname == "math":
            frame[:] = [box := etree.Element(f"{_DRAW}text-box")]
            etree.SubElement(box, f"{_TEXT}p").text = read_mathml(embedded)
        elif (table := embedded.find(f".//{{*}}chart/{_TABLE}table")) is not None:
            etree.strip_elements(table, f"{_DRAW}g")
            frame[:] = [box := etree.Element(f"{_DRAW}text-box")]
            box.append(table)


def _replace_with_text(element: Element, text: str) -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = f"{_TEXT}span", text


def _attributes(element: Element) -> dict[str, str]:
    return {name.rpartition("}")[2]: value for name, value in element.items()}
