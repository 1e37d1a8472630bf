"""ACME Insurance: its CSV files, the keys of its DDL, and the questions of its benchmark."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

from benchmarks import data
from benchmarks.business.cases import Case, QuestionSet, files_in
from benchmarks.business.references import connect, run_reference, schema_of

CREDIT = "ACME Insurance, Sequeda et al. 2023 (data.world)."

_STRING = r'("(?:[^"\\]|\\.)*")'
_FOREIGN_KEY = re.compile(r"FOREIGN KEY \(([\w,]+)\) REFERENCES (\w+)\(([\w,]+)\)")


def load(folder: Path) -> QuestionSet:
    for name, path in data.files("acme/data/").items():
        shutil.copyfile(path, folder / name)
    with connect(folder) as connection:
        cases = [
            Case(f"acme-{key[:8]}", text, queries, tuple(run_reference(connection, sql, False) for sql in queries))
            for key, text, queries in _questions()
        ]
        tables = _keys(data.file("acme/DDL/ACME_small.ddl").read_text(encoding="utf-8"), schema_of(connection))
    return QuestionSet(files_in(folder), {"acme": {"type": "tables", "path": "*.csv", "tables": tables}}, cases)


def _questions() -> list[tuple[str, str, tuple[str, ...]]]:
    """The pinned Turtle file lists each subject's properties in one order, which spares a parser."""
    turtle = data.file("acme/investigation/acme-benchmark.ttl").read_text(encoding="utf-8")
    found = re.findall(rf"^(\S+)\s+rdf:type\s+dwt:SqlQuery ;[^\"]+QandA:queryText\s+{_STRING}", turtle, re.MULTILINE)
    queries = {name: _for_duckdb(json.loads(text)) for name, text in found}
    inquiries = re.findall(
        rf"^dwt:IQ_(\w+)\s[^\"]+?QandA:expects([^;]+);\s+QandA:prompt\s+{_STRING}", turtle, re.MULTILINE
    )
    return [
        (key, json.loads(text).strip(), tuple(queries[name] for name in expects.split() if name in queries))
        for key, expects, text in inquiries
    ]


def _for_duckdb(sql: str) -> str:
    """From data.world's dialect."""
    sql = re.sub(r"^\s*#.*", "", sql, flags=re.MULTILINE)
    return re.sub(r'DATE_DIFF\(([^,]+),([^,]+),\s*"day"\)', r"date_diff('day', \1, \2)", sql, flags=re.IGNORECASE)


def _keys(ddl: str, schema: dict[str, dict[str, str]]) -> dict[str, Any]:
    """A key of several columns is declared by its identifier, and one to a table with no file is left out."""
    tables = {}
    for table, body in re.findall(r"CREATE TABLE (\w+)(.+?)(?=CREATE TABLE|\Z)", ddl, re.DOTALL):
        # The files leave some of the dates in primary keys empty.
        primary = [column for column in re.findall(r"(\w+) ASC", body) if not column.endswith("_Date")]
        foreign = {
            columns.split(",")[-1]: f"{target}.{key}"
            for columns, target, keys in _FOREIGN_KEY.findall(" ".join(body.split()))
            if target != table and (key := keys.split(",")[-1]) in schema.get(target, ())
        }
        tables[table] = {"primaryKey": primary, "foreignKeys": foreign}
    return tables
