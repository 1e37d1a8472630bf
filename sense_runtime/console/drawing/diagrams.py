"""The two kinds of diagram: named nodes joined by relations, and tables joined by their keys."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

from sense_runtime.artifacts.catalog import Catalog, Table
from sense_runtime.console.drawing.layered import Box, Link, curve, lay_out
from sense_runtime.text.budget import ELLIPSIS

# In pixels, for the fonts and sizes of console.css. They err on the wide side.
_CHARACTER = 7.4
_NODE_HEIGHT = 30
_HEADING_HEIGHT = 30
_ROW_HEIGHT = 20
_LABEL_HEIGHT = 11
_LOOP_WIDTH = 26
_MAX_CHARACTERS = 30
_MAX_KEY_ROWS = 8


@dataclass(frozen=True)
class Node:
    name: str
    url: str
    role: str = ""
    """Its class in the style sheet."""
    hint: str = ""
    colour: int | None = None


@dataclass(frozen=True)
class Arrow:
    path: str
    points_left: bool = False
    is_dashed: bool = False
    label: str = ""
    x: float = 0
    y: float = 0
    anchor: str = "start"


@dataclass(frozen=True)
class Shape:
    box: Box
    node: Node
    label: str
    rows: Sequence[tuple[str, str]] = ()
    """A table's key columns, each with its kind."""


@dataclass(frozen=True)
class Diagram:
    width: float
    height: float
    shapes: Sequence[Shape]
    arrows: Sequence[Arrow]


def network(nodes: Mapping[Hashable, Node], edges: Sequence[tuple[Hashable, str, Hashable, bool]]) -> Diagram:
    """An edge is laid out from its first node to its second. Its flag says that the relation runs the other way."""
    boxes = {key: Box(_width(_short(node.name)) + 38, _NODE_HEIGHT) for key, node in nodes.items()}
    relations: dict[Link, dict[tuple[str, bool], None]] = defaultdict(dict)
    for first, relation, second, is_reversed in edges:
        if first != second and (second, first) in relations:
            first, second, is_reversed = second, first, not is_reversed
        relations[first, second][relation, is_reversed] = None
    labels = {link: _short(", ".join(dict.fromkeys(name for name, _ in named))) for link, named in relations.items()}
    gap = 80 + 0.9 * max(map(_width, labels.values()), default=0)
    layout = lay_out(boxes, list(relations), gap, 12)
    ordered = {link: tuple(sorted(link, key=lambda key: boxes[key].x)) for link in relations}
    leaving, arriving = (Counter(ends[side] for ends in ordered.values()) for side in (0, 1))
    arrows = []
    for link, named in relations.items():
        left, right = ordered[link]
        fans = leaving[left], arriving[right]
        arrow = _route(boxes[left], layout.lanes.get(link, []), boxes[right], gap - 70, *fans)
        for number, is_reversed in enumerate(dict.fromkeys(flag for _, flag in named)):
            points_left = is_reversed == (left == link[0])
            arrows.append(replace(arrow, points_left=points_left, label="" if number else labels[link]))
    loops = gap * any(boxes[a].x == boxes[b].x for a, b in relations)
    shapes = [Shape(boxes[key], node, _short(node.name)) for key, node in nodes.items()]
    return Diagram(layout.width + loops, layout.height, shapes, _with_labels_apart(arrows))


def _route(left: Box, lanes: Sequence[Box], right: Box, room: float, leaving: int, arriving: int) -> Arrow:
    """The label lies where its line is alone: in a lane, on a level stretch at an end with no other, or half way."""
    (x1, y1), (x2, y2) = start, end = (left.x + left.width, left.middle), (right.x, right.middle)
    if left.x == right.x:
        return Arrow(_loop((x1, y1 - 7), (x1, y2 + 7)), x=x1 + _LOOP_WIDTH + 2, y=(y1 + y2) / 2 + 4)
    if lanes:
        return Arrow(
            curve(start, lanes, end), x=lanes[0].x + lanes[0].width / 2, y=lanes[0].middle - 4, anchor="middle"
        )
    if arriving == 1:
        return Arrow(f"{curve(start, [], (x2 - room, y2))}H{x2:g}", x=x2 - 12, y=y2 - 5, anchor="end")
    if leaving == 1:
        return Arrow(curve(start, [Box(0, 0, x1 + room, y1)], end), x=x1 + 12, y=y1 - 5)
    return Arrow(curve(start, [], end), x=(x1 + x2) / 2, y=(y1 + y2) / 2 + 3, anchor="middle")


