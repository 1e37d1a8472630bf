"""Finds rows by keyword where the row index leaves them out, by scanning their tables in DuckDB."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from math import log1p
from typing import Any

from sense_runtime.artifacts.arrow import map_arrow
from sense_runtime.artifacts.catalog import Table, quote
from sense_runtime.artifacts.graph import EDGES_FILE
from sense_runtime.artifacts.layout import GRAPH
from sense_runtime.artifacts.rows import IndexedTable, RowHit, TableHit
from sense_runtime.artifacts.stores import Stores
from sense_runtime.artifacts.table_scans import (
    MAX_QUICK_SCAN_VALUES,
    MIN_ID_DIGITS,
    not_searched_note,
    run_scans,
    surface_forms,
)
from sense_runtime.text.words import Word, is_discriminative, phrase_key, spell_out, words

# Each word is one more pass over a row's text, and doubles the sets of words that rows can hold.
_MOST_WORDS = 12
_MOST_ROWS = 10
# Of the question's words, the share that rows must hold: less where the words single them out, and none where one of
# those words is a name.
_SHARE_OF_MANY = 0.75
_SHARE_OF_FEW = 0.5


@dataclass(frozen=True)
class Scanned:
    sheets: tuple[TableHit, ...] = ()
    """The best first. The chances of a table's rows add up to how surely the question names them."""
    unsearched: tuple[str, ...] = ()


@dataclass(frozen=True)
class Unindexed:
    """What the row index leaves out."""

    tables: list[Table]
    clipped: list[Table]
    """The tables that it holds but for the ends of long cells."""
    triples: list[str]
    """The sources of which it lacks some facts or all."""


def find_unindexed(stores: Stores) -> Unindexed:
    tables, indexed, clipped = stores.catalog.tables, set(stores.rows.table_ids), stores.rows.truncated_tables()
    edges = map_arrow(stores.folder(GRAPH) / EDGES_FILE)
    sources = set(edges["source"].unique().to_pylist()) - {table.source for table in tables}
    sources -= set(stores.documents.documents["source"].unique().to_pylist())
    return Unindexed(
        [table for table in tables if table.rows and table.id not in indexed],
        [table for table in tables if table.id in clipped],
        sorted(sources - (indexed - clipped)),
    )


def names_in(text: str) -> list[Word]:
    """The words that are written as names are, the long numbers, and the parts of codes such as `A-17`."""
    codes = {
        at
        for run in re.finditer(r"\S+", text)
        if any(map(str.isdecimal, run[0])) and any(map(str.isalpha, run[0]))
        for at in range(*run.span())
    }
    return [
        word
        for word in words(text)
        if word.start in codes
        or (word.text.isdecimal() and len(word.text) >= MIN_ID_DIGITS)
        or (not word.is_stop and any(map(str.isupper, text[max(word.start, 1) : word.end])))
    ]


def scan_tables(stores: Stores, tables: Sequence[Table], text: str) -> Scanned:
    """In each table, the rows that hold the most of the question's rare words. Only a name is worth a long scan."""
    if not tables:
        return Scanned()
    names = names_in(text)
    others = [word for word in words(text) if is_discriminative(word) or word.text.isdecimal()]
    keywords = list({word.text: word for word in [*names, *others]}.values())
    tables = sorted(tables, key=lambda table: table.rows)
    scans = [_Scan(table, text, keywords, {word.text for word in names}) for table in tables]
    sizes = accumulate(table.rows for table in tables)
    chosen = [
        scan
        for scan, size in zip(scans, sizes, strict=True)
        if scan.sought and (names or size <= MAX_QUICK_SCAN_VALUES)
    ]
    groups = run_scans(stores.database, {scan: scan.statement() for scan in chosen})
    best = {scan: found for scan, rows in groups.items() if (found := scan.best(rows))}
    cells = run_scans(stores.database, {scan: scan.sheet.cells_query(at) for scan, (at, _) in best.items()})
    sheets = [_found_rows(scan.sheet, *best[scan], rows) for scan, rows in cells.items()]
    done = {scan for scan in groups if scan in cells or (scan not in best and scan.has_every_word)}
    missed = [stores.catalog.short_name(scan.table) for scan in scans if scan.sought and scan not in done]
    notes = not_searched_note(missed, "too large to scan for this question. Use `nl2sql` or `sql`.")
    return Scanned(tuple(sorted(sheets, key=lambda found: -found.probability)), notes)


