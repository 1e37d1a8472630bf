"""The words by which a build's tables and columns can be named, worked out once from its catalog."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from sense_runtime.artifacts.catalog import Catalog, Column, Table
from sense_runtime.stores import Stores
from sense_runtime.text.words import spell_out, stem, words
from sense_runtime.tools.nl2sql.keys import Keys
from sense_runtime.tools.nl2sql.query import YEARS, Field, Join, Kind, Value
from sense_runtime.tools.nl2sql.wording import mapping, phrase_list, scales, stem_list, units, word_list

Name = tuple[str, ...]
"""The stems of a name's content words."""

_NUMBER_TYPES = ("INT", "INTEGER", "FLOAT", "DOUBLE", "DECIMAL")
_KINDS: dict[str, Kind] = {"DATE": "date", "VARCHAR": "text", "ENUM": "text", "BOOLEAN": "boolean"}
# A longer comment is a description, whose words do not name the thing.
_ALIAS_WORDS = 3
# Shorter pieces turn up inside unrelated words.
_PIECE_LETTERS = 3
_NUMERAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")


@dataclass(frozen=True)
class NamedColumn:
    column: Column
    field: Field
    names: tuple[Name, ...]
    refers_to: Table | None

    @cached_property
    def forms(self) -> dict[str, str]:
        """The words of its name as they are written, by their stems."""
        return {stem(word): word for word in spell_out(self.column.name).split()}

    @cached_property
    def truth(self) -> tuple[Value, ...]:
        """For a flag, the value that means yes."""
        column = self.column
        if self.field.kind == "boolean":
            return (True,)
        if self.field.is_amount and column.distinct == 2 and (column.minimum, column.maximum) == ("0", "1"):
            return (1,)
        stored = {value.lower(): value for value in column.examples if column.distinct == 2}
        pairs = (pair.split() for pair in phrase_list("flagValues"))
        return tuple(stored[yes] for yes, no in pairs if stored.keys() == {yes, no})

    @cached_property
    def as_number(self) -> Field | None:
        """Where text seems to hold amounts, the field that casts it. Any other text then fails the query."""
        texts = self.column.examples
        coded = self.field.key or not self.stems.isdisjoint(stem_list("numberedWords"))
        if self.field.kind != "text" or coded or not texts or not all(map(_NUMERAL.fullmatch, texts)):
            return None
        return replace(self.field, kind="number", cast=True)

    @cached_property
    def stems(self) -> set[str]:
        return {word for name in self.names for word in name}


@dataclass(frozen=True)
class NamedTable:
    table: Table
    names: tuple[Name, ...]
    columns: dict[str, NamedColumn]
    comment_stems: frozenset[str]

    @cached_property
    def stems(self) -> set[str]:
        return {word for name in self.names for word in name}

    @cached_property
    def label(self) -> tuple[Field, ...]:
        """The catalog's label, completed to a person's two names, or else the only text that tells the rows apart."""
        given = tuple(self.columns[name].field for name in self.table.label)
        texts = [one for one in self.columns.values() if one.field.kind == "text" and not one.field.key]
        parts = [
            [one.field for one in texts if any(name[-2:] == _name(part.split()) for name in one.names)]
            for part in phrase_list("personNames")
        ]
        if all(len(part) == 1 for part in parts) and all([field] in parts for field in given):
            return tuple(part[0] for part in parts)
        alone = len(texts) == 1 and len(self.columns) == 1 + sum(one.field.key for one in self.columns.values())
        return given or ((texts[0].field,) if alone and texts[0].field.unique and texts[0].column.distinct else ())

    @property
    def holds_people(self) -> bool:
        return len(self.label) > 1 or any(name[-1] in stem_list("personWords") for name in self.names)

    @property
    def identity(self) -> tuple[Field, ...]:
        """The columns that tell the rows apart, if any do."""
        fields = [column.field for column in self.columns.values() if not column.column.nulls]
        unique = [field for field in fields if field.unique and (field.key or field in self.label)]
        return tuple(self.columns[name].field for name in self.table.primary_key) or tuple(unique[:1])

    @cached_property
    def times(self) -> list[Field]:
        """The columns that "latest" or a lone date can mean. A date of birth, or of the last edit, has to be named."""
        claimed = {word for scale in scales() if scale.time for word in scale.columns}
        times = [one for one in self.columns.values() if one.field.is_time and not one.stems & claimed]
        events = [one for one in times if one.stems.isdisjoint(stem_list("auditWords"))]
        return [one.field for one in events or times]

    @cached_property
    def all_stems(self) -> set[str]:
        return self.stems.union(*(column.stems for column in self.columns.values()))

    @cached_property
    def words(self) -> list[str]:
        return _plain_words([self.table.name, *self.columns])


