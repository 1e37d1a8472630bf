"""Keyword search by a DuckDB scan, for the tables and cells that are too large for the row index."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from math import log1p
from typing import Any

from sense_runtime.artifacts import table_scans
from sense_runtime.artifacts.arrow import map_arrow
from sense_runtime.artifacts.catalog import Column, Table, quote
from sense_runtime.artifacts.layout import EDGES_FILE, GRAPH
from sense_runtime.artifacts.rows import IndexedTable, RowHit, TableHit
from sense_runtime.artifacts.stores import Stores
from sense_runtime.text.words import Word, is_discriminative, name_key, spell_out, words

# Each word is one more pass over a row's text, and doubles the sets of words that rows can hold.
_MAX_WORDS = 12
_MAX_ROWS = 10
# The share of the question's words that rows must hold. It is lower if only a few rows match, and does not apply if one
# of the words that they hold is a name.
_MIN_SHARE_MANY_ROWS = 0.75
_MIN_SHARE_FEW_ROWS = 0.5


@dataclass(frozen=True)
class RowMatches:
    tables: tuple[TableHit, ...] = ()
    """The best first. The probabilities of a table's rows add up to how surely the question names them."""
    relevance: float = 0
    reliance: float = 0
    """How far the answer is expected to come through the rows, from 0 to 1."""
    unsearched: tuple[str, ...] = ()
    """Notes on the tables and triples that were neither indexed nor scanned."""


@dataclass(frozen=True)
class Unindexed:
    """What the row index leaves out."""

    tables: list[Table]
    truncated: list[Table]
    """The tables that are indexed except for the ends of long cells."""
    triples: list[str]
    """The triples sources that are indexed only in part, or not at all."""


def find_unindexed(stores: Stores) -> Unindexed:
    tables, indexed, truncated = stores.catalog.tables, set(stores.rows.table_ids), stores.rows.truncated_tables()
    edges = map_arrow(stores.folder(GRAPH) / EDGES_FILE)
    sources = set(edges["source"].unique().to_pylist()) - {table.source for table in tables}
    sources -= set(stores.documents.documents["source"].unique().to_pylist())
    return Unindexed(
        [table for table in tables if table.rows and table.id not in indexed],
        [table for table in tables if table.id in truncated],
        sorted(sources - (indexed - truncated)),
    )


def name_like_words(text: str) -> list[Word]:
    """Return the capitalized words, the long numbers, and the parts of codes such as `A-17`."""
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
        or (word.text.isdecimal() and len(word.text) >= table_scans.MIN_ID_DIGITS)
        or (not word.is_stop and any(map(str.isupper, text[max(word.start, 1) : word.end])))
    ]


def scan_tables(stores: Stores, tables: Sequence[Table], text: str) -> RowMatches:
    """Find each table's rows with most of the question's rare words. Large tables are scanned only for a name."""
    if not tables:
        return RowMatches()
    names = name_like_words(text)
    others = [word for word in words(text) if is_discriminative(word) or word.text.isdecimal()]
    keywords = list({word.text: word for word in [*names, *others]}.values())
    tables = sorted(tables, key=lambda table: table.rows)
    scans = [_TableScan(table, text, keywords, {word.text for word in names}) for table in tables]
    sizes = accumulate(table.rows for table in tables)
    affordable = (
        scan for scan, size in zip(scans, sizes, strict=True) if names or size <= table_scans.MAX_QUICK_SCAN_VALUES
    )
    chosen = [scan for scan in affordable if scan.search_words]
    groups = table_scans.run_scans(stores.database, {scan: scan.statement() for scan in chosen})
    best = {scan: found for scan, rows in groups.items() if (found := scan.best(rows))}
    cells = table_scans.run_scans(
        stores.database, {scan: scan.layout.cells_query(at) for scan, (at, _) in best.items()}
    )
    hits = [_table_hit(scan.layout, *best[scan], rows) for scan, rows in cells.items()]
    done = {scan for scan in groups if scan in cells or (scan not in best and scan.has_every_word)}
    missed = [stores.catalog.short_name(scan.table) for scan in scans if scan.search_words and scan not in done]
    notes = table_scans.not_searched_note(missed, "too large to scan for this question. Use `nl2sql` or `sql`.")
    return RowMatches(tuple(sorted(hits, key=lambda found: -found.probability)), unsearched=notes)


def _table_hit(table: IndexedTable, positions: list[int], score: float, cells: list[list[Any]]) -> TableHit:
    rows = (RowHit(at, row, score / len(cells)) for at, row in zip(positions, cells, strict=True))
    return TableHit(table, tuple(rows))


