"""The reports' charts, as SVG."""

import io
from collections.abc import Mapping, Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sense_runtime.evaluation.summary import Estimate
from sense_runtime.evaluation.systems import SENSE

_OURS = "#1f6feb"
_THEIRS = "#9aa5b1"


def bar_panels(panels: Mapping[str, Mapping[str, Estimate]], per_row: int = 3) -> bytes:
    """A panel for each measure, with a bar and its interval for each system."""
    columns = min(per_row, len(panels))
    rows = -(-len(panels) // columns)
    height = rows * (0.9 + 0.3 * max(map(len, panels.values())))
    figure = Figure(figsize=(3.3 * columns, height), layout="constrained")
    for number, (title, estimates) in enumerate(panels.items(), 1):
        _bars(figure.add_subplot(rows, columns, number), title, estimates)
    return as_svg(figure)


def _bars(axes: Axes, title: str, estimates: Mapping[str, Estimate]) -> None:
    values = list(estimates.values())
    errors = np.abs([[value.mean - value.low for value in values], [value.high - value.mean for value in values]])
    colours = [_OURS if system.startswith(SENSE) else _THEIRS for system in estimates]
    bars = axes.barh(list(estimates), [value.mean for value in values], xerr=errors, color=colours, ecolor="#39424e")
    largest = max(value.high for value in values)
    places = 2 if largest <= 10 else 0
    axes.bar_label(bars, [f"{value.mean:,.{places}f}" for value in values], padding=3, fontsize=9)
    axes.set_xlim(0, 1.25 * max(largest, 1))
    axes.invert_yaxis()
    axes.set_title(title, loc="left", fontsize=10, fontweight="bold", parse_math=False)
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def heat_maps(grids: Mapping[str, Sequence[Sequence[float]]], sizes: Sequence[int], ks: Sequence[int]) -> bytes:
    """A grid for each system, with a row for each chunk size and a column for each top-k, all on one scale."""
    figure = Figure(figsize=(2 * len(grids), 1.3 + 0.35 * len(sizes)), layout="constrained")
    for number, (system, grid) in enumerate(grids.items(), 1):
        axes = figure.add_subplot(1, len(grids), number)
        axes.pcolormesh(np.array(grid), cmap="Blues", vmin=0, vmax=1, edgecolors="white")
        for (row, column), value in np.ndenumerate(np.array(grid)):
            colour = "white" if value > 0.6 else "black"
            axes.text(column + 0.5, row + 0.5, f"{value:.2f}", ha="center", va="center", color=colour, fontsize=8)
        axes.set_xticks(np.arange(len(ks)) + 0.5, map(str, ks))
        axes.set_yticks(np.arange(len(sizes)) + 0.5, map(str, sizes))
        axes.set(xlabel="top-k", ylabel="chunk tokens" if number == 1 else "")
        axes.invert_yaxis()
        axes.set_title(system, loc="left", fontsize=10, fontweight="bold")
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    return as_svg(figure)


def as_svg(figure: Figure) -> bytes:
    """With no date and fixed ids, so that the same results give the same file."""
    out = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "sense", "svg.fonttype": "none"}):
        figure.savefig(out, format="svg", metadata={"Date": None, "Creator": None})
    return out.getvalue()
