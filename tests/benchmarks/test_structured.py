from statistics import fmean

import pytest

from benchmarks.datasets import metaqa
from benchmarks.metrics.evidence import MAX_FACTS, spread_evenly, target_of
from benchmarks.suites import table_text
from benchmarks.suites.graph import f1, hit_at_1
from benchmarks.suites.mixed import spreads


def test_only_the_first_answer_can_hit():
    assert [hit_at_1(answers, {"a"}) for answers in (["a", "b"], ["b", "a"], [])] == [1, 0, 0]


def test_f1_is_the_harmonic_mean_of_precision_and_recall():
    assert f1(["a", "x"], ["a", "b", "c", "d"]) == pytest.approx(1 / 3)
    assert f1([], ["a"]) == 0


def test_the_spread_compares_whole_settings_and_not_each_case_at_its_best():
    by_case = spreads({"worst": [0, 0, 1], "middle": [0.5, 1, 0], "best": [1, 1, 0.5]})
    assert by_case == [1, 1, -0.5]
    assert fmean(by_case) == pytest.approx(2.5 / 3 - 1 / 3)


def test_a_sample_reaches_the_end_and_never_repeats():
    assert spread_evenly(range(19), 10) == [0, 1, 3, 5, 7, 9, 11, 13, 15, 17]
    assert spread_evenly(range(3), 10) == [0, 1, 2]


def test_answers_with_no_value_or_too_many_have_no_target():
    assert target_of("q", [(None, "")]) is None
    assert target_of("q", list(range(MAX_FACTS + 1))) is None
    assert target_of("q", [(0, "a")] * 100).facts == (0, "a")


def test_a_subgraph_follows_people_and_stops_at_hubs():
    wanted = [("A", "directed_by", "Ann"), ("A", "has_genre", "Drama"), ("B", "directed_by", "Ann")]
    graph = [*wanted, ("B", "release_year", "1990"), ("C", "has_genre", "Drama")]
    assert metaqa.around(graph, [metaqa.Question("id", "q", 2, "A", ())]) == wanted


def test_hyperlinks_stay_out_of_a_table():
    table = {"header": [["Site", []]], "data": [[["Bend , IN", ["/wiki/South_Bend"]]]]}
    assert table_text.as_csv(table) == 'Site\n"Bend , IN"\n'
