import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from sense_runtime.errors import SenseError
from sense_runtime.models.embedding.base import open_embedder, prepare_embedder
from sense_runtime.models.embedding.model_store import model_folder
from sense_runtime.pack.embedder import EmbedderSpec

needs_torch = pytest.mark.skipif(not find_spec("sentence_transformers"), reason="needs the 'torch' extra")

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = [
    "How do I prime the pump?",
    "",
    "  Die SÄGE kostet 7,25 €.\n\n창고에서 밸브를 교체했다 🙂 ",
    'fn main() { println!("[SEP]"); }',
    " ".join(f"Valve {number} is greased." for number in range(35)),
    " ".join(f"Seal {number} is replaced in spring." for number in range(300)),
]


def prepare(folder=Path(), **spec):
    return prepare_embedder(EmbedderSpec(**spec), folder)


def folder_of(embedder):
    return model_folder(embedder.identity.details["files"])


@pytest.fixture(scope="module")
def onnx():
    return prepare(model=MINILM)


@pytest.fixture(scope="module")
def library():
    return prepare(model=MINILM, runtime="torch")


@pytest.fixture
def no_hub(monkeypatch):
    monkeypatch.setattr("sense_runtime.models.embedding.model_files.from_hub", lambda *_: pytest.fail("It downloaded."))


def test_an_exported_model_knows_meaning(onnx):
    car, vehicle, soup = onnx.embed_queries(["a fast car", "a quick vehicle \ud800", "onion soup"])
    assert car @ vehicle > 0.6 > 0.3 > car @ soup
    assert (onnx.identity.dimension, onnx.identity.window) == (384, 256)


def test_a_model_is_downloaded_once(onnx, no_hub):
    assert prepare(model="all-MiniLM-L6-v2").identity == onnx.identity


@needs_torch
def test_onnx_runtime_and_the_library_agree(onnx, library):
    assert not (folder_of(library) / "onnx").exists()
    assert (onnx.embed(TEXTS) * library.embed(TEXTS)).sum(axis=1).min() > 0.9999
    assert onnx.count_tokens(TEXTS) == library.count_tokens(TEXTS)


@needs_torch
def test_another_model_in_a_folder_runs_through_the_library_and_outlives_the_folder(library, tmp_path, no_hub):
    from sentence_transformers import SentenceTransformer

    folder = shutil.copytree(folder_of(library), tmp_path / "mine")
    pooling = {"word_embedding_dimension": 384, "pooling_mode_mean_tokens": False, "pooling_mode_max_tokens": True}
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
    (folder / "config_sentence_transformers.json").write_text(json.dumps({"prompts": {"query": "Find: "}}))
    expected = SentenceTransformer(str(folder), device="cpu").encode(["Find: pumps"], normalize_embeddings=True)
    identity = prepare(tmp_path, model="./mine").identity
    shutil.rmtree(folder)
    assert identity.digest != library.identity.digest
    assert str(tmp_path) not in identity.model_dump_json()
    np.testing.assert_allclose(open_embedder(identity).embed_queries(["pumps"]), expected, atol=1e-5)


def test_missing_or_changed_files_are_refused_with_no_download(onnx, tmp_path, monkeypatch, no_hub):
    original = folder_of(onnx)
    monkeypatch.setenv("SENSE_HOME", str(tmp_path))
    with pytest.raises(SenseError, match="serving never downloads"):
        open_embedder(onnx.identity)
    shutil.copytree(original, folder_of(onnx))
    assert open_embedder(onnx.identity).identity == onnx.identity
    (folder_of(onnx) / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    with pytest.raises(SenseError, match=r"embedded with .*all-MiniLM-L6-v2.* the other model"):
        open_embedder(onnx.identity)


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("onnx/model.onnx", "Cannot load the model 'mine': its model.onnx cannot be read"),
        ("tokenizer.json", "Cannot load the model 'mine': its tokenizer.json cannot be read"),
        ("modules.json", "modules.json is not"),
    ],
)
def test_a_damaged_model_folder_is_explained(onnx, tmp_path, file, message):
    shutil.copytree(folder_of(onnx), tmp_path / "mine")
    (tmp_path / "mine" / file).write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(SenseError, match=message):
        prepare(tmp_path, model="mine")


@pytest.mark.parametrize("missing", ["SessionOptions", "InferenceSession"])
def test_a_library_that_has_changed_is_not_taken_for_a_damaged_model(onnx, tmp_path, monkeypatch, missing):
    shutil.copytree(folder_of(onnx), tmp_path / "mine")
    (tmp_path / "mine/unseen.txt").write_text(missing)
    monkeypatch.delattr(f"onnxruntime.{missing}")
    with pytest.raises(AttributeError, match=missing):
        prepare(tmp_path, model="mine")


@pytest.mark.parametrize(
    ("spec", "message"), [({"model": "./gone"}, "gone, which does not exist"), ({"provider": "olama"}, "'ollama'?")]
)
def test_a_mistaken_embedder_is_named(tmp_path, spec, message):
    with pytest.raises(SenseError, match=message):
        prepare(tmp_path, **spec)
