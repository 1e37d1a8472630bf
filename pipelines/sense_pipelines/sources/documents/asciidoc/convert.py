"""Converts AsciiDoc to Markdown line for line, so that a passage's lines are those of the file."""

import re
from collections.abc import Iterator
from itertools import takewhile

from sense_pipelines.sources.documents.asciidoc.inline import InlineWriter
from sense_pipelines.sources.documents.asciidoc.tables import table_rows
from sense_pipelines.sources.documents.blocks import write
from sense_pipelines.sources.documents.grids import table_blocks
from sense_pipelines.sources.documents.markdown import Converted
from sense_pipelines.sources.documents.numerals import numeral

_HEADING = re.compile(r"(={1,6}|#{1,6})[ \t]+(\S.*)")
_ATTRIBUTE = re.compile(r":(!?)([\w-]+)(!?):(?:[ \t]+(.*))?")
_CONDITION = re.compile(r"(ifn?def|ifeval|endif)::([^\[]*)\[(.*)\]")
_VERBATIM = re.compile(r"-{4,}|\.{4,}|\+{4,}|```")
_COMMENT = re.compile(r"/{4,}")
_TABLE = re.compile(r"[|,]={3,}")
_NOT_SHOWN = re.compile(r"//.*|={4,}|\*{4,}|_{4,}|--|\+|<<<|'''|toc::\[\]")
_BLOCK_ATTRIBUTES = re.compile(r"\[\[[^\]]*\]\]|\[(?:[\w.#%\"][^\]]*)?\]")
_ADMONITION = re.compile(r"\[(NOTE|TIP|IMPORTANT|WARNING|CAUTION)\b")
_BLOCK_TITLE = re.compile(r"\.([^\s.].*)")
_ITEM = re.compile(r"\s*(\*{1,5}|\.{1,5})[ \t]+(.*)")
_START = re.compile(r"start=\"?(\d{1,9})")
_LIST_STYLES = ("decimal", "lower-alpha", "lower-roman", "upper-alpha", "upper-roman")
_UNNUMBERED = re.compile(r"discrete|float|appendix|preface|abstract|glossary|bibliography|index")
_NUMBERED_LEVELS = 3


def convert_asciidoc(text: str) -> Converted:
    converter = _Converter(text.split("\n"))
    return Converted("\n".join(converter.lines()), links=tuple(converter.inline.links))


class _Converter:
    def __init__(self, lines: list[str]) -> None:
        self.inline = InlineWriter()
        self._input = map(str.rstrip, lines)
        self._block_attributes = ""
        self._conditions: list[bool] = []
        self._sections: list[int] = []
        self._items: list[int] = []

    def lines(self) -> Iterator[str]:
        previous = ""
        for line in self._input:
            if condition := _CONDITION.fullmatch(line):
                yield self._condition(*condition.groups())
            elif not line or not all(self._conditions):
                yield ""
            elif _BLOCK_ATTRIBUTES.fullmatch(line):
                self._block_attributes += line
                yield f"{kind[1]}:" if (kind := _ADMONITION.match(line)) else ""
            elif title := _BLOCK_TITLE.fullmatch(line):
                self._items = []
                yield self.inline.write(title[1])
            else:
                if not previous and not _ITEM.match(line):
                    self._items = []
                yield from self._block(line)
                self._block_attributes = ""
            previous = line

    def _block(self, line: str) -> list[str]:
        if _COMMENT.fullmatch(line):
            return [""] * (len(self._until(line)) + 2)
        if _VERBATIM.fullmatch(line) or line.startswith("```"):
            body = self._until("```" if line.startswith("```") else line)
            fence = "`" * max([3, *(len(run) + 1 for one in body for run in re.findall("`+", one))])
            return [fence, *(map(self.inline.expand, body) if "attributes" in self._block_attributes else body), fence]
        if _TABLE.fullmatch(line):
            body = self._until(line)
            shown = [one for one in body if not one.startswith("//")]
            rows = table_rows(shown, self._block_attributes, line[0] == ",", self.inline.write)
            table = ["", *write(table_blocks(rows)).split("\n")]
            return table + [""] * (len(body) + 2 - len(table))
        return [self._line(line)]

    def _until(self, delimiter: str) -> list[str]:
        return list(takewhile(lambda line: line != delimiter, self._input))

    def _line(self, line: str) -> str:
        if attribute := _ATTRIBUTE.fullmatch(line):
            self.inline.define(attribute[2], attribute[4] or "")
            if attribute[1] or attribute[3]:
                del self.inline.attributes[attribute[2].lower()]
            return ""
        if heading := _HEADING.fullmatch(line):
            return f"{'#' * len(heading[1])} {self._section_number(len(heading[1]) - 1)}{self.inline.write(heading[2])}"
        if item := _ITEM.fullmatch(line):
            marker = "-" if item[1][0] == "*" else self._item_number(len(item[1]))
            return f"{'  ' * (len(item[1]) - 1)}{marker} {self.inline.write(item[2])}"
        return "" if _NOT_SHOWN.fullmatch(line) else self.inline.write(line)

    def _section_number(self, level: int) -> str:
        is_on = "sectnums" in self.inline.attributes or "numbered" in self.inline.attributes
        if not is_on or not 0 < level <= _NUMBERED_LEVELS or _UNNUMBERED.search(self._block_attributes):
            return ""
        self._sections = _counted(self._sections, level)
        return f"{'.'.join(map(str, self._sections))}. "

    def _item_number(self, level: int) -> str:
        self._items = _counted(self._items, level)
        if start := _START.search(self._block_attributes):
            self._items[-1] = int(start[1])
        return f"{numeral(self._items[-1], _LIST_STYLES[level - 1])}."

    def _condition(self, directive: str, names: str, text: str) -> str:
        """Follows a conditional directive, and returns the text that it shows. An expression counts as true."""
        if directive == "endif":
            del self._conditions[-1:]
            return ""
        defined = [name in self.inline.attributes for name in re.split("[,+]", names.lower())]
        holds = directive == "ifeval" or (all(defined) if "+" in names else any(defined)) == (directive == "ifdef")
        if directive != "ifeval" and text:
            return self._line(text) if holds and all(self._conditions) else ""
        self._conditions.append(holds)
        return ""


def _counted(counts: list[int], level: int) -> list[int]:
    """The counts of each level after one more at this level."""
    *outer, last = [*counts, *[0] * level][:level]
    return [*outer, last + 1]
