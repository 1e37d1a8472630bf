"""Reads nodes and relationships as Neo4j exports them: neo4j-admin's CSV files, and APOC's CSV and JSON."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import PurePosixPath
from typing import Any

from sense_pipelines.sources.base import Fetched, SourceFile
from sense_pipelines.sources.credentials.masking import FileMasker
from sense_pipelines.sources.files.delimited.reader import read_delimited
from sense_pipelines.sources.files.formats import format_of, read_errors
from sense_pipelines.sources.files.graphs.model import Edge, FactFilter, Node, PropertyGraph, Value, add_synonyms
from sense_pipelines.sources.files.json.parser import as_text, read_objects
from sense_pipelines.sources.isolation import quota
from sense_runtime.artifacts.report import DroppedEdges, LoadReport
from sense_runtime.errors import SenseError

# `name:type(id space){options}`, of which every part is optional.
_FIELD = re.compile(r"(?P<name>.*?)(?::(?P<type>[A-Za-z_]+)(?P<list>\[\])?(?:\((?P<space>[^)]*)\))?\s*(?:\{.*\})?)?")
_APOC_ROLES = {"_id": "id", "_labels": "label", "_start": "start_id", "_end": "end_id", "_type": "type"}
_NUMBERS = {"int", "long", "float", "double", "byte", "short"}
_EXAMPLES = 3


@dataclass(frozen=True)
class _Item:
    """A node, which has an `id`, or a relationship, which has `ends`."""

    labels: Sequence[str]
    properties: Sequence[tuple[str, str, bool]]
    """The name, the text and whether it is a number."""
    place: str
    id: str = ""
    ends: tuple[str, str] | None = None


def neo4j_files(source: Fetched) -> dict[SourceFile, list[str] | None]:
    """The source's files of this kind, each with its header if that is in another file."""
    starts = {file: _start(source, file) for file in source.files}
    found: dict[SourceFile, list[str] | None] = {file: None for file, start in starts.items() if _is_export(start)}
    headers = {file.name: starts[file][0] for file in found if len(starts[file]) == 1}
    return {file: headers[name] for file in starts if (name := header_file(file.name, headers))} | found


def header_file(name: str, among: Iterable[str]) -> str | None:
    """`films_header.csv` is the header of `films.csv` and of `films-part2.csv`."""
    own = _words(name)
    found = [one for one in among if "header" in one.lower() and own[: len(_words(one))] == _words(one)]
    return max(found, key=len, default=None)


def add_neo4j(
    graph: PropertyGraph,
    source: Fetched,
    files: Mapping[SourceFile, list[str] | None],
    facts: FactFilter,
    report: LoadReport,
) -> None:
    edges: list[Edge] = []
    for file, header in files.items():
        masker, where = FileMasker(source, file.name), f"{source.name}:{file.name}"
        quota.begin(where, file.size)
        with read_errors(where):
            is_json = format_of(file, where) == "json"
            for item in _json_items(file, where) if is_json else _csv_items(file, where, header, report.notes):
                found = (facts.value(masker, item.place, Value(item.id, *one)) for one in item.properties)
                if item.ends is None and item.id in graph.nodes:
                    raise SenseError(
                        f"{where}, {item.place}: another node has the id '{item.id}'. "
                        "Give each file's ids a space of their own, as in ':ID(Person)'."
                    )
                if item.ends is None:
                    graph.nodes[item.id] = Node(classes=tuple(item.labels))
                    graph.values += filter(None, found)
                elif facts.text(masker, item.place, item.labels[0], item.ends[1]) is not None:
                    edges.append(Edge(item.ends[0], item.labels[0], item.ends[1], tuple(filter(None, found))))
        masker.report_to(report)
    _choose_types(graph)
    graph.edges += _between_known_nodes(edges, graph, facts, report)


def _choose_types(graph: PropertyGraph) -> None:
    """Of a node's labels, the commonest is its type, unless every node has it. The others are synonyms of that."""
    untyped = [node for node in graph.nodes.values() if node.classes and not node.type]
    uses = Counter(label for node in untyped for label in node.classes)
    for node in untyped:
        node.type = min(node.classes, key=lambda label: (uses[label] == len(untyped), -uses[label], label))
        add_synonyms(graph.synonyms.types, node.type, node.classes)


def _between_known_nodes(
    edges: Sequence[Edge], graph: PropertyGraph, facts: FactFilter, report: LoadReport
) -> Iterator[Edge]:
    dangling: dict[str, list[str]] = {}
    for edge in edges:
        if edge.subject in graph.nodes and edge.object in graph.nodes:
            yield edge
        else:
            dangling.setdefault(edge.relation, []).append(f"{edge.subject} -> {edge.object}")
    for relation, lost in dangling.items():
        facts.left_out["an end that is in no file of nodes"] += len(lost)
        reason = "an end is in no file of nodes"
        dropped = DroppedEdges(relation=relation, count=len(lost), reason=reason, examples=lost[:_EXAMPLES])
        report.dropped_edges.append(dropped)


