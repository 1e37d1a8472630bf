"""The words by which a build's tables and columns can be named, worked out once from its catalog."""

from collections.abc import Iterator

from sense_runtime.artifacts.catalog import Catalog, Column, Table
from sense_runtime.artifacts.stores import Stores
from sense_runtime.sql.english.keys import Keys
from sense_runtime.sql.english.query import YEARS, Field, Join, Kind
from sense_runtime.sql.english.scope import (
    PIECE_LETTERS,
    Name,
    NamedColumn,
    NamedTable,
    expanded,
    name_of,
    plain_words,
)
from sense_runtime.sql.english.wording import mapping, stem_list, units, word_list
from sense_runtime.text.words import spell_out, stem, words

_NUMBER_TYPES = ("INT", "INTEGER", "FLOAT", "DOUBLE", "DECIMAL")
_KINDS: dict[str, Kind] = {"DATE": "date", "VARCHAR": "text", "ENUM": "text", "BOOLEAN": "boolean"}
# A longer comment is a description, whose words do not name the thing.
_ALIAS_WORDS = 3


class Vocabulary:
    def __init__(self, catalog: Catalog) -> None:
        identifiers = [name for table in catalog.tables for name in (table.name, *(c.name for c in table.columns))]
        self._known = {stem(word) for name in identifiers for word in spell_out(name).split()} | stem_list("nameParts")
        self._by_id = {table.id: table for table in catalog.tables}
        self.tables = {table.id: self._table(table) for table in catalog.tables}
        self.tables_called: dict[Name, list[Table]] = {}
        self.uses: dict[str, list[tuple[str, Name, bool]]] = {}
        """For each stem: a table's id, the name that holds it (none for a comment), and whether that is the table's."""
        for table, named in self.tables.items():
            for name in named.names:
                self.tables_called.setdefault(name, []).append(named.table)
            for name in dict.fromkeys([*named.names, *(name for one in named.columns.values() for name in one.names)]):
                for word in name:
                    self.uses.setdefault(word, []).append((table, name, name in named.names))
            for word in named.comment_stems:
                self.uses.setdefault(word, []).append((table, (), False))
        self.table_words = plain_words([table.name for table in catalog.tables])
        self.keys = Keys(list(dict.fromkeys(self._joins())))

    def _joins(self) -> Iterator[Join]:
        for named in self.tables.values():
            for key in named.table.foreign_keys:
                if target := self.tables.get(key.table):
                    near = tuple(named.columns[name].field for name in key.columns)
                    far = tuple(target.columns[name].field for name in key.references)
                    yield Join(near, far, True, _repeats(target, far), _repeats(named, near))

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
        names += tuple(name for name in _plainer(table, column) if name not in names)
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
            unit=next((word for word in reversed(spell_out(column.name).split()) if word in units()), ""),
        )
        return NamedColumn(column, field, names, targets[0] if targets else None)

    def _names(self, identifier: str, comment: str) -> tuple[Name, ...]:
        written = spell_out(identifier).split()
        spellings = [written, expanded(written), expanded([part for word in written for part in self._split(word)])]
        # A capital may cut an abbreviation in two, as in `LName`.
        if (whole := "".join(written)) in mapping("abbreviations"):
            spellings.append(expanded([whole]))
        names = [name_of(spelling) for spelling in spellings]
        # People run two words together too: "zipcode".
        if len(written) > 1:
            names.append(name_of([*written[:-2], "".join(written[-2:])]))
        if len(alias := name_of([word.text for word in words(comment)])) <= _ALIAS_WORDS:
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
            if len(first) >= PIECE_LETTERS and stem(first) in self._known and stem(last) in self._known:
                yield [first, last]
        for first, last in halves:
            known_end = last in word_list("nameParts") and (
                len(first) >= PIECE_LETTERS or last in word_list("labelWords")
            )
            known_start = min(len(first), len(last)) > PIECE_LETTERS and stem(first) in self._known
            if known_end or (known_start and stem(word) != stem(first)):
                yield [first, last]


def vocabulary(stores: Stores) -> Vocabulary:
    return Vocabulary(stores.catalog)


def _plainer(table: Table, column: Column) -> Iterator[Name]:
    """The column's name without what nobody says: a unit at its end, or its table's abbreviation at its start."""
    said = spell_out(column.name).split()
    suffixed = len(said) > 1 and (said[-1] in units() or said[-1] in word_list("typeSuffixes"))
    # Beside `price_dollars`, the unit of `price_pounds` is what tells it apart.
    if suffixed and sum(spell_out(other.name).split()[:-1] == said[:-1] for other in table.columns) == 1:
        yield name_of(expanded(said[:-1]))
    if len(said) == 1 and (end := next((end for end in word_list("gluedParts") if said[0].endswith(end)), "")):
        said = [said[0].removesuffix(end), end]
    refers = any(key.columns == (column.name,) for key in table.foreign_keys)
    if len(said) > 1 and not refers and _abbreviates(said[0], spell_out(table.name)):
        yield name_of(expanded(said[1:]))


def _abbreviates(short: str, word: str) -> bool:
    letters = iter(word)
    return short[:1] == word[:1] and all(letter in letters for letter in short)


def _repeats(table: NamedTable, fields: tuple[Field, ...]) -> bool:
    identified = table.identity and set(table.identity) <= set(fields)
    return not identified and not any(field.unique for field in fields)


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
