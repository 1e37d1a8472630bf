"""Packs with questions that they answer, near misses that they do not, and questions on other subjects."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import business, data
from benchmarks.business.cases import files_in
from benchmarks.business.public import acme, bird, pgexercises
from benchmarks.datasets import corpora, languages, spider
from benchmarks.datasets.documents import DOCUMENT_SETS, DocumentSet
from benchmarks.metrics.evidence import spread_evenly
from sense_runtime.artifacts.documents import Passage
from sense_runtime.models.embedding.pins import MULTILINGUAL_MODEL

ANSWERABLE, NEAR_MISS, FOREIGN = "answerable", "near miss", "foreign"
# Each has its language and its number of paragraphs, since a small pack's statistics are unlike a large one's.
_XQUAD = {"xquad": ("en", 240), "xquad-small": ("en", 18), "xquad-zh": ("zh", 120), "xquad-de": ("de", 120)}
_PUBLIC = {"bird": bird.load, "pgexercises": pgexercises.load, "acme": acme.load}
# By subject. A question is foreign to the packs of other subjects.
SUBJECTS = {
    **dict.fromkeys(("2wiki", "hotpotqa", "musique", *_XQUAD), "encyclopedia"),
    **dict.fromkeys(("tatqa", "financebench", "spans"), "finance"),
    **dict.fromkeys(("cookbook-code", "cookbook-docs"), "software"),
    "scifact": "science",
    **dict.fromkeys(("chinook", "clinic", "freight", "hotel", "wholesale", "agency", *_PUBLIC), "business"),
}
TUNING = (
    "2wiki",
    "xquad",
    "xquad-small",
    "xquad-zh",
    "tatqa",
    "cookbook-code",
    "scifact",
    "chinook",
    "clinic",
    "freight",
    "bird",
    "pgexercises",
)
HELD_OUT = tuple(name for name in SUBJECTS if name not in TUNING)

_QUESTIONS = 150
_FOREIGN_EACH = 9
_LEFT_OUT_EVERY = 3


@dataclass(frozen=True)
class Case:
    id: str
    text: str
    kind: str
    is_evidence: Callable[[Passage], bool] | None = None


@dataclass(frozen=True)
class RefusalSet:
    files: Mapping[str, str | Path]
    sources: Mapping[str, Any]
    cases: Sequence[Case]
    keep: Any = field(default=None, repr=False)
    """A temporary folder that holds the files."""
    embedder: Mapping[str, str] = field(default_factory=dict)


def refusal_set(name: str) -> RefusalSet:
    own = _own(name)
    others = [
        other
        for other in SUBJECTS
        if SUBJECTS[other] not in (SUBJECTS[name], "business") and other not in ("spans", *_XQUAD)
    ]
    # Its texts are on many subjects.
    if name == "spans":
        others = [other for other in others if SUBJECTS[other] == "software"]
    asked = [(other, case) for other in others for case in spread_evenly(_own(other).cases, _FOREIGN_EACH)]
    foreign = [Case(f"{other}-{case.id}", case.text, FOREIGN) for other, case in asked]
    about_tables = [database.questions[0] for database in spider.databases() if database.questions]
    count = len(foreign) if SUBJECTS[name] == "business" else 2 * _FOREIGN_EACH
    foreign += [Case(one.id, one.text, FOREIGN) for one in spread_evenly(about_tables, count)]
    return replace(own, cases=[*own.cases, *foreign])


@cache
def _own(name: str) -> RefusalSet:
    if name in _PUBLIC:
        files, sources, asked_of_it = _PUBLIC[name](Path((folder := TemporaryDirectory()).name))
        return RefusalSet(files, sources, [Case(one.id, one.text, ANSWERABLE) for one in asked_of_it], folder)
    if SUBJECTS[name] == "business":
        sources = business.write(name, Path((folder := TemporaryDirectory()).name))
        cases = [Case(one.id, one.text, ANSWERABLE) for one in business.questions(name) if one.sql or one.defined]
        return RefusalSet(files_in(Path(folder.name)), sources, cases, folder)
    if name in _XQUAD:
        language, count = _XQUAD[name]
        texts = dict(list((found := languages.xquad(language)).texts.items())[:count])
        records = "".join(json.dumps({"id": key, "text": text}) + "\n" for key, text in texts.items())
        own = spread_evenly(
            [(one.id, one.text, {one.relevant}) for one in found.questions if one.relevant in texts], _QUESTIONS
        )
        lost = set(list(texts)[::_LEFT_OUT_EVERY])
        return replace(_without(records, own, lost), embedder={} if language == "en" else {"model": MULTILINGUAL_MODEL})
    if name in corpora.CORPORA:
        questions = spread_evenly(corpora.CORPORA[name](), _QUESTIONS)
        pool = [passage for one in questions for passage in one.pool[:10]]
        records = corpora.records(dict.fromkeys([*pool, *(passage for one in questions for passage in one.relevant)]))
        return _without_some(records, [(one.id, one.text, {p.id for p in one.relevant}) for one in questions])
    documents = DOCUMENT_SETS[name]()
    if name in ("financebench", "spans"):
        cases = [Case(one.id, one.text, ANSWERABLE, one.is_relevant) for one in spread_evenly(documents.questions, 100)]
        near = _other_companies(documents) if name == "financebench" else ()
        return RefusalSet(documents.files, {"documents": documents.source}, [*cases, *near])
    records = str(documents.files["records.jsonl"])
    asked = spread_evenly(documents.questions, _QUESTIONS)
    return _without_some(records, [(one.id, one.text, set(one.documents)) for one in asked])


def _without_some(records: str, questions: Sequence[tuple[str, str, set[str]]]) -> RefusalSet:
    """Leave out what every third question needs. A question that loses only a part of its evidence is not asked."""
    gone = {_document(name) for _, _, needed in questions[::_LEFT_OUT_EVERY] for name in needed}
    return _without(records, questions, gone)


def _without(records: str, questions: Sequence[tuple[str, str, set[str]]], gone: set[str]) -> RefusalSet:
    kept = "".join(
        line + "\n" for line in records.split("\n") if line and _document(json.loads(line)["id"]) not in gone
    )
    cases = [
        Case(name, text, NEAR_MISS if lost.pop() else ANSWERABLE, partial(_is_from, needed))
        for name, text, needed in questions
        if len(lost := {_document(one) in gone for one in needed}) == 1
    ]
    return RefusalSet({"records.jsonl": kept}, {"documents": {"type": "records", "path": "records.jsonl"}}, cases)


def _document(record: str) -> str:
    """A source file is left out with all its chunks, whose ids are its own and a number."""
    return record.rpartition("-")[0] if record.count("-") == 1 else record


def _is_from(documents: set[str], passage: Passage) -> bool:
    return passage.document in documents


def _other_companies(documents: DocumentSet) -> Iterator[Case]:
    lines = data.file("financebench/data/financebench_open_source.jsonl").read_bytes().splitlines()
    present = {Path(file).name.partition("_")[0] for file in documents.files}
    for case in map(json.loads, lines):
        if case["doc_name"].partition("_")[0] not in present and case["company"].lower() in case["question"].lower():
            yield Case(case["financebench_id"], case["question"], NEAR_MISS)
