"""Reads Turtle, N-Triples, N-Quads, TriG, JSON-LD and RDF/XML. An ontology's own statements only describe the data."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

import pyoxigraph
from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat

from sense_pipelines.sources.base import Fetched, SourceFile
from sense_pipelines.sources.credentials.masking import FileMasker
from sense_pipelines.sources.decoding import read_lines
from sense_pipelines.sources.files.formats import RDF_FORMATS, RDF_SUFFIXES, read_errors
from sense_pipelines.sources.files.graphs.model import Edge, FactFilter, Node, PropertyGraph, Value, add_synonyms
from sense_pipelines.sources.isolation import quota
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError

_FORMATS: dict[str, RdfFormat] = {suffix: getattr(RdfFormat, name) for suffix, name in RDF_FORMATS.items()}

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_OWL = "http://www.w3.org/2002/07/owl#"
_TYPE, _FIRST, _REST, _NIL = (_RDF + name for name in ("type", "first", "rest", "nil"))
_LABEL, _COMMENT, _SUBCLASS, _RANGE = (_RDFS + name for name in ("label", "comment", "subClassOf", "range"))
_ANY_INDIVIDUAL = {_OWL + "NamedIndividual", _OWL + "Thing", _RDFS + "Resource"}
_NUMBER = re.compile(r"#(.*[iI]nteger|decimal|double|float|(unsigned)?(long|int|short|byte))$", re.IGNORECASE)
_BLANK = "_:"
_SNIFFED_CHARS = 4_096
# Nothing is fetched, so this commonest of remote contexts is written out as far as its terms need.
_SCHEMA_ORG = re.compile(r'("@context"\s*:\s*\[?\s*)"https?://schema\.org/?"')
_SCHEMA_ORG_CONTEXT = r'\1{"@vocab": "https://schema.org/", "id": "@id", "type": "@type"}'


class _Statement(NamedTuple):
    subject: str
    predicate: str
    object: str | Literal
    file: str


def rdf_format(file: SourceFile) -> RdfFormat | None:
    if file.suffix in RDF_SUFFIXES - {".rdf", ".owl"}:
        return _FORMATS[file.suffix]
    with file.path.open("rb") as stream:
        start = stream.read(_SNIFFED_CHARS).replace(b"\0", b"").decode("ascii", "ignore").lstrip()
    if start.startswith(("<?xml", "<rdf:", "<!")) and (file.suffix in RDF_SUFFIXES or _RDF in start):
        return RdfFormat.RDF_XML
    if start.startswith(("{", "[")) and re.search(r'"@(context|graph|id)"\s*:', start):
        return RdfFormat.JSON_LD
    return RdfFormat.TURTLE if re.search(r"^@prefix\s", start, re.MULTILINE) else _FORMATS.get(file.suffix)


def add_rdf(
    graph: PropertyGraph, source: Fetched, files: Sequence[SourceFile], facts: FactFilter, report: LoadReport
) -> None:
    """The files are read together, since one may hold the ontology of another."""
    blanks: dict[tuple[str, str], str] = {}
    statements = list(_without_lists([one for file in files for one in _parse(source, file, blanks)]))
    ontology = _Ontology(statements)
    # A file with no individuals is there for its classes' sake.
    data = [one for one in statements if one.subject not in ontology.terms] or statements
    facts.left_out["a statement of the ontology"] += len(statements) - len(data)
    resources = dict.fromkeys(end for one in data for end in (one.subject, one.object)[: 2 - (one.predicate == _TYPE)])
    ids = _short_ids([one for one in resources if isinstance(one, str)])
    maskers = {file.name: FileMasker(source, file.name) for file in files}

    def add_node(resource: str, predicate: str = "") -> str:
        if (key := ids[resource]) not in graph.nodes:
            name = "" if resource.startswith(_BLANK) else _local_name(resource).replace("_", " ")
            graph.nodes[key] = Node(name, *ontology.type_and_classes(resource))
        graph.nodes[key].type = graph.nodes[key].type or ontology.range_of(predicate)
        return key

    for subject, predicate, end, file in data:
        node, relation = add_node(subject), ontology.name(predicate)
        if isinstance(end, Literal):
            is_translation = not (end.language or "en").startswith("en")
            value = Value(node, relation, end.value, _is_number(end.datatype.value), is_translation)
            graph.values += filter(None, [facts.value(maskers[file], node, value)])
        elif predicate != _TYPE and facts.text(maskers[file], node, relation, end) == end:
            graph.edges.append(Edge(node, relation, add_node(end, predicate)))
    ontology.describe(graph)
    for masker in maskers.values():
        masker.report_to(report)


def _parse(source: Fetched, file: SourceFile, blanks: dict[tuple[str, str], str]) -> Iterator[_Statement]:
    where, kind = f"{source.name}:{file.name}", rdf_format(file) or RdfFormat.TURTLE
    quota.begin(where, file.size)
    with read_errors(where):
        text = "".join(read_lines(file.path, file.encoding))
    if kind == RdfFormat.JSON_LD:
        text = _SCHEMA_ORG.sub(_SCHEMA_ORG_CONTEXT, text)
    elif kind == RdfFormat.RDF_XML:
        text = re.sub(r"^\s*<\?xml[^>]*>", "", text)  # The encoding that it declares no longer holds.

    def resource(term: object) -> str:
        if isinstance(term, NamedNode):
            return term.value
        # The parser makes up a random name for an anonymous node, and a build must not depend on that.
        return blanks.setdefault((file.name, str(term)), f"{_BLANK}{len(blanks) + 1}")

    try:
        for one in pyoxigraph.parse(text, kind, base_iri="file:///", lenient=True):
            if isinstance(end := one.object, Literal | NamedNode | BlankNode):
                end_value = end if isinstance(end, Literal) else resource(end)
                yield _Statement(resource(one.subject), one.predicate.value, end_value, file.name)
    except SyntaxError as error:
        is_remote = "remote context" in str(error).lower()
        cause = "its @context is a URL, and Sense fetches none. Put the context in the file" if is_remote else error.msg
        raise SenseError(f"{where} cannot be read as {kind.name}: {cause}.") from None


def _without_lists(statements: Sequence[_Statement]) -> Iterator[_Statement]:
    """Replace a statement about a list with one about each of its members, and drop repeats."""
    firsts = {one.subject: one.object for one in statements if one.predicate == _FIRST}
    rests = {one.subject: one.object for one in statements if one.predicate == _REST}
    for one in {one[:3]: one for one in statements if one.predicate not in (_FIRST, _REST)}.values():
        cell, seen = one.object, set()
        while isinstance(cell, str) and cell in firsts and cell not in seen:
            seen.add(cell)
            yield one._replace(object=firsts[cell])
            cell = rests.get(cell, _NIL)
        if not seen and cell != _NIL:
            yield one


class _Ontology:
    """What the statements say of classes and properties."""

    def __init__(self, statements: Sequence[_Statement]) -> None:
        self._about: dict[tuple[str, str], list[str]] = defaultdict(list)
        for subject, predicate, end, _ in statements:
            if predicate in (_TYPE, _LABEL, _COMMENT, _SUBCLASS, _RANGE):
                if isinstance(end, str):
                    self._about[subject, predicate].append(end)
                elif (end.language or "en").startswith("en"):
                    self._about[subject, predicate].append(end.value)
        self._predicates = sorted({one.predicate for one in statements})
        self._used = {str(one.object) for one in statements if one.predicate == _TYPE} - _ANY_INDIVIDUAL
        self.terms = {*self._predicates, *self._used} | {
            subject
            for (subject, predicate), ends in self._about.items()
            if predicate in (_SUBCLASS, _RANGE)
            or (predicate == _TYPE and any(end.startswith((_RDF, _RDFS, _OWL)) for end in set(ends) - _ANY_INDIVIDUAL))
        }
        self.name, self._ancestors = cache(self._name), cache(self._find_ancestors)
        self._typing = cache(self._find_typing)

    def classes_of(self, resource: str) -> tuple[str, ...]:
        return tuple(one for one in self._get(resource, _TYPE) if one in self._used and not one.startswith(_BLANK))

    def type_and_classes(self, resource: str) -> tuple[str, tuple[str, ...]]:
        return self._typing(self.classes_of(resource))

    def range_of(self, predicate: str) -> str:
        named = [one for one in self._get(predicate, _RANGE) if not one.startswith((_BLANK, _RDFS, _OWL))]
        return self.name(named[0]) if len(named) == 1 else ""

    def describe(self, graph: PropertyGraph) -> None:
        for term in (*self._predicates, *sorted(self._used)):
            if comments := self._get(term, _COMMENT):
                graph.comments[self.name(term)] = comments[0]
        for predicate in self._predicates:
            add_synonyms(graph.synonyms.relations, self.name(predicate), self._labels(predicate))
        for node in graph.nodes.values():
            add_synonyms(graph.synonyms.types, node.type, node.classes[1:])
        for kind in self._used:
            others = [name for one in self._ancestors(kind) for name in (self.name(one), *self._labels(one))]
            add_synonyms(graph.synonyms.types, self.name(kind), others)

    def _find_typing(self, declared: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
        """The most specific class, and every class that has members of its own and that these imply."""
        ordered = sorted(declared, key=lambda kind: -len(self._ancestors(kind)))
        implied = [one for kind in ordered for one in self._ancestors(kind) if one in self._used]
        names = tuple(dict.fromkeys(map(self.name, implied)))
        return names[0] if names else "", names

    def _find_ancestors(self, kind: str) -> list[str]:
        found = [kind]
        for one in found:
            above = (other for other in self._get(one, _SUBCLASS) if not other.startswith((_BLANK, _OWL, _RDFS)))
            found += [other for other in above if other not in found]
        return found

    def _name(self, term: str) -> str:
        """The IRI's last part, or the label where that part is a code, such as `P108`."""
        local = _local_name(term)
        return next(iter(self._get(term, _LABEL)), local) if any(map(str.isdigit, local)) else local

    def _labels(self, term: str) -> list[str]:
        """`Value added tax (VAT)` gives two."""
        return [part.strip() for label in self._get(term, _LABEL) for part in re.split(r"[()]", label) if part.strip()]

    def _get(self, subject: str, predicate: str) -> list[str]:
        return self._about.get((subject, predicate), [])


def _local_name(iri: str) -> str:
    return unquote(re.split(r"[#/]" if "/" in iri else ":", iri.rstrip("#/"))[-1]) or iri


def _short_ids(resources: Sequence[str]) -> dict[str, str]:
    """The last part of each IRI or, where several share that, the whole."""
    short = {one: one if one.startswith(_BLANK) else _local_name(one) for one in resources}
    uses = Counter(short.values())
    return {one: name if uses[name] == 1 else one for one, name in short.items()}


@cache
def _is_number(datatype: str) -> bool:
    return _NUMBER.search(datatype) is not None
