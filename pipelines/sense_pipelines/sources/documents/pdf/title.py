"""Finds a document's title on its first page."""

from collections.abc import Sequence
from itertools import pairwise

import regex

from sense_pipelines.sources.documents.pdf.headings import LARGER, is_prominent, look
from sense_pipelines.sources.documents.pdf.lines import Line
from sense_pipelines.sources.documents.pdf.model import Style
from sense_pipelines.sources.documents.pdf.paragraphs import Paragraph

_TITLE_WITHIN_BLOCKS = 5
_MAX_WORDS = 10
_KINDS_COMPARED = 6
_LEGAL_FORM = regex.compile(
    r"""\S.*[ ,](?:inc|incorporated|corp|corporation|company|co|ltd|limited|plc|llc|l\.?l?\.?p|gmbh|ag|se|s\.?a|n\.?v
    |b\.?v|s\.p\.a|ab|asa|oyj|holdings?|group)\.?""",
    regex.IGNORECASE | regex.VERBOSE,
)
# A form says under each blank what belongs in it.
_NAME_LABEL = regex.compile(r"\((?:\w+ )?name of ", regex.IGNORECASE)
_YEAR = regex.compile(r"(?<![\d-])(?:19[5-9]|20\d)\d(?![\w-])")
_PERIOD = regex.compile(r"\b(?:year|quarter|period|months|fiscal|report|Q[1-4])\b|\bFY", regex.IGNORECASE)
_DEFAULT_TITLE = regex.compile(
    r"\(?(?:untitled|anonymous|unspecified).*|microsoft \w+ - .*|.*\.\w{3,4}|\P{L}*|"
    r"(?:\w+ )?(?:document|presentation) ?\d*",
    regex.IGNORECASE,
)


def stated_title(title: str) -> str:
    """The title in the file's metadata, unless a program made it up."""
    return "" if _DEFAULT_TITLE.fullmatch(title) else title


def opening_heading(
    first_page: Sequence[Paragraph], headings: Sequence[Paragraph], body_size: float
) -> Paragraph | None:
    """The largest heading of the first page, if it is near the top and is not just the first of several alike."""
    on_page = [one for one in first_page if one in headings]
    top = max(on_page, key=lambda one: round(one.size), default=None)
    if top is None or top not in first_page[: _TITLE_WITHIN_BLOCKS if top.size >= LARGER * body_size else 1]:
        return None
    is_unique = not any(one is not top and look(one) == look(top) for one in headings)
    # A title page has no running text for a heading to stand over.
    is_title_page = len(on_page) < len(headings) and all(one.text[-1] != "." for one in first_page[1:])
    return top if is_unique or (is_title_page and top.size >= 1.5 * body_size) else None


def cover_title(pages: Sequence[Sequence[Line]], body: tuple[float, Style]) -> str:
    """For the cover of a report: whose it is, what it is, and for which period.

    The largest words on such a page, such as the name of an authority, are often the same on thousands of others.
    """
    cells = [Line(cell.words) for line in pages[0] for cell in line.cells]
    short = [line for line in cells if len(line.words) <= _MAX_WORDS]
    prominent = [line for line in short if is_prominent(Paragraph([line]), body)]
    labelled = [line for line, below in pairwise(cells) if _NAME_LABEL.match(below.text)]
    owners = labelled[:1] or [
        line for line in prominent if _LEGAL_FORM.fullmatch(line.text) and line.size >= LARGER * body[0]
    ]
    periods = (line.text for line in cells if len(line.words) <= 1.5 * _MAX_WORDS and _PERIOD.search(line.text))
    period = next((text for text in periods if _YEAR.search(text) and text[-1] != "."), None)
    if not owners or not period:
        return ""
    owner = max(owners, key=lambda line: line.size)
    kind = _kind([line for line in prominent if line is not owner], pages[1:])
    return ", ".join(filter(None, [owner.text, kind, "" if _YEAR.search(kind) else period]))


def _kind(lines: Sequence[Line], pages: Sequence[Sequence[Line]]) -> str:
    """What the document calls itself: of the largest lines of its cover, the one that most other pages mention."""
    largest = sorted(lines, key=lambda line: -line.size)[:_KINDS_COMPARED]
    names = [line.text for line in largest if line.size >= 0.7 * largest[0].size and len(line.text) > 3]
    texts = [" ".join(line.text for line in page).casefold() for page in pages]
    # A name with a number in it says more than one without.
    mentions = {name: sum(name.casefold() in text for text in texts) for name in names}
    return max(names, key=lambda name: (mentions[name] > 0 and any(map(str.isdigit, name)), mentions[name]), default="")