class Scope:
    """Any table by its id, and those among which a question's implied columns are sought."""

    def __init__(self, tables: dict[str, NamedTable], searched: Iterable[str] = ()) -> None:
        self._tables = tables
        self.searched = [tables[name] for name in searched]

    def __getitem__(self, table: str) -> NamedTable:
        return self._tables[table]

    @property
    def times(self) -> list[Field]:
        return [field for table in self.searched for field in table.times]

    @property
    def fields(self) -> list[Field]:
        return [column.field for table in self.searched for column in table.columns.values()]

    def column(self, field: Field) -> NamedColumn:
        return self[field.table].columns[field.column]

    def keys_passed_over(self, table: str, said: set[str]) -> Iterator[Field]:
        """Of keys to one table, `sold_by` fits a question with "sold", and one with no role fits any other."""
        fits: dict[str, dict[Field, int]] = {}
        for column in self[table].columns.values():
            if column.refers_to and column.names:
                plain = self[column.refers_to.id].stems | self[table].stems | stem_list("keyWords")
                role = set(column.names[0]) - plain
                fits.setdefault(column.refers_to.id, {})[column.field] = len(role & said) or -bool(role)
        return (key for keys in fits.values() for key, fit in keys.items() if fit < max(keys.values()))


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
        self.table_words = _plain_words([table.name for table in catalog.tables])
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
        spellings = [written, _expanded(written), _expanded([part for word in written for part in self._split(word)])]
        # A capital may cut an abbreviation in two, as in `LName`.
        if (whole := "".join(written)) in mapping("abbreviations"):
            spellings.append(_expanded([whole]))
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


def _plainer(table: Table, column: Column) -> Iterator[Name]:
    """The column's name without what nobody says: a unit at its end, or its table's abbreviation at its start."""
    said = spell_out(column.name).split()
    suffixed = len(said) > 1 and (said[-1] in units() or said[-1] in word_list("typeSuffixes"))
    # Beside `price_dollars`, the unit of `price_pounds` is what tells it apart.
    if suffixed and sum(spell_out(other.name).split()[:-1] == said[:-1] for other in table.columns) == 1:
        yield _name(_expanded(said[:-1]))
    if len(said) == 1 and (end := next((end for end in word_list("gluedParts") if said[0].endswith(end)), "")):
        said = [said[0].removesuffix(end), end]
    refers = any(key.columns == (column.name,) for key in table.foreign_keys)
    if len(said) > 1 and not refers and _abbreviates(said[0], spell_out(table.name)):
        yield _name(_expanded(said[1:]))


def _abbreviates(short: str, word: str) -> bool:
    letters = iter(word)
    return short[:1] == word[:1] and all(letter in letters for letter in short)


def _repeats(table: NamedTable, fields: tuple[Field, ...]) -> bool:
    identified = table.identity and set(table.identity) <= set(fields)
    return not identified and not any(field.unique for field in fields)


def _plain_words(identifiers: list[str]) -> list[str]:
    found = _expanded([word for name in identifiers for word in spell_out(name).split()])
    return list(dict.fromkeys(word for word in found if word.isalpha() and len(word) >= _PIECE_LETTERS))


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
