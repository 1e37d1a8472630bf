"""The names by which a build's tables, columns and definitions can be called, worked out once."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from sense_runtime.artifacts.catalog import Column, Table
from sense_runtime.artifacts.stores import Stores
from sense_runtime.pack.semantics import Described, TableSemantics
from sense_runtime.sql.english.meanings import Attribute
from sense_runtime.sql.english.wording import ENGLISH, is_plural, units
from sense_runtime.sql.query import Call, Field
from sense_runtime.sql.semantics.model import Metric, Segment, SemanticModel, semantic_model
from sense_runtime.sql.wording import WORDING, expanded, name_stems
from sense_runtime.text.words import spell_out, stem, words

Name = tuple[str, ...]
"""The stems of a name's content words."""

# Shorter pieces turn up inside unrelated words.
_MIN_PIECE_LETTERS = 3
# A longer comment is a description, whose words do not name the thing.
_MAX_ALIAS_WORDS = 3
_NUMERAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")


@dataclass(frozen=True)
class NamedColumn:
    column: Column
    field: Field
    names: tuple[Name, ...]
    attribute: Attribute
    refers_to: str | None
    """The table, or the role of one, that it is a key to."""

    @cached_property
    def forms(self) -> dict[str, str]:
        """The words of its name as they are written, by their stems."""
        return {stem(word): word for word in spell_out(self.column.name).split()}

    @cached_property
    def as_number(self) -> Attribute | None:
        """Where text seems to hold amounts, its cast. Any other text then fails the query."""
        texts, is_code = self.column.examples, not self.stems.isdisjoint(ENGLISH.stems("numberedWords"))
        if (
            self.field.kind != "text"
            or self.field.key
            or is_code
            or not texts
            or not all(map(_NUMERAL.fullmatch, texts))
        ):
            return None
        return Attribute(Call("nullif({}, '')::DOUBLE", (self.field,)), self.column.name, "amount", self.attribute.unit)

    @cached_property
    def stems(self) -> set[str]:
        return {word for name in self.names for word in name}


@dataclass(frozen=True)
class NamedTable:
    id: str
    table: Table
    names: tuple[Name, ...]
    columns: dict[str, NamedColumn]
    label: tuple[Field, ...]
    """The columns that people call a row by."""
    description_stems: frozenset[str]

    @cached_property
    def stems(self) -> set[str]:
        return {word for name in self.names for word in name}

    @cached_property
    def all_stems(self) -> set[str]:
        return self.stems.union(*(column.stems for column in self.columns.values()))

    @cached_property
    def words(self) -> list[str]:
        return plain_words([self.table.name, *self.columns])

    @property
    def holds_people(self) -> bool:
        return len(self.label) > 1 or any(name[-1] in ENGLISH.stems("personWords") for name in self.names)


