"""Lists the documents, parses one's table of contents from its stored text, and finds a section in it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import PurePosixPath

import pyarrow as pa
import pyarrow.compute as pc

from sense_runtime.artifacts.arrow import as_numpy
from sense_runtime.artifacts.documents import Passage, StoredDocument
from sense_runtime.chunking.code import CODE_SUFFIXES
from sense_runtime.chunking.document import Document
from sense_runtime.chunking.outline import outline
from sense_runtime.chunking.sections import Section
from sense_runtime.errors import SenseError, suggest
from sense_runtime.retrieval.corpus import Corpus
from sense_runtime.text.budget import BYTES_PER_TOKEN, clip, count_tokens, counted
from sense_runtime.text.words import words

_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n.*?\n(?:\1|\.\.\.)[ \t]*\n", re.DOTALL)
_NUMBER = re.compile(r"#(\d{1,9})(?: .*)?")
_CHOICES_SHOWN = 8
_CHOICE_TOKENS = 30


@dataclass(frozen=True)
class Entry:
    """A section, which runs from its heading to the end of its last subsection."""

    number: int
    """Its position among all of the document's headings, from 1."""
    path: tuple[str, ...]
    start: int
    end: int
    subsections: int = 0
    """At any depth. They are the entries that follow it."""

    def contains(self, offset: int) -> bool:
        return self.start <= offset < self.end


def list_documents(corpus: Corpus, wanted: str = "", source: str | None = None) -> pa.Table:
    """The source, id, title and tokens of the documents whose id or title holds each of the `wanted` words."""
    tables = []
    for documents in (segment.documents.documents for segment in corpus.segments):
        tokens = -(-as_numpy(pc.binary_length(documents["text"])) // BYTES_PER_TOKEN)
        tables.append(pa.table(documents.select(["source", "id", "title"])).append_column("tokens", pa.array(tokens)))
    table = pa.concat_tables(tables)
    if source is not None:
        table = table.filter(pc.equal(table["source"], source))
    for word in wanted.replace("*", " ").split():
        table = table.filter(pc.or_(*(pc.match_substring(table[n], word, ignore_case=True) for n in ("id", "title"))))
    return table


def table_of_contents(corpus: Corpus, row: int) -> list[Entry]:
    """The sections of a row's document. Its text is parsed again, since a passage may join several short ones."""
    document, first = corpus.document(row), corpus.passage(corpus.rows_of_document(row).start)
    suffix = "" if document.place else PurePosixPath(document.file).suffix.lower()
    front_matter = _FRONT_MATTER.match(document.text, 0, first.start)
    parsed = Document(
        document.id,
        document.text,
        document.file,
        syntax="code" if suffix in CODE_SUFFIXES else "rst" if suffix == ".rst" else "markdown",
        body_start=front_matter.end() if front_matter else 0,
    )
    return list(_entries(document.text, outline(parsed).root, (), count(1)))


def _entries(text: str, parent: Section, above: tuple[str, ...], numbers: Iterator[int]) -> Iterator[Entry]:
    for section in parent.children:
        if not section.path[-1]:
            yield from _entries(text, section, above, numbers)
            continue
        # The mark of the next page is no part of a section that ends before it.
        last = max((block for block in section.all_blocks() if block.kind != "page"), key=lambda block: block.end)
        end = last.start + len(text[last.start : last.end].rstrip())
        entry = Entry(next(numbers), (*above, section.path[-1]), section.blocks[0].start, end)
        inner = list(_entries(text, section, entry.path, numbers))
        yield replace(entry, subsections=len(inner))
        yield from inner


def find_section(document: StoredDocument, entries: Sequence[Entry], name: str, hit: Passage | None = None) -> Entry:
    """Find a section by `#number`, by its heading or part of it, or by a path such as `Setup > Linux`.

    Of several, the one that holds `hit` is meant.
    """
    if not entries:
        raise SenseError(f"'{document.id}' has no headings. Read it whole, or give a range.")
    if (number := _NUMBER.fullmatch(name)) and 1 <= int(number[1]) <= len(entries):
        return entries[int(number[1]) - 1]
    found = _matching(document.title, entries, name)
    if around := [entry for entry in found if hit and entry.contains(hit.end - 1)]:
        return around[-1]
    if not found:
        headings = (clip(entry.path[-1], _CHOICE_TOKENS) for entry in entries)
        raise SenseError(f"'{document.id}' has no section '{name}'. {suggest(name, headings)}")
    if all(found[0].contains(entry.start) for entry in found):
        return found[0]
    choices = "; ".join(
        f"#{entry.number} {clip(' > '.join(entry.path[-2:]), _CHOICE_TOKENS)} "
        f"({counted(count_tokens(document.text[entry.start : entry.end]), 'token')})"
        for entry in found[:_CHOICES_SHOWN]
    )
    raise SenseError(f"{len(found):,} sections of '{document.id}' match '{name}'. Give the #number of one: {choices}.")


def _matching(title: str, entries: Sequence[Entry], name: str) -> list[Entry]:
    """The entries that match most closely: to the letter, word for word, by their first words, or by any run."""
    literal = f" > {name}".casefold()
    if exact := [entry for entry in entries if " > ".join(("", title, *entry.path)).casefold().endswith(literal)]:
        return exact
    *above, heading = map(_spaced, name.split(" > "))
    candidates = [
        (entry, _spaced(entry.path[-1]))
        for entry in entries
        if heading.strip() and all(part in _spaced(" ".join((title, *entry.path[:-1]))) for part in above)
    ]
    tests: tuple[Callable[[str, str], bool], ...] = (str.__eq__, str.startswith, str.__contains__)
    matches = ([entry for entry, own in candidates if test(own, heading)] for test in tests)
    return next(filter(None, matches), [])


def _spaced(text: str) -> str:
    """The words, folded, with a space on each side of each, so that a substring is a run of whole words."""
    return f" {' '.join(word.text for word in words(text))} "
