"""Runs a sentence-transformers model on ONNX Runtime, from its export or its safetensors, with no PyTorch."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sense_runtime.concurrency.parallel import parallel_map, usable_cores
from sense_runtime.kernels.arrays import Vectors
from sense_runtime.models.embedding import model_files
from sense_runtime.models.embedding.model_store import cached_graph
from sense_runtime.models.embedding.sessions import cpu_session, gpu_session
from sense_runtime.models.embedding.tokenizer import Tokenizer

if TYPE_CHECKING:
    from sense_runtime.models.embedding.graph import Encoder

# Small batches of similar length waste little on padding and stay in the processor's cache.
_BATCH_TOKENS = 512
_GPU_BATCH_TOKENS = 16_384
# Fewer texts than this are not worth starting the GPU for.
_MIN_GPU_TEXTS = 64
_MAX_THREADS_PER_BATCH = 4
_MIN_BATCHES_PER_CORE = 3


class OnnxModel:
    def __init__(self, folder: Path, int8: bool, gpu: bool) -> None:
        """`folder` is in the model store. `int8` applies on the CPU, and only to a graph that Sense writes."""
        sentence_config = model_files.read_config(folder / "sentence_bert_config.json")
        self.window: int = sentence_config.get("max_seq_length") or min(
            model_files.read_config(folder / "tokenizer_config.json").get("model_max_length", 512),
            model_files.read_config(folder / "config.json").get("max_position_embeddings", 512),
        )
        self._lower_case = bool(sentence_config.get("do_lower_case"))
        self._pooling = model_files.pooling_mode(folder / model_files.POOLING_FILE)
        self._file = folder / model_files.ONNX_FILE
        self._encoder = None
        if not self._file.is_file():
            self._file = folder / model_files.WEIGHTS_FILE
            self._encoder = _encoder(self._file, model_files.read_config(folder / "config.json"))
            self.window = min(self.window, self._encoder.max_tokens)
        self._tokenizer = Tokenizer(folder / model_files.TOKENIZER_FILE, self.window)
        self.int8, self._gpu = int8 and self._encoder is not None, gpu
        # In int8 a query takes less time than several threads take to share it out.
        self._threads = 1 if self.int8 else min(usable_cores(), _MAX_THREADS_PER_BATCH)
        self._session = self._open(self._threads)

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return self._tokenizer.count(texts)

    def encode(self, texts: Sequence[str]) -> Vectors:
        tokens = self._tokenizer.encode(list(map(self._cleaned, texts)))
        longest_first = np.argsort([-len(ids) for ids in tokens], kind="stable")
        return np.concatenate(self._run_all([tokens[row] for row in longest_first]))[np.argsort(longest_first)]

    def _run_all(self, longest_first: list[list[int]]) -> list[Vectors]:
        if len(longest_first) >= _MIN_GPU_TEXTS and (gpu := self._gpu_session):
            return [self._run(gpu, batch) for batch in _batches(longest_first, _GPU_BATCH_TOKENS, padded=True)]
        batches = list(_batches(longest_first, _BATCH_TOKENS, padded=not self.int8))
        if len(batches) >= _MIN_BATCHES_PER_CORE * self._threads:
            return parallel_map(partial(self._run, self._single_thread_session), batches)
        return [self._run(self._session, batch) for batch in batches]

    def _cleaned(self, text: str) -> str:
        text = text if self._tokenizer.keeps_white_space else text.strip()
        return text.lower() if self._lower_case else text

    def _hidden_states(self, session: Any, ids: NDArray[np.int64], mask: NDArray[np.int64]) -> Vectors:
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        if self._encoder:
            feed = self._encoder.inputs(ids, mask)
        states: Vectors = session.run(None, {each.name: feed[each.name] for each in session.get_inputs()})[0]
        return states

    @cached_property
    def _single_thread_session(self) -> Any:
        """A one-thread session, so that each core can run its own batch. It is a second copy of the weights."""
        return self._session if self._threads == 1 else self._open(1)

    @cached_property
    def _gpu_session(self) -> Any:
        return gpu_session(self._graph(int8=False)) if self._gpu else None

    def _open(self, threads: int) -> Any:
        with model_files.parsing(self._file):
            return cpu_session(self._graph(self.int8), threads)

    def _graph(self, int8: bool) -> Path | bytes:
        if not self._encoder:
            return self._file
        write = partial(self._encoder.graph, self._pooling == "cls", int8)
        return cached_graph(f"{self._file.parent.name}-{'int8' if int8 else 'float32'}", write)

    def _run(self, session: Any, batch: list[list[int]]) -> Vectors:
        ids = np.zeros((len(batch), len(batch[0])), np.int64)
        mask = np.zeros_like(ids)
        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)] = tokens
            mask[row, : len(tokens)] = 1
        hidden = self._hidden_states(session, ids, mask)
        # The sum points the same way as the mean, and the vector is normalised afterwards.
        return hidden[:, 0] if self._pooling == "cls" else (mask[:, None].astype(np.float32) @ hidden)[:, 0]


def _encoder(file: Path, config: dict[str, Any]) -> "Encoder":
    from sense_runtime.models.embedding.bert import Bert
    from sense_runtime.models.embedding.modern_bert import ModernBert

    with model_files.parsing(file):
        return ModernBert(file, config) if config["model_type"] == "modernbert" else Bert(file, config)


def _batches(longest_first: list[list[int]], tokens: int, padded: bool) -> Iterator[list[list[int]]]:
    for run in [longest_first] if padded else (list(same) for _, same in groupby(longest_first, len)):
        start = 0
        while start < len(run):
            size = max(1, tokens // len(run[start]))
            yield run[start : start + size]
            start += size
