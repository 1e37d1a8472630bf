"""Runs any model through the sentence-transformers library, on any device. Needs the `torch` extra."""

import threading
from collections.abc import Sequence
from pathlib import Path

from sentence_transformers import SentenceTransformer

from sense_runtime.errors import SenseError
from sense_runtime.kernels.arrays import Vectors


class TorchModel:
    int8 = False

    def __init__(self, folder: Path, device: str | None) -> None:
        try:
            self._model = SentenceTransformer(str(folder), device=device, local_files_only=True)
            if self._model.device.type == "cpu":  # Most processors emulate half precision, several times slower.
                self._model.float()
        except (AssertionError, OSError, RuntimeError, ValueError) as error:
            where = f" on the device '{device}'" if device else ""
            raise SenseError(f"sentence-transformers cannot load the model{where}: {error}") from None
        self.window: int = self._model.max_seq_length
        # The tokenizer changes its own settings on each call, so calls must not overlap.
        self._lock = threading.Lock()

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        with self._lock:
            encoded = self._model.tokenizer(list(texts), add_special_tokens=False, truncation=False, verbose=False)
        return [len(ids) for ids in encoded["input_ids"]]

    def encode(self, texts: Sequence[str]) -> Vectors:
        with self._lock:
            # The texts carry their prefix already, so the model's default prompt is switched off.
            vectors: Vectors = self._model.encode(list(texts), prompt="", show_progress_bar=False)
        return vectors
