import numpy as np
import pytest

from sense_pipelines.progress import LoggedProgress
from sense_pipelines.steps.embeddings.cache import EmbeddingCache
from sense_runtime.models.embedding.base import prepare_embedder
from sense_runtime.pack.embedder import EmbedderSpec


@pytest.fixture
def embedded(tmp_path, monkeypatch):
    """How many of the texts had to be embedded. Their vectors must be the embedder's own."""
    monkeypatch.setenv("SENSE_HOME", str(tmp_path))

    def embedded(texts, **spec):
        embedder = prepare_embedder(EmbedderSpec(provider="hash", **spec), tmp_path)
        vectors, count = EmbeddingCache(embedder).embed(texts, LoggedProgress(print))
        np.testing.assert_array_equal(vectors, embedder.embed(texts))
        return count

    return embedded


def test_a_text_is_embedded_once_for_each_model(embedded):
    many = [f"valve {number}" for number in range(600)]
    assert embedded([*many, "valve 7"]) == 600
    assert embedded(["pump", *many[::-1], "pump"]) == 1
    assert embedded(["pump"], queryPrefix="q: ") == 1
    assert embedded([]) == 0


@pytest.mark.parametrize("damage", [lambda data: data[:100], lambda data: data[:-700] + bytes(100) + data[-600:]])
def test_a_damaged_cache_heals(embedded, tmp_path, damage):
    texts = [f"valve {number}" for number in range(20)]
    embedded(texts)
    (file,) = tmp_path.rglob("*.arrow")
    file.write_bytes(damage(file.read_bytes()))
    # The name decides the order in which files are read, and so which copy of a vector is found.
    file.rename(file.with_name("0.arrow"))
    assert embedded(texts) > 0
    assert embedded(texts) == 0
