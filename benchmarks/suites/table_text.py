"""OTT-QA: questions that go from a table's row to a passage, or back."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import data
from benchmarks.datasets.corpora import Passage, records
from benchmarks.harness import Run, Score, Suite
from benchmarks.metrics.evidence import context_from, every_system
from sense_pipelines.build.benchmarking import scratch_build
from sense_runtime.evaluation.runner import evidence_recall
from sense_runtime.evaluation.systems import SENSE
from sense_runtime.evaluation.targets import Target
from sense_runtime.pack.loading import PackFile

_FOUND = "answer in context"
_TOKENS = 2_000
_SLICE_TABLES = 6


@dataclass(frozen=True)
class Case:
    id: str
    question: str
    answer: str
    table: str
    table_id: str
    """The table's id in the pack."""
    rows: frozenset[int]


def as_csv(table: Any) -> str:
    """Each cell is its text and its hyperlinks. The links are labels, and are left out."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(
        [text for text, _ in row] for row in [table["header"], *table["data"]]
    )
    return out.getvalue()


def _name(table: Any) -> str:
    return re.sub(r"\W+", "_", f"{table['uid']} {table['section_title']}").strip("_")


def _passages(file: Path) -> list[Passage]:
    texts = json.loads(file.read_bytes())
    return [Passage(page.removeprefix("/wiki/").replace("_", " "), text) for page, text in texts.items() if text]


def ottqa(run: Run) -> tuple[PackFile, list[Case]]:
    table_files, passage_files = data.files("ottqa/tables_tok/"), data.files("ottqa/request_tok/")
    chosen = run.sliced(sorted(table_files), _SLICE_TABLES)
    tables = [json.loads(table_files[name].read_bytes()) for name in chosen]
    passages = {passage for name in chosen for passage in _passages(passage_files[name])}
    names = {table["uid"]: _name(table) for table in tables}
    cases = [
        Case(
            case["question_id"],
            case["question"],
            case["answer-text"],
            table,
            f"wiki.{names[table]}",
            frozenset(row for _, (row, _), _, _ in case["answer-node"]),
        )
        for case in json.loads(data.file("ottqa/dev.traced.json").read_bytes())
        if (table := case["table_id"]) in names
    ]
    files = {f"tables/{_name(table)}.csv": as_csv(table) for table in tables}
    files["passages.jsonl"] = records(sorted(passages, key=lambda passage: passage.id))
    comments = {_name(table): {"comment": f"{table['title']}: {table['section_title']}"} for table in tables}
    sources = {
        "wiki": {"type": "tables", "path": "tables", "tables": comments},
        "passages": {"type": "records", "path": "passages.jsonl"},
    }
    return run.write_pack("ottqa", files, sources=sources), cases


def _ottqa(run: Run) -> Iterator[Score]:
    pack_file, cases = ottqa(run)
    with scratch_build(pack_file, run.progress) as engine:
        systems = every_system(run, engine)
        for case, held_out in run.each("asking", cases, lambda case: case.table):
            target = Target(case.question, (case.answer,))
            for name, system in systems.items():
                found, _ = evidence_recall(target, context_from(run, system, target.question, _TOKENS))
                yield Score(case.id, held_out, name, _FOUND, found)


SUITES = (
    Suite(
        "ottqa",
        "100 Wikipedia tables as CSV, without their hyperlinks, and the passages that they link to, in one pack; held "
        f"out by table. Is the answer, as whole words, in the context from ask at {_TOKENS:,} tokens?",
        "OTT-QA, Chen et al. 2021 (MIT; text CC BY-SA).",
        _ottqa,
        {(SENSE, _FOUND): 0.8},
    ),
)
