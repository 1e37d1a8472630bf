"""How far a column's distribution moved, with a summary of it before and after."""

from collections import Counter

import numpy as np
import pyarrow as pa

from sense_runtime.evaluation.diff.samples import Values
from sense_runtime.text.numbers import figure

QUARTILES = (0.25, 0.5, 0.75)
_CATEGORIES_SHOWN = 3


def shift(values: Values) -> tuple[float, tuple[str, str]]:
    if values.kind == "category":
        return _of_categories(values.before, values.after)
    before, after = np.sort(values.before.to_numpy()), np.sort(values.after.to_numpy())
    # The Kolmogorov-Smirnov distance: the widest gap between the two cumulative distributions.
    points = np.concatenate([before, after])
    below = [np.searchsorted(side, points, "right") / len(side) for side in (before, after)]
    summaries = [_quartiles(side, values.kind == "time") for side in (before, after)]
    return float(np.abs(below[0] - below[1]).max()), (summaries[0], summaries[1])


def _quartiles(ascending: np.ndarray, is_time: bool) -> str:
    found = (ascending[int(share * len(ascending))] for share in QUARTILES)
    low, median, high = (
        np.datetime_as_string(np.datetime64(int(one), "s"), "D") if is_time else figure(float(one)) for one in found
    )
    return f"median {median} (quartiles {low} and {high})"


def _of_categories(before: pa.ChunkedArray, after: pa.ChunkedArray) -> tuple[float, tuple[str, str]]:
    """The total variation distance: the share of rows that would need another value to make the two alike."""
    old, new = ({one: n / len(side) for one, n in Counter(side.to_pylist()).items()} for side in (before, after))
    if len(old) == len(before) and len(new) == len(after):  # Names, which never repeat, are no categories.
        return 0.0, ("", "")
    moved = Counter({value: abs(old.get(value, 0) - new.get(value, 0)) for value in old | new})
    shown = [value for value, _ in moved.most_common(_CATEGORIES_SHOWN)]
    summaries = [", ".join(f"'{value}' {side.get(value, 0):.0%}" for value in shown) for side in (old, new)]
    return sum(moved.values()) / 2, (summaries[0], summaries[1])
