"""Times the console's pages on a very large pack, in Chromium: `python -m benchmarks.console`."""

import json
import random
import re
import shutil
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing, suppress
from pathlib import Path
from statistics import median

import click
import psutil
from playwright.sync_api import Page, sync_playwright

from sense_pipelines.build import candidate, publish, step_table, workspace
from sense_pipelines.progress import LoggedProgress
from sense_runtime.engine.pack import Engine, live_build, open_pack
from sense_runtime.home import make_folder, sense_home
from sense_runtime.pack.loading import PACK_FILE, load_pack
from sense_runtime.releases.pointers import is_built
from sense_runtime.server.questions import record_question

PACK = "bench-console"
PASSAGES = 500_000
TABLES = 1_000
HUB_EDGES = 100_000
MAX_SECONDS = 1.0

_TICKETS = 50_000
_SECTIONS = 50_000
_TOPICS = 40
_QUESTIONS = 10_000
_LOADS = 5
_COLD_MS = 600_000
_SYLLABLES = ["ba", "cor", "den", "fi", "gal", "hu", "jin", "ko", "lum", "mer", "no", "pra", "ril", "sto", "tav", "vu"]


def topics() -> list[list[str]]:
    """Thirty made-up words for each topic."""
    rng = random.Random(0)
    return [["".join(rng.choices(_SYLLABLES, k=3)) for _ in range(30)] for _ in range(_TOPICS)]


def write_pack(folder: Path) -> None:
    rng, words = random.Random(1), topics()

    def sentence(number: int) -> str:
        return " ".join(rng.choices(words[number % _TOPICS], k=8)) + "."

    for name, numbers in {"notes": range(PASSAGES - _TICKETS), "tickets": range(PASSAGES - _TICKETS, PASSAGES)}.items():
        records = (json.dumps({"id": str(n), "text": sentence(n)}) + "\n" for n in numbers)
        (folder / f"{name}.jsonl").write_text("".join(records), "utf-8")
    (folder / "long.md").write_text("".join(f"## {n}\n\n{sentence(n)}\n\n" for n in range(_SECTIONS)), "utf-8")
    facts = "".join(f"Hub\tSERVES\tsite {n}\n" for n in range(HUB_EDGES))
    (folder / "facts.tsv").write_text(f"subject\trelation\tobject\n{facts}", "utf-8")
    (folder / "store.sqlite").unlink(missing_ok=True)
    with closing(sqlite3.connect(folder / "store.sqlite")) as database, database:
        for n in range(TABLES):
            key = f"REFERENCES t{n // 50} (id)" if n else ""
            database.execute(f"CREATE TABLE t{n} (id INTEGER PRIMARY KEY, owner INTEGER {key}, kind TEXT, amount REAL)")
            database.executemany(f"INSERT INTO t{n} VALUES (?, ?, ?, ?)", [(i, i, "abc"[i], n + i) for i in range(3)])
    sources = {
        "notes": {"type": "records", "path": "notes.jsonl"},
        "tickets": {"type": "records", "path": "tickets.jsonl"},
        "manual": {"type": "documents", "path": "long.md"},
        "facts": {"type": "triples", "path": "facts.tsv"},
        "store": {"type": "sqlite", "path": "store.sqlite"},
    }
    semantics = {"metrics": {"revenue": {"table": "t999", "sql": "sum(amount)"}}}
    pack = {"name": PACK, "sources": sources, "embedder": {"provider": "hash"}, "semantics": semantics}
    (folder / PACK_FILE).write_text(json.dumps(pack), "utf-8")


def build_once() -> None:
    if is_built(PACK):
        return
    write_pack(folder := make_folder(sense_home() / "benchmarks" / PACK))
    work = workspace.Workspace(load_pack(folder / PACK_FILE), run := uuid.uuid4().hex, LoggedProgress(print))
    step_table.run_steps(work)
    candidate.seal(work)
    publish.release(work)
    workspace.end_run(PACK, run)
    with open_pack(PACK) as engine:
        record_use(engine)


def record_use(engine: Engine) -> None:
    """As many questions as a pack keeps, nearly all different and unanswered."""
    rng, words = random.Random(2), topics()
    for number in range(_QUESTIONS):
        question = {"question": f"What is {' '.join(rng.choices(words[number % _TOPICS], k=3))}?"}
        record_question(live_build(engine).state, "agent", "ask", question, {"status": "not_found", "build": ""})


def views() -> list[str]:
    first, second = (" ".join(words[:3]) for words in topics()[:2])
    return [
        *("ask", f"ask?q=What is {first}?", "ask?q=What is the revenue by kind?", "ask?q=What does Hub serve?"),
        *("map", f"map?step=move:toward:{second}&step=look:{first}", "map?session=tour"),
        *(f"map?step={tool}:{first}%0A{second}" for tool in ("intersect", "path")),
        *("data", "tables", "table?id=t1", "sql?sql=FROM t999", "metrics?by=t0.kind", "report", "builds"),
        *("documents", "documents?q=4242", "document?id=long.md&from=3000"),
        *("graph?q=Hub", "graph?node=0:Hub&list=SERVES&from=90000", "graph?q=site"),
        *("questions", "questions?status=all", "teach?kind=synonym&word=takings&target=revenue"),
    ]


def seconds_to_show(page: Page, url: str) -> float:
    """From the request until the browser has drawn the loaded page."""
    started = time.perf_counter()
    if not ((reply := page.goto(url, timeout=_COLD_MS)) and reply.ok):
        raise click.ClickException(f"{url} failed: {page.inner_text('main')}")
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return time.perf_counter() - started


def cpu_seconds() -> float:
    """Of the console, its SQL workers and the browser together."""
    total = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


@click.command()
def main() -> None:
    """Fails if a warm page takes over a second. The pack takes several minutes to build, and is then kept."""
    build_once()
    with open_pack(PACK) as engine:
        engine.navigate("tour").look(topics()[2][0])
    command = [sys.executable, "-m", "sense_runtime.cli", "console", PACK, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as console, sync_playwright() as playwright:
        try:
            assert console.stderr is not None
            address = console.stderr.readline().split()[-1]
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            urls = {view: f"{address}/{PACK}/{view}" for view in views()}
            cold = {view: seconds_to_show(page, url) for view, url in urls.items()}
            slowest = 0.0
            click.echo("| page | first, s | warm, s | warm, CPU s | says |\n| --- | --: | --: | --: | --- |")
            for view, url in urls.items():
                before = cpu_seconds()
                warm = median(seconds_to_show(page, url) for _ in range(_LOADS))
                cpu = (cpu_seconds() - before) / _LOADS
                slowest, says = max(slowest, warm), re.findall(r"Showing [^.\n]*", page.inner_text("main"))
                click.echo(f"| {view} | {cold[view]:.2f} | {warm:.2f} | {cpu:.2f} | {'; '.join(dict.fromkeys(says))} |")
        finally:
            console.terminate()
    if slowest > MAX_SECONDS:
        raise click.ClickException(f"A warm page took {slowest:.2f} s.")


if __name__ == "__main__":
    main()
