"""Reads the tables of nested JSON, each with the key that joins it to its parent."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import pyarrow as pa

from sense_pipelines.sources.base import Fetched, SourceTable
from sense_pipelines.sources.batching import in_batches
from sense_pipelines.sources.credentials.scanner import mask_value
from sense_pipelines.sources.files.json import normalization
from sense_pipelines.sources.files.json.normalization import KeyPath, Node, value_at
from sense_pipelines.sources.files.json.parser import Number, Record, as_text
from sense_pipelines.sources.files.json.schema import Shape
from sense_pipelines.sources.names import NameSelection, distinct_names, find_name, table_spec
from sense_pipelines.sources.type_inference import parsers
from sense_pipelines.sources.type_inference.inference import UntypedRows, infer_types, to_batch
from sense_runtime.artifacts.catalog import ForeignKey

# Parsed records are many times the size of their text.
_BATCH_RECORDS = 8_192


@dataclass(frozen=True)
class _Item:
    number: int
    parent_number: int
    parent: Any
    value: Any


@dataclass(frozen=True)
class _Column:
    shape: Shape
    cell: Callable[[_Item], Any]


@dataclass(frozen=True)
class _Key:
    table: str
    column: str
    path: KeyPath | None
    """None where the rows are numbered."""


@dataclass(frozen=True)
class JsonTables:
    source: Fetched
    names: Mapping[Node, str]
    records: Callable[[list[str]], Iterable[Record]]
    where: str
    selection: NameSelection
    notes: list[str]

    def read(self, node: Node, parent: _Key | None = None, inherited: Sequence[str] = ()) -> Iterator[SourceTable]:
        """The table of `node`, then those below it. The `inherited` patterns name what it is nested in."""
        name = self.names[node]
        paths = self._kept(node, inherited)
        columns = {column: self._field(node, path) for column, path in paths.items()}
        below = {child: self._patterns(node, child.path, inherited) for child in node.children}
        key, foreign_keys = None, []
        has_children = any(self._is_wanted(child, patterns) for child, patterns in below.items())
        # A level with no values of its own is still the way from its children to its parent.
        if parent and (columns or has_children):
            foreign_keys.append(self._foreign_key(node, parent, paths, columns))
        if columns and has_children:
            key = self._key(node, paths, columns)
        if columns:
            where = f"{self.where}, table '{name}'" if node.parent else self.where
            rows, spec = self._rows(node, columns), table_spec(self.source, name)
            with infer_types(name, rows, spec, where, self.notes) as table:
                primary_key, comment = (key.column,) if key else (), mask_value(node.shape.comment)
                yield replace(table, comment=comment, primary_key=primary_key, foreign_keys=tuple(foreign_keys))
        for child, patterns in below.items():
            yield from self.read(child, key, patterns)

    def _field(self, node: Node, path: KeyPath) -> _Column:
        shape, table = node.columns[path], self.names[node]
        if not (self.source.exclude and shape.kinds & {dict, list}):
            return _Column(shape, lambda item: value_at(item.value, path))

        @cache
        def is_excluded(inner: KeyPath) -> bool:
            return self.selection.drops(table, _aliases(inner))

        return _Column(shape, lambda item: _pruned(value_at(item.value, path), path, is_excluded))

    def _kept(self, node: Node, inherited: Sequence[str]) -> dict[str, KeyPath]:
        name, paths = self.names[node], list(node.columns)
        written = ["_".join(path) if path else normalization.singular(node.path[-1]) for path in paths]
        patterns = [self._patterns(node, path, inherited) for path in paths]
        return {column: paths[at] for at, column in self.selection.columns(name, written, patterns).items()}

    def _is_wanted(self, node: Node, inherited: Sequence[str]) -> bool:
        below = (self._is_wanted(child, self._patterns(node, child.path, inherited)) for child in node.children)
        return bool(self._kept(node, inherited)) or any(below)

    def _patterns(self, node: Node, path: KeyPath, inherited: Sequence[str]) -> list[str]:
        return [*inherited, *self.selection.patterns_for(self.names[node], _aliases(path))]

    def _key(self, node: Node, paths: Mapping[str, KeyPath], columns: dict[str, _Column]) -> _Key:
        """The key that child tables refer to: the items' own id or, if that is missing or excluded, a row number."""
        name = self.names[node]
        own = node.natural_key(name)
        if column := next((column for column, path in paths.items() if path == own), None):
            return _Key(name, column, own)
        column = normalization.row_number_name(list(columns))
        columns[column] = _Column(Shape({int}), lambda item: item.number)
        return _Key(name, column, None)

    def _foreign_key(
        self, node: Node, parent: _Key, paths: Mapping[str, KeyPath], columns: dict[str, _Column]
    ) -> ForeignKey:
        wanted = normalization.foreign_key_name(parent.table, parent.column)
        own = normalization.existing_foreign_key(node, parent.path, wanted)
        column = next((column for column, path in paths.items() if path == own), None)
        if column is None:
            column = distinct_names([*columns, f"parent_{wanted}" if find_name(wanted, columns) else wanted])[-1]
            if node.parent and (path := parent.path):
                columns[column] = _Column(node.parent.columns[path], lambda item: value_at(item.parent, path))
            else:
                columns[column] = _Column(Shape({int}), lambda item: item.parent_number)
        table = f"{self.source.name}.{parent.table}"
        return ForeignKey(columns=(column,), table=table, references=(parent.column,), inferred=True)

    def _rows(self, node: Node, columns: Mapping[str, _Column]) -> UntypedRows:
        schema = pa.schema([(name, pa.large_string()) for name in columns])
        found = (_Item(number, *row) for number, row in enumerate(node.rows(self.records([])), 1))
        batches = (
            to_batch(([_text(column.cell(item)) for item in batch] for column in columns.values()), schema)
            for batch in in_batches(found, _BATCH_RECORDS)
        )
        return UntypedRows(schema, batches, {name: _parsers_for(column.shape) for name, column in columns.items()})


def _pruned(value: Any, path: KeyPath, is_excluded: Callable[[KeyPath], bool]) -> Any:
    """A value that stays JSON text, without the excluded fields in it."""
    if isinstance(value, dict):
        kept = (key for key in value if not is_excluded((*path, key)))
        return {key: _pruned(value[key], (*path, key), is_excluded) for key in kept}
    return [_pruned(item, path, is_excluded) for item in value] if isinstance(value, list) else value


def _aliases(path: KeyPath) -> list[str]:
    """The names by which a pattern may match a nested field: any of its keys, and each prefix of its path."""
    return [*path, *(mark.join(path[:end]) for end in range(2, len(path) + 1) for mark in "._")]


def _text(value: Any) -> str | None:
    if isinstance(value, Number) and "e" in value.written.lower():
        return repr(float(value))
    return as_text(value)


def _parsers_for(shape: Shape) -> Sequence[parsers.Parser]:
    """The parsers to try on a field. JSON has its own numbers and booleans, so a quoted one is only a date or time."""
    if shape.is_list:
        return ()
    if shape.kinds & {int, Number}:
        return (parsers.POINT,)
    return (parsers.BOOLEAN,) if bool in shape.kinds else (*parsers.DATES, parsers.TIME)
