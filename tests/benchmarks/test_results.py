import pytest

from benchmarks.harness import Score, Suite
from benchmarks.results import Results

SUITE = Suite("s", "", "", lambda run: [], {("sense", "recall"): 0.5, ("sense", "tokens"): 100}, frozenset({"tokens"}))


@pytest.mark.parametrize(
    ("measured", "faults"),
    [
        ({"recall": 0.5, "tokens": 100}, []),
        ({"recall": 0.9, "tokens": 10}, []),
        ({"recall": 0.4, "tokens": 10}, ["s: recall of sense is 0.4, under its floor of 0.5."]),
        ({"recall": 0.9, "tokens": 101}, ["s: tokens of sense is 101.0, over its ceiling of 100."]),
        ({"recall": 0.9}, ["s: tokens of sense was not measured."]),
    ],
)
def test_a_floor_is_a_ceiling_where_lower_is_better(measured, faults):
    scores = [Score("1", True, "sense", metric, value) for metric, value in measured.items()]
    assert Results(SUITE, scores, [], "").under_floors() == faults
