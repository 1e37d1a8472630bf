import math

import pytest

from sense_runtime.evaluation.diff.model import BuildDiff, MetricDiff
from sense_runtime.evaluation.diff.text import sections


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        (183, 18_300.0, "183 to 18,300 (+9,900.0%)"),
        (1_000 / 3, 2_000 / 3, "333.33 to 666.67 (+100.0%)"),
        (1e7 / 3, 2e7 / 3, "3,333,333.33 to 6,666,666.67 (+100.0%)"),
        (1 / 3, 0.5, "0.3333 to 0.5000 (+50.0%)"),
        (1_000 / 3, 1_000.01 / 3, "333.33 to 333.34 (+0.0%)"),
        (1_000 / 3, 1_000.001 / 3, "333.333 to 333.334 (+0.0%)"),
        (2e12, 3e12, "2,000,000,000,000 to 3,000,000,000,000 (+50.0%)"),
        (0, math.inf, "0 to inf"),
        (None, 2 / 3, "no value to 0.6667"),
    ],
)
def test_a_total_has_as_many_digits_as_a_reader_needs(before, after, said):
    diff = BuildDiff("shop", "old", "new", metrics=(MetricDiff("takings", "changed", before, after, False),))
    assert sections(diff) == {"Metrics": [f"takings went from {said}."]}
