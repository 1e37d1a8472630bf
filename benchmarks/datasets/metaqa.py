"""MetaQA's film graph and questions, and the pack that an author would write for it."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any

from benchmarks import data
from benchmarks.harness import Run
from sense_runtime import Engine

CREDIT = "MetaQA, Zhang et al. 2018 (CC BY 3.0)."
HOPS = (1, 2, 3)
FILE = "films.csv"
SOURCES = {"films": {"type": "triples", "path": FILE}}

Triple = tuple[str, str, str]

# Model-written from the relations' names, with six synonyms added after trying the tuning half of the questions.
# Every subject is a film.
_FILM, _PERSON = "film", "person"
_RELATIONS = {
    "directed_by": (_PERSON, ["director", "directed", "filmmaker"]),
    "written_by": (
        _PERSON,
        ["writer", "wrote", "screenwriter", "screenplay", "author", "scriptwriter", "script", "creator"],
    ),
    "starred_actors": (_PERSON, ["actor", "actress", "acted", "starred", "cast", "appears"]),
    "release_year": ("year", ["released", "came out", "year", "date"]),
    "in_language": ("language", ["language", "spoken"]),
    "has_genre": ("genre", ["genre", "kind", "type", "category"]),
    "has_tags": ("tag", ["tag", "about", "topic", "keyword", "theme", "describes", "word", "term"]),
    "has_imdb_rating": ("rating", ["rating", "rated", "score"]),
    "has_imdb_votes": ("votes", ["votes", "popularity"]),
}
_TYPE_LABELS = {_FILM: ["movie", "picture"], _PERSON: ["people"]}
_ENTITY = re.compile(r"\[(.+)\]")


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    hops: int
    entity: str
    answers: tuple[str, ...]


def questions(hops: int) -> list[Question]:
    return [
        Question(
            f"{hops}hop-{number}", _ENTITY.sub(r"\1", text), hops, _ENTITY.findall(text)[0], (*answers.split("|"),)
        )
        for number, (text, answers) in enumerate(_fields(f"{hops}hop/qa_dev.txt"))
    ]


@cache
def triples() -> tuple[Triple, ...]:
    names, relations = (dict(_fields(f"kb_ids/{name}.dict")) for name in ("entities", "relations"))
    return tuple((names[film], relations[how], names[other]) for film, how, other in _fields("kb_ids/train.txt"))


def packs(run: Run, graph: Sequence[Triple]) -> tuple[AbstractContextManager[Engine], AbstractContextManager[Engine]]:
    """The pack with node types and cues, and the one with neither."""
    typed, bare = ({FILE: as_csv(graph, typed=typed)} for typed in (True, False))
    return run.pack("metaqa", typed, sources=SOURCES, graph=cues(graph)), run.pack("metaqa-bare", bare, sources=SOURCES)


def around(graph: Sequence[Triple], asked: Iterable[Question]) -> list[Triple]:
    """The triples within each question's hops of its entity. Paths go on through films and people, never a hub."""
    touching: dict[str, list[Triple]] = defaultdict(list)
    for triple in graph:
        touching[triple[0]].append(triple)
        touching[triple[2]].append(triple)
    kept: set[Triple] = set()
    for question in asked:
        frontier = {question.entity}
        for _ in range(question.hops):
            found = {triple for name in frontier for triple in touching[name]}
            kept |= found
            people = {other for _, relation, other in found if _RELATIONS[relation][0] == _PERSON}
            frontier = people | {film for film, _, _ in found}
    return [triple for triple in graph if triple in kept]


def as_csv(graph: Sequence[Triple], *, typed: bool) -> str:
    """A node's type follows from the relation alone."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(["subject", "relation", "object", *["subject_type", "object_type"] * typed])
    writer.writerows([*triple, *[_FILM, _RELATIONS[triple[1]][0]] * typed] for triple in graph)
    return out.getvalue()


def cues(graph: Sequence[Triple]) -> dict[str, Any]:
    """The `graph` of pack.json, which may name only the relations that the triples use."""
    used = {relation for _, relation, _ in graph}
    return {
        "relationCues": {relation: words for relation, (_, words) in _RELATIONS.items() if relation in used},
        "typeLabels": _TYPE_LABELS,
    }


def _fields(name: str) -> list[list[str]]:
    return [line.split("\t") for line in data.file(f"metaqa/{name}").read_text(encoding="utf-8").split("\n") if line]
