"""Models that come as safetensors alone, run on ONNX Runtime and held to the sentence-transformers library."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from sense_runtime.errors import SenseError
from sense_runtime.models.embedding import local, model_files, onnx
from sense_runtime.models.embedding.base import open_embedder
from sense_runtime.models.embedding.int8 import quantize_weights
from sense_runtime.models.embedding.pins import PINS, Pin
from tests.runtime.models.embedding.test_local import TEXTS, folder_of, needs_torch, prepare

ENGLISH = "ibm-granite/granite-embedding-30m-english"
WITHOUT_TORCH = """
import pathlib, sys
sys.modules.update(torch=None, transformers=None, sentence_transformers=None)
from sense_runtime import EmbedderSpec
from sense_runtime.models.embedding.base import prepare_embedder
embedder = prepare_embedder(EmbedderSpec(model=sys.argv[1]), pathlib.Path())
car, vehicle, soup = embedder.embed(["a fast car", "a quick vehicle", "onion soup"])
assert car @ vehicle > car @ soup + 0.1
"""


def library_vectors(folder, window):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(str(folder), device="cpu").float()
    model.max_seq_length = window
    return model.encode(TEXTS, batch_size=1, normalize_embeddings=True)


@pytest.fixture(scope="module")
def english():
    return prepare(model=ENGLISH)


def test_a_model_with_no_export_needs_no_pytorch(english):
    assert not (folder_of(english) / "onnx").exists()
    subprocess.run([sys.executable, "-c", WITHOUT_TORCH, ENGLISH], check=True)


@needs_torch
@pytest.mark.parametrize("model", [name for name, pin in PINS.items() if not pin.export])
def test_a_pinned_model_gives_the_vectors_of_the_library(model):
    exact, rounded = (open_embedder(prepare(model=model, precision=each).identity) for each in ("float32", "auto"))
    expected = library_vectors(folder_of(exact), exact.identity.window)
    np.testing.assert_allclose(exact.embed(TEXTS), expected, atol=1e-5)
    cosines = (rounded.embed(TEXTS) * expected).sum(axis=1)
    assert 0.99 < cosines.min() < 0.9999
    assert rounded.identity.digest != exact.identity.digest


def test_an_int8_vector_does_not_depend_on_the_other_texts(english):
    texts = [*TEXTS, "a pump", "a valve", "two pumps"]
    np.testing.assert_array_equal(english.embed(texts), np.concatenate([english.embed([text]) for text in texts]))


@pytest.mark.parametrize("width", [1, 7, 64])
def test_int8_weights_cannot_overflow_sixteen_bits_in_pairs(width):
    weights = np.random.default_rng(0).normal(1, 1, (500, width)).astype(np.float32)
    weights[0] = 0
    integers, scales = quantize_weights(weights)
    wide = np.pad(integers.astype(int), [(0, 0), (0, width % 2)])
    assert abs(255 * (wide[:, ::2] + wide[:, 1::2])).max() < 2**15
    assert (abs(integers * scales[:, None] - weights) <= abs(weights).max(axis=1, keepdims=True) / 126).all()


def test_int8_is_refused_for_an_export():
    with pytest.raises(SenseError, match="cannot run in int8"):
        prepare(model="all-MiniLM-L6-v2", precision="int8")


@pytest.mark.parametrize(("device", "starts", "used"), [(None, True, True), ("cpu", True, False), (None, False, False)])
def test_a_build_embeds_its_passages_on_a_gpu_in_floats(english, monkeypatch, device, starts, used):
    """A session on the CPU stands in for the GPU's."""
    monkeypatch.setattr(local, "has_gpu_provider", lambda: True)
    monkeypatch.setattr(local, "_load", local._load.__wrapped__)
    monkeypatch.setattr(onnx, "gpu_session", lambda graph: onnx.cpu_session(graph, 1) if starts else None)
    texts = [f"Pump {number} leaks{'!' * (number % 3)}" for number in range(64)]
    expected = prepare(model=ENGLISH, precision="float32", device="cpu") if used else english
    embedder = prepare(model=ENGLISH, device=device)
    assert embedder.identity == english.identity
    np.testing.assert_allclose(embedder.embed(texts), expected.embed(texts), atol=1e-5)


@needs_torch
def test_bert_with_mean_pooling_gives_the_vectors_of_the_library(tmp_path):
    shutil.copytree(folder_of(prepare(model="all-MiniLM-L6-v2", runtime="torch")), tmp_path / "mine")
    embedder = prepare(tmp_path, model="./mine", runtime="onnx")
    np.testing.assert_allclose(embedder.embed(TEXTS), library_vectors(tmp_path / "mine", 256), atol=1e-5)


@needs_torch
def test_modern_bert_with_mean_pooling_and_gelu_gives_the_vectors_of_the_library(english, tmp_path):
    from transformers import ModernBertConfig, ModernBertModel

    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 3, "num_attention_heads": 2}
    settings = {"global_attn_every_n_layers": 2, "local_attention": 8, "global_rope_theta": 9e3, "local_rope_theta": 50}
    config = sizes | settings | {"hidden_activation": "gelu", "initializer_range": 0.3}
    folder = shutil.copytree(folder_of(english), tmp_path / "mine")
    ModernBertModel(ModernBertConfig(**config)).save_pretrained(folder)
    (folder / "config.json").write_text(json.dumps(config | {"model_type": "modernbert"}))
    (folder / "1_Pooling/config.json").write_text('{"word_embedding_dimension": 32, "pooling_mode_mean_tokens": true}')
    embedder = prepare(tmp_path, model="./mine", runtime="onnx")
    np.testing.assert_allclose(embedder.embed(TEXTS), library_vectors(folder, 512), atol=1e-4)


@pytest.mark.parametrize(
    "change", [{"hidden_act": "relu"}, {"position_embedding_type": "relative_key"}, {"model_type": "mpnet"}]
)
def test_another_architecture_is_not_run_as_bert(english, tmp_path, change):
    config = shutil.copytree(folder_of(english), tmp_path / "mine") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(SenseError, match="cannot run on ONNX Runtime"):
        prepare(tmp_path, model="./mine", runtime="onnx")


def test_damaged_weights_are_explained(english, tmp_path):
    shutil.copytree(folder_of(english), tmp_path / "mine")
    (tmp_path / "mine/model.safetensors").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(SenseError, match=r"its model\.safetensors cannot be read"):
        prepare(tmp_path, model="./mine")


def test_a_download_with_another_checksum_is_refused(english, monkeypatch):
    monkeypatch.setitem(PINS, ENGLISH, Pin(PINS[ENGLISH].revision, {"model.safetensors": "0" * 64}))
    with pytest.raises(SenseError, match="does not have the SHA-256"):
        model_files.from_hub(ENGLISH, None, "auto")
