"""Reads from a spreadsheet's number format what changes the meaning of a number: its unit, and its zeros."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from locale import windows_locale

FRACTION = "% as a fraction"
"""The unit of a cell that holds 0.12 and shows 12%."""

# A file need not spell out these formats. The others that are built in have no unit.
BUILT_IN = {2: "0.00", 4: "#,##0.00", 9: "0%", 10: "0.00%"} | dict.fromkeys((5, 6, 7, 8, 42, 44), '"$"#,##0')
_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|General|[eE][-+]|.', re.DOTALL)
_LOCALE_CURRENCY = re.compile(r"\[\$([^-\]]*)(?:-([0-9A-Fa-f]{1,8})|-[a-z]{2,3}-([A-Z]{2})|-[^\]]*)?\]")
_SHARED_SIGNS = ("$", "¥", "kr", "kr.")
_MAX_UNIT_CHARS = 12


@dataclass(frozen=True)
class NumberFormat:
    unit: str = ""
    width: int = 0
    """The digits that a format such as `00000` shows."""
    decimals: int = 0
    """The digits after the point that a format such as `0.00` shows."""


@lru_cache(maxsize=1_024)
def parse_format(code: str) -> NumberFormat:
    """Only the first section counts, which is for positive numbers."""
    if re.fullmatch("00+", code):
        return NumberFormat(width=len(code))
    if re.fullmatch(r"0\.0+", code):
        return NumberFormat(decimals=len(code) - 2)
    digits = literal = ""
    for token in _TOKEN.findall(code):
        if token == ";":
            break
        if (currency := _LOCALE_CURRENCY.fullmatch(token)) and (sign := currency[1].strip()):
            region = currency[3] or windows_locale.get(int(currency[2] or "0", 16) & 0xFFFF, "").rpartition("_")[2]
            return NumberFormat(f"{sign} ({region})" if region and sign in _SHARED_SIGNS else sign)
        if token[0] in '"\\':
            literal += token[1:].rstrip('"')
        elif is_currency(token) and len(token) == 1:
            literal += token
        elif token[0] not in "[_*":
            digits += token
    if "%" in digits:
        return NumberFormat(FRACTION)
    unit = literal.strip(" ()+-/:.,\xa0")
    if not re.fullmatch(r"[-+() ]*(General|[#0?,. ]+)[-+() ]*", digits) or len(unit) > _MAX_UNIT_CHARS:
        return NumberFormat()
    # After `#,##0,` the K or M undoes a scaling that is only shown.
    if re.search(r"[#0?],+(?![#0?,])", digits):
        return NumberFormat("".join(filter(is_currency, unit)))
    return NumberFormat(unit if is_currency(unit) or re.search(r"[^\W\d]|%", unit) else "")


def is_currency(unit: str) -> bool:
    return any(unicodedata.category(character) == "Sc" for character in unit) or bool(re.fullmatch("[A-Z]{3}", unit))
