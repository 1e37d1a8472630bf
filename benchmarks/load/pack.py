"""Builds the packs that the load tests serve."""

import json
import os
import random
import shutil
from pathlib import Path

from benchmarks.installs import THIS_INSTALL, Install
from sense_pipelines.defs.run import build_pack
from sense_runtime.pack.loading import load_pack

NAME, BLANK = "bench-load", "blank"
_DEMO = Path(__file__).parents[2] / "packs" / "demo"
_NOTE_WORDS = 30


def words() -> list[str]:
    text = " ".join(page.read_text("utf-8") for page in sorted(_DEMO.glob("handbook/**/*.md")))
    return [word for word in text.lower().split() if word.isalpha()]


def build_edition(edition: str, notes: int, embedder: str | None, install: Install = THIS_INSTALL) -> str:
    """Releases the demo with generated notes and a table that names the edition, and gives the build's id."""
    folder = install.home / "benchmarks" / NAME  # The same in every run, since a pack's name belongs to its folder.
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(_DEMO, folder)
    rng, vocabulary = random.Random(0), words()
    with (folder / "notes.jsonl").open("w", encoding="utf-8") as file:
        for number in range(notes):
            text = " ".join(rng.choices(vocabulary, k=_NOTE_WORDS))
            print(json.dumps({"id": f"note{number}", "title": f"Note {number}", "text": text}), file=file)
        print(json.dumps({"id": "edition", "text": f"This is the {edition} edition."}), file=file)
    (folder / "edition.csv").write_text(f"id,edition\n1,{edition}\n")
    demo = json.loads((folder / "pack.json").read_bytes())
    added = {"notes": {"type": "records", "path": "notes.jsonl"}, "press": {"type": "tables", "path": "edition.csv"}}
    pack = {"name": NAME, "sources": demo["sources"] | added, "graph": demo.get("graph", {})}
    (folder / "pack.json").write_text(json.dumps(pack | ({"embedder": {"provider": embedder}} if embedder else {})))
    return str(json.loads(install.sense("build", str(folder), "--accept-loss", "--json"))["build"])


def build_blank(folder: Path) -> None:
    """A pack with no sources. From here on, this process and its children keep their builds and state in `folder`."""
    os.environ.update(SENSE_HOME=str(folder / "home"), SENSE_STATE_URL="")
    (folder / "pack.json").write_text(json.dumps({"name": BLANK, "sources": {}, "embedder": {"provider": "hash"}}))
    build_pack(load_pack(folder / "pack.json"))