class Vocabulary:
    def __init__(self, model: SemanticModel) -> None:
        self.model, self.schema = model, model.schema
        stored = self.schema.catalog.tables
        identifiers = [name for table in stored for name in (table.name, *(one.name for one in table.columns))]
        self._known = {word for name in identifiers for word in name_stems(name)} | ENGLISH.stems("nameParts")
        self.tables = {name: self._table(name, table) for name, table in self.schema.tables.items()}
        declared: list[Metric | Segment] = [*model.metrics.values(), *model.segments.values()]
        self.definitions = [
            (one, tuple(dict.fromkeys(filter(None, map(name_of, (one.name, *one.synonyms)))))) for one in declared
        ]
        self.roles: dict[str, list[str]] = {}
        """By a table's id, its roles."""
        for role in self.schema.roles:
            self.roles.setdefault(self.schema.tables[role].id, []).append(role)
        self.uses: dict[str, list[tuple[str, Name, bool]]] = {}
        """For each stem: a table's id, the name that holds it (none for a comment), and whether that is the table's."""
        for named in (self.tables[table.id] for table in stored):
            for name in dict.fromkeys([*named.names, *(name for one in named.columns.values() for name in one.names)]):
                for word in name:
                    self.uses.setdefault(word, []).append((named.id, name, name in named.names))
            for word in named.description_stems:
                self.uses.setdefault(word, []).append((named.id, (), False))
        self.neighbours = {
            table.id: (table.source, dict.fromkeys(join.table for join in self.schema.leaving(table.id)))
            for table in stored
        }
        """By a table's id, its source and the tables that are one key away."""
        self.sources = {stem(table.source.lower()) for table in stored} - self._known
        self.table_words = plain_words([table.name for table in stored])

    def column(self, field: Field) -> NamedColumn:
        return self.tables[field.table].columns[field.column]

    def _table(self, id_: str, table: Table) -> NamedTable:
        declared = self.model.tables.get(table.id) or TableSemantics()
        described = {name.lower(): one for name, one in declared.columns.items()}
        label = self._label(id_, table)
        columns = {
            one.name: self._column(id_, one, one.name in label, described.get(one.name.lower()) or Described())
            for one in table.columns
        }
        names = self._names(table.name, table.comment, declared.synonyms)
        names += tuple(name[1:] for name in names if len(name) > 1 and name[0] in WORDING.stems("tablePrefixes"))
        if key := self.schema.roles.get(id_):
            names = _without_id(self._key_names(key.near[0]))
        texts = [table.comment, declared.description, *(one.comment for one in table.columns)]
        texts += [one.description for one in described.values()]
        stems = frozenset(word.stem for word in words(" ".join(texts)) if not word.is_stop)
        return NamedTable(id_, table, names, columns, tuple(columns[name].field for name in label), stems)

    def _key_names(self, key: Field) -> tuple[Name, ...]:
        declared = self.model.tables.get(key.table) or TableSemantics()
        synonyms = [one for name, column in declared.columns.items() if name == key.column for one in column.synonyms]
        return self._names(key.column, self.schema.column(key).comment, synonyms)

    def _label(self, id_: str, table: Table) -> tuple[str, ...]:
        """The catalog's label, completed to a person's two names, or else the only text that tells the rows apart."""
        fields = self.schema.fields[id_].values()
        texts = [one for one in fields if one.kind == "text" and not one.key]
        parts = [
            [one.column for one in texts if any(name[-2:] == name_of(part) for name in self._names(one.column))]
            for part in ENGLISH.phrases("personNames")
        ]
        if all(len(part) == 1 for part in parts) and all([name] in parts for name in table.label):
            return tuple(part[0] for part in parts)
        is_alone = len(texts) == 1 and len(fields) == 1 + sum(one.key for one in fields)
        return table.label or ((texts[0].column,) if is_alone and texts[0].unique else ())

    def _column(self, table: str, column: Column, is_label: bool, declared: Described) -> NamedColumn:
        field, stored = self.schema.fields[table][column.name], self.schema.tables[table]
        names = self._names(column.name, column.comment, declared.synonyms)
        names += tuple(name for name in _plainer_names(stored, column) if name not in names)
        joins = [join for join in self.schema.leaving(table) if join.to_parent and join.near == (field,)]
        written = spell_out(column.name).split()
        unit = next((word for word in reversed(written) if word in units()), "")
        if (expression := self.model.conventions.in_major_units(field)) != field:
            attribute = Attribute(expression, "_".join(written[:-1]) or column.name, "amount")
        else:
            attribute = Attribute(field, column.name, self._category(field, is_label), unit)
        return NamedColumn(column, field, names, attribute, joins[-1].table if joins else None)

    def _category(self, field: Field, is_label: bool) -> str:
        if field.year or field.kind in ("date", "timestamp"):
            return "year" if field.year else "time"
        words = name_stems(field.column)
        is_serial = (
            len(words) > 1 and words[-1] in ENGLISH.stems("serialWords") and field.unique and field.kind == "number"
        )
        if is_label or field.key or is_serial:
            return "label" if is_label else "key"
        if self.model.conventions.true_value(field) is not None:
            return "flag"
        counts = is_plural(field.column.lower()) or not ENGLISH.stems("tallyWords").isdisjoint(name_stems(field.column))
        is_level = not ENGLISH.stems("measureWords").isdisjoint(name_stems(field.column))
        is_level |= 0 < float(self.schema.column(field).maximum or 0) <= 1 if field.kind == "number" else False
        return "text" if field.kind != "number" else "level" if is_level else "tally" if counts else "amount"

    def _names(self, identifier: str, comment: str = "", synonyms: Iterable[str] = ()) -> tuple[Name, ...]:
        written = spell_out(identifier).split()
        spellings = [expanded(written), written, expanded([part for word in written for part in self._split(word)])]
        # A capital may cut an abbreviation in two, as in `LName`.
        if (whole := "".join(written)) in WORDING.mapping("abbreviations"):
            spellings.append(expanded([whole]))
        # People run two words together too: "zipcode".
        if len(written) > 1:
            spellings.append([*written[:-2], "".join(written[-2:])])
        names = [*map(_stems, spellings), *map(name_of, synonyms)]
        if comment and len(alias := name_of(comment)) <= _MAX_ALIAS_WORDS:
            names.append(alias)
        return tuple(dict.fromkeys(filter(None, names)))

    def _split(self, word: str) -> list[str]:
        """A name that was written with no separator, such as `shelfcode`, as its two words."""
        return [word] if word in WORDING.mapping("abbreviations") else next(self._splits(word), [word])

    def _splits(self, word: str) -> Iterator[list[str]]:
        halves = [(word[:cut], word[cut:]) for cut in range(len(word) - 2, 0, -1)]
        for first, last in halves:
            if len(first) >= _MIN_PIECE_LETTERS and stem(first) in self._known and stem(last) in self._known:
                yield [first, last]
        for first, last in halves:
            known_end = last in ENGLISH.words("nameParts") and (len(first) >= _MIN_PIECE_LETTERS or len(last) > 3)
            is_long = min(len(first), len(last)) > _MIN_PIECE_LETTERS and stem(word) != stem(first)
            if known_end or (is_long and (stem(first) in self._known or stem(last) in self._known)):
                yield [first, last]


