"""Normalizes nested JSON into tables: an object's fields become columns, and a list becomes a child table."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from sense_pipelines.sources.files.json.parser import Record, is_identifier
from sense_pipelines.sources.files.json.schema import Shape, items
from sense_pipelines.sources.names import distinct_names, find_name
from sense_pipelines.sources.word_lists import word_list
from sense_runtime.text.words import spell_out

KeyPath = tuple[str, ...]

_ROW_NUMBER = "row_id"


@dataclass(eq=False)
class Node:
    """One table: the top-level records, or the items of the lists at one key path."""

    shape: Shape
    parent: "Node | None" = None
    path: KeyPath = ()
    """The keys that lead from an item of the parent to the list."""
    columns: dict[KeyPath, Shape] = field(default_factory=dict)
    """Keyed by the path from an item. The empty path is an item that is text."""
    children: list["Node"] = field(default_factory=list)

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def rows(self, records: Iterable[Record]) -> Iterator[tuple[int, Any, Any]]:
        """Yields each item as its parent's row number, its parent and the item."""
        if self.parent is None:
            return ((0, None, record) for record in records)
        parents = enumerate(self.parent.rows(records), 1)
        return ((n, parent, item) for n, (*_, parent) in parents for item in items(value_at(parent, self.path)))

    def natural_key(self, table: str) -> KeyPath | None:
        """The field that identifies an item, if one is named for that and is never missing or repeated."""
        generic, own = word_list("identifiers"), spell_out(singular(table))
        fields = {
            spell_out(path[0]): path
            for path, shape in self.columns.items()
            if len(path) == 1 and is_identifier(path[0]) and shape.count == self.shape.count and shape.is_unique
        }
        # A leading `sku_code` identifies the item too. A later `product_id` is unique only by chance.
        leading = [name for name, path in fields.items() if path == next(iter(self.columns))]
        names = (generic[0], *(f"{own} {word}" for word in generic), *generic, *([] if self.parent else leading))
        return next((fields[name] for name in names if name in fields), None)


def normalize(shape: Shape, parent: Node | None = None, path: KeyPath = ()) -> Node:
    node = Node(shape, parent, path)

    def add_field(inner: Shape, key_path: KeyPath) -> None:
        has_fields = inner.kinds == {dict} and bool(inner.fields)
        if inner.is_list and (has_fields or inner.kinds == {str}):
            node.children.append(normalize(inner, node, key_path))
        elif has_fields:
            for key, deeper in inner.fields.items():
                add_field(deeper, (*key_path, key))
        else:
            node.columns[key_path] = inner

    for key, inner in shape.fields.items():
        add_field(inner, (key,))
    is_only_tables = shape.count == 1 and all(one.is_list and not one.count for one in node.columns.values())
    if is_only_tables and node.children and not parent:  # Its empty lists are tables without rows, not columns.
        node.columns.clear()
    if shape.kinds == {str}:
        node.columns[()] = Shape({str})
    return node


def value_at(item: Any, path: KeyPath) -> Any:
    for key in path:
        item = item.get(key) if isinstance(item, dict) else None
    return item


def singular(name: str) -> str:
    """A rough English singular, good enough to name a key column."""
    return re.sub(r"ies$", "y", name) if name.endswith("ies") else re.sub(r"(?<=ss|ch|sh)es$|(?<![isu])s$", "", name)


def foreign_key_name(parent: str, key: str) -> str:
    """What a child calls its parent's key: `customer_id` for `id`, and `customerId` for itself."""
    return f"{singular(parent)}_{key.lstrip('_')}" if " " not in spell_out(key) or key.startswith(_ROW_NUMBER) else key


def row_number_name(taken: Sequence[str]) -> str:
    return distinct_names([*taken, _ROW_NUMBER])[-1]


def existing_foreign_key(node: Node, key: KeyPath | None, link: str) -> KeyPath | None:
    """The item's own field that is named like the link, and already holds the parent's key."""
    if len(node.path) > 1:  # Its `parent_keys` refer to the enclosing object, not the parent's row.
        return None
    same = {spell_out(own): own for own, other in sorted(node.shape.parent_keys or ()) if (other,) == key}
    return (same[name],) if (name := find_name(spell_out(link), same)) else None
