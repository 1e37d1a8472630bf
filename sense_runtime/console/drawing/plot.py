"""Draws the projected passages, and over them a trail, cones and hits, in the coordinates of the map's SVG."""

import cmath
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sense_runtime.artifacts.stores import Stores
from sense_runtime.kernels.arrays import Mask
from sense_runtime.navigation.positions import cluster_id, resolve_position
from sense_runtime.navigation.projection import Points, projection_of
from sense_runtime.retrieval.ingested import current_corpus
from sense_runtime.state.model import Anchor, Position

# Half the width and the height that the points fill. The template's viewBox is a little larger.
_HALF = 540 + 370j
_DENSITY_RADIUS = 70
_DENSITY_SAMPLE = 300
_LABEL_TERMS = 2
_MIN_MOUTH = 50
_MAX_MOUTH = 130


@dataclass(frozen=True)
class Cloud:
    label: str
    short_label: str
    size: int
    id: str
    dots: str
    centre: complex


class Plot:
    def __init__(self, stores: Stores) -> None:
        self.corpus, self._stores, self._projection = current_corpus(stores), stores, projection_of(stores)
        self._points = _scaled(self._projection.points)
        self._anchors: dict[Anchor, complex] = {}

    def __len__(self) -> int:
        return len(self._points)

    def index(self) -> list[list[float]]:
        """Each dot's place and row, from which the script finds what the pointer is over."""
        return [
            [round(p.real, 1), round(p.imag, 1), row]
            for p, row in zip(self._points.tolist(), self._projection.rows.tolist(), strict=True)
        ]

    def clouds(self) -> list[Cloud]:
        clouds, numbers = [], self._projection.membership
        for number, cluster in enumerate(self._projection.clusters):
            points = self._points[numbers == number]
            centre = _densest(points) if len(points) else self.of_row(cluster.samples[0])
            short, name = ", ".join(cluster.label.split(", ")[:_LABEL_TERMS]), cluster_id(self.corpus, cluster.samples)
            clouds.append(Cloud(cluster.label, short, cluster.size, name, dots(points), centre))
        return clouds

    def of_row(self, row: int) -> complex:
        return complex(_scaled(np.array(self._projection.place_row(self.corpus, row))))

    def of_position(self, position: Position) -> complex:
        """The origin is the map's middle, and a move of half the way is drawn as half the way."""
        return sum((one.weight * self._of_anchor(one.model_copy(update={"weight": 1.0})) for one in position), 0j)

    def of_members(self, members: Mask) -> Points:
        return self._points[members[self._projection.rows]]

    def _of_anchor(self, anchor: Anchor) -> complex:
        if anchor not in self._anchors:
            found = resolve_position(self.corpus, self._stores.embedder, (anchor,))
            place = self._projection.place(found.vector) if found.vector.any() else 0j
            self._anchors[anchor] = self.of_row(found.rows[0]) if found.rows else complex(_scaled(np.array(place)))
        return self._anchors[anchor]


def dots(points: Iterable[complex]) -> str:
    """An SVG path of lines of no length, which round caps turn into dots that keep their size under zoom."""
    return "".join(f"M{point.real:.1f} {point.imag:.1f}h0" for point in points)


def line(points: Sequence[complex]) -> str:
    return "M" + "L".join(f"{point.real:.1f} {point.imag:.1f}" for point in points) if len(points) > 1 else ""


def beam(apex: complex, members: Points) -> str:
    """A cone from the apex to where its members are thickest. It shows a direction, as no angle survives projection."""
    if not len(members):
        return ""
    aim = _densest(members)
    near = np.abs(members - aim)
    radius = max(_MIN_MOUTH, 1.2 * float(np.quantile(near[near <= _MAX_MOUTH], 0.8)))
    if abs(aim - apex) <= radius:
        return f"M{aim.real - radius:.1f} {aim.imag:.1f}a{radius:.1f} {radius:.1f} 0 1 0 0 -.1Z"
    turn = math.acos(radius / abs(aim - apex))
    first, second = (aim + cmath.rect(radius, cmath.phase(apex - aim) + side * turn) for side in (1, -1))
    return f"{line([apex, first])}A{radius:.1f} {radius:.1f} 0 1 1 {second.real:.1f} {second.imag:.1f}Z"


def _densest(points: Points) -> complex:
    sample = points[:: len(points) // _DENSITY_SAMPLE + 1]
    closeness = np.exp(-((np.abs(sample[:, None] - sample) / _DENSITY_RADIUS) ** 2))
    weights = closeness[closeness.sum(axis=1).argmax()]
    return complex(sample @ weights / weights.sum())


def _scaled(points: Points) -> Points:
    scaled: Points = _HALF.real * points.real + 1j * _HALF.imag * points.imag
    return scaled
