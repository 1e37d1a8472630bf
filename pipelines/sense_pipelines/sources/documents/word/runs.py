"""Reads the text of a Word paragraph as it is shown, with its symbols, equations, form fields and footnote marks."""

from contextlib import suppress

from lxml.etree import _Element as Element

from sense_pipelines.sources.documents.equations.omml import MATH, read_omml
from sense_pipelines.sources.documents.inline import CHECKED, UNCHECKED, UNREAD_EQUATION, Look, mark
from sense_pipelines.sources.documents.symbol_fonts import symbol_font
from sense_pipelines.sources.documents.word.styles import OFF, Styles, W, integer, is_on, value

_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
# Deleted or moved text, the second copy of a drawing, a reading aid, and properties, whose tab stops are not tabs.
NOT_SHOWN = {f"{W}del", f"{W}moveFrom", _FALLBACK, f"{W}rt", f"{W}pPr", f"{W}rPr", f"{W}sdtPr"}

_W14 = "{http://schemas.microsoft.com/office/word/2010/wordml}"
_CHARACTERS = {f"{W}tab": " ", f"{W}ptab": " ", f"{W}br": "\n", f"{W}cr": "\n", f"{W}noBreakHyphen": "-"}
_NOTE_KINDS = {f"{W}footnoteReference": "footnote", f"{W}endnoteReference": "endnote"}
_OLE_OBJECT = "{urn:schemas-microsoft-com:office:office}OLEObject"


class RunReader:
    def __init__(self, styles: Styles) -> None:
        self.notes: dict[str, dict[str | None, str]] = {"footnote": {}, "endnote": {}}
        """The label of each note that the text has referred to, by its kind and id."""
        self._styles = styles
        self._style: str | None = None
        self._fields: list[str] = []
        """Which part of each open field is being read: its `code`, its `result`, or one that is `answered`."""

    def text(self, paragraph: Element) -> str:
        """A paragraph's text, without its text boxes."""
        self._style, self._fields = value(paragraph, "pPr/pStyle"), []
        return self._text(paragraph, Look())

    def _text(self, element: Element, look: Look) -> str:
        tag = element.tag
        if tag in (f"{W}t", f"{MATH}t"):
            return mark(element.text or "", look) if all(part == "result" for part in self._fields) else ""
        if tag in NOT_SHOWN or tag == f"{W}txbxContent":
            return ""
        if tag in (f"{W}r", f"{MATH}r"):
            look = self._styles.look(element, self._style)
        elif tag in (f"{MATH}oMath", f"{MATH}oMathPara"):
            return f" {read_omml(element, lambda run: self._text(run, look))} "
        elif tag == f"{W}fldChar":
            return mark(self._field(element), look._replace(font=""))
        elif tag == f"{W}sym":
            return _symbol(element, look)
        elif tag in _NOTE_KINDS and not look.hidden:
            return f"[^{self._note_label(_NOTE_KINDS[tag], element.get(f'{W}id'))}]"
        elif tag in _CHARACTERS:
            return mark(_CHARACTERS[tag], look._replace(font=""))
        elif tag == _OLE_OBJECT and element.get("ProgID", "").startswith("Equation"):
            return UNREAD_EQUATION
        return "".join([self._text(child, look) for child in element])

    def _note_label(self, kind: str, name: str | None) -> str:
        """Notes are numbered in the order of their marks, whatever their ids."""
        labels = self.notes[kind]
        return labels.setdefault(name, f"{'e' * (kind == 'endnote')}{len(labels) + 1}")

    def _field(self, boundary: Element) -> str:
        kind, answer = boundary.get(f"{W}fldCharType"), ""
        if kind == "begin":
            answer = _form_answer(boundary)
            self._fields.append("answered" if answer else "code")
        elif kind == "separate" and self._fields[-1:] == ["code"]:
            self._fields[-1] = "result"
        elif kind == "end":
            del self._fields[-1:]
        return answer


def settle_controls(body: Element) -> None:
    """Empties content controls that show only their prompt, and has each check box show its state in any font."""
    for control in list(body.iter(f"{W}sdt")):
        box = control.find(f"{W}sdtPr/{_W14}checkbox")
        if box is None and not is_on(control, "sdtPr/showingPlcHdr"):
            continue
        runs = control.findall(f"{W}sdtContent//{W}r")
        for run in runs:
            run.clear()
        if box is not None and runs:
            is_checked = any(state.get(f"{_W14}val") not in OFF for state in box.iter(f"{_W14}checked"))
            runs[0].append(text := runs[0].makeelement(f"{W}t"))
            text.text = CHECKED if is_checked else UNCHECKED


def _form_answer(boundary: Element) -> str:
    """The state of a check box, or the choice in a list. Neither is among the text of the file."""
    if (box := boundary.find(f"{W}ffData/{W}checkBox")) is not None:
        return CHECKED if is_on(box, "default" if value(box, "checked") is None else "checked") else UNCHECKED
    if (choices := boundary.find(f"{W}ffData/{W}ddList")) is not None:
        entries = dict(enumerate(entry.get(f"{W}val", "") for entry in choices.iter(f"{W}listEntry")))
        return entries.get(integer(value(choices, "result") or value(choices, "default"), 0), "")
    return ""


def _symbol(element: Element, look: Look) -> str:
    with suppress(ValueError, OverflowError):
        return mark(chr(int(element.get(f"{W}char", ""), 16)), look._replace(font=symbol_font(element.get(f"{W}font"))))
    return ""
