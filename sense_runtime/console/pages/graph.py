"""The Graph page: a node among its neighbours, any of which can be expanded in turn."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from starlette.responses import Response

from sense_runtime.artifacts.stores import Stores
from sense_runtime.console.drawing import diagrams
from sense_runtime.console.page import Page
from sense_runtime.errors import SenseError
from sense_runtime.graph import graph_of
from sense_runtime.graph.store.model import EdgePattern, Node
from sense_runtime.graph.store.reader import Graph

_MAX_EXPANDED = 8
_PATTERNS_DRAWN = 12
_NEIGHBOURS_DRAWN = 16
_NODES_LISTED = 60


@dataclass(frozen=True)
class Neighbours:
    """The nodes of one type that one relation leads to."""

    pattern: EdgePattern
    ids: np.ndarray

    @property
    def key(self) -> str:
        return f"{self.pattern.label} {self.pattern.target_type}".strip()


def graph(page: Page) -> Response:
    store = graph_of(page.stores)
    if not store.summary.edges:
        return page.render("graph", summary=store.summary)
    context = {"summary": store.summary, "key": _key, "colours": _colours(store), "diagram": None}
    if (name := page.text("q")) or "type" in page.params:
        exact = store.lookup(name) if name else []
        if len(exact) == 1:
            return page.redirect("graph", node=_key(exact[0]))
        ids = [node.id for node in exact] or _search(store, name, page.params.get("type"))
        window = page.window(len(ids), _NODES_LISTED)
        return page.render("graph", **context, matches=_nodes(store, ids[window.start : window.stop]), window=window)
    opened = [_node(store, key) for key in page.texts("node")[-_MAX_EXPANDED:]] or [page.stores.derived(_example)]
    groups = {node: _neighbours(store, node) for node in opened}
    current = opened[-1]
    context |= {"current": current, "groups": groups[current], "opened": list(map(_key, groups)), "listed": None}
    context["patterns_drawn"] = _PATTERNS_DRAWN
    if listed := next((group for group in groups[current] if group.key == page.text("list")), None):
        window = page.window(len(listed.ids), _NODES_LISTED)
        context |= {
            "listed": listed,
            "window": window,
            "matches": _nodes(store, listed.ids[window.start : window.stop]),
        }
    return page.render("graph", **context | {"diagram": _diagram(page, store, groups)})


def _diagram(page: Page, store: Graph, groups: dict[Node, list[Neighbours]]) -> diagrams.Diagram:
    opened, colours = list(groups), _colours(store)
    nodes: dict[Hashable, diagrams.Node] = {}
    edges: list[tuple[Hashable, str, Hashable, bool]] = []

    def keys_with(last: Node) -> list[str]:
        return [*(_key(node) for node in opened if node != last), _key(last)]

    def add(node: Node) -> None:
        role = "answer" if node == opened[-1] else "opened" * (node in groups)
        hint = f"{node.name} ({node.type})" if node.type else node.name
        url = page.url("graph", node=keys_with(node))
        nodes.setdefault(node.id, diagrams.Node(node.name, url, role, hint, colours[node.type]))

    for node in opened:
        add(node)
    for node, found in groups.items():
        # Earlier nodes keep fewer of their neighbours, so that the drawing stays readable as it grows.
        each = max(1, _NEIGHBOURS_DRAWN // (1 if node == opened[-1] else 3) // max(1, len(found)))
        for rank, group in enumerate(found):
            label, drawn = group.pattern.label, group.ids[np.isin(group.ids, [one.id for one in opened])].tolist()
            if rank < _PATTERNS_DRAWN:
                drawn = list(dict.fromkeys([*drawn, *group.ids[: each + (len(group.ids) == each + 1)].tolist()]))
            targets: list[Hashable] = list(drawn)
            for other in _nodes(store, drawn):
                add(other)
            if rank < _PATTERNS_DRAWN and (rest := len(group.ids) - len(drawn)):
                url = page.url("graph", node=keys_with(node), list=group.key) + "#list"
                nodes[node.id, group.key] = diagrams.Node(f"{rest:,} more", url, "more")
                targets.append((node.id, group.key))
            ends = ((one, node.id) if label.backward else (node.id, one) for one in targets)
            edges += [(subject, label.relation, object_, False) for subject, object_ in ends]
    return diagrams.network(nodes, edges)


def _neighbours(store: Graph, node: Node) -> list[Neighbours]:
    origin = np.array([node.id])
    return [Neighbours(one, store.adjacency.pairs(origin, one)[1]) for one in store.adjacency.patterns(origin)]


def _example(stores: Stores) -> Node:
    """Of the nodes with the most edges, the one with the most kinds of them, which shows the graph's shape best."""
    store = graph_of(stores)
    busiest = np.argsort(-store.adjacency.degrees(np.arange(len(store.nodes))), kind="stable")[:200]
    return _nodes(store, [max(busiest, key=lambda one: len(store.adjacency.patterns(np.array([one]))))])[0]


def _search(store: Graph, name: str, node_type: str | None) -> np.ndarray:
    matches = pc.match_substring(store.nodes["name"], name, ignore_case=True)
    if node_type is not None:
        matches = pc.and_(matches, pc.equal(store.nodes["type"], node_type))
    return np.array(pc.indices_nonzero(matches))


def _key(node: Node) -> str:
    return f"{node.id}:{node.name}"


def _node(store: Graph, key: str) -> Node:
    """A node's id changes with the build, so its name has the last word."""
    number, _, name = key.partition(":")
    is_known = number.isdecimal() and len(number) < 10 and int(number) < len(store.nodes)
    same = [node for node in _nodes(store, [int(number)] if is_known else []) if node.name == name]
    if not (found := same or store.lookup(name)):
        raise SenseError(f"The graph has no node '{name or key}'.")
    return found[0]


def _nodes(store: Graph, ids: Sequence[int] | np.ndarray) -> list[Node]:
    found = store.by_id(map(int, ids))
    return [found[int(one)] for one in ids]


def _colours(store: Graph) -> dict[str, int]:
    return {name: number for number, name in enumerate(store.summary.types)}
