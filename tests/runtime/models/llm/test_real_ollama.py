"""Against a real Ollama with tiny models. This tests the protocols, not the quality of an answer."""

import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import httpx2
import numpy as np
import pytest
from click.testing import CliRunner
from huggingface_hub import snapshot_download
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from sense_runtime.cli import main
from sense_runtime.errors import SenseError
from sense_runtime.hashing import hash_file
from sense_runtime.models.embedding.base import prepare_embedder
from sense_runtime.models.llm.client import Llm
from sense_runtime.pack.embedder import EmbedderSpec

MODELS = {"chat": "HuggingFaceTB/SmolLM2-135M-Instruct", "embed": "sentence-transformers/all-MiniLM-L6-v2"}


def import_model(url, name, repository):
    """Through the API, since `ollama create` flattens folders, and takes the pooling's config.json for the model's."""
    folder = Path(snapshot_download(repository, allow_patterns=["*.json", "*.txt", "model.safetensors"]))
    files = {}
    for file in (file for file in folder.rglob("*") if file.is_file()):
        digest = files[file.relative_to(folder).as_posix()] = f"sha256:{hash_file(file)}"
        httpx2.post(f"{url}/api/blobs/{digest}", content=file.read_bytes(), timeout=300).raise_for_status()
    # A second thread would spin whenever the first had to wait for a core.
    model = {"model": name, "files": files, "parameters": {"num_thread": 1}, "stream": False}
    made = httpx2.post(f"{url}/api/create", json=model, timeout=300)
    assert made.is_success, made.text


@pytest.fixture(scope="session")
def ollama(tmp_path_factory):
    """The address of a server of the tests' own, with the models imported from their safetensors."""
    if not (program := shutil.which("ollama")):
        pytest.skip("ollama is not on PATH; conda-forge has it")
    home = tmp_path_factory.mktemp("ollama")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{free.getsockname()[1]}"
    own = {"HOME": str(home), "OLLAMA_MODELS": str(home / "models"), "OLLAMA_HOST": url, "OLLAMA_NO_CLOUD": "1"}
    with (home / "log").open("wb") as log:
        server = subprocess.Popen([program, "serve"], env=os.environ | own, stdout=log, stderr=log)
    try:
        patiently = retry(
            retry=retry_if_exception_type(httpx2.TransportError), stop=stop_after_delay(60), wait=wait_fixed(0.1)
        )
        patiently(httpx2.get)(url)
        for name, repository in MODELS.items():
            import_model(url, name, repository)
        yield url
    finally:
        server.terminate()
        server.wait()
        shutil.rmtree(home, ignore_errors=True)


@pytest.fixture(scope="module")
def pack(write_pack):
    pack = write_pack(
        {"docs/hours.txt": "The shop opens at nine."}, sources={"d": {"type": "documents", "path": "docs"}}
    )
    pack.release()
    return pack


@pytest.mark.parametrize("path", ["", "/v1"])
def test_the_answer_cites_its_evidence(ollama, pack, path):
    flags = ["--answer", "--json", "--llm-url", ollama + path, "--llm-model", "chat"]
    result = CliRunner().invoke(main, ["ask", pack.name, "When does the shop open?", *flags])
    assert result.exit_code == 0, result.output
    data = json.loads(result.stdout)
    assert data["answer"]
    assert [cited["location"].partition(":")[0] for cited in data["answer_citations"]] == ["hours.txt"]


@pytest.mark.parametrize("path", ["", "/v1"])
def test_a_model_that_is_not_there_is_named(ollama, path):
    with pytest.raises(SenseError, match=r"'absent'.* answered 404.*not found"):
        Llm(ollama + path, "absent").complete("Be brief.", "Hello", {"type": "object"})


@pytest.mark.parametrize(("provider", "path"), [("ollama", ""), ("openai", "/v1")])
def test_served_vectors_are_those_of_the_same_model_run_locally(ollama, tmp_path, provider, path):
    texts = ["The shop opens at nine.", "A volcano erupted."]
    served = prepare_embedder(EmbedderSpec(provider=provider, model="embed", baseUrl=ollama + path), tmp_path)
    local = prepare_embedder(EmbedderSpec(model=MODELS["embed"]), tmp_path)
    assert np.sum(served.embed_queries(texts) * local.embed_queries(texts), axis=1) == pytest.approx([1, 1], abs=0.01)
