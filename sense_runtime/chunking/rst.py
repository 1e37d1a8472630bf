"""Outlines reStructuredText by its line patterns, so that Sphinx's directives and roles need not be known."""

import re
from collections.abc import Iterator

from sense_runtime.chunking.sections import Block, BlockKind, Outline, SectionBuilder

_RULE = r"[!-/:-@\[-`{-~]"
_HEADING = re.compile(
    rf"(?:(?P<above>{_RULE})(?P=above)+ *\n[ \t]*)?(?P<name>\S.*)\n"
    rf"(?P<under>(?P<below>{_RULE})(?P=below)+) *(?:\n|\Z)(?:[ \t]*\n)*"
)
_PARAGRAPH = re.compile(r"(?:[ \t]*\n)*.+?(?:\n(?:[ \t]*\n)+|\Z)", re.DOTALL)
_FILLER = re.compile(rf"(?:\.\. _.*+\s*+)+|({_RULE})\1{{3,}}\s*")
# A grid table's header ends with a rule of `=`, and a simple table's with its second such rule.
_TABLE_HEADER = re.compile(r" *\+-[-+]*\+ *\n(?: *[|+].*\n)+? *\+=[=+]*\+ *\n| *=+(?: +=+)+ *\n.+\n *=+(?: +=+)+ *\n")
_LINES = re.compile(r"[ \t]|\+-|=+ +=|>>> ")
_DOC_ROLE = re.compile(r":doc:`(?:[^`<]*<)?([^`<>]+)>?`")
_TOCTREE = re.compile(r"^\.\. toctree::.*\n((?:[ \t].*\n?|\n)*)", re.MULTILINE)
_TOCTREE_ENTRY = re.compile(r"^[ \t]++(?:[^<\n]*<)?([^\s:<>*]+)>?[ \t]*$", re.MULTILINE)
_MIN_RULE_CHARS = 4


def rst_outline(text: str, body_start: int) -> Outline:
    sections = SectionBuilder()
    # A heading's level is the order in which its style of rule first appears.
    levels: dict[tuple[str | None, str], int] = {}
    position = body_start
    while paragraph := _PARAGRAPH.match(text, position):
        first = paragraph.end() - len(paragraph[0].lstrip("\n"))
        match = _HEADING.match(text, first)
        if match and len(match["under"]) >= min(len(match["name"].rstrip()), _MIN_RULE_CHARS):
            level = levels.setdefault((match["above"], match["below"]), len(levels) + 1)
            sections.open(level, match["name"].replace("`", "").rstrip())
            block = Block(position, match.end(), "heading")
        else:
            header = _TABLE_HEADER.match(text, first, paragraph.end())
            kind = _kind(text[first : paragraph.end()])
            block = Block(position, paragraph.end(), kind, header.end() if header else 0)
        sections.add(block)
        position = block.end
    return Outline(sections.root, sections.title, links=tuple(_links(text)))


def _kind(paragraph: str) -> BlockKind:
    return "filler" if _FILLER.fullmatch(paragraph) else "lines" if _LINES.match(paragraph) else "prose"


def _links(text: str) -> Iterator[str]:
    yield from _DOC_ROLE.findall(text)
    for entries in _TOCTREE.findall(text):
        yield from (entry for entry in _TOCTREE_ENTRY.findall(entries) if entry != "self")
