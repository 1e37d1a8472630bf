import pytest

from sense_pipelines.build.benchmarking import bench_pack, sweep_pack
from sense_pipelines.progress import LoggedProgress
from sense_runtime.errors import LimitError

QUIET = LoggedProgress(lambda line: None)


@pytest.fixture(scope="module")
def unbuilt(write_pack):
    """It has no gold cases either, so only a refusal that comes before any work can name a limit."""
    return write_pack().load()


@pytest.mark.parametrize("run", [bench_pack, sweep_pack])
def test_a_budget_past_the_limit_is_refused_before_any_work(unbuilt, monkeypatch, run):
    monkeypatch.setenv("SENSE_MAX_BUDGET_TOKENS", "50")
    with pytest.raises(LimitError, match=r"A budget of 51 tokens .* SENSE_MAX_BUDGET_TOKENS"):
        run(unbuilt, "gold", 51, QUIET)


def test_a_sweep_is_refused_before_any_work_if_any_k_is_past_the_limit(unbuilt, monkeypatch):
    monkeypatch.setenv("SENSE_MAX_HITS", "2")
    with pytest.raises(LimitError, match=r"A top-k of 3 .* SENSE_MAX_HITS"):
        sweep_pack(unbuilt, "gold", 50, QUIET, ks=(1, 3, 2))
