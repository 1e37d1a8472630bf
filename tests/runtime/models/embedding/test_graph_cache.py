import numpy as np
import pytest

from sense_runtime.models.embedding.checkpoint import Checkpoint
from sense_runtime.models.embedding.model_store import cached_graph


def test_a_graph_is_written_once_and_again_if_its_file_is_damaged(own_home):
    own_home.mkdir()
    assert cached_graph("model", lambda: b"first") == b"first"
    assert cached_graph("model", lambda: b"second") == b"first"
    file = own_home / "cache/graphs/model"
    file.write_bytes(file.read_bytes().replace(b"first", b"fIrst"))
    assert cached_graph("model", lambda: b"third") == b"third"


def test_a_graph_that_cannot_be_cached_is_still_used(own_home):
    own_home.mkdir()
    (own_home / "cache").touch()
    assert cached_graph("model", lambda: b"graph") == b"graph"


@pytest.mark.parametrize("kind", ["bfloat16", "float16", "float32", "float64"])
def test_a_checkpoint_holds_what_the_library_saved(kind, tmp_path):
    torch, library = pytest.importorskip("torch"), pytest.importorskip("safetensors.torch")
    values = torch.tensor(np.random.default_rng(0).normal(size=(5, 3))).to(getattr(torch, kind))
    library.save_file({"bert.ids": torch.arange(3), "bert.weight": values}, file := tmp_path / "model.safetensors")
    assert np.array_equal(Checkpoint(file)["weight"], values.float().numpy())
    file.write_bytes(file.read_bytes()[:-4])
    with pytest.raises(ValueError, match="file size"):
        Checkpoint(file)["weight"]
