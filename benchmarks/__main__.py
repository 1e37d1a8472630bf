"""`python -m benchmarks`."""

from pathlib import Path

import click

from benchmarks import fitting
from benchmarks.harness import Run
from benchmarks.page import means
from benchmarks.page import page as render_page
from benchmarks.registry import SUITES
from benchmarks.results import RESULTS, Results
from sense_pipelines.cli.terminal import terminal_progress
from sense_runtime.errors import SenseError
from sense_runtime.evaluation.report import as_text

PAGE = Path(__file__).parent.parent / "docs" / "results.md"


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
    for name in names or SUITES:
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
@click.option("--check", is_flag=True, help="Fail if the page is out of date, instead of writing it.")
def page(check: bool) -> None:
    """Write docs/results.md from the raw results."""
    text = render_page([Results.load(suite, RESULTS) for suite in SUITES.values()])
    if not check:
        PAGE.write_text(text, encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != text:
        raise click.ClickException("docs/results.md is out of date. Run: python -m benchmarks page")


@main.command()
def fit() -> None:
    """Fit the weights of multi-hop search on the tuning half, and print them."""
    with terminal_progress() as progress:
        for weights in fitting.fit(Run(progress, tuning=True)):
            click.echo(weights)


main()
