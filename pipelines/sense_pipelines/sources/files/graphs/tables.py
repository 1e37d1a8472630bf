"""Lays a property graph out as tables: one for each class, and one for each property that a node has several of."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import polars as pl
import pyarrow as pa

from sense_pipelines.sources.base import SourceTable
from sense_pipelines.sources.files.graphs.model import PropertyGraph
from sense_pipelines.sources.names import unused_name
from sense_pipelines.sources.type_inference import parsers
from sense_pipelines.sources.type_inference.inference import BATCH_ROWS, UntypedRows, infer_types
from sense_runtime.artifacts.catalog import ForeignKey
from sense_runtime.pack.sources import TableSpec
from sense_runtime.text.words import name_key, spell_out

KEY, LABEL = "node_id", "label"
_UNCLASSIFIED = "resource"
_VALUES = pl.Schema({"node": pl.String, "property": pl.String, "text": pl.String, "is_number": pl.Boolean})
_EDGES = pl.Schema({"node": pl.String, "relation": pl.String, "object": pl.String, "edge": pl.String})


@dataclass
class _Table:
    name: str
    rows: pl.DataFrame
    comment: str = ""
    label: str = ""
    keys: dict[str, str] = field(default_factory=dict)
    """The table that each column of ids refers to."""
    numbers: set[str] = field(default_factory=set)
    comments: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, cells: pl.DataFrame, on: str = KEY) -> str:
        """Add a column from `cells`, which has at most one `text` for each `node`, and return the name that it got."""
        column = unused_name(name, self.rows.columns)
        added = cells.select(pl.col("node").alias(on), pl.col("text").alias(column))
        self.rows = self.rows.join(added, on, "left", maintain_order="left")
        if "is_number" in cells.columns and cells["is_number"].all():
            self.numbers.add(column)
        return column


def class_tables(graph: PropertyGraph, source: str, notes: list[str]) -> Iterator[SourceTable]:
    for table in _Layout(graph).tables():
        rows = table.rows.to_arrow(compat_level=pl.CompatLevel.oldest())
        verbatim = {KEY, table.label, *table.keys}
        allowed = {
            name: () if name in verbatim else (parsers.POINT,) if name in table.numbers else parsers.ALL
            for name in table.rows.columns
        }
        batches: list[pa.RecordBatch] = rows.to_batches(BATCH_ROWS)
        untyped = UntypedRows(rows.schema, batches, allowed, True, declarable=False, comments=table.comments)
        keys = (ForeignKey(columns=(one,), table=f"{source}.{to}", references=(KEY,)) for one, to in table.keys.items())
        with infer_types(table.name, untyped, TableSpec(), f"{source}.{table.name}", notes) as typed:
            typed = replace(typed, comment=table.comment, foreign_keys=tuple(keys))
            yield replace(typed, primary_key=(KEY,), label=(table.label,)) if table.label else typed


class _Layout:
    def __init__(self, graph: PropertyGraph) -> None:
        self._graph, self._names = graph, graph.names()
        edges = [(*edge[:3], str(n) if edge.properties else None) for n, edge in enumerate(graph.edges)]
        self._edges = pl.DataFrame(edges, _EDGES, orient="row").unique(maintain_order=True)
        self._values = pl.DataFrame([value[:4] for value in graph.values], _VALUES, orient="row")
        properties = [(str(n), *value[1:4]) for n, edge in enumerate(graph.edges) for value in edge.properties]
        self._edge_values = pl.DataFrame(properties, _VALUES, orient="row")
        folded = self._fold_structured_values()
        described = {*self._values["node"], *self._edges["node"]}
        members: dict[str, dict[str, None]] = {}
        for key, node in graph.nodes.items():
            for kind in node.classes or [_UNCLASSIFIED] * (key in described):
                members.setdefault(_snake_case(kind), {})[key] = None
        self._members = {name: keys for name, keys in members.items() if not keys.keys() <= folded}
        self._comments = {_snake_case(name): comment for name, comment in graph.comments.items()}
        self._taken = set(self._members)

    def tables(self) -> Iterator[_Table]:
        for name, keys in self._members.items():
            rows = pl.DataFrame({KEY: list(keys), LABEL: [self._names[key] for key in keys]})
            table = _Table(name, rows, self._comments.get(name, ""), LABEL)
            values, edges = (frame.filter(pl.col("node").is_in(keys)) for frame in (self._values, self._edges))
            extra = [*self._add_values(table, values), *self._add_edges(table, edges)]
            yield from (_with_one_label(table), *extra)

    def _fold_structured_values(self) -> set[str]:
        """Give a node the values of what only stands for them, as a price does for an amount and a currency."""
        folded: set[str] = set()
        ends = self._edges["object"]
        lone = set(ends.filter(ends.is_unique())).intersection(self._values["node"]).difference(self._edges["node"])
        for (relation,), edges in self._edges.partition_by("relation", as_dict=True).items():
            prefix, objects = _column_name(relation), edges["object"].to_list()
            nodes = (self._graph.nodes[key] for key in objects)
            is_part = all(
                key.startswith("_:") or name_key(node.type) == name_key(prefix)
                for key, node in zip(objects, nodes, strict=True)
            )
            if is_part and lone.issuperset(objects) and edges["node"].is_unique().all():
                moved = edges.join(self._values, left_on="object", right_on="node", maintain_order="left")
                moved = moved.filter(pl.col("property") != LABEL).with_columns(
                    property=f"{prefix} " + pl.col("property")
                )
                self._values = pl.concat([self._values, moved.select(_VALUES.names())])
                self._edges = self._edges.filter(pl.col("relation") != relation)
                folded.update(objects)
        return folded

    def _add_values(self, table: _Table, values: pl.DataFrame) -> Iterator[_Table]:
        names = pl.col("node").replace_strict(self._names, return_dtype=pl.String)
        values = values.filter((pl.col("property") != LABEL) | (pl.col("text") != names)).unique(maintain_order=True)
        for (name,), cells in values.partition_by("property", as_dict=True).items():
            yield from self._add_property(table, _column_name(name), cells, self._comments.get(_snake_case(name), ""))

    def _add_edges(self, table: _Table, edges: pl.DataFrame) -> Iterator[_Table]:
        for (relation,), group in edges.partition_by("relation", as_dict=True).items():
            name, comment = _column_name(relation), self._comments.get(_snake_case(relation), "")
            targets = self._by_target(group)
            for target, cells in targets.items():
                if target is None:  # Things of which nothing is known but their names.
                    text = pl.col("object").replace_strict(self._names, return_dtype=pl.String)
                    yield from self._add_property(table, name, cells.with_columns(text=text), comment)
                else:
                    role = name if len(targets) == 1 else f"{name}_{target}"
                    cells = cells.with_columns(text=pl.col("object"))
                    yield from self._add_property(table, role, cells, comment, target)

    def _by_target(self, edges: pl.DataFrame) -> Mapping[str | None, pl.DataFrame]:
        """The edges by the table of their objects: the smallest that has them all, or else the largest first."""
        found: dict[str | None, pl.DataFrame] = {}
        while len(edges):
            objects = set(edges["object"])
            shared = {name: len(keys.keys() & objects) for name, keys in self._members.items()}
            best = max(shared, key=lambda name: (shared[name], -len(self._members[name])))
            if not shared[best]:
                return found | {None: edges}
            is_in = pl.col("object").is_in(self._members[best])
            found[best], edges = edges.filter(is_in), edges.filter(~is_in)
        return found

    def _add_property(
        self, table: _Table, name: str, cells: pl.DataFrame, comment: str, target: str | None = None
    ) -> Sequence[_Table]:
        """Add it as a column or, if a node has several or its edges have properties, return it as a table."""
        has_properties = "edge" in cells.columns and cells["edge"].is_not_null().any()
        if cells["node"].is_unique().all() and not has_properties:
            column = table.add(f"{name}_id" if target else name, cells)
            table.keys |= {column: target} if target else {}
            table.comments |= {column: comment} if comment else {}
            return ()
        owner = f"{table.name}_id"
        column = unused_name(f"{name if target == table.name else target}_id" if target else name, [owner])
        rows = cells.select(pl.col("node").alias(owner), pl.col("text").alias(column))
        self._taken.add(unused := unused_name(f"{table.name}_{name}", self._taken))
        child = _Table(unused, rows, comment, keys={owner: table.name} | ({column: target} if target else {}))
        if "is_number" in cells.columns and cells["is_number"].all():
            child.numbers.add(column)
        if has_properties:
            child.rows = rows.with_columns(cells["edge"].alias(""))
            own = self._edge_values.filter(pl.col("node").is_in(cells["edge"].drop_nulls().to_list()))
            for (held,), values in own.partition_by("property", as_dict=True).items():
                joined = values.group_by("node").agg(pl.col("text").str.join("; "), pl.col("is_number").all())
                child.add(_column_name(held), joined, on="")
            child.rows = child.rows.drop("")
        return [child]


def _with_one_label(table: _Table) -> _Table:
    """Drop the column of names where a property holds the same."""
    same = [name for name in table.rows.columns[2:] if table.rows[name].equals(table.rows[LABEL])]
    return replace(table, rows=table.rows.drop(LABEL), label=same[0]) if same else table


@cache
def _snake_case(name: str) -> str:
    return spell_out(name).replace(" ", "_") or "unnamed"


def _column_name(name: str) -> str:
    return _snake_case(name).removeprefix("has_")
