"""Whether ordinary growth is released and gross shifts are stopped: `python -m benchmarks.refresh.growth`."""

import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import dagster as dg
import duckdb

from sense_pipelines import add_packs
from sense_runtime.releases.pointers import live_pointer

# A young shop, as of a day. Each table changes in another of the ways that could be mistaken for a shift.
_TABLES = {
    # Prices drift, some are halved in a sale, and the stock jumps about.
    "products": """
        SELECT n AS id, 'Product ' || n AS name, hash(n, $day) % 500 AS stock,
            round(exp(1 + hash(n) % 600 / 100) * (1 + $day / 200) / if(hash(n, $day // 7) % 4 = 0, 2, 1), 2) AS price
        FROM range(20 + 2 * $day) AS numbers(n)""",
    # Orders start from a handful, have a heavy tail, ship days later, and seldom have a note.
    "orders": """
        SELECT n AS id, hash(n) % 20 AS product_id, round(exp(hash(n, 1) % 900 / 100), 2) AS total,
            if(n < 40 * ($day - 2) ** 2 AND $day > 2, 'shipped', 'open') AS state,
            if(state = 'shipped', DATE '2031-01-03' + sqrt(n / 40)::INTEGER, NULL) AS shipped_on,
            if(hash(n, 2) % 200 = 0, 'Ring twice', NULL) AS note
        FROM range(5 + 40 * $day * $day) AS numbers(n)""",
    # It has no key, and holds only the last day.
    "visits": """
        SELECT 1000 * $day + n AS sequence, round(exp(hash(n, $day) % 800 / 100), 1) AS seconds
        FROM range(150 + (hash($day) % 100)::INTEGER) AS numbers(n)""",
    # A counter that every row adds to each day.
    "pages": """
        SELECT n AS id, (1 + hash(n) % 90) * (1 + $day - n // 5) AS views FROM range(5 + 5 * $day) AS numbers(n)""",
}
_SHIFTS = {
    "prices times 100": ("* REPLACE (price * 100 AS price)", "products.price has had its values multiplied by 10"),
    "a dropped column": ("* EXCLUDE (stock)", "products.stock is gone"),
    "a column of nulls": ("* REPLACE (NULL AS price)", "products.price is null"),
}
_PACK = {"name": "growth", "sources": {"shop": {"type": "tables", "path": "data"}}, "embedder": {"provider": "hash"}}
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def scheduled_run(folder: Path, day: int, products: str = "*") -> str:
    """Export the day's tables and build them as a schedule would. Gives the failure, or nothing after a release."""
    for name, query in _TABLES.items():
        columns = products if name == "products" else "*"
        file = str(folder / "data" / f"{name}.csv")
        duckdb.execute(f"COPY (SELECT {columns} FROM ({query})) TO $file", {"day": day, "file": file})
    before, job = live_pointer("growth"), add_packs(dg.Definitions(), folder).resolve_job_def("build_sense_growth")
    result = job.execute_in_process(_QUIET, tags={"dagster/schedule_name": "daily"}, raise_on_error=False)
    if (after := live_pointer("growth")) and (not before or after.build != before.build):
        return ""
    failures = (event.step_failure_data.user_failure_data for event in result.get_step_failure_events())
    return " ".join(str(failure and failure.description) for failure in failures) or "Nothing changed."


@click.command()
@click.option("--days", type=click.IntRange(1), default=30, show_default=True)
def main(days: int) -> None:
    """Build a growing shop each day, and then with each of three shifts. Fails if any is judged wrongly."""
    with TemporaryDirectory(prefix="sense-growth-") as name:
        (folder := Path(name) / "pack").joinpath("data").mkdir(parents=True)
        (folder / "pack.json").write_text(json.dumps(_PACK), encoding="utf-8")
        os.environ["SENSE_HOME"] = str(Path(name) / "home")
        stopped = [f"Day {day}: {cause}" for day in range(days + 1) if (cause := scheduled_run(folder, day))]
        click.echo("\n".join([f"After the first build, {days - len(stopped)} of {days} days were released.", *stopped]))
        causes = {shift: scheduled_run(folder, days + 1, columns) for shift, (columns, _) in _SHIFTS.items()}
    for shift, cause in causes.items():
        click.echo(f"{shift}: {cause.splitlines()[0] if cause else 'released'}")
    if stopped or any(named not in causes[shift] for shift, (_, named) in _SHIFTS.items()):
        raise click.ClickException("A release was judged wrongly.")


if __name__ == "__main__":
    main()
