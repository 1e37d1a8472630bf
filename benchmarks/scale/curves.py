"""Summarizes raw timings: medians, and the speed of HNSW search at a given recall."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import median

from benchmarks.scale.timing import Sample


def by_size(samples: Iterable[Sample], test: str) -> dict[int, dict[str, list[Sample]]]:
    """Then by system, with the settings of each in ascending order."""
    sizes: dict[int, dict[str, list[Sample]]] = {}
    for sample in sorted((sample for sample in samples if sample.test == test), key=lambda sample: sample.size):
        sizes.setdefault(sample.size, {}).setdefault(sample.system, []).append(sample)
    return sizes


def seconds_at(curve: Sequence[Sample], recall: float) -> float:
    """The median time at this recall: the least of any setting that reaches it, or of a point between two settings.

    Infinite if none does. Between settings, the logarithm of the time is taken to rise evenly with recall.
    """
    points = [(sample.agreement or 0.0, median(sample.values)) for sample in curve]
    between = (
        quick * (slow / quick) ** ((recall - low) / (high - low))
        for (low, quick), (high, slow) in pairwise(points)
        if low < recall <= high
    )
    return min([*between, *(seconds for reached, seconds in points if reached >= recall)], default=math.inf)
