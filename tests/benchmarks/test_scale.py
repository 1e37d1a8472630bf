import math

import pytest

from benchmarks.scale import names, report, runner
from benchmarks.scale.curves import seconds_at
from benchmarks.scale.timing import Sample, interleaved
from sense_runtime.evaluation.report import Table


def curve(system, points):
    return [Sample(names.INDEXED_TOP, 100, system, [seconds] * 3, recall) for recall, seconds in points]


@pytest.mark.parametrize(("recall", "seconds"), [(0.5, 1), (0.9, 1), (0.94, 2), (0.98, 4), (0.99, math.inf)])
def test_the_time_at_a_recall_lies_between_the_settings_around_it(recall, seconds):
    assert seconds_at(curve("any", [(0.9, 1), (0.98, 4)]), recall) == pytest.approx(seconds)


def test_a_walk_is_held_against_the_best_of_the_peers_graphs():
    samples = [*curve(names.SENSE, [(1, 0.001)]), *curve("slow", [(1, 0.009)]), *curve("quick", [(0.96, 0.002)])]
    (table,) = (part for part in report.parts(samples) if isinstance(part, Table))
    found = [(row[2], row[4], row[6]) for row in table.rows]
    assert found == [("0.95", "quick", "2.00"), ("0.99", "slow", "9.00"), ("0.999", "slow", "9.00")]


def test_systems_take_turns_and_each_result_stays_with_its_case():
    order = []
    systems = {name: lambda case, name=name: order.append(name) or name + case for name in "ab"}
    seconds, results = interleaved(systems, "vwxyz", 2)
    assert "".join(order) == "ab" + "aabbaabbab"
    assert results == {name: [name + case for case in "vwxyz"] for name in "ab"}
    assert all(min(times) > 0 for times in seconds.values())


def test_a_part_measured_again_replaces_every_system_of_its_own_test_and_size(tmp_path):
    other = Sample(names.INDEXED_TOP, 200, "kept", [1.0])
    runner.save([*curve("gone", [(1, 1)]), other], tmp_path)
    runner.save(renewed := curve("new", [(0.5, 2)]), tmp_path)
    assert runner.load(tmp_path)[0] == [other, *renewed]
