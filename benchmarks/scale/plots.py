"""The scale benchmark's plots."""

from collections.abc import Sequence
from statistics import median

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from benchmarks.scale import names
from benchmarks.scale.curves import by_size, seconds_at
from benchmarks.scale.timing import Sample
from sense_runtime.evaluation.charts import as_svg

_RECALL = 0.95
_MIN_RECALL = 0.85
_COLOURS = {
    names.SENSE: "#1f6feb",
    names.SIGNS: "#0aa5c0",
    names.PRIVATE: "#1f6feb",
    names.HNSWLIB: "#d9822b",
    "faiss HNSW": "#8f4e0e",
    "faiss RaBitQ": "#8250df",
    "faiss PQ FastScan": "#1a7f37",
}
_GREY = "#6b7683"


def plots(samples: Sequence[Sample]) -> dict[str, bytes]:
    """By file name."""
    return {"scale-recall.svg": as_svg(_against_recall(samples)), "scale-size.svg": as_svg(_against_size(samples))}


def _against_recall(samples: Sequence[Sample]) -> Figure:
    sizes = list(by_size(samples, names.INDEXED_TOP).items())
    figure = Figure(figsize=(3.6 * max(len(sizes), 1), 3.3), layout="constrained")
    for number, (size, systems) in enumerate(sizes, 1):
        axes = figure.add_subplot(1, len(sizes), number)
        families: dict[str, list[Sample]] = {}
        for system, curve in systems.items():
            if system != names.AS_BUILT:
                families.setdefault(_family(system), []).extend(curve)
        for family, members in families.items():
            points = [
                (s.agreement, 1 / median(s.values)) for s in members if s.agreement and s.agreement >= _MIN_RECALL
            ]
            best = [
                point for point in points if not any(other[0] >= point[0] and other[1] > point[1] for other in points)
            ]
            if best:
                _line(axes, family, sorted(best))
        _finish(axes, f"Top-10 of {size:,} passages", "recall@10", "queries a second")
    return figure


def _against_size(samples: Sequence[Sample]) -> Figure:
    figure = Figure(figsize=(10.8, 3.6), layout="constrained")
    panels = {"Top-10": (names.EXACT_TOP, names.INDEXED_TOP), "Cone": (names.EXACT_CONE, names.INDEXED_CONE)}
    every = figure.subplots(1, 3)
    for axes, (title, (exact, indexed)) in zip(every, panels.items(), strict=False):
        for system, points in _by_system(samples, exact).items():
            _line(axes, system, [(size, 1000 * median(curve[0].values)) for size, curve in points], ", exact")
        points = _by_system(samples, indexed).get(names.SENSE, [])
        if times := [(size, 1000 * seconds_at(curve, _RECALL)) for size, curve in points]:
            _line(axes, names.SENSE, times, f" at {_RECALL}", dashed=True)
        _finish(axes, title, "passages", "milliseconds")
    for system, points in _by_system(samples, names.MEMORY).items():
        _line(every[2], system, [(size, curve[0].values[0] / 1e6) for size, curve in points])
    _finish(every[2], "Memory", "passages", "MB")
    for axes in every:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(FuncFormatter(_plain))
    return figure


def _family(system: str) -> str:
    kinds = {"RaBitQ": "faiss RaBitQ", "x4fs": "faiss PQ FastScan", "HNSW": "faiss HNSW", names.HNSWLIB: names.HNSWLIB}
    return next((family for part, family in kinds.items() if part in system), system)


def _by_system(samples: Sequence[Sample], test: str) -> dict[str, list[tuple[int, list[Sample]]]]:
    systems: dict[str, list[tuple[int, list[Sample]]]] = {}
    for size, found in by_size(samples, test).items():
        for system, curve in found.items():
            systems.setdefault(system, []).append((size, curve))
    return systems


def _line(
    axes: Axes, system: str, points: Sequence[tuple[float, float]], note: str = "", *, dashed: bool = False
) -> None:
    colour = _COLOURS.get(system, _GREY)
    axes.plot(*zip(*points, strict=True), "--o" if dashed else "-o", markersize=3, color=colour, label=system + note)


def _finish(axes: Axes, title: str, x_label: str, y_label: str) -> None:
    axes.set(xlabel=x_label, ylabel=y_label, yscale="log")
    axes.yaxis.set_major_formatter(FuncFormatter(_plain))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
    axes.grid(color="#e4e8ec", which="both", linewidth=0.5)
    axes.spines[["top", "right"]].set_visible(False)
    if axes.lines:
        axes.legend(fontsize=7, frameon=False)


def _plain(value: float, position: object) -> str:
    return f"{value:,.0f}" if value >= 1 else f"{value:g}"
