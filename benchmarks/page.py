"""Writes the results page of the docs from raw results."""

from collections.abc import Callable, Sequence

from benchmarks.results import Results
from sense_runtime.evaluation.report import Heading, Paragraph, Part, Table, as_markdown
from sense_runtime.evaluation.summary import estimate
from sense_runtime.evaluation.systems import BLIND, SENSE

# These check the instrument, and are not rivals.
_CONTROLS = (BLIND, "oracle", "empty")

_INTRODUCTION = """\
# Results on public data

Generated from the raw results in `benchmarks/results/` by `python -m benchmarks page`. One suite is measured again with
`python -m benchmarks run NAME`; [benchmarks.md](reference/scoring.md) defines the systems and metrics.

Each cell reads **held-out half** ± half of its 95% bootstrap interval / all cases. Sense's defaults were fitted on the
other half, so only the first figure is independent of them. One set of defaults serves every suite, with no language
model. Measured on {machines}.
"""


def page(suites: Sequence[Results]) -> str:
    machines = "; ".join(dict.fromkeys(results.machine for results in suites))
    parts = [as_markdown(part) for results in suites for part in _section(results)]
    return "\n\n".join([_INTRODUCTION.format(machines=machines).strip(), *parts]) + "\n"


def means(results: Results) -> Table:
    """Over all cases, for a terminal."""
    return _table(results, lambda system, metric: f"{results.mean(system, metric):.3f}")


def _section(results: Results) -> list[Part]:
    def cell(system: str, metric: str) -> str:
        held = estimate(score.value for score in results.cells[system, metric] if score.held_out)
        first = f"{held.mean:.3f} ±{(held.high - held.low) / 2:.3f}" if held else "none"
        return f"{first} / {results.mean(system, metric):.3f}"

    suite = results.suite
    cases = {score.case: score.held_out for score in results.scores}
    counts = f"{len(cases):,} cases, {sum(cases.values()):,} of them held out."
    remarks = " ".join([*_losses(results), *results.notes])
    return [
        Heading(suite.name),
        Paragraph(f"{suite.method} {counts} Data: {suite.credit}"),
        _table(results, cell),
        *([Paragraph(remarks)] if remarks else []),
    ]


def _table(results: Results, cell: Callable[[str, str], str]) -> Table:
    """With whichever there are more of, systems or metrics, down the side."""
    systems, metrics = (list(dict.fromkeys(key[part] for key in results.cells)) for part in (0, 1))
    grid = [["", *metrics]] + [
        [system, *(cell(system, metric) if (system, metric) in results.cells else "" for metric in metrics)]
        for system in systems
    ]
    header, *rows = grid if len(systems) >= len(metrics) else [list(column) for column in zip(*grid, strict=True)]
    return Table(header, rows)


def _losses(results: Results) -> list[str]:
    losses = []
    for metric in [metric for system, metric in results.cells if system == SENSE]:
        sign = -1 if metric in results.suite.lower_is_better else 1
        scores = {
            system: sign * mean
            for system, other in results.cells
            if other == metric
            and system not in _CONTROLS
            and (mean := results.mean(system, metric, held_out=True)) is not None
        }
        best = max(scores, key=scores.__getitem__, default=SENSE)
        if SENSE in scores and (gap := round(scores[best] - scores[SENSE], 3)) > 0:
            losses.append(f"on {metric} to {best}, by {gap:.3f}")
    return [f"Sense loses {'; '.join(losses)}."] if losses else []
