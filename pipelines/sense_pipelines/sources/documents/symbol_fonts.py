"""Decodes text in Symbol, Wingdings and Webdings, where the letter `m` is drawn as μ and `þ` as a ticked box."""

from contextlib import suppress
from functools import cache

_FONTS = {name.lower(): name for name in ("Symbol", "Webdings", "Wingdings", "Wingdings 2", "Wingdings 3")}
# Office also stores a symbol font's characters at this offset, in the private use area.
_PRIVATE_USE = 0xF000
# Unicode has an exact twin of each box and tick, which few fonts or models know.
_COMMON_FORMS = str.maketrans("🗹🗷🗵◻🞎🞏🗸🗶🗴", "☑☒☒☐☐☐✓✗✗")


def symbol_font(name: str | None) -> str:
    """The font's proper name if it is a symbol font, or else nothing."""
    return _FONTS.get((name or "").partition(",")[0].strip(" '\"").lower().removesuffix(" mt"), "")


def from_symbol_font(text: str, font: str) -> str:
    return text.translate(_characters(font))


@cache
def _characters(font: str) -> dict[int, str]:
    from mammoth.docx.dingbats import dingbats

    table = {}
    for (name, code), point in dingbats.items():
        if name == font:
            table[code] = table[_PRIVATE_USE + code] = chr(point).translate(_COMMON_FORMS)
            with suppress(UnicodeError):
                table[ord(bytes([code]).decode("cp1252"))] = table[code]
    return table
