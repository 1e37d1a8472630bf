import pytest

from benchmarks.metrics.ranking import distinct, ndcg_at, precision_at, recall_at


def test_a_document_stands_at_the_rank_of_its_best_passage():
    assert distinct("babca") == ["b", "a", "c"]


def test_ranking_metrics():
    ranked, relevant = list("xayb"), set("abc")
    assert [recall_at(k, ranked, relevant) for k in (1, 2, 5)] == [0, 1 / 3, 2 / 3]
    assert [precision_at(k, ranked, relevant) for k in (2, 10)] == [0.5, 0.2]
    assert ndcg_at(10, ranked, relevant) == pytest.approx((0.6309 + 0.4307) / (1 + 0.6309 + 0.5), abs=1e-4)


@pytest.mark.parametrize("metric", [recall_at, precision_at, ndcg_at])
def test_an_oracle_scores_1_and_an_empty_list_0(metric):
    assert (metric(2, ["a", "b"], {"a", "b"}), metric(2, [], {"a", "b"})) == (1, 0)