def _with_labels_apart(arrows: Sequence[Arrow]) -> list[Arrow]:
    """Moves a label up or down off any other. Those at an end of their line keep their places first."""

    def span(arrow: Arrow) -> tuple[float, float]:
        left = arrow.x - _width(arrow.label) * {"start": 0, "middle": 0.5, "end": 1}[arrow.anchor]
        return left, left + _width(arrow.label)

    def collide(one: Arrow, other: Arrow) -> bool:
        return abs(one.y - other.y) < _LABEL_HEIGHT and max(span(one)[0], span(other)[0]) < min(
            span(one)[1], span(other)[1]
        )

    placed: list[Arrow] = []
    for arrow in sorted(arrows, key=lambda arrow: arrow.anchor == "middle"):
        shifted = (replace(arrow, y=arrow.y + shift) for shift in (0, 6, -6, 12, -12, 18, -18))
        placed.append(next((one for one in shifted if not any(collide(one, other) for other in placed)), arrow))
    return placed


def key_diagram(catalog: Catalog, tables: Mapping[str, Node]) -> Diagram:
    """The tables with these ids, and an arrow from each foreign key to the table that it refers to."""
    stored = {name: catalog.table(name) for name in tables}
    rows = {name: _key_rows(table) for name, table in stored.items()}
    boxes: dict[Hashable, Box] = {
        name: Box(
            max([_width(_short(tables[name].name)) + 28, *(_width(_short(row)) * 0.9 + 48 for row in rows[name])]),
            _HEADING_HEIGHT + _ROW_HEIGHT * len(rows[name]) + 6 * bool(rows[name]),
        )
        for name in tables
    }
    keys = [(name, key) for name, table in stored.items() for key in table.foreign_keys if key.table in tables]
    layout = lay_out(boxes, [(name, key.table) for name, key in keys], 56, 16)

    def height_of(name: str, column: str) -> float:
        at = list(rows[name]).index(column) if column in rows[name] else None
        return boxes[name].y + (_HEADING_HEIGHT / 2 if at is None else _HEADING_HEIGHT + 3 + _ROW_HEIGHT * (at + 0.5))

    arrows = []
    for name, key in keys:
        own, other = boxes[name], boxes[key.table]
        leaves, arrives = height_of(name, key.columns[0]), height_of(key.table, key.references[0])
        if own.x == other.x:
            path = _loop((own.x + own.width, leaves), (own.x + own.width, arrives))
        elif own.x < other.x:
            path = curve((own.x + own.width, leaves), layout.lanes[name, key.table], (other.x, arrives))
        else:
            path = curve((other.x + other.width, arrives), layout.lanes[name, key.table], (own.x, leaves))
        arrows.append(Arrow(path, own.x > other.x, key.inferred))
    shapes = [
        Shape(boxes[name], node, _short(node.name), [(_short(row), kind) for row, kind in rows[name].items()])
        for name, node in tables.items()
    ]
    return Diagram(layout.width + _LOOP_WIDTH, layout.height, shapes, arrows)


def _key_rows(table: Table) -> dict[str, str]:
    foreign = dict.fromkeys((column for key in table.foreign_keys for column in key.columns), "FK")
    return dict(list((dict.fromkeys(table.primary_key, "PK") | foreign).items())[:_MAX_KEY_ROWS])


def _loop(start: tuple[float, float], end: tuple[float, float]) -> str:
    bulge = start[0] + _LOOP_WIDTH * 1.2
    return f"M{start[0]:g} {start[1]:g}C{bulge:g} {start[1]:g} {bulge:g} {end[1]:g} {end[0]:g} {end[1]:g}"


def _short(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= _MAX_CHARACTERS else name[: _MAX_CHARACTERS - 1] + ELLIPSIS


def _width(text: str) -> float:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return round(_CHARACTER * (len(text) + 0.8 * wide + 0.2 * sum(map(str.isupper, text))))