def _start(source: Fetched, file: SourceFile) -> list[Any]:
    """The first two rows or records. A file that cannot be read is reported by the reader that it then falls to."""
    where = f"{source.name}:{file.name}"
    quota.begin(where, file.size)
    with suppress(SenseError), read_errors(where):
        kind = format_of(file, where)
        if kind in ("json", "delimited"):
            found = read_objects(file, where, [], ()) if kind == "json" else _rows(file, where, [])
            return [row for _, row in islice(found, 2)]
    return []


def _is_export(start: Sequence[Any]) -> bool:
    if start and isinstance(first := start[0], dict):
        return "id" in first and (first.get("type") == "node" or {"type", "start", "end", "label"} <= first.keys())
    roles = {_role(name) for row in start[:1] for name in row}
    is_apoc = any("_id" in row for row in start[:1])
    return {"start_id", "end_id"} <= roles or ("id" in roles and ("label" in roles or not is_apoc))


def _words(name: str) -> tuple[str, ...]:
    stem = PurePosixPath(name).with_suffix("").as_posix()
    return tuple(word for word in re.findall(r"[^\W_]+", stem) if word.lower() not in ("header", "headers"))


def _rows(file: SourceFile, where: str, notes: list[str]) -> Iterator[tuple[int, list[str]]]:
    for frame in read_delimited(file, where, notes).frames:
        for line, width, *cells in frame.iter_rows():
            if any(cells):
                yield line, [cell or "" for cell in cells[:width]]


def _field(written: str) -> dict[str, str]:
    found = _FIELD.fullmatch(written)
    return found.groupdict("") if found else {"name": written, "type": "", "list": "", "space": ""}


def _role(written: str) -> str:
    return _APOC_ROLES.get(written) or _field(written)["type"].lower()


def _csv_items(file: SourceFile, where: str, header: list[str] | None, notes: list[str]) -> Iterator[_Item]:
    rows = _rows(file, where, notes)
    columns = [(_role(name), _field(name), name in _APOC_ROLES) for name in header or next(rows)[1]]
    # neo4j-admin can be told a file's label or type on its command line, which leaves only the file's name here.
    kind = "_".join(
        word
        for word in _words(PurePosixPath(file.name).name)
        if not re.fullmatch(r"(?i)part\d*|\d+|nodes?|rels?", word)
    )
    for line, cells in rows:
        if len(cells) != len(columns):
            raise SenseError(f"{where}, line {line} has {len(cells)} fields, but its header has {len(columns)}.")
        parts: dict[str, list[str]] = {}
        properties, space = [], ""
        for (role, field, is_apoc), cell in zip(columns, cells, strict=True):
            if not cell or role == "ignore":
                continue
            if role in ("id", "start_id", "end_id"):
                space = field["space"] if role == "id" else space
                parts.setdefault(role, [field["space"]] if field["space"] else []).append(cell)
            elif role in ("label", "type"):
                parts.setdefault("labels", []).extend(filter(None, re.split(r"[:;]", cell)))
            if field["name"] and not is_apoc and role not in ("start_id", "end_id", "label", "type"):
                texts = cell.split(";") if field["list"] else _json_list(cell)
                properties += [(field["name"], text, role in _NUMBERS) for text in texts]
        labels, ids = parts.pop("labels", [space or kind]), {role: " ".join(key) for role, key in parts.items()}
        if "start_id" in ids or "end_id" in ids:
            yield _Item(labels, properties, f"line {line}", ends=(ids.get("start_id", "?"), ids.get("end_id", "?")))
        else:
            yield _Item(labels, properties, f"line {line}", ids.get("id", f"{file.name} line {line}"))


def _json_list(cell: str) -> list[str]:
    """APOC writes a list as JSON."""
    if cell.startswith("["):
        with suppress(ValueError):
            return [text for _, text, _ in _json_properties({"": json.loads(cell)})]
    return [cell]


def _json_items(file: SourceFile, where: str) -> Iterator[_Item]:
    for place, record in read_objects(file, where, [], ()):
        try:
            properties = list(_json_properties(record.get("properties") or {}))
            if record["type"] == "node":
                yield _Item(list(map(str, record.get("labels") or [])), properties, place, str(record["id"]))
            else:
                ends = str(record["start"]["id"]), str(record["end"]["id"])
                yield _Item([str(record["label"])], properties, place, ends=ends)
        except (KeyError, TypeError, AttributeError):
            raise SenseError(f"{where}, {place} is neither a node nor a relationship as APOC writes them.") from None


def _json_properties(properties: Mapping[str, Any]) -> Iterable[tuple[str, str, bool]]:
    return chain.from_iterable(
        ((name, as_text(one) or "", not isinstance(one, str | bool | dict)) for one in values)
        for name, value in properties.items()
        for values in [value if isinstance(value, list) else [value]]
    )
