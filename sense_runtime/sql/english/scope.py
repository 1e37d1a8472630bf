"""Tables and columns as the grammar sees them: their names, and what they hold."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from sense_runtime.artifacts.catalog import Column, Table
from sense_runtime.sql.english.query import Field, Value
from sense_runtime.sql.english.wording import mapping, phrase_list, scales, stem_list, word_list
from sense_runtime.text.words import spell_out, stem

Name = tuple[str, ...]
"""The stems of a name's content words."""

# Shorter pieces turn up inside unrelated words.
PIECE_LETTERS = 3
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
            [one.field for one in texts if any(name[-2:] == name_of(part.split()) for name in one.names)]
            for part in phrase_list("personNames")
        ]
        if all(len(part) == 1 for part in parts) and all([field] in parts for field in given):
            return tuple(part[0] for part in parts)
        alone = len(texts) == 1 and len(self.columns) == 1 + sum(one.field.key for one in self.columns.values())
        return given or ((texts[0].field,) if alone and texts[0].field.unique and texts[0].column.distinct else ())

    @property
    def holds_counts(self) -> bool:
        """As a table of `visits` with a column of that name does, so that its rows are not what is counted."""
        return any(one.field.is_amount and one.names[:1] == self.names[:1] for one in self.columns.values())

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
        return plain_words([self.table.name, *self.columns])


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


def plain_words(identifiers: list[str]) -> list[str]:
    found = expanded([word for name in identifiers for word in spell_out(name).split()])
    return list(dict.fromkeys(word for word in found if word.isalpha() and len(word) >= PIECE_LETTERS))


def expanded(spelling: list[str]) -> list[str]:
    return [part for word in spelling for part in mapping("abbreviations").get(word, word).split()]


def name_of(spelling: list[str]) -> Name:
    content = [word for word in spelling if word not in word_list("insideNames")]
    return tuple(map(stem, content or spelling))
