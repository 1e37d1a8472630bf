"""Hugging Face's own client against a hub on loopback. It reads its settings at import, so each use is a process."""

import hashlib
import json
import os
import subprocess
import sys
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest

from sense_runtime.errors import SenseError
from sense_runtime.models.embedding import model_store
from sense_runtime.models.embedding.base import prepare_embedder
from sense_runtime.pack.embedder import EmbedderSpec
from tests.loopback import serving

OLD, NEW = "a" * 40, "b" * 40
WEIGHTS = "Constant_7_attr__value"
EMBED = """
import json, pathlib, sys
from sense_runtime import EmbedderSpec, SenseError
from sense_runtime.models.embedding.base import prepare_embedder
try:
    vectors = prepare_embedder(EmbedderSpec(**json.loads(sys.argv[1])), pathlib.Path()).embed(["pump"])
    print(json.dumps(vectors[0].tolist()))
except SenseError as error:
    print(json.dumps(str(error)))
"""


def message(*fields):
    """Protobuf, from pairs of a field's number and its value."""

    def varint(number):
        return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)

    def encoded(number, value):
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        value = value.encode() if isinstance(value, str) else value
        return varint(number << 3 | 2) + varint(len(value)) + value

    return b"".join(encoded(*field) for field in fields)


def model_files(pump, weights=WEIGHTS):
    """A model that looks each token up in a table, which its ONNX export keeps in another file."""
    location = message((1, "location"), (2, weights))
    graph = message(
        (1, message((1, "table"), (1, "input_ids"), (2, "states"), (4, "Gather"))),
        (2, "lookup"),
        (5, message((1, 2), (1, 2), (2, 1), (8, "table"), (13, location), (14, 1))),
        (11, message((1, "input_ids"), (2, message((1, message((1, 7))))))),
        (12, message((1, "states"), (2, message((1, message((1, 1))))))),
    )
    vocabulary = {"type": "WordLevel", "vocab": {"[UNK]": 0, "pump": 1}, "unk_token": "[UNK]"}
    configuration = {
        "modules.json": [{"type": "models.Transformer"}, {"type": "models.Pooling"}],
        "1_Pooling/config.json": {"pooling_mode_mean_tokens": True},
        "tokenizer.json": {"version": "1.0", "added_tokens": [], "model": vocabulary},
    }
    return {name: json.dumps(value).encode() for name, value in configuration.items()} | {
        "onnx/model.onnx": message((1, 8), (7, graph), (8, message((2, 13)))),
        "onnx/model_quantized.onnx": b"Never needed.",
        f"onnx/{weights}": np.array([[1, 1], pump], np.float32).tobytes(),
    }


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return {name: folder / name for name in files}


@pytest.fixture
def hub():
    commits = {OLD: model_files([1, 0]), NEW: model_files([0, 1])}

    def answer(request):
        path = unquote(urlsplit(request.path).path).removeprefix("/api/models").strip("/").split("/", 4)
        commit = {"main": NEW}.get(revision := "".join(path[3:4]), revision)
        if path[:2] != ["acme", "tiny"] or commit not in commits:
            request.reply(status=404)
        elif path[2] == "tree":
            entries = [{"type": "file", "path": name, "size": 1, "oid": name} for name in commits[commit]]
            request.reply(json.dumps(entries).encode())
        else:
            content = commits[commit][path[4]]
            request.reply(content, headers={"X-Repo-Commit": commit, "ETag": hashlib.sha1(content).hexdigest()})

    with serving(answer) as server:
        yield server


@pytest.fixture
def embed(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("SENSE_HOME", str(tmp_path / "home"))

    def embed(env=None, **spec):
        settings = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        settings |= {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "hf"), **(env or {})}
        command = [sys.executable, "-c", EMBED, json.dumps({"model": "acme/tiny"} | spec)]
        return json.loads(subprocess.run(command, env=settings, stdout=subprocess.PIPE, check=True).stdout)

    return embed


def test_weights_of_any_name_are_downloaded_and_then_found_offline(embed, hub, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "SENSE_HOME": str(tmp_path / "another home")}
    assert "not in Hugging Face's cache on this machine, and HF_HUB_OFFLINE is set" in embed(offline)
    assert embed() == [0, 1]
    assert not any("quantized" in request.path for request in hub.requests)
    hub.requests.clear()
    assert (embed(offline), hub.requests) == ([0, 1], [])


def test_a_pinned_revision_is_kept_apart_from_the_main_branch(embed):
    assert [embed(), embed(revision=OLD), embed()] == [[0, 1], [1, 0], [0, 1]]
    assert "'acme/tiny' at revision v9" in embed(revision="v9")


def test_the_default_model_is_asked_for_by_commit(embed, hub):
    embed(model=None)
    assert [request.path for request in hub.requests if "/tree/9b5b096411652ec1189c68fcfb90d0a82c5b" in request.path]


def test_a_stored_model_keeps_its_name_unless_its_weights_were_never_fetched(embed, tmp_path):
    files = write(tmp_path / "earlier", model_files([1, 0]))
    model_store.write_pin(model_store.store(files), "acme/tiny", "auto")
    assert embed() == [1, 0]
    del files[f"onnx/{WEIGHTS}"]
    model_store.write_pin(model_store.store(files), "acme/tiny", "auto")
    assert embed() == [0, 1]


@pytest.mark.parametrize("weights", ["model.onnx_data", "parts/" + "long" * 40])
def test_a_folder_gives_its_weights_or_is_told_which_it_lacks(tmp_path, weights):
    files = write(tmp_path / "mine", model_files([0, 1], weights))
    assert prepare_embedder(EmbedderSpec(model="mine"), tmp_path).embed(["pump"]).tolist() == [[0, 1]]
    files[f"onnx/{weights}"].unlink()
    with pytest.raises(SenseError, match=f"lacks onnx/{weights}"):
        prepare_embedder(EmbedderSpec(model="mine"), tmp_path)


def test_a_revision_is_refused_where_it_could_pin_nothing(tmp_path):
    with pytest.raises(SenseError, match="has no revisions"):
        prepare_embedder(EmbedderSpec(model=".", revision=OLD), tmp_path)
    with pytest.raises(ValueError, match="takes no revision"):
        EmbedderSpec(provider="ollama", revision=OLD)
