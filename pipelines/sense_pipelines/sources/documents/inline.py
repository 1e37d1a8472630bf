"""Writes raised, lowered and struck-out text so that it cannot be taken for the text around it.

Formats store such text in many short runs. A converter wraps each run with `mark`, and `render` joins neighbouring
runs and writes them out. The marks are Unicode noncharacters, which pass through any parser and are in no real text.
"""

import re
from typing import NamedTuple

from sense_pipelines.sources.documents.symbol_fonts import from_symbol_font

CHECKED, UNCHECKED = "☒", "☐"
UNREAD_EQUATION = "[equation]"

_RAISED, _LOWERED, _STRUCK = "\ufdd0\ufdd1", "\ufdd2\ufdd3", "\ufdd4\ufdd5"
_MARK = re.compile("[\ufdd0-\ufdd5]")
_SCRIPT_RUN = re.compile("([\ufdd0\ufdd2])([^\ufdd0-\ufdd5]*)[\ufdd1\ufdd3]")
_STRUCK_RUN = re.compile("\ufdd4([^\ufdd4\ufdd5]*)\ufdd5")
_ONE_TERM = re.compile(r"[-+\u2212\u2013]?(?:\d+(?:[.,]\d+)*|[^\W\d_]+)[-+\u2212]?|\([^()]*\)")
# Signs such as ® and †, and citations in brackets, mean the same on the line.
_CLEAR_ON_THE_LINE = re.compile(r"\W*|(?:\[[^\[\]]*\]\W*)+")
_ORDINAL_ENDING = re.compile(r"st|nd|rd|th|er|re|ème|[ºª]")
_SENTENCE_END = re.compile(r"(?<=[.!?]) +")
_SUBSCRIPT_DIGITS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class Look(NamedTuple):
    """What a run's formatting does to its meaning."""

    raised: bool = False
    lowered: bool = False
    struck: bool = False
    hidden: bool = False
    font: str = ""


def mark(text: str, look: Look) -> str:
    if look.hidden or not text:
        return ""
    if look.font:
        text = from_symbol_font(text, look.font)
    if look.raised or look.lowered:
        text = _wrap(text, _RAISED if look.raised else _LOWERED)
    return _wrap(text, _STRUCK) if look.struck else text


def render(text: str) -> str:
    """Gives `10^5`, `x^(n+1)`, `H₂O`, `V_max` and `~~30~~ 60`."""
    if not _MARK.search(text):
        return text
    for marks in (_STRUCK, _RAISED, _LOWERED):
        text = text.replace(marks[::-1], "")
    return _MARK.sub("", _STRUCK_RUN.sub(_struck, _SCRIPT_RUN.sub(_script, text)))


def _wrap(text: str, marks: str) -> str:
    return "\n".join(line and f"{marks[0]}{line}{marks[1]}" for line in text.split("\n"))


def _script(run: re.Match[str]) -> str:
    before, after = _neighbours(run)
    body, is_raised = run[2].strip(), run[1] == _RAISED[0]
    if _CLEAR_ON_THE_LINE.fullmatch(body) or (before.isdigit() and _ORDINAL_ENDING.fullmatch(body)):
        return run[2]
    if not is_raised and body.isascii() and body.isdigit() and not (before.isdigit() or after.isdigit()):
        return run[2].translate(_SUBSCRIPT_DIGITS)
    runs_on = after.isalnum() and not run[2][-1].isspace()
    term = body if _ONE_TERM.fullmatch(body) else f"({body})"
    return run[2].replace(body, f"{'^' if is_raised else '_'}{term}", 1) + " " * runs_on


def _struck(run: re.Match[str]) -> str:
    if not (body := run[1].strip()):
        return run[1]
    before, after = _neighbours(run)
    # Each sentence has its own marks, since a search may quote it alone.
    marked = " ".join(f"~~{sentence}~~" for sentence in _SENTENCE_END.split(body))
    return f"{' ' * before.isalnum()}{run[1].replace(body, marked, 1)}{' ' * after.isalnum()}"


def _neighbours(run: re.Match[str]) -> tuple[str, str]:
    return run.string[run.start() - 1 : run.start()], run.string[run.end() : run.end() + 1]
