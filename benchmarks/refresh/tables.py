"""What the tables step costs when one of many tables has changed: `python -m benchmarks.refresh.tables`."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import duckdb
import psutil

from sense_pipelines.build.step import fetch_source
from sense_pipelines.build.step_table import STEPS
from sense_pipelines.build.workspace import private_workspace
from sense_pipelines.progress import LoggedProgress
from sense_runtime.artifacts.layout import TABLES
from sense_runtime.pack.loading import load_pack

MAX_SHARE = 0.1
FORMATS = ("csv", "parquet", "duckdb", "sqlite")

_ROWS = """
SELECT n AS id, (hash(n, {table}) % {rows})::BIGINT AS t{parent}_id, 'Item ' || hash(n, {table}, 1) % {rows} AS name,
    ['open', 'shut', 'late'][n % 3 + 1] AS state, (hash(n, {table}, {day}) % 10000) / 100 AS price,
    DATE '2024-01-01' + (n % 700)::INTEGER AS day
FROM range({rows}) AS numbers(n)
"""


def write_table(data: Path, kind: str, table: int, rows: int, day: int = 0) -> None:
    query = _ROWS.format(table=table, parent=table + 1, rows=rows, day=day)
    with duckdb.connect(data / "shop.duckdb" if kind == "duckdb" else ":memory:") as database:
        if kind == "duckdb":
            database.execute(f"CREATE OR REPLACE TABLE t{table} AS {query}")
        elif kind == "sqlite":
            with closing(sqlite3.connect(data / "shop.sqlite")) as file:
                database.sql(query).df(date_as_object=True).to_sql(f"t{table}", file, if_exists="replace", index=False)
        else:
            database.execute(f"COPY ({query}) TO $file", {"file": str(data / f"t{table}.{kind}")})


def run_step(folder: str) -> None:
    """Print the step's wall and CPU seconds. The latter include the process that reads files, and its start."""

    def cpu_seconds() -> float:
        return sum(sum(one.cpu_times()[:4]) for one in [psutil.Process(), *psutil.Process().children()])

    with private_workspace(load_pack(Path(folder) / "pack.json"), LoggedProgress(lambda message: None)) as work:
        fetch_source(work, "shop")
        wall, cpu = time.monotonic(), cpu_seconds()
        STEPS[TABLES].run(work)
        print(json.dumps([time.monotonic() - wall, cpu_seconds() - cpu]))


def _in_new_process(folder: Path) -> list[float]:
    command = [sys.executable, "-c", f"import sys, {__spec__.name} as it; it.run_step(sys.argv[1])", str(folder)]
    environment = os.environ | {"SENSE_HOME": str(folder / "home")}
    return list(json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout))


def measure(kind: str, tables: int, rows: int) -> tuple[list[float], list[float]]:
    with TemporaryDirectory(prefix="sense-tables-") as name:
        (data := Path(name) / "data").mkdir()
        source = {"type": kind if kind in ("duckdb", "sqlite") else "tables", "path": "data"}
        data.with_name("pack.json").write_text(json.dumps({"name": "many", "sources": {"shop": source}}), "utf-8")
        for table in range(tables):
            write_table(data, kind, table, rows)
        first = _in_new_process(data.parent)
        write_table(data, kind, tables // 2, rows, day=1)
        return first, _in_new_process(data.parent)


@click.command()
@click.option("--format", "kinds", type=click.Choice(FORMATS), multiple=True, default=FORMATS)
@click.option("--tables", type=click.IntRange(2), default=100, show_default=True)
@click.option("--rows", type=click.IntRange(1), default=10_000, show_default=True, help="Of each table.")
def main(kinds: tuple[str, ...], tables: int, rows: int) -> None:
    """Load the tables, change one and load them again. Fails if that takes over a tenth of the first CPU time."""
    click.echo(f"{'format':<8} {'first s':>8} {'again s':>8} {'first CPU s':>12} {'again CPU s':>12} {'share':>6}")
    shares = []
    for kind in kinds:
        first, again = measure(kind, tables, rows)
        shares.append(again[1] / first[1])
        click.echo(
            f"{kind:<8} {first[0]:>8.1f} {again[0]:>8.1f} {first[1]:>12.1f} {again[1]:>12.1f} {shares[-1]:>6.1%}"
        )
    if max(shares) > MAX_SHARE:
        raise click.ClickException(f"Loading again took over {MAX_SHARE:.0%} of the first time.")


if __name__ == "__main__":
    main()