class _TableScan:
    """The scan of one table for one question. A set of search words is an integer with a bit for each."""

    def __init__(self, table: Table, text: str, keywords: Sequence[Word], names: set[str]) -> None:
        self.table, self.layout = table, IndexedTable.of(table)
        self._text, self._names, self._keyword_count = text, names, len(keywords)
        header = {word.stem for name in (table.name, *self.layout.columns) for word in words(spell_out(name))}
        self._in_header = {word.text for word in keywords if word.stem in header}
        # A column's name is sought in the cells only where it is written as a name, as in "Mark Price".
        ignored = self._in_header - names
        others = [word for word in keywords if word.text not in ignored and table_scans.surface_forms(text, word)]
        self.search_words = others[:_MAX_WORDS]
        self.has_every_word = len(others) <= _MAX_WORDS
        # A number is a row's own id, unless the question speaks of the table's columns alone, as of a key to another.
        is_named = not {word.stem for word in keywords}.isdisjoint(name_key(table.name).split())
        by_key = len(table.primary_key) == 1 and (is_named or not self._in_header)
        self._ids = [word.text for word in self.search_words if by_key and word.text.isdecimal()]

    def statement(self) -> str:
        """Group the rows by the words that they hold and whether one is their id, with a count and the first rows."""
        columns = [cell for one in self.table.columns if one.name in self.layout.columns and (cell := self._cell(one))]
        row_text = f"lower(strip_accents(concat_ws(' ', {', '.join(columns or ['NULL'])})))"
        matched = " + ".join(self._bit(number, word) for number, word in enumerate(self.search_words))
        ids = ", ".join(f"'{number}'" for number in self._ids)
        has_id = f"coalesce({quote(self.table.primary_key[0])}::VARCHAR IN ({ids}), false)" if ids else "false"
        return (
            f"SELECT {matched}, has_id, count(*), min(place, {_MAX_ROWS}) "
            f"FROM (SELECT {self.layout.position} AS place, {has_id} AS has_id, "
            f"{row_text} AS cells FROM {quote(self.table.source, self.table.name)}) GROUP BY 1, 2"
        )

    def _cell(self, column: Column) -> str:
        """A column as text. Numbers and dates are slow to write out, so that is done only where one can match."""
        name, numbers = quote(column.name), [word for word in self.search_words if word.text.isdecimal()]
        if column.minimum is None:  # Only numbers, dates and times have one.
            return f"{name}::VARCHAR"
        if not numbers:
            return ""
        if column.is_number and not any(self._text[: word.start].endswith(".") for word in numbers):
            whole = f"trunc(abs({name}::DOUBLE))"
        elif column.type.startswith(("DATE", "TIMESTAMP")) and all(len(word.text) > 2 for word in numbers):
            whole = f"year({name})"
        else:
            return f"{name}::VARCHAR"
        listed = ", ".join(f"'{float(word.text)}'::DOUBLE" for word in numbers)
        return f"CASE WHEN {whole} IN ({listed}) THEN {name}::VARCHAR END"

    def _bit(self, number: int, word: Word) -> str:
        forms = table_scans.surface_forms(self._text, word)
        # `contains` is several times as quick as the pattern, and rules out nearly every row.
        inside = " OR ".join(f"contains(cells, strip_accents('{form}'))" for form in forms)
        whole = f"regexp_matches(cells, strip_accents('(?:^|[^a-z0-9])(?:{'|'.join(forms)})(?:$|[^a-z0-9])'))"
        return f"CASE WHEN {inside} THEN {whole}::INTEGER * {1 << number} ELSE 0 END"

    def best(self, groups: Sequence[Sequence[Any]]) -> tuple[list[int], float] | None:
        """The positions of the rows whose words have the highest IDF, and how surely the question names them."""
        numbers = range(len(self.search_words))
        row_counts = [sum(count for matched, _, count, _ in groups if matched >> number & 1) for number in numbers]
        idf = [log1p(self.table.rows / max(count, 1)) for count in row_counts]
        matched, _, count, positions = max(
            groups, key=lambda one: (sum(idf[n] for n in numbers if one[0] >> n & 1), one[1])
        )
        found = [word for number, word in enumerate(self.search_words) if matched >> number & 1]
        score = self._score(found, is_few=count <= _MAX_ROWS) if found else 0
        return (sorted(positions), score) if score else None

    def _score(self, found: Sequence[Word], *, is_few: bool) -> float:
        """Score the rows that hold these words, or return 0 if the question is not about them."""
        matched = {word.text for word in found}
        share = len(matched | self._in_header) / self._keyword_count
        names = self._names.intersection(word.text for word in self.search_words)
        if not is_few:
            return share if share >= _MIN_SHARE_MANY_ROWS and names <= matched | self._in_header else 0
        if names & matched:
            return 1.0
        # Words side by side may be a name too, typed in lower case or in a script that has no capitals.
        is_phrase = any(0 <= after.start - before.end <= 1 for before, after in pairwise(found))
        return max(share, _MIN_SHARE_FEW_ROWS) if is_phrase or share >= _MIN_SHARE_FEW_ROWS else 0
