"""Infers the schema of nested JSON records: their fields at each depth, and which of those are unique."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sense_pipelines.sources.files.json.containers import DescribedRecords
from sense_pipelines.sources.files.json.parser import Record, is_identifier

# An object with more keys than this is a map from data to data, whose keys would make no sense as columns.
_MAX_FIELDS = 200
_MAX_DEPTH = 8


@dataclass
class Shape:
    """A summary of all the values at one key path of the records."""

    kinds: set[type] = field(default_factory=set)
    count: int = 0
    """The number of values that are not null. Each item of a list counts."""
    is_list: bool = False
    """Whether a list was seen. `kinds` and `fields` are then of its items, and a lone value is a list of one."""
    fields: dict[str, "Shape"] = field(default_factory=dict)
    is_opaque: bool = False
    hashes: "array[int]" = field(default_factory=lambda: array("q"))
    """The hashes of its values, kept only for a field that is named like an identifier."""
    parent_keys: set[tuple[str, str]] | None = None
    """Pairs of identifiers, its own and its parent's, that have always been equal."""
    comment: str = ""

    @property
    def is_unique(self) -> bool:
        is_plain = not self.is_list and self.kinds in ({int}, {str})
        return is_plain and len(np.unique(self.hashes)) == self.count

    def add(self, value: Any, depth: int, parent: Record) -> None:
        self.is_list |= isinstance(value, list)
        if isinstance(value, DescribedRecords):
            self.comment = value.comment
        for item in items(value):
            self.count += 1
            self.kinds.add(type(item))
            if isinstance(item, dict) and not self.is_opaque:
                self._add_object(item, depth, parent)

    def _add_object(self, record: Record, depth: int, parent: Record) -> None:
        identifiers = {key: value for key, value in record.items() if is_identifier(key) and value is not None}
        for key, value in record.items():
            if (shape := self.fields.get(key)) is None:
                shape = self.fields[key] = Shape(is_opaque=depth >= _MAX_DEPTH)
            shape.add(value, depth + 1, identifiers)
            if key in identifiers:
                shape.hashes.append(hash(str(value)))
        if self.parent_keys is None or self.parent_keys:
            equal = {(own, other) for own, value in identifiers.items() for other in parent if parent[other] == value}
            self.parent_keys = equal if self.parent_keys is None else self.parent_keys & equal
        if depth and len(self.fields) > _MAX_FIELDS:
            self.is_opaque, self.fields = True, {}


def infer_schema(records: Iterable[Record]) -> Shape:
    shape = Shape()
    for record in records:
        shape.add(record, 0, {})
    return shape


def items(value: Any) -> list[Any]:
    return [item for item in value if item is not None] if isinstance(value, list) else [] if value is None else [value]
