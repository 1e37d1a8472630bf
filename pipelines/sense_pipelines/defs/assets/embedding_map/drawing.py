"""Draws the map of an index's clusters as a PNG, for Markdown in the Dagster UI."""

import io
import unicodedata
from collections.abc import Sequence

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.patches import Ellipse
from matplotlib.textpath import text_to_path
from PIL import Image

from sense_pipelines.defs.assets.embedding_map.layout import PointCloud

# Lengths are in pixels. A cell holds a cloud and, above it, a label.
_CELL = np.array([220, 185])
_CLOUD_RADII = np.array([96, 66])
_LABEL_WIDTH = 204
_LABEL_LINES = 2
_LABEL_GAP = 5
_LABEL_HEIGHT = 40
_MARGIN = 12
_DPI = 100
_POINTS_PER_INCH = 72
# Dark enough for text on white.
_COLOURS = (
    *("#1f6feb", "#d9480f", "#2b8a3e", "#c2255c", "#6741d9", "#0b7285"),
    *("#a16207", "#495057", "#ae3ec9", "#5c940d", "#c92a2a", "#1e3a8a"),
)
_RIGHT_TO_LEFT = ("R", "AL")


def map_figure(clouds: Sequence[PointCloud], labels: Sequence[str]) -> Figure:
    """Clusters are numbered from 1, in the order given."""
    centres = np.array([cloud.cell for cloud in clouds]) * _CELL
    reach = np.array([_CELL[0] / 2, _CLOUD_RADII[1] + _MARGIN])
    low, high = centres.min(axis=0) - reach, centres.max(axis=0) + reach + (0, _LABEL_HEIGHT)
    width, height = (high - low) / _DPI
    figure = Figure(figsize=(width, height), dpi=_DPI, facecolor="white")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.set_axis_off()
    font = FontProperties(family="DejaVu Sans", size=10, weight="bold")
    dot = float(np.clip(200 / np.sqrt(sum(len(cloud.points) for cloud in clouds)), 4, 9))
    for number, (cloud, label, centre) in enumerate(zip(clouds, labels, centres, strict=True)):
        colour, radii = _COLOURS[number % len(_COLOURS)], cloud.radius * _CLOUD_RADII
        axes.add_patch(Ellipse(centre, *(2 * radii), color=colour, alpha=0.08, linewidth=0))
        x, y = (centre + cloud.points * (_CLOUD_RADII - dot)).T
        axes.plot(x, y, "o", color=colour, markersize=dot, markeredgewidth=0, alpha=0.55)
        caption, top = _caption(number + 1, label, font), centre[1] + radii[1] + _LABEL_GAP
        axes.text(centre[0], top, caption, font=font, color=colour, ha="center", va="bottom", parse_math=False)
    return figure


def map_png(clouds: Sequence[PointCloud], labels: Sequence[str]) -> bytes:
    drawn, out = io.BytesIO(), io.BytesIO()
    with matplotlib.style.context("default"):  # A user's matplotlibrc could send the labels through TeX.
        map_figure(clouds, labels).savefig(drawn, format="png", pil_kwargs={"compress_level": 0})
    # With a palette it takes less room in the event log.
    Image.open(drawn).convert("RGB").quantize().save(out, "png")
    return out.getvalue()


def _caption(number: int, label: str, font: FontProperties) -> str:
    """The number, and those of the label's words that the font can write and that fit the cell."""
    glyphs = get_font(findfont(font))

    def fits(line: str) -> bool:
        points = text_to_path.get_text_width_height_descent(f"{line},", font, ismath=False)[0]
        return points * _DPI / _POINTS_PER_INCH <= _LABEL_WIDTH

    def can_write(letter: str) -> bool:
        return bool(glyphs.get_char_index(ord(letter))) and unicodedata.bidirectional(letter) not in _RIGHT_TO_LEFT

    lines, comma = [f"{number}."], ""
    for word in (word for word in label.split(", ") if word and all(map(can_write, word))):
        if fits(longer := f"{lines[-1]}{comma} {word}"):
            lines[-1], comma = longer, ","
        elif len(lines) < _LABEL_LINES and fits(word):
            lines[-1:], comma = [lines[-1] + comma, word], ","
    return "\n".join(lines) if comma else f"{number}. (see the table)"
