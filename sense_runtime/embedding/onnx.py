"""Runs a sentence-transformers model's ONNX export, with no PyTorch."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from sense_runtime.embedding.base import Vectors
from sense_runtime.embedding.model_files import ONNX_FILE, POOLING_FILE, TOKENIZER_FILE, pooling_of, read_config

# Small batches of like length waste little on padding and stay in the processor's cache.
_BATCH_TOKENS = 1024


class OnnxModel:
    def __init__(self, folder: Path) -> None:
        sentence_config = read_config(folder / "sentence_bert_config.json")
        self.window: int = sentence_config.get("max_seq_length") or min(
            read_config(folder / "tokenizer_config.json").get("model_max_length", 512),
            read_config(folder / "config.json").get("max_position_embeddings", 512),
        )
        self._lower_case = bool(sentence_config.get("do_lower_case"))
        self._pooling = pooling_of(folder / POOLING_FILE)
        # The file's own padding and truncation are left from training, and differ from what the library uses.
        self._counter = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        self._counter.no_padding()
        self._counter.no_truncation()
        self._tokenizer = Tokenizer.from_str(self._counter.to_str())
        self._tokenizer.enable_truncation(self.window)

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # Spinning threads would take the cores from the search that follows each query.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(folder / ONNX_FILE, options, providers=["CPUExecutionProvider"])
        self._inputs = [declared.name for declared in self._session.get_inputs()]

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return [len(encoding.ids) for encoding in self._counter.encode_batch(list(texts), add_special_tokens=False)]

    def encode(self, texts: Sequence[str]) -> Vectors:
        cleaned = [text.strip().lower() if self._lower_case else text.strip() for text in texts]
        tokens = [encoding.ids for encoding in self._tokenizer.encode_batch(cleaned)]
        longest_first = np.argsort([-len(ids) for ids in tokens], kind="stable")
        vectors = np.concatenate([self._run(batch) for batch in _batches([tokens[row] for row in longest_first])])
        return vectors[np.argsort(longest_first)]

    def _run(self, batch: list[list[int]]) -> Vectors:
        ids = np.zeros((len(batch), len(batch[0])), np.int64)
        mask = np.zeros_like(ids)
        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)] = tokens
            mask[row, : len(tokens)] = 1
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        hidden = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
        # The sum points the same way as the mean, and the vector is normalised afterwards.
        pooled: Vectors = hidden[:, 0] if self._pooling == "cls" else (mask[:, None].astype(np.float32) @ hidden)[:, 0]
        return pooled


def _batches(longest_first: list[list[int]]) -> Iterator[list[list[int]]]:
    start = 0
    while start < len(longest_first):
        size = max(1, _BATCH_TOKENS // len(longest_first[start]))
        yield longest_first[start : start + size]
        start += size
