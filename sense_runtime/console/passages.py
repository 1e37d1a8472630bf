"""A passage as the templates show it: as runs of text, with the question's words marked and its tables laid out."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from sense_runtime.artifacts.documents import Passage
from sense_runtime.console.page import Page
from sense_runtime.text.words import Analyzer, words

# Pieces of text, each with whether it is marked.
Runs = Sequence[tuple[str, bool]]

_RULE = re.compile(r"[|:\s-]*-[|:\s-]*")
_HEADING = re.compile(r"#{1,6} .*")
# A long line that goes on with a word was wrapped by its writer, at another width than the page's.
_WRAPPED = re.compile(r"^(.{64,130})\n(?=[^\W\d]|[\[(`])", re.MULTILINE)
_CELL_BORDER = re.compile(r"(?<!\\)\|")


@dataclass(frozen=True)
class Block:
    text: Runs = ()
    table: Sequence[Sequence[Runs]] = ()
    is_heading: bool = False


@dataclass(frozen=True)
class ShownPassage:
    passage: Passage
    blocks: Sequence[Block]
    url: str
    """Of its place in its document."""


def show_passage(page: Page, passage: Passage, question: str = "") -> ShownPassage:
    analyzer = page.stores.index.analyzer
    blocks = list(_blocks(passage.text, set(analyzer.terms(question)), analyzer))
    return ShownPassage(passage, blocks, page.url("document", passage=passage.id, q=question) + "#passage")


def _blocks(text: str, terms: Collection[str], analyzer: Analyzer) -> Iterator[Block]:
    for is_table, group in groupby(text.split("\n"), lambda line: len(line) > 1 and line[0] == line[-1] == "|"):
        if is_table:
            rows = (_CELL_BORDER.split(line[1:-1]) for line in group if not _RULE.fullmatch(line))
            yield Block(table=[[_runs(cell.strip(), terms, analyzer) for cell in row] for row in rows])
            continue
        for paragraph in filter(str.strip, "\n".join(group).strip("\n").split("\n\n")):
            is_heading = bool(_HEADING.fullmatch(paragraph))
            yield Block(_runs(_WRAPPED.sub(r"\1 ", paragraph), terms, analyzer), is_heading=is_heading)


def _runs(text: str, terms: Collection[str], analyzer: Analyzer) -> Runs:
    runs, done = [], 0
    for word in words(text) if terms else ():
        spelt = text[word.start : word.end]
        if any(term in terms for term in analyzer.terms(spelt)):
            runs += [(text[done : word.start], False), (spelt, True)]
            done = word.end
    return [*runs, (text[done:], False)]