def vocabulary_of(stores: Stores) -> Vocabulary:
    return stores.derived(_open)


def name_of(text: str) -> Name:
    return _stems(expanded(spell_out(text).split()))


def plain_words(identifiers: list[str]) -> list[str]:
    found = expanded([word for name in identifiers for word in spell_out(name).split()])
    return list(dict.fromkeys(word for word in found if word.isalpha() and len(word) >= _MIN_PIECE_LETTERS))


def _open(stores: Stores) -> Vocabulary:
    return Vocabulary(semantic_model(stores))


def _stems(spelling: list[str]) -> Name:
    content = [word for word in spelling if word not in ENGLISH.words("insideNames")]
    return tuple(map(stem, content or spelling))


def _without_id(names: Iterable[Name]) -> tuple[Name, ...]:
    return tuple(
        dict.fromkeys(name[:-1] if name[-1] in WORDING.stems("keyWords") and name[1:] else name for name in names)
    )


def _plainer_names(table: Table, column: Column) -> Iterator[Name]:
    """The column's name without what nobody says: a unit at its end, or its table's abbreviation at its start."""
    said = spell_out(column.name).split()
    suffixes = {*units(), *ENGLISH.words("typeSuffixes"), *WORDING.mapping("minorUnits")}
    # Beside `price_dollars`, the unit of `price_pounds` is what tells it apart.
    if (
        said[1:]
        and said[-1] in suffixes
        and sum(spell_out(one.name).split()[:-1] == said[:-1] for one in table.columns) == 1
    ):
        yield _stems(expanded(said[:-1]))
    if said[1:] and said[0] in ENGLISH.words("flagPrefixes"):
        yield _stems(expanded(said[1:]))
    if len(said) == 1 and (end := next((end for end in ENGLISH.words("gluedParts") if said[0].endswith(end)), "")):
        said = [said[0].removesuffix(end), end]
    refers = any(key.columns == (column.name,) for key in table.foreign_keys)
    if len(said) > 1 and not refers and _abbreviates(said[0], spell_out(table.name)):
        yield _stems(expanded(said[1:]))


def _abbreviates(short: str, word: str) -> bool:
    letters = iter(word)
    return short[:1] == word[:1] and all(letter in letters for letter in short)