def _found_rows(sheet: IndexedTable, positions: list[int], score: float, cells: list[list[Any]]) -> TableHit:
    rows = (RowHit(at, row, score / len(cells)) for at, row in zip(positions, cells, strict=True))
    return TableHit(sheet, tuple(rows))


class _Scan:
    """Of one table for one question. A set of the sought words is an integer with a bit for each."""

    def __init__(self, table: Table, text: str, keywords: Sequence[Word], names: set[str]) -> None:
        self.table, self.sheet = table, IndexedTable.of(table)
        self._text, self._names, self._keyword_count = text, names, len(keywords)
        header = {word.stem for name in (table.name, *self.sheet.columns) for word in words(spell_out(name))}
        self._in_header = {word.text for word in keywords if word.stem in header}
        # A column's name is sought in the cells only where it is written as a name, as in "Mark Price".
        passed_over = self._in_header - names
        others = [word for word in keywords if word.text not in passed_over and surface_forms(text, word)]
        self.sought = others[:_MOST_WORDS]
        self.has_every_word = len(others) <= _MOST_WORDS
        # A number is a row's own id, unless the question speaks of the table's columns alone, as of a key to another.
        is_named = not {word.stem for word in keywords}.isdisjoint(phrase_key(spell_out(table.name)).split())
        by_key = len(table.primary_key) == 1 and (is_named or not self._in_header)
        self._ids = [word.text for word in self.sought if by_key and word.text.isdecimal()]

    def statement(self) -> str:
        """For each set of words that some row holds: the set, whether one is its id, the rows' count and the first."""
        has_number = any(word.text.isdecimal() for word in self.sought)
        # Only numbers and dates have a minimum. They are slow to write out, and match nothing but digits.
        columns = [
            f"{quote(column.name)}::VARCHAR"
            for column in self.table.columns
            if column.name in self.sheet.columns and (has_number or column.minimum is None)
        ]
        row_text = f"lower(strip_accents(concat_ws(' ', {', '.join(columns or ['NULL'])})))"
        held = " + ".join(self._bit(number, word) for number, word in enumerate(self.sought))
        ids = ", ".join(f"'{number}'" for number in self._ids)
        has_id = f"coalesce({quote(self.table.primary_key[0])}::VARCHAR IN ({ids}), false)" if ids else "false"
        return (
            f"SELECT {held}, has_id, count(*), min(place, {_MOST_ROWS}) FROM (SELECT {self.sheet.position} AS place, "
            f"{has_id} AS has_id, {row_text} AS cells FROM {quote(self.table.source, self.table.name)}) GROUP BY 1, 2"
        )

    def _bit(self, number: int, word: Word) -> str:
        forms = surface_forms(self._text, word)
        # `contains` is several times as quick as the pattern, and rules out nearly every row.
        inside = " OR ".join(f"contains(cells, strip_accents('{form}'))" for form in forms)
        whole = f"regexp_matches(cells, strip_accents('(?:^|[^a-z0-9])(?:{'|'.join(forms)})(?:$|[^a-z0-9])'))"
        return f"CASE WHEN {inside} THEN {whole}::INTEGER * {1 << number} ELSE 0 END"

    def best(self, groups: Sequence[Sequence[Any]]) -> tuple[list[int], float] | None:
        """The positions of the rows whose words have the highest IDF, and how surely the question names them."""
        numbers = range(len(self.sought))
        holders = [sum(count for held, _, count, _ in groups if held >> number & 1) for number in numbers]
        idf = [log1p(self.table.rows / max(count, 1)) for count in holders]
        held, _, count, positions = max(
            groups, key=lambda one: (sum(idf[n] for n in numbers if one[0] >> n & 1), one[1])
        )
        found = [word for number, word in enumerate(self.sought) if held >> number & 1]
        score = self._score(found, is_few=count <= _MOST_ROWS) if found else 0
        return (sorted(positions), score) if score else None

    def _score(self, found: Sequence[Word], *, is_few: bool) -> float:
        """Of the rows that hold these words. It is 0 if the question is not about them."""
        held = {word.text for word in found}
        share = len(held | self._in_header) / self._keyword_count
        names = self._names.intersection(word.text for word in self.sought)
        if not is_few:
            return share if share >= _SHARE_OF_MANY and names <= held | self._in_header else 0
        if names & held:
            return 1.0
        # Words side by side may be a name too, typed in lower case or in a script that has no capitals.
        is_phrase = any(0 <= after.start - before.end <= 1 for before, after in pairwise(found))
        return max(share, _SHARE_OF_FEW) if is_phrase or share >= _SHARE_OF_FEW else 0
