"""BIRD's superhero database and its questions, without their evidence strings."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from benchmarks import data
from benchmarks.business.cases import Case, QuestionSet, files_in
from benchmarks.business.references import run_reference
from benchmarks.metrics.execution import is_ordered

CREDIT = "BIRD, Li et al. 2023."


def load(folder: Path) -> QuestionSet:
    path = shutil.copyfile(data.file("bird/databases/superhero/superhero.sqlite"), folder / "superhero.sqlite")
    cases = []
    with closing(sqlite3.connect(path)) as connection:
        for entry in json.loads(data.file("bird/questions.json").read_bytes()):
            reference = run_reference(connection, sql := entry["SQL"], is_ordered(sql))
            cases.append(Case(f"bird-{entry['question_id']}", entry["question"], (sql,), (reference,)))
    return QuestionSet(files_in(folder), {"superhero": {"type": "sqlite", "path": path.name}}, cases)
