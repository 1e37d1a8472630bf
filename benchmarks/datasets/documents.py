"""Real documents with questions: manuals, code, regulations, filings, long texts, report tables and help articles."""

import csv
import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import data
from benchmarks.metrics.evidence import spread_evenly
from benchmarks.metrics.spans import share_held
from sense_runtime.artifacts.documents import Passage

MAX_QUESTIONS = 600
SCENARIO_CHARACTERS = 1000
# A span may be cut in two by a passage's end, so a passage with this much of one is relevant.
_SPAN_SHARE = 0.4
_PAGES = re.compile(r", pages? (\d+)(?:-(\d+))?$")


@dataclass(frozen=True)
class DocumentQuestion:
    id: str
    text: str
    is_relevant: Callable[[Passage], bool]
    spans: tuple[str, ...] = ()
    """The very words that answer it, where the data set marks them."""
    from_table: bool | None = None
    """Whether the answer is in a table or in prose, where the data set says so."""
    documents: tuple[str, ...] = ()
    """The records that answer it, in a set of records."""


@dataclass(frozen=True)
class DocumentSet:
    files: Mapping[str, str | Path]
    source: Mapping[str, Any]
    questions: Sequence[DocumentQuestion]


def cookbook_docs() -> DocumentSet:
    folder = "cookbook/retrieval_augmented_generation"
    sections = {section["chunk_link"]: section for section in _json(f"{folder}/data/anthropic_docs.json")}
    ids = {link: str(number) for number, link in enumerate(sections)}
    return _records(
        ({"id": ids[link], "title": part["chunk_heading"], "text": part["text"]} for link, part in sections.items()),
        (
            (case["id"], case["question"], [ids[link] for link in case["correct_chunks"] if link in ids])
            for case in _json(f"{folder}/evaluation/docs_evaluation_dataset.json")
        ),
    )


def cookbook_code() -> DocumentSet:
    folder = "cookbook/contextual-embeddings/data"
    return _records(
        (
            {"id": f"{file['original_uuid'][:12]}-{chunk['original_index']}", "text": chunk["content"]}
            for file in _json(f"{folder}/codebase_chunks.json")
            for chunk in file["chunks"]
        ),
        (
            (str(number), case["query"], [f"{file[:12]}-{index}" for file, index in case["golden_chunk_uuids"]])
            for number, case in enumerate(_json_lines(f"{folder}/evaluation_set.jsonl"))
        ),
    )


def obliqa() -> DocumentSet:
    clauses: dict[str, str] = {}
    for file in data.files("obliqa/StructuredRegulatoryDocuments/").values():
        for part in json.loads(file.read_bytes()):
            name = f"{part['DocumentID']}:{part['PassageID']}"
            clauses[name] = f"{clauses.get(name, '')}\n{part['Passage']}".strip()
    return _records(
        ({"id": name, "text": text} for name, text in clauses.items() if text),
        (
            (case["QuestionID"], case["Question"], [f"{p['DocumentID']}:{p['PassageID']}" for p in case["Passages"]])
            for case in _json("obliqa/ObliQA_dev.json")
        ),
    )


def banking() -> DocumentSet:
    articles = [json.loads(file.read_bytes()) for file in data.files("banking/documents/").values()]
    return _records(
        ({"id": article["id"], "title": article["title"], "text": article["content"]} for article in articles),
        (
            (task["id"], task["user_scenario"]["instructions"][:SCENARIO_CHARACTERS], task["required_documents"])
            for task in _json("banking/tasks.json")
        ),
    )


def tatqa() -> DocumentSet:
    extracts = _json("tatqa/tatqa_dataset_dev.json")
    kinds = {case["uid"]: case["answer_from"] for extract in extracts for case in extract["questions"]}
    found = _records(
        ({"id": extract["table"]["uid"], "text": _as_markdown(extract)} for extract in extracts),
        (
            (case["uid"], case["question"], [extract["table"]["uid"]])
            for extract in extracts
            for case in extract["questions"]
        ),
    )
    questions = [replace(question, from_table=kinds[question.id] != "text") for question in found.questions]
    return replace(found, questions=questions)


def financebench() -> DocumentSet:
    filings = data.files("financebench/pdfs/")
    questions = [
        DocumentQuestion(
            case["financebench_id"],
            case["question"],
            partial(_is_on_page, name, {evidence["evidence_page_num"] + 1 for evidence in case["evidence"]}),
        )
        for case in _json_lines("financebench/data/financebench_open_source.jsonl")
        if (name := f"{case['doc_name']}.pdf") in filings
    ]
    return _documents(filings, questions)


def spans() -> DocumentSet:
    with data.file("spans/questions_df.csv").open(encoding="utf-8", newline="") as file:
        cases = list(csv.DictReader(file))
    marked = [tuple(reference["content"] for reference in json.loads(case["references"])) for case in cases]
    questions = [
        DocumentQuestion(str(number), case["question"], partial(_holds_a_span, answers), answers)
        for number, (case, answers) in enumerate(zip(cases, marked, strict=True))
    ]
    return _documents(data.files("spans/corpora/"), questions)


def _records(records: Iterable[Mapping[str, str]], cases: Iterable[tuple[str, str, Collection[str]]]) -> DocumentSet:
    return DocumentSet(
        {"records.jsonl": "".join(json.dumps(record) + "\n" for record in records)},
        {"type": "records", "path": "records.jsonl"},
        [
            DocumentQuestion(name, text, partial(_is_from, relevant), documents=tuple(relevant))
            for name, text, relevant in spread_evenly([case for case in cases if case[2]], MAX_QUESTIONS)
        ],
    )


def _documents(files: Mapping[str, Path], questions: Sequence[DocumentQuestion]) -> DocumentSet:
    in_folder = {f"documents/{name}": file for name, file in files.items()}
    return DocumentSet(in_folder, {"type": "documents", "path": "documents"}, questions)


def _as_markdown(extract: Any) -> str:
    """The first paragraph, which introduces the table, then the table and the other paragraphs."""
    header, *rows = extract["table"]["table"]
    table = "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
    first, *others = (paragraph["text"] for paragraph in extract["paragraphs"])
    return "\n\n".join([first, table, *others])


def _is_from(documents: Collection[str], passage: Passage) -> bool:
    return passage.document in documents


def _is_on_page(document: str, pages: Collection[int], passage: Passage) -> bool:
    found = _PAGES.search(passage.location) if passage.document == document else None
    return found is not None and any(int(found[1]) <= page <= int(found[2] or found[1]) for page in pages)


def _holds_a_span(answers: Iterable[str], passage: Passage) -> bool:
    return any(share_held([answer], passage.text) >= _SPAN_SHARE for answer in answers)


def _json(name: str) -> Any:
    return json.loads(data.file(name).read_bytes())


def _json_lines(name: str) -> list[Any]:
    return [json.loads(line) for line in data.file(name).read_bytes().splitlines()]


DOCUMENT_SETS: dict[str, Callable[[], DocumentSet]] = {
    "cookbook-docs": cookbook_docs,
    "cookbook-code": cookbook_code,
    "obliqa": obliqa,
    "financebench": financebench,
    "spans": spans,
    "tatqa": tatqa,
    "banking": banking,
}
