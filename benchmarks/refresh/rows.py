"""A whole `sense build` of one long table, beside DuckDB's load: `python -m benchmarks.refresh.rows 3000000`."""

import json
import subprocess
import sys
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import duckdb

from benchmarks.refresh.timing import TimedBuild, timed_build
from scripts import mysql_server

MAX_RATIO = 2
"""Of the wall times."""
MAX_PEAK_MB = 2_000
MAX_GROWTH = 1.2
"""Ten times the rows may cost twelve times the CPU time."""

_CUSTOMERS = 1_000
# A key, a foreign key, a date, a time, an amount, a category, a unique code and free text: each has its own cost.
_SALES = f"""
SELECT n AS id, hash(n) % {_CUSTOMERS} AS customer_id, DATE '2020-01-01' + (n % 2000)::INTEGER AS day,
    TIMESTAMP '2020-01-01' + to_seconds(n * 7) AS paid_at, (hash(n, 1) % 1000000) / 100 AS amount,
    ['north', 'east', 'south', 'west'][n % 4 + 1] AS region, 'R-' || md5(n::VARCHAR)[:16] AS reference,
    'Left at door ' || hash(n, 2) % 100000 || ', as agreed' AS note
FROM range($rows) AS numbers(n)
"""
_IN_MARIADB = f"""
CREATE DATABASE shop; USE shop;
CREATE TABLE customers (id int PRIMARY KEY, name text) AS
    SELECT seq AS id, concat('Customer ', seq) AS name FROM seq_0_to_{_CUSTOMERS - 1};
CREATE TABLE sales (id bigint unsigned PRIMARY KEY, customer_id int, day date, paid_at datetime, amount decimal(10, 2),
    region enum('north', 'east', 'south', 'west'), reference char(18), note text);
INSERT INTO sales SELECT seq, crc32(seq) % {_CUSTOMERS}, DATE '2020-01-01' + INTERVAL seq % 2000 DAY,
    TIMESTAMP '2020-01-01 00:00:00' + INTERVAL seq * 7 SECOND, crc32(seq + 1) % 1000000 / 100, seq % 4 + 1,
    concat('R-', left(md5(seq), 16)), concat('Left at door ', crc32(seq + 2) % 100000, ', as agreed')
FROM seq_1_to_{{rows}};
CREATE USER reader; GRANT SELECT ON shop.* TO reader
"""
# With DuckDB's own defaults, and without the time that it takes to start.
_PEER = """
import sys, time, duckdb
wall, cpu = time.monotonic(), time.process_time()
with duckdb.connect(sys.argv[1]) as database:
    database.execute("SET enable_progress_bar = false")
    database.execute("CREATE TABLE sales AS FROM query_table(?)", [sys.argv[2]])
    database.execute("SUMMARIZE sales").fetchall()
print([time.monotonic() - wall, time.process_time() - cpu])
"""
_PACK = {
    "name": "rows",
    "sources": {"shop": {"type": "tables", "path": "data"}},
    "embedder": {"provider": "hash"},
    "expectations": {"sales": [{"type": "expect_column_values_to_not_be_null", "kwargs": {"column": "id"}}]},
}


def write_pack(folder: Path, rows: int, extension: str) -> None:
    (data := folder / "data").mkdir()
    (folder / "pack.json").write_text(json.dumps(_PACK), encoding="utf-8")
    # A child's peak starts at its parent's, so this process must stay small.
    with duckdb.connect(config={"threads": 1, "memory_limit": "200MB"}) as database:
        database.execute("SET enable_progress_bar = false")
        database.execute(f"COPY ({_SALES}) TO $file", {"rows": rows, "file": str(data / f"sales.{extension}")})
        customers = database.sql(f"SELECT n AS id, 'Customer ' || n AS name FROM range({_CUSTOMERS}) AS numbers(n)")
        customers.write_csv(str(data / "customers.csv"))


def write_mariadb_pack(folder: Path, rows: int, owner_url: str) -> None:
    mysql_server.run(owner_url, _IN_MARIADB.format(rows=rows))
    source = {"type": "sql", "dsn": f"mariadb://reader@{owner_url.partition('@')[2]}/shop"}
    (folder / "pack.json").write_text(json.dumps(_PACK | {"sources": {"shop": source}}), encoding="utf-8")


def time_duckdb(file: Path) -> list[float]:
    """The wall and CPU seconds in which DuckDB loads the file into a database on disk, and summarizes it."""
    with TemporaryDirectory(prefix="sense-rows-") as name:
        command = [sys.executable, "-c", _PEER, str(Path(name) / "peer.duckdb"), str(file)]
        return list(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))


def measure(rows: int, extension: str) -> tuple[TimedBuild, list[float] | None]:
    with TemporaryDirectory(prefix="sense-rows-") as name, ExitStack() as servers:
        folder, peer = Path(name), None
        if extension == "mariadb":
            write_mariadb_pack(folder, rows, servers.enter_context(mysql_server.throwaway_server("mariadb")))
        else:
            write_pack(folder, rows, extension)
            peer = time_duckdb(folder / "data" / f"sales.{extension}")
        build = timed_build(folder, f"The build of {rows:,} rows failed.")
    if (loaded := build.result["counts"]["rows"] - _CUSTOMERS) != rows:
        raise click.ClickException(f"The build holds {loaded:,} of {rows:,} rows.")
    return build, peer


@click.command()
@click.argument("sizes", nargs=-1, required=True, type=click.IntRange(1))
@click.option(
    "--format", "extension", type=click.Choice(["csv", "parquet", "mariadb"]), default="csv", show_default=True
)
def main(sizes: tuple[int, ...], extension: str) -> None:
    """Build a table with each number of rows.

    Fails past twice DuckDB's time, past 2 GB, or if the CPU time grows faster than the rows.
    """
    measure(1, "csv")  # An install's first build also compiles its kernels.
    least, _ = measure(1, "csv")
    click.echo(f"A build of one row takes {least.seconds:.1f} s, and {least.cpu_seconds:.1f} CPU s.")
    click.echo(f"{'rows':>12} {'s':>7} {'CPU s':>7} {'peak MB':>8} {'DuckDB s':>9} {'CPU s':>7} {'ratio':>6} of CPU")
    costs, ratios = {}, []
    for rows in sorted(sizes):
        cost, peer = measure(rows, extension)
        costs[rows], line = cost, f"{rows:>12,} {cost.seconds:>7.1f} {cost.cpu_seconds:>7.1f} {cost.peak_mb:>8,.0f}"
        if peer:
            ratios.append(cost.seconds / peer[0])
            line += f" {peer[0]:>9.1f} {peer[1]:>7.1f} {ratios[-1]:>6.2f} {cost.cpu_seconds / peer[1]:>6.2f}"
        click.echo(line)
    per_row = [cost.cpu_seconds / rows for rows, cost in costs.items()]
    if any(larger > MAX_GROWTH * smaller for smaller, larger in pairwise(per_row)):
        raise click.ClickException("The CPU time grows faster than the rows.")
    if any(cost.peak_mb >= MAX_PEAK_MB for cost in costs.values()):
        raise click.ClickException(f"The peak is not under {MAX_PEAK_MB:,} MB.")
    if max(ratios, default=0) > MAX_RATIO:
        raise click.ClickException(f"A build takes over {MAX_RATIO} times as long as DuckDB.")


if __name__ == "__main__":
    main()
