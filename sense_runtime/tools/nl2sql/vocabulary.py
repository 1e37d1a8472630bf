"""The words by which a build's tables and columns can be named, worked out once from its catalog."""

from collections.abc import Iterator
from dataclasses import dataclass

from sense_runtime.artifacts.catalog import Catalog, Column, Table
from sense_runtime.stores import Stores
from sense_runtime.text.words import spell_out, stem, words
from sense_runtime.tools.nl2sql.query import YEARS, Field, Kind
from sense_runtime.tools.nl2sql.wording import mapping, stem_list, word_list

Name = tuple[str, ...]
"""The stems of a name's content words."""

_NUMBER_TYPES = ("INT", "INTEGER", "FLOAT", "DOUBLE", "DECIMAL")
_KINDS: dict[str, Kind] = {"DATE": "date", "VARCHAR": "text", "ENUM": "text", "BOOLEAN": "boolean"}
# A longer comment is a description, whose words do not name the thing.
_ALIAS_WORDS = 3
# Shorter pieces turn up inside unrelated words.
_PIECE_LETTERS = 3


@dataclass(frozen=True)
class NamedColumn:
    column: Column
    field: Field
    names: tuple[Name, ...]
    refers_to: Table | None

    @property
    def stems(self) -> set[str]:
        return {word for name in self.names for word in name}


@dataclass(frozen=True)
class NamedTable:
    table: Table
    names: tuple[Name, ...]
    columns: dict[str, NamedColumn]
    comment_stems: frozenset[str]

    @property
    def stems(self) -> set[str]:
        return {word for name in self.names for word in name}

    @property
    def label(self) -> tuple[Field, ...]:
        return tuple(self.columns[name].field for name in self.table.label)


class Vocabulary:
    def __init__(self, catalog: Catalog) -> None:
        identifiers = [name for table in catalog.tables for name in (table.name, *(c.name for c in table.columns))]
        self._known = {stem(word) for name in identifiers for word in spell_out(name).split()} | stem_list("nameParts")
        self._by_id = {table.id: table for table in catalog.tables}
        self.tables = {table.id: self._table(table) for table in catalog.tables}
        self.tables_called: dict[Name, list[Table]] = {}
        self.tables_using: dict[str, set[str]] = {}
        """The ids of the tables that have a stem in any name or comment."""
        for named in self.tables.values():
            for name in named.names:
                self.tables_called.setdefault(name, []).append(named.table)
            for word in named.stems.union(named.comment_stems, *(column.stems for column in named.columns.values())):
                self.tables_using.setdefault(word, set()).add(named.table.id)

    def _table(self, table: Table) -> NamedTable:
        comments = " ".join([table.comment, *(column.comment for column in table.columns)])
        return NamedTable(
            table,
            self._names(table.name, table.comment),
            {column.name: self._column(table, column) for column in table.columns},
            frozenset(word.stem for word in words(comments) if not word.is_stop),
        )

    def _column(self, table: Table, column: Column) -> NamedColumn:
        names = self._names(column.name, column.comment)
        targets = [self._by_id.get(key.table) for key in table.foreign_keys if key.columns == (column.name,)]
        kind = _kind(column.type)
        field = Field(
            table.id,
            column.name,
            kind,
            key=bool(targets)
            or table.primary_key == (column.name,)
            or any(name[-1] in stem_list("keyWords") for name in names),
            unique=column.distinct + column.nulls >= table.rows,
            year=kind == "number" and _holds_years(column, names),
        )
        return NamedColumn(column, field, names, targets[0] if targets else None)

    def _names(self, identifier: str, comment: str) -> tuple[Name, ...]:
        written = spell_out(identifier).split()
        spellings = [written, _expanded(written), _expanded([part for word in written for part in self._split(word)])]
        names = [_name(spelling) for spelling in spellings]
        if len(alias := _name([word.text for word in words(comment)])) <= _ALIAS_WORDS:
            names.append(alias)
        return tuple(dict.fromkeys(filter(None, names)))

    def _split(self, word: str) -> list[str]:
        """A name that was written with no separator, such as `shelfcode`, as its two words."""
        if word in mapping("abbreviations"):
            return [word]
        return next(self._splits(word), [word])

    def _splits(self, word: str) -> Iterator[list[str]]:
        halves = [(word[:cut], word[cut:]) for cut in range(len(word) - 2, 0, -1)]
        for first, last in halves:
            if len(first) >= _PIECE_LETTERS and stem(first) in self._known and stem(last) in self._known:
                yield [first, last]
        for first, last in halves:
            known_end = last in word_list("nameParts") and (
                len(first) >= _PIECE_LETTERS or last in word_list("labelWords")
            )
            known_start = min(len(first), len(last)) > _PIECE_LETTERS and stem(first) in self._known
            if known_end or (known_start and stem(word) != stem(first)):
                yield [first, last]


def vocabulary(stores: Stores) -> Vocabulary:
    return Vocabulary(stores.catalog)


def _expanded(spelling: list[str]) -> list[str]:
    return [part for word in spelling for part in mapping("abbreviations").get(word, word).split()]


def _name(spelling: list[str]) -> Name:
    content = [word for word in spelling if word not in word_list("insideNames")]
    return tuple(map(stem, content or spelling))


def _kind(column_type: str) -> Kind:
    base = column_type.split("(")[0]
    if column_type.endswith("]"):
        return "other"
    if base.startswith("TIMESTAMP"):
        return "timestamp"
    return "number" if base.endswith(_NUMBER_TYPES) else _KINDS.get(base, "other")


def _holds_years(column: Column, names: tuple[Name, ...]) -> bool:
    """`year_built` and `founded` do; `years_served` does not, which only its values tell."""
    named = any(stem_list("yearWords").intersection(name) for name in names)
    return named and YEARS.start <= float(column.maximum or 0) < YEARS.stop
