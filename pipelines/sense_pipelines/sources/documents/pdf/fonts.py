"""Tells a font's style from its name and flags, and decodes the symbol fonts."""

import ctypes
import re
from typing import NamedTuple

import pypdfium2.raw as raw

from sense_pipelines.sources.documents.pdf.model import Style
from sense_pipelines.sources.documents.symbol_fonts import from_symbol_font, symbol_font

_BOLD = re.compile(r"bold|black|heavy|demi|-medi(?:ital)?$|(?:cm|sf|ec)(?:ss)?bx|[-,.]bd?$", re.IGNORECASE)
_ITALIC = re.compile(r"ital|obli|(?:cm|sf|ec)(?:bx)?ti|-it$", re.IGNORECASE)
_MONOSPACE = re.compile(r"mono(?!type)|monl|courier|consol|menlo|(?:cm|sf|ec)(?:sl)?tt", re.IGNORECASE)
_ITALIC_FLAG, _BOLD_FLAG = 1 << 6, 1 << 18
_FAMILY = re.compile(r"([a-z]+?) ?(\d)?(?:MT)?(?:[-,].*)?", re.IGNORECASE)
_PRIVATE_USE = re.compile("[\uf020-\uf0ff]+")
_UNMAPPED = re.compile("[\uf020-\uf0ff!-\xff]+")


class Font(NamedTuple):
    style: Style
    symbols: str
    """The name of the symbol font that it is, if any."""

    def decoded(self, text: str) -> str:
        """PDFium decodes Symbol by its glyphs' names where it can, but gives the others' codes as they are."""
        if not self.symbols:
            return text
        undecoded = _PRIVATE_USE if self.symbols == "Symbol" else _UNMAPPED
        return undecoded.sub(lambda match: from_symbol_font(match[0], self.symbols), text)


def read_font(address: int, render_mode: int, coloured: bool) -> Font:
    font, buffer = ctypes.cast(address, raw.FPDF_FONT), ctypes.create_string_buffer(256)
    raw.FPDFFont_GetBaseFontName(font, buffer, len(buffer))
    name, flags = buffer.value.decode("latin-1").rpartition("+")[2], max(0, raw.FPDFFont_GetFlags(font))
    italic = bool(_ITALIC.search(name) or flags & _ITALIC_FLAG)
    # PDFium estimates the weight from the stems, and often gets it wrong: only the exact value for bold is trusted.
    bold = _BOLD.search(name) or flags & _BOLD_FLAG or raw.FPDFFont_GetWeight(font) == 700
    is_thickened = render_mode == raw.FPDF_TEXTRENDERMODE_FILL_STROKE
    family = _FAMILY.fullmatch(name)
    symbols = symbol_font(" ".join(filter(None, family.groups()))) if family else ""
    return Font(Style(bool(bold or is_thickened), italic, bool(_MONOSPACE.search(name)), coloured), symbols)
