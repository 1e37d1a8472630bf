"""A pack of every kind of local source, before and after its owner takes some data out.

`python -m tests.formats.private_pack SENSE VERSION` keeps the whole home that the program SENSE makes of it.
"""

import json
import os
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import openpyxl

from tests.formats.freeze import anonymous

HOMES = Path(__file__).parent / "homes"
# Each is one word, so that a search finds it among stems and terms as well.
REMOVED = [
    *(f"zq{kind}{part}x" for kind in ("csv", "xlsx", "sqlite", "duckdb") for part in ("column", "row", "table")),
    *(f"zq{name}x" for name in ("deleted", "excluded", "edited", "record", "field", "triple", "relation", "source")),
    "zqforgottenx",
]
GOLD = {"sets": {"gold": [{"question": "How is the pump primed?", "documents": ["pump.md"]}]}}


def write_pack(folder, *, whole):
    """Without `whole`, rows and files are deleted, and the rest is excluded but stays in the sources."""
    for name in ("csv", "docs"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    _write_tables(folder, whole)
    files = {
        "docs/pump.md": f"# Pump\n\nPrime the pump with water. {'The code is zqeditedx. ' * whole}Then start it.\n",
        "docs/draft.md": "# Draft\n\nThe pump plan is zqexcludedx.\n",
        "docs/pay.md": whole and "# Pay zqdeletedx\n\nThe pump bonus is zqdeletedx.\n",
        "old.md": whole and "# Old\n\nThe old pump was zqsourcex.\n",
        "notes.jsonl": '{"id": "1", "text": "The valve drips.", "owner": "zqfieldx"}\n'
        + '{"id": "2", "text": "The pump is zqrecordx.", "owner": "Bo"}\n' * whole,
        "facts.tsv": "subject\trelation\tobject\nNorth\tHOLDS\tPump\nNorth\tOWES\tzqrelationx\n"
        + "North\tHOLDS\tzqtriplex\n" * whole,
        "gold.json": json.dumps(GOLD),
    }
    for name, text in files.items():
        (folder / name).write_text(text) if text else (folder / name).unlink(missing_ok=True)
    hidden = ["staff.ssn", "secrets"]
    sources = {
        "csv": {"type": "tables", "path": "csv", "exclude": hidden},
        "xlsx": {"type": "tables", "path": "book.xlsx", "exclude": hidden},
        "lite": {"type": "sqlite", "path": "shop.sqlite", "exclude": hidden},
        "duck": {"type": "duckdb", "path": "shop.duckdb", "exclude": hidden},
        "docs": {"type": "documents", "path": "docs", "exclude": ["draft.md"]},
        "notes": {"type": "records", "path": "notes.jsonl", "exclude": ["owner"]},
        "facts": {"type": "triples", "path": "facts.tsv", "exclude": ["OWES"]},
    }
    if whole:
        sources = {name: spec | {"exclude": []} for name, spec in sources.items()}
        sources["old"] = {"type": "documents", "path": "old.md"}
    (folder / "pack.json").write_text(
        json.dumps({"name": "firm", "sources": sources, "embedder": {"provider": "hash"}})
    )


def tables_of(kind, whole):
    staff = [("id", "name", "ssn"), (1, "Ana", f"zq{kind}columnx"), *[(2, f"zq{kind}rowx", "none")] * whole]
    return {"staff": staff, "secrets": [("id", "word"), (1, f"zq{kind}tablex")]}


def script_of(kind, whole):
    return ";".join(
        f"DROP TABLE IF EXISTS {table}; CREATE TABLE {table} (id INTEGER, {' TEXT, '.join(header[1:])} TEXT);"
        f"INSERT INTO {table} VALUES {', '.join(map(repr, rows))}"
        for table, (header, *rows) in tables_of(kind, whole).items()
    )


def _write_tables(folder, whole):
    for table, rows in tables_of("csv", whole).items():
        (folder / f"csv/{table}.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    book = openpyxl.Workbook(write_only=True)
    for table, rows in tables_of("xlsx", whole).items():
        sheet = book.create_sheet(table)
        for row in rows:
            sheet.append(row)
    book.save(folder / "book.xlsx")
    with closing(sqlite3.connect(folder / "shop.sqlite")) as database:
        database.executescript(script_of("sqlite", whole))
    with duckdb.connect(folder / "shop.duckdb") as database:
        database.execute(script_of("duckdb", whole))


def use(sense, folder):
    """Does with a built pack all that stores any of its data. `sense` runs one command."""

    def call(tool, **arguments):
        sense("call", "firm", tool, json.dumps({"session": "walk", **arguments}))

    sense("bench", folder)
    sense("sweep", folder, "--chunk-tokens", "16", "--top-k", "1")
    items = [{"id": "memo", "text": "The kiln cools."}, {"id": "gone", "title": "zqforgottenx", "text": "zqforgottenx"}]
    call("sense_ingest", items=items)
    for name, place in [("item", "gone"), ("pay", "pay.md"), ("pump", "pump.md")]:
        call("sense_move", target=f"to_point:{place}")
        call("sense_remember", name=name)
    call("sense_forget", ids=["gone"])


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        os.environ["SENSE_HOME"] = f"{temporary}/home"

        def sense(*arguments):
            subprocess.run([sys.argv[1], *arguments], check=True, cwd=temporary)

        write_pack(pack := Path(temporary, "pack"), whole=True)
        sense("build", pack)
        use(sense, pack)
        HOMES.mkdir(exist_ok=True)
        with tarfile.open(HOMES / f"{sys.argv[2]}.tar.xz", "x:xz") as archive:
            archive.add(temporary, ".", filter=anonymous)
