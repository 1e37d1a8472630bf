"""Builds a small pack with and without each costly file, and fails if one adds over 10 s or 1 GB or goes unnamed."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import psutil

from benchmarks.costly.files import COSTLY, database

_MAX_SECONDS = 10
_MAX_MB = 1_000
_POLL_SECONDS = 0.02
# So that measuring a release without guards does not take the machine down.
_GIVE_UP_SECONDS = 60
_GIVE_UP_MB = 3_000
_TABLES = ["*.csv", "*.json", "*.jsonl", "*.xlsx", "*.parquet"]
_SOURCES = {
    "documents": {"type": "documents", "path": "data", "exclude": [*_TABLES, "*.sqlite"]},
    "tables": {"type": "tables", "path": "data", "include": _TABLES},
    "sqlite": {"type": "sqlite", "path": "data", "include": ["*.sqlite"]},
}


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    peak_mb: float
    """The sum over all of the command's processes."""
    status: int
    output: str

    def outcome(self, name: str) -> str:
        about = [line for line in self.output.splitlines() if name in line]
        if self.status:
            return "refused" if about and self.status > 0 and "Traceback" not in self.output else "FAILED"
        return "skipped" if any(word in line for line in about for word in ("Skipped", "Left out", "skip")) else "read"


@click.command()
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--init", is_flag=True, help="Measure `sense init` and not `sense build`.")
def main(folder: Path | None, init: bool) -> None:
    """Measure each file in FOLDER or, without one, files that are made here."""
    _measure({}, init)  # Compiles the kernels, and fills the system's caches.
    base, failed = _measure({}, init), []
    click.echo(f"Without a costly file: {base.cpu_seconds:.1f} CPU s, {base.peak_mb:,.0f} MB.\n")
    click.echo("| file | kB | outcome | more CPU s | more MB |\n|---|--:|---|--:|--:|")
    for name, content in _files(folder):
        cost = _measure({name: content}, init)
        seconds, megabytes = cost.cpu_seconds - base.cpu_seconds, cost.peak_mb - base.peak_mb
        click.echo(f"| {name} | {len(content) / 1e3:,.0f} | {cost.outcome(name)} | {seconds:.1f} | {megabytes:,.0f} |")
        if seconds > _MAX_SECONDS or megabytes > _MAX_MB or cost.outcome(name) == "FAILED":
            failed.append(name)
    if failed:
        raise click.ClickException(f"Too costly, or not named: {', '.join(failed)}.")


def _files(folder: Path | None) -> Iterator[tuple[str, bytes]]:
    if folder:
        yield from ((file.name, file.read_bytes()) for file in sorted(folder.iterdir()) if file.is_file())
        return
    for name, generate in COSTLY.items():
        content = generate()
        yield name, content.encode() if isinstance(content, str) else content


def _measure(files: dict[str, bytes], init: bool) -> Cost:
    good = {
        "pump.md": b"# Pump\n\nPrime the pump with water.\n",
        "sheds.csv": b"id,name\n1,North\n2,East\n",
        "stock.sqlite": database("CREATE TABLE tools (name); INSERT INTO tools VALUES ('rake')"),
    }
    with TemporaryDirectory() as scratch:
        (data := Path(scratch) / "data").mkdir()
        for name, content in (good | files).items():
            (data / name).write_bytes(content)
        if init:
            return _run(["init", str(data), "--out", f"{scratch}/pack"], Path(scratch))
        pack = {"name": "costly", "sources": _SOURCES, "embedder": {"provider": "hash"}}
        (Path(scratch) / "pack.json").write_text(json.dumps(pack))
        return _run(["build", scratch], Path(scratch))


def _run(arguments: list[str], scratch: Path) -> Cost:
    cpu_seconds: dict[int, float] = {}
    peak_mb = 0.0
    with (scratch / "output").open("wb") as output:
        command = [sys.executable, "-m", "sense_runtime.cli", *arguments]
        environment = os.environ | {"SENSE_HOME": str(scratch / "home")}
        child = subprocess.Popen(command, stdout=output, stderr=output, env=environment)
        root = psutil.Process(child.pid)
        while child.poll() is None:
            with suppress(psutil.Error):
                processes = [root, *root.children(recursive=True)]
                cpu_seconds |= {one.pid: sum(one.cpu_times()[:2]) for one in processes}
                peak_mb = max(peak_mb, sum(one.memory_info().rss for one in processes) / 1e6)
            if peak_mb > _GIVE_UP_MB or sum(cpu_seconds.values()) > _GIVE_UP_SECONDS:
                child.kill()
            time.sleep(_POLL_SECONDS)
    return Cost(sum(cpu_seconds.values()), peak_mb, child.returncode, (scratch / "output").read_text(errors="replace"))


if __name__ == "__main__":
    main()
