"""A company's graph in Turtle, and questions whose answers come from running their SPARQL on it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from pyoxigraph import Literal, NamedNode, RdfFormat, Store

from benchmarks import data
from sense_runtime.evaluation.recall import Fact, missing_facts

CREDIT = "CK25, eccenca GmbH."
FILE = "company.ttl"
SOURCES = {"company": {"type": "triples", "path": FILE}}

_NAMES = (NamedNode("http://www.w3.org/2000/01/rdf-schema#label"), NamedNode("http://ld.company.org/prod-vocab/name"))


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    values: Sequence[Sequence[Fact]]
    """Each value of the answer, in every form that counts."""
    needs_all: bool

    def share_in(self, text: str) -> float:
        missing = set(missing_facts({form for forms in self.values for form in forms}, text))
        held = [not missing.issuperset(forms) for forms in self.values]
        return sum(held) / len(held) if held and self.needs_all else float(any(held))


def graph_file() -> Path:
    return data.file("ck25/graphs/prod-inst.ttl")


def questions() -> list[Question]:
    (store := Store()).load(graph_file().read_bytes(), RdfFormat.TURTLE)
    found = []
    for entry in yaml.safe_load(data.file("ck25/questions.yml").read_bytes())["questions"]:
        # The queries were written for Jena, which has a cast that the standard lacks.
        sparql, is_ask = re.subn(r"\bASK\b", "SELECT *", entry["query"]["sparql"].replace("xsd:int(", "xsd:integer("))
        # One groups by a variable that it never binds.
        rows: Any = store.query(sparql.replace("?depty", "?dept"))
        terms = dict.fromkeys(term for row in rows for term in row if term is not None)
        found.append(
            Question(str(entry["id"]), entry["question"]["en"], [_forms(store, one) for one in terms], not is_ask)
        )
    return found


def _forms(store: Store, term: Literal | NamedNode) -> list[Fact]:
    if isinstance(term, Literal):
        return [float(term.value) if term.datatype.value.endswith(("decimal", "double")) else term.value]
    quads = (quad for name in _NAMES for quad in store.quads_for_pattern(term, name, None))
    names: list[Fact] = [quad.object.value for quad in quads if isinstance(quad.object, Literal)]
    return names or [term.value.rpartition("/")[2]]
