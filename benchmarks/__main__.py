"""The `python -m benchmarks` commands: run the suites, time search, fit weights, and write the results pages."""

from pathlib import Path

import click

from benchmarks.agent.comparison import CORPORA, Comparison
from benchmarks.agent.model import APIS, Model
from benchmarks.fitting import multihop, paths, sql, status, table_text
from benchmarks.fitting.likelihood import save_weights
from benchmarks.harness import Run
from benchmarks.page import chart, details, means, overview
from benchmarks.registry import SUITES
from benchmarks.results import RESULTS, Results
from benchmarks.scale import report, runner
from benchmarks.scale.plots import plots
from benchmarks.speed import report as speed_report
from benchmarks.speed import runner as speed_runner
from sense_pipelines.build.benchmarking import results_folder
from sense_pipelines.cli.progress_bars import terminal_progress
from sense_runtime.errors import SenseError
from sense_runtime.evaluation.report import as_text
from sense_runtime.graph.planner import weights as path_weights
from sense_runtime.retrieval.linear_model import STATUS_WEIGHTS_FILE
from sense_runtime.retrieval.multihop import weights as hop_weights
from sense_runtime.retrieval.table_text import weights as row_weights
from sense_runtime.sql.english import scorer

DOCS = Path(__file__).parent.parent / "docs"
_FITTERS = {
    "chains": (multihop.fit, hop_weights.WEIGHTS_FILE),
    "across": (table_text.fit, row_weights.WEIGHTS_FILE),
    "paths": (paths.fit, path_weights.WEIGHTS_FILE),
    "sql": (sql.fit, scorer.WEIGHTS_FILE),
    "status": (status.fit, STATUS_WEIGHTS_FILE),
}


@click.group()
def main() -> None:
    """Measure Sense on public data."""


@main.command()
@click.argument("names", metavar="[SUITE]...", nargs=-1, type=click.Choice(list(SUITES)))
@click.option("--slice", "is_slice", is_flag=True, help="Run a small slice, and fail if it scores under its floors.")
@click.option("--tuning", is_flag=True, help="Ask only the half that defaults may be fitted on.")
def run(names: tuple[str, ...], is_slice: bool, tuning: bool) -> None:
    """Run suites, or all of them. A whole run replaces the suite's raw results."""
    faults = []
    for name in names or [name for name, suite in SUITES.items() if suite.floors or not is_slice]:
        try:
            with terminal_progress() as progress:
                results = Results.measure(SUITES[name], Run(progress, is_slice, tuning))
        except SenseError as error:
            raise click.ClickException(str(error)) from None
        click.echo("\n".join([name, as_text(means(results)), *results.notes, ""]))
        if is_slice:
            faults += results.under_floors()
        elif not tuning:
            results.save(RESULTS)
    if faults:
        raise click.ClickException("\n".join(faults))


@main.command()
@click.option("--size", "sizes", type=click.IntRange(100), multiple=True, help="Passages. By default, four sizes.")
@click.option("--part", "parts", type=click.Choice(runner.PARTS), multiple=True, help="By default, all.")
def scale(sizes: tuple[int, ...], parts: tuple[str, ...]) -> None:
    """Time Sense beside faiss, hnswlib, NumPy and LanceDB. What is measured replaces its raw results."""
    try:
        with terminal_progress() as progress:
            samples = list(runner.measure(Run(progress), sizes or runner.SIZES, parts or runner.PARTS))
    except SenseError as error:
        raise click.ClickException(str(error)) from None
    runner.save(samples, RESULTS)
    click.echo("\n\n".join(map(as_text, report.parts(samples))))


@main.command(context_settings={"show_default": True})
@click.option("--sites", type=click.IntRange(50, 2_500), default=speed_runner.SITES, help="In the smaller pack.")
@click.option("--part", "parts", type=click.Choice(speed_runner.PARTS), multiple=True, help="By default, all.")
def speed(sites: int, parts: tuple[str, ...]) -> None:
    """Time every tool and command at two sizes, and fail if one grows faster than its job.

    At the default size, what is measured replaces its raw results.
    """
    try:
        with terminal_progress() as progress:
            timings = list(speed_runner.measure(progress, sites, parts or speed_runner.PARTS))
    except SenseError as error:
        raise click.ClickException(str(error)) from None
    if sites == speed_runner.SITES:
        speed_runner.save(timings, RESULTS)
    click.echo("\n\n".join(map(as_text, speed_report.parts(timings))))
    if speed_report.too_steep(timings):
        raise click.ClickException("Some times grow faster than their job.")


@main.command()
@click.option("--check", is_flag=True, help="Fail if a page is out of date, instead of writing it.")
def page(check: bool) -> None:
    """Write the manual's results pages and charts from the raw results."""
    samples, machine = runner.load(RESULTS)
    suites = [Results.load(suite, RESULTS) for suite in SUITES.values()]
    pages = {
        "results.md": overview(suites),
        "results/suites.md": details(suites),
        "results/speed.md": report.page(samples, machine),
        "results/tools.md": speed_report.page(*speed_runner.load(RESULTS)),
    }
    for name, text in pages.items():
        if not check:
            (DOCS / name).write_text(text, encoding="utf-8")
        elif (DOCS / name).read_text(encoding="utf-8") != text:
            raise click.ClickException(f"docs/{name} is out of date. Run: python -m benchmarks page")
    for name, svg in ({} if check else plots(samples) | {"results.svg": chart(suites)}).items():
        (DOCS / "images" / name).write_bytes(svg)


@main.command()
@click.argument("what", type=click.Choice(list(_FITTERS)))
def fit(what: str) -> None:
    """Fit a model and write its weights.

    The models are those of multi-hop search (chains), table-text retrieval (across), the graph planner (paths), the SQL
    parser (sql) and the status of passages (status).
    """
    fit_models, file = _FITTERS[what]
    with terminal_progress() as progress:
        save_weights(file, fit_models(Run(progress, tuning=True)))
    click.echo(f"Wrote {file}")


@main.command(context_settings={"show_default": True})
@click.argument("corpus", type=click.Choice(list(CORPORA)))
@click.option("--api", type=click.Choice(list(APIS)), required=True, help="The format that the server speaks.")
@click.option("--llm-url", envvar="SENSE_LLM_URL", required=True, help="The server. Its key is SENSE_LLM_KEY.")
@click.option("--llm-model", envvar="SENSE_LLM_MODEL", required=True, help="The model's name.")
@click.option("--tasks", type=click.IntRange(1), default=10, help="Tasks of each of the five types, of 50.")
@click.option("--turns", type=click.IntRange(2), default=8, help="Replies that the model may give for one task.")
@click.option("--search", type=click.Choice(["hybrid", "dense"]), default="hybrid", help="How top-k ranks.")
def agent(corpus: str, api: str, llm_url: str, llm_model: str, tasks: int, turns: int, search: str) -> None:
    """Have a model do the navigation tasks with Sense's MCP tools, and with top-k search alone."""
    folder = results_folder(f"bench-{corpus}", "agent")
    try:
        comparison = Comparison(Model(api, llm_url, llm_model), turns, tasks, search, folder)
        with terminal_progress() as progress:
            results = Results.measure(comparison.suite(corpus), Run(progress))
    except SenseError as error:
        raise click.ClickException(str(error)) from None
    if results.scores:
        results.save(folder)
        click.echo("\n".join([as_text(means(results)), *results.notes, f"Scores and episodes: {folder}"]))
    if comparison.failure:
        raise click.ClickException(str(comparison.failure))


if __name__ == "__main__":
    main()
