"""Tells a gross shift in a column from ordinary change.

Each rule asks what became of the values that the earlier build had. So rows that are only added, whatever they hold,
never make a gross shift.
"""

import numpy as np

from sense_runtime.artifacts.catalog import Column, quote
from sense_runtime.evaluation.diff.distributions import QUARTILES
from sense_runtime.evaluation.diff.model import GrossShift
from sense_runtime.evaluation.diff.samples import Samples, Values

# Ten, less the rounding of a price to its cents.
_FACTOR = 9.9
# A few values that all move alike are evidence. Where they cannot be traced one by one, it takes more.
_MIN_TRACED = 3
_MIN_UNTRACED = 10


def gross_shift(
    samples: Samples, old: Column, new: Column, values: Values | None
) -> tuple[GrossShift | None, float | None]:
    """The kind of gross shift, if there is one, and the factor of a change of scale."""
    rows_before, rows_after = samples.old.rows, samples.new.rows
    if _is_drained(rows_before - old.nulls, rows_before, rows_after - new.nulls, rows_after):
        return "null", None
    if new.is_text and new.distinct == 1 and not new.examples and old.distinct >= _MIN_TRACED and old.examples:
        return "null", None  # Every value is the same blank or dash.
    if values is None or values.kind != "number":
        return None, None
    before, after = (np.abs(side[side != 0]) for side in (values.before.to_numpy(), values.after.to_numpy()))
    if len(before) < _MIN_TRACED:
        return None, None
    if not len(after):
        was_filled = old.distinct >= _MIN_TRACED and 2 * len(before) > len(values.before)
        return "zero" if was_filled and new.distinct == 1 else None, None
    ratios = samples.matched_ratios(new).to_numpy()
    is_traced = len(ratios) >= max(_MIN_TRACED, len(before) / 2)
    factor = _factor_by_key(ratios) if is_traced else _factor_by_value(samples, new, before, after)
    return ("scale", float(f"{factor:.3g}")) if factor else (None, None)


def _is_drained(filled_before: int, rows_before: int, filled_after: int, rows_after: int) -> bool:
    """Whether the column lost all its values, or those of most rows. A sparse column's few may come and go."""
    lost, share_lost = filled_before - filled_after, filled_before / rows_before - filled_after / rows_after
    if not filled_after:
        return lost >= _MIN_UNTRACED or (lost >= _MIN_TRACED and share_lost > 0.5)
    return lost >= max(_MIN_UNTRACED, filled_before / 2) and share_lost > 0.5


def _factor_by_key(ratios: np.ndarray) -> float | None:
    """The typical factor, if half of the rows or more moved by ten or more in one direction."""
    for moved in (ratios[ratios >= _FACTOR], ratios[ratios <= 1 / _FACTOR]):
        if len(moved) >= max(_MIN_TRACED, len(ratios) / 2):
            return float(np.median(moved))
    return None


def _factor_by_value(samples: Samples, column: Column, before: np.ndarray, after: np.ndarray) -> float | None:
    """Without keys to match: the old values must be gone, and the quartiles must have moved together."""
    ratios = np.quantile(after, QUARTILES) / np.quantile(before, QUARTILES)
    power = float(10 ** np.round(np.log10(ratios[1])))
    if power == 1 or not 0 < power < np.inf:
        return None
    kept, scaled = _share_found(samples, column, 1), _share_found(samples, column, power)
    if scaled > max(kept, 0.5):
        return power
    is_far = ratios.min() >= _FACTOR or ratios.max() <= 1 / _FACTOR
    return float(ratios[1]) if is_far and kept < 0.5 and min(len(before), len(after)) >= _MIN_UNTRACED else None


def _share_found(samples: Samples, column: Column, factor: float) -> float:
    """The share of the earlier values that the later build has, once they are multiplied by the factor."""
    name = quote(column.name)
    # Single precision hides the rounding of the product.
    old = f"SELECT TRY_CAST({name}::DOUBLE * $factor AS FLOAT) FROM {samples.old_name} WHERE {name} <> 0"
    new = f"SELECT TRY_CAST({name}::DOUBLE AS FLOAT) FROM {samples.new_name}"
    query = f"SELECT (SELECT count(*) FROM ({old} INTERSECT ALL {new})) / (SELECT count(*) FROM ({old}))"
    return float(samples.database.execute(query, {"factor": factor}).fetchall()[0][0])
