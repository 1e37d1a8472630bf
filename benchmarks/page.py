"""Writes the manual's results pages, and their chart, from the suites' raw results."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from matplotlib.figure import Figure

from benchmarks.results import Results
from sense_runtime.evaluation.charts import as_svg
from sense_runtime.evaluation.report import Heading, Paragraph, Part, Table, as_markdown
from sense_runtime.evaluation.summary import Estimate, estimate
from sense_runtime.evaluation.systems import BLIND, SENSE

# These check the instrument, and are not rivals.
_CONTROLS = (BLIND, "oracle", "empty")

# The metric that leads for each suite, and what it measures.
_HEADLINES = {
    "2wiki": ("Recall@5", "Multi-hop search, Recall@5"),
    "hotpotqa": ("Recall@5", "Multi-hop search, Recall@5"),
    "musique": ("Recall@5", "Multi-hop search, Recall@5"),
    "scifact": ("nDCG@10", "Single-hop search, nDCG@10"),
    "cookbook-docs": ("MRR@10", "An API's manual, MRR@10"),
    "cookbook-code": ("MRR@10", "Source code, MRR@10"),
    "obliqa": ("MRR@10", "Regulations, MRR@10"),
    "financebench": ("Hit@5", "Company filings, an evidence page in the first five"),
    "tatqa": ("MRR@10", "Report tables with their text, MRR@10"),
    "banking": ("MRR@10", "Help articles, MRR@10"),
    "spans": ("span recall in 500 tokens", "Long texts, marked words in 500 tokens"),
    "spider": ("evidence recall", "Tables, evidence recall in 200 tokens"),
    "ottqa": ("answer in context", "Tables with text, answer in 2,000 tokens"),
    "mixed": ("evidence recall", "Tables, graph and text, evidence recall in 1,000 tokens"),
}

_OVERVIEW = """\
# Results

Sense is compared here with the best plain retrieval on public data, with one set of defaults and no language model.
It was fitted on one half of each suite, and these scores are from the other half. They are therefore a best case:
**on other data, search holds up, but [the SQL and graph planners score lower](results/unseen-data.md).**

{table}

![The same scores as bars, with their 95% intervals](images/results.svg)

`python -m benchmarks page` writes this page from the raw results in `benchmarks/results/`. The details are elsewhere:

- [Every suite](results/suites.md) has all systems and metrics, with the intervals, the losses and the data's authors.
- [On data that nothing was fitted on](results/unseen-data.md) shows what carries over and what does not.
- [Speed and memory](results/speed.md) times search beside faiss, hnswlib and LanceDB.
- [The time of every tool and command](results/tools.md) covers Python, stdio, HTTP and the command line.
- [Build times, load and failures](results/operations.md) also covers sizing, and what has not been run.
- [How the benchmarks work](results/methods.md) gives the commands and methods.
"""

_SUITES = """\
# Every suite

Each cell gives the score on the **held-out half**, ± half of its 95% bootstrap interval, and after the slash the score
on all cases. Sense was fitted on the other half, so only the first figure is independent of that.
`python -m benchmarks page` writes this page, and [the methods](methods.md) say how to run a suite again.
It was measured on {machines}."""


class _Headline(NamedTuple):
    suite: str
    measure: str
    sense: Estimate
    baseline_name: str
    baseline: Estimate


def overview(suites: Sequence[Results]) -> str:
    rows = [
        [line.suite, line.measure, f"{line.sense.mean:.3f}", f"{line.baseline.mean:.3f} ({line.baseline_name})"]
        for line in _headlines(suites)
    ]
    return _OVERVIEW.format(table=as_markdown(Table(["suite", "measure", "Sense", "best baseline"], rows)))


def chart(suites: Sequence[Results]) -> bytes:
    lines = _headlines(suites)
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    axes = figure.add_subplot()
    for offset, label, colour, scores in (
        (-0.19, "Sense", "#1f6feb", [line.sense for line in lines]),
        (0.19, "Best baseline", "#9aa5b1", [line.baseline for line in lines]),
    ):
        errors = [[score.mean - score.low for score in scores], [score.high - score.mean for score in scores]]
        positions = [number + offset for number in range(len(lines))]
        heights = [score.mean for score in scores]
        axes.bar(positions, heights, 0.38, yerr=errors, color=colour, ecolor="#39424e", label=label)
    axes.set_xticks(range(len(lines)), [line.suite for line in lines], rotation=35, ha="right")
    axes.set(ylim=(0, 1.02), ylabel="score on the held-out half")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return as_svg(figure)


def details(suites: Sequence[Results]) -> str:
    machines = "; ".join(dict.fromkeys(results.machine for results in suites))
    parts = [as_markdown(part) for results in suites for part in _section(results)]
    return "\n\n".join([_SUITES.format(machines=machines), *parts]) + "\n"


def means(results: Results) -> Table:
    """Over all cases, for a terminal."""
    return _table(results, lambda system, metric: f"{results.mean(system, metric):.3f}")


def _headlines(suites: Sequence[Results]) -> list[_Headline]:
    by_name = {results.suite.name: results for results in suites}
    lines = []
    for suite, (metric, measure) in _HEADLINES.items():
        scores = _held_out(by_name[suite], metric)
        sense = scores.pop(SENSE)
        lines.append(_Headline(suite, measure, sense, *max(scores.items(), key=lambda item: item[1].mean)))
    return lines


def _held_out(results: Results, metric: str) -> dict[str, Estimate]:
    """The score of each system but the controls."""
    return {
        system: held
        for (system, other), scores in results.cells.items()
        if other == metric
        and system not in _CONTROLS
        and (held := estimate(score.value for score in scores if score.held_out))
    }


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
        scores = {system: sign * held.mean for system, held in _held_out(results, metric).items()}
        best = max(scores, key=scores.__getitem__, default=SENSE)
        if SENSE in scores and (gap := round(scores[best] - scores[SENSE], 3)) > 0:
            losses.append(f"on {metric} to {best}, by {gap:.3f}")
    return [f"Sense loses {'; '.join(losses)}."] if losses else []
