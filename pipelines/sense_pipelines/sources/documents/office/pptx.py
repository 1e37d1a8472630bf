"""Prepares a PowerPoint deck for anydoc: marks its runs and slides, and takes out what the audience never sees."""

from collections.abc import Callable

from lxml import etree
from lxml.etree import _Element as Element

from sense_pipelines.sources.documents.equations.omml import MATH, read_omml
from sense_pipelines.sources.documents.inline import Look, mark
from sense_pipelines.sources.documents.office.prepared import SLIDE_START, Prepared
from sense_pipelines.sources.documents.package import Package
from sense_pipelines.sources.documents.symbol_fonts import from_symbol_font, symbol_font

_A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_P = "{http://schemas.openxmlformats.org/presentationml/2006/main}"
_EQUATION = "{http://schemas.microsoft.com/office/drawing/2010/main}m"
_CHOICE = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Choice"
_SLIDE_START_SHAPE = f"""<sp xmlns="{_P[1:-1]}" xmlns:a="{_A[1:-1]}"><nvSpPr><nvPr><ph type="title"/></nvPr></nvSpPr>
    <txBody><a:p><a:r><a:t>{SLIDE_START}</a:t></a:r></a:p></txBody></sp>"""


def prepare(data: bytes, note: Callable[[str], None]) -> Prepared:
    package = Package(data, "a PowerPoint file")
    related = package.relationships(package.related("officeDocument") or "").values()
    changed: dict[str, Element] = {}
    hidden = 0
    for name in (name for kind, name in related if kind == "slide"):
        slide = changed[name] = package.xml(name)
        parts = [part for kind, part in package.relationships(name).values() if kind in ("notesSlide", "diagramData")]
        changed |= {part: package.xml(part) for part in parts}
        if slide.get("show") in ("0", "false"):
            hidden += 1
            for shapes in (tree for part in (name, *parts) for tree in changed[part].iterfind(f".//{_P}spTree")):
                shapes.clear()
        for shapes in slide.iterfind(f".//{_P}spTree"):
            shapes.insert(0, etree.fromstring(_SLIDE_START_SHAPE))
    for part in changed.values():
        _rewrite(part)
    if hidden:
        note(f"its hidden slides ({hidden}) were left out")
    return Prepared(package.repacked(changed), package.stated_title())


def _rewrite(part: Element) -> None:
    for properties in part.findall(f".//{_P}cNvPr[@hidden]"):
        if properties.get("hidden") in ("1", "true"):
            for shape in properties.findall("../.."):
                shape.clear()
    for choice in part.findall(f".//{_CHOICE}"):
        # The other choice is a picture of the shape.
        if choice.find(f".//{_EQUATION}") is not None and (choices := choice.getparent()) is not None:
            for shape in list(choice):
                choices.addprevious(shape)
            choices.clear()
    for equation in part.findall(f".//{_EQUATION}"):
        written = read_omml(equation, lambda run: run.findtext(f"{MATH}t") or "")
        equation.clear()
        equation.tag = f"{_A}r"
        etree.SubElement(equation, f"{_A}t").text = f" {written} "
    for properties in part.iterfind(f".//{_A}r/{_A}rPr"):
        for text in properties.itersiblings(f"{_A}t"):
            text.text = _marked(text.text or "", properties)


def _marked(text: str, properties: Element) -> str:
    """anydoc itself tells of struck-out text."""
    fonts = {font.tag: symbol_font(font.get("typeface")) for font in properties}
    if font := fonts.get(f"{_A}sym"):  # It applies only to characters of the private use area.
        text = "".join(from_symbol_font(one, font) if "\uf000" <= one <= "\uf0ff" else one for one in text)
    shift = properties.get("baseline", "").rstrip("%").strip("0")
    is_lowered = shift.startswith("-")
    return mark(text, Look(raised=bool(shift) and not is_lowered, lowered=is_lowered, font=fonts.get(f"{_A}latin", "")))
