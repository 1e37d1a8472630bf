"""Writes numbers for people to read."""

import math
from collections.abc import Sequence
from decimal import Decimal

_MAX_DECIMALS = 8


def figure(value: float, decimals: int | None = None) -> str:
    """A number for reading, grouped in thousands."""
    decimals = decimals_for([value]) if decimals is None else decimals
    if isinstance(value, int) and not decimals:
        return f"{value:,}"
    return f"{value:,.{decimals}f}" if not value or 10**-decimals <= abs(value) < 1e15 else f"{value:.4g}"


def decimals_for(column: Sequence[float]) -> int:
    """As many as show every value as it is, unless some were computed and go on and on."""
    fractions = [Decimal(f"{value:.14g}").as_tuple() for value in column if math.isfinite(value) and value % 1]
    needed = max([0, *(-int(one.exponent) for one in fractions)])
    if needed <= 2 or (needed <= _MAX_DECIMALS and all(len(one.digits) <= 12 for one in fractions)):
        return needed
    return 2 if min(map(abs, column)) >= 10 else 4


def distinct_figures(first: float, second: float) -> tuple[str, str]:
    """Two numbers with the same decimals, and with enough of them to show any difference."""
    decimals = decimals_for([first, second])
    while first != second and decimals < 15 and figure(first, decimals) == figure(second, decimals):
        decimals += 1
    return figure(first, decimals), figure(second, decimals)
