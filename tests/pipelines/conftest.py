import hashlib
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from sense_pipelines.build.candidate import seal
from sense_pipelines.build.step import fetch_source
from sense_pipelines.build.step_table import STEPS
from sense_pipelines.build.workspace import Workspace
from sense_pipelines.progress import LoggedProgress
from sense_pipelines.sources.base import Fetched, SourceFile
from sense_pipelines.steps.chunks.build import build_chunks
from sense_runtime.artifacts.arrow import map_arrow
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.models.embedding.base import prepare_embedder
from sense_runtime.pack.embedder import EmbedderSpec
from sense_runtime.pack.model import Chunking
from sense_runtime.pack.sources import DocumentsSource

FILES = {
    "data/sheds.csv": "id,name,opened\n1,North,2031-01-05\n2,East,2031-02-06\n3,East,\n",
    "docs/pump.md": "# Pump\n\nPrime the pump with water. See [valves](valve.md).\n",
    "docs/valve.md": "# Valve\n\nGrease the valve on Monday.\n",
    "docs/zebra.md": "# Zebra\n\nZebras ignore the [pump](pump.md).\n",
    "facts.tsv": "subject\trelation\tobject\nNorth\tHOLDS\tPump\n",
}
SOURCES = {
    "stock": {"type": "tables", "path": "data"},
    "docs": {"type": "documents", "path": "docs"},
    "facts": {"type": "triples", "path": "facts.tsv"},
}


@pytest.fixture(scope="session")
def write_farm(write_pack):
    """A small pack with a source of each kind."""
    return lambda **pack_json: write_pack(FILES, sources=json.loads(json.dumps(SOURCES)), **pack_json)


@pytest.fixture
def farm(write_farm):
    return write_farm()


@pytest.fixture(scope="session")
def run_steps():
    """Runs a pack's steps without Dagster, which is quicker: those named, or all up to the candidate."""
    runs = iter(range(10**6))

    def run(pack, *names):
        work = Workspace(pack.load(), f"run-{next(runs)}", LoggedProgress(print))
        for name in names or [*work.pack.sources, *STEPS, "candidate"]:
            if name in work.pack.sources:
                fetch_source(work, name)
            else:
                (seal if name == "candidate" else STEPS[name].run)(work)
        return work

    return run


ODD = "O'Neil\"; -- <script>"
SMITHY_FILES = {
    "data/parts.csv": "id,name,price\n1,Anvil,120\n2,Bellows,45\n3,Chisel,18\n",
    "facts.tsv": f"subject\trelation\tobject\nAnvil\tMADE_BY\t{ODD}\nBellows\tMADE_BY\tWindworks\n",
    "docs/rust.md": "# Rust\n\nTo remove rust, soak the tool in vinegar overnight.\n",
    "docs/forge.md": "# Forge\n\n" + " ".join(f"Light forge {n} with dry charcoal and steady air." for n in range(12)),
    "asked.jsonl": '{"id": "q", "text": "Overheard", "question": "What do I soak a tool in to remove rust?"}\n',
}
SMITHY_SOURCES = {
    "shop": {"type": "tables", "path": "data/*.csv"},
    "facts": {"type": "triples", "path": "facts.tsv"},
    "docs": {"type": "documents", "path": "docs"},
    "asked": {"type": "records", "path": "asked.jsonl"},
}
GOLD = [
    {"question": "What is the total price of the parts?", "tool": "nl2sql", "sql": "SELECT sum(price) FROM parts"},
    {"question": "Who is Anvil made by?", "traversal": {"start": "Anvil", "relations": ["MADE_BY"]}},
    {"question": {"source": "asked", "index": 0}, "documents": ["rust.md"], "facts": ["vinegar"]},
    {"question": f"What is made by {ODD}?", "facts": ["Anvil", "![x](http://example.org/x.png)"]},
]
FORGE = [{"question": "How do I light the forge with charcoal?", "documents": ["forge.md"]}]
BROKEN = [
    {"question": "How many parts are there?", "sql": "SELECT count(*) FROM gone"},
    {"question": {"source": "asked", "index": 1}, "facts": ["a"]},
]


@pytest.fixture(scope="session")
def write_smithy(write_pack):
    gold = json.dumps({"sets": {"gold": GOLD, "broken": BROKEN, "forge": FORGE}})
    return lambda **pack_json: write_pack(SMITHY_FILES | {"gold.json": gold}, sources=SMITHY_SOURCES, **pack_json)


@pytest.fixture(scope="session")
def smithy(write_smithy):
    pack = write_smithy()
    pack.release()
    return pack


DOCS = {"docs": {"type": "documents", "path": "docs"}}


@pytest.fixture(scope="session")
def write_notes(write_pack):
    return lambda text="Monday", **pack_json: write_pack({"docs/a.md": text}, sources=dict(DOCS), **pack_json)


@pytest.fixture(scope="session")
def held_builds():
    """Builds that are alive until the block ends, and are then killed."""

    @contextmanager
    def hold(pack, count):
        command = [sys.executable, Path(__file__).with_name("held_builds.py"), pack.folder / "pack.json", str(count)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as builds:
            try:
                assert [builds.stdout.readline() for _ in range(count)] == [b"held\n"] * count
                yield
            finally:
                os.killpg(builds.pid, signal.SIGKILL)
                builds.stdout.read()  # It ends with the last of them.

    if sys.platform == "win32":
        pytest.skip("Windows cannot fork")
    return hold


@pytest.fixture
def chunk(tmp_path_factory):
    """What the `chunks` step makes of some files. Calls share what they remember only if given the same `memos`."""

    def chunk(files, tokens=24, memos=None, advance=lambda amount: None):
        folder, report, listed = tmp_path_factory.mktemp("chunks"), LoadReport(), []
        for number, (name, content) in enumerate(files.items()):
            data = content if isinstance(content, bytes) else content.encode()
            (folder / str(number)).write_bytes(data)
            listed.append(SourceFile(name, hashlib.sha256(data).hexdigest(), folder / str(number)))
        source = Fetched("s", DocumentsSource(type="documents", path="."), tuple(listed))
        embedder = prepare_embedder(EmbedderSpec(provider="hash"), folder)
        parsed = build_chunks(
            [source], Chunking(tokens=tokens), embedder, folder, report, advance, memos or folder / "m"
        ).parsed
        written = {file.stem: map_arrow(file).to_pylist() for file in folder.glob("*.arrow")}
        return SimpleNamespace(report=report, parsed=parsed, **written)

    return chunk


@pytest.fixture
def convert(chunk):
    """The one document that a file becomes."""

    def convert(name, content):
        built = chunk({name: content})
        assert built.report.skipped == []
        return SimpleNamespace(**built.documents[0])

    return convert


@pytest.fixture
def reason(chunk):
    """Why a file is skipped."""
    return lambda name, content: chunk({name: content}).report.skipped[0].reason
