"""CI runs this file with both major versions of `tokenizers`. The expected values come from version 0.23."""

from pathlib import Path

import numpy as np
import pytest

from sense_runtime.models.embedding.base import prepare_embedder
from sense_runtime.models.embedding.model_store import model_folder
from sense_runtime.models.embedding.tokenizer import Tokenizer
from sense_runtime.pack.embedder import EmbedderSpec

MIXED = "  Die SÄGE kostet 7,25 € 🙂 [SEP] 水泵"
LONG = " ".join(f"Seal {number} is replaced in spring." for number in range(300))


@pytest.fixture(scope="module")
def embedder():
    return prepare_embedder(EmbedderSpec(model="all-MiniLM-L6-v2"), Path())


@pytest.fixture(scope="module")
def tokenizer(embedder):
    return Tokenizer(model_folder(embedder.identity.details["files"]) / "tokenizer.json", 256)


def test_counts_have_no_padding_no_special_tokens_and_no_limit(embedder):
    assert embedder.count_tokens(["", "Prime the pump.", MIXED, LONG]) == [0, 4, 13, 2100]


def test_the_default_models_tokenizer_keeps_white_space(tokenizer):
    files = prepare_embedder(EmbedderSpec(), Path()).identity.details["files"]
    byte_level = Tokenizer(model_folder(files) / "tokenizer.json", 512)
    assert byte_level.keeps_white_space and not tokenizer.keeps_white_space
    assert byte_level.encode(["Hello world\n"]) == [[0, 31414, 232, 50118, 2]]


def test_the_input_is_framed_and_cut_to_the_window(tokenizer):
    empty, mixed, long = tokenizer.encode(["", MIXED, LONG])
    assert (empty, mixed) == (
        [101, 102],
        [101, 3280, 10878, 12849, 13473, 2102, 1021, 1010, 2423, 1574, 100, 102, 1893, 100, 102],
    )
    assert (len(long), long[-3:]) == (256, [7744, 4029, 102])


def test_vectors_are_those_that_stored_builds_hold(embedder):
    expected = [[-0.0618, 0.0801, 0.0469], [0.0378, -0.0337, 0.0334]]
    np.testing.assert_allclose(embedder.embed([MIXED, LONG])[:, :3], expected, atol=1e-4)
