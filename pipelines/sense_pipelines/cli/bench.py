"""`sense bench` and `sense sweep`: score a pack on its gold questions."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sense_pipelines.discovery import locate_pack
from sense_runtime.cli.options import llm_options
from sense_runtime.cli.output import json_option, print_result
from sense_runtime.errors import SenseError
from sense_runtime.pack.loading import load_pack

if TYPE_CHECKING:
    from sense_runtime.evaluation.bench import Bench
    from sense_runtime.evaluation.sweep import Sweep

_MISSES_SHOWN = 10


def _scoring_command(function: Callable[..., None]) -> click.Command:
    for decorate in (
        json_option,
        click.option(
            "--out", type=click.Path(file_okay=False, path_type=Path), help="The folder for results and reports."
        ),
        click.option(
            "--budget", type=click.IntRange(1), help="Tokens for each system.  [default: the pack's, or 2000]"
        ),
        click.option("--set", "set_name", help="The set in gold.json.  [default: the pack's, or gold]"),
        click.argument("pack"),
    ):
        function = decorate(function)
    return click.command()(function)


@_scoring_command
@click.option("--case", type=click.IntRange(1), help="Show what each system returned for the case of this number.")
@click.option("--answer", is_flag=True, help="Also score the configured language model's answers from each context.")
@llm_options
def bench(
    pack: str,
    set_name: str | None,
    budget: int | None,
    out: Path | None,
    as_json: bool,
    case: int | None,
    answer: bool,
    llm_url: str | None,
    llm_model: str | None,
) -> None:
    """Score a pack's live build on its gold.json, beside plain retrieval."""
    from sense_pipelines.build.benchmarking import bench_pack
    from sense_pipelines.cli.progress_bars import terminal_progress
    from sense_runtime.evaluation.report import as_text
    from sense_runtime.models.llm.client import Llm

    pack_file = load_pack(locate_pack(pack))
    defaults = pack_file.pack.benchmark
    llm = Llm.configured(llm_url, llm_model) if answer else None
    with terminal_progress() as progress:
        results = bench_pack(pack_file, set_name or defaults.set, budget or defaults.budget, progress, llm, case)
    if case is None:
        misses = [results.detail(row).summary for row in results.misses[:_MISSES_SHOWN]]
        heading = f"{len(results.misses):,} missed; look at one with --case N"
        _save_and_print("bench", results, out, as_json, "\n  ".join([heading, *misses]) if misses else "")
    else:
        details = "\n\n".join(as_text(results.detail(row)) for row in results.rows)
        print_result(as_json, {"cases": [vars(row) for row in results.rows]}, details)
    if results.llm_error:
        raise SenseError(f"{results.llm_error} The evidence was scored, but no answers were.")


@_scoring_command
@click.option(
    "--chunk-tokens",
    "sizes",
    type=click.IntRange(16),
    multiple=True,
    help="A passage length to try.  [default: 50 100 200]",
)
@click.option(
    "--top-k",
    "ks",
    type=click.IntRange(1),
    multiple=True,
    help="A number of passages to try.  [default: 1 3 5 10]",
)
def sweep(
    pack: str,
    set_name: str | None,
    budget: int | None,
    out: Path | None,
    as_json: bool,
    sizes: tuple[int, ...],
    ks: tuple[int, ...],
) -> None:
    """Show how much each system's recall depends on chunk size and top-k."""
    from sense_pipelines.build.benchmarking import CHUNK_SIZES, TOP_KS, sweep_pack
    from sense_pipelines.cli.progress_bars import terminal_progress

    pack_file = load_pack(locate_pack(pack))
    defaults = pack_file.pack.benchmark
    grid = sorted(set(sizes or CHUNK_SIZES)), sorted(set(ks or TOP_KS))
    with terminal_progress() as progress:
        results = sweep_pack(pack_file, set_name or defaults.set, budget or defaults.budget, progress, *grid)
    _save_and_print("sweep", results, out, as_json)


def _save_and_print(kind: str, results: "Bench | Sweep", out: Path | None, as_json: bool, more: str = "") -> None:
    from sense_pipelines.build.benchmarking import results_folder
    from sense_runtime.evaluation.report import as_text

    results.save(folder := out or results_folder(results.pack, kind))
    saved = f"Report: {folder / 'report.html'} (beside it, report.md and cases.parquet)"
    text = "\n\n".join(filter(None, [*map(as_text, results.report.overview()), more, saved]))
    print_result(as_json, results.as_json() | {"folder": str(folder)}, text)
