import json
import math

import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks import __main__ as commands
from benchmarks.fitting.likelihood import Decision, maximize
from sense_runtime.retrieval.linear_model import Choice, load_weights
from sense_runtime.retrieval.multihop import weights as hop
from sense_runtime.retrieval.table_text import weights as row


@pytest.mark.parametrize(
    ("file", "loaded"),
    [
        (hop.WEIGHTS_FILE, {"first_hop": hop.FIRST_HOP, "next_hop": hop.NEXT_HOP}),
        (row.WEIGHTS_FILE, {"row": row.ROW, "need": row.NEED, "passage": row.PASSAGE}),
    ],
)
def test_a_weights_file_holds_exactly_the_documented_features(file, loaded):
    assert json.loads(file.read_bytes()) == loaded


def test_fit_writes_the_log_odds_of_its_examples_where_search_reads_them(tmp_path, monkeypatch):
    choice = Choice(np.arange(2), {"marked": np.array([1.0, 0.0])}, [])
    three_to_one = [Decision(choice, np.array([True, False]), 300), Decision(choice, np.array([False, True]), 100)]
    fitter = (lambda run: {"hop": maximize(three_to_one, {"marked": 0.0})}, file := tmp_path / "weights.json")
    monkeypatch.setitem(commands._FITTERS, "chains", fitter)
    assert CliRunner().invoke(commands.main, ["fit", "chains"]).exit_code == 0
    assert load_weights(file, hop=["marked", "new"]) == [{"marked": round(math.log(3), 2), "new": 0}]
