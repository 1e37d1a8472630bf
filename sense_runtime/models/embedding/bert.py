"""Writes the ONNX graph of a BERT, RoBERTa or XLM-R encoder from its safetensors. The three are one architecture."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sense_runtime.models.embedding.checkpoint import Checkpoint, as_float32
from sense_runtime.models.embedding.graph import FUSED, GraphBuilder, Tensors


class Bert:
    def __init__(self, file: Path, config: dict[str, Any]) -> None:
        self._file, self._config = file, config
        tensors = Checkpoint(file)
        self._words = tensors.stored("embeddings.word_embeddings.weight")
        first_type = tensors["embeddings.token_type_embeddings.weight"][0]
        self._positions = tensors["embeddings.position_embeddings.weight"] + first_type
        # RoBERTa and XLM-R number their positions from after the padding token's id.
        self._padding = None if config["model_type"] == "bert" else config.get("pad_token_id", 1)
        self.max_tokens: int = len(self._positions) - (0 if self._padding is None else self._padding + 1)

    def inputs(self, ids: NDArray[np.int64], mask: NDArray[np.int64]) -> Tensors:
        positions = np.arange(ids.shape[1])
        if self._padding is not None:
            counted = ids != self._padding
            positions = counted.cumsum(axis=1) * counted + self._padding
        embeddings = as_float32(self._words[ids]) + self._positions[positions]
        return {"embeddings": embeddings, "lengths": mask.sum(axis=1, dtype=np.int32)}

    def graph(self, first_token_only: bool, int8: bool) -> bytes:
        graph = _Graph(Checkpoint(self._file), self._config, int8)
        states = graph.layer_norm("embeddings.LayerNorm", graph.embeddings)
        layers = self._config["num_hidden_layers"]
        for number in range(layers):
            states = graph.layer(f"encoder.layer.{number}", states, first_token_only and number == layers - 1)
        return graph.serialize(states)


class _Graph(GraphBuilder):
    def __init__(self, tensors: Checkpoint, config: dict[str, Any], int8: bool) -> None:
        super().__init__(tensors, int8)
        self._heads = config["num_attention_heads"]
        self._epsilon = float(config.get("layer_norm_eps", 1e-12))

    def layer(self, name: str, states: str, first_token_only: bool) -> str:
        kept = self.first_token(states) if first_token_only else states
        parts = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        bias = self.constant(np.concatenate([self.tensor(f"{part}.bias") for part in parts]))
        projected = map(self.product, (kept, states, states), (self.tensor(f"{part}.weight") for part in parts))
        attended = self.node("MultiHeadAttention", *projected, bias, self.lengths, domain=FUSED, num_heads=self._heads)
        states = self._residual(f"{name}.attention.output", attended, kept)
        widened = self.node("Gelu", self._dense(f"{name}.intermediate.dense", states))
        return self._residual(f"{name}.output", widened, states, after_gelu=True)

    def layer_norm(self, name: str, states: str) -> str:
        return self.node("LayerNormalization", states, *self._scale_and_shift(name), epsilon=self._epsilon)

    def _residual(self, name: str, states: str, skipped: str, after_gelu: bool = False) -> str:
        dense = self._dense(f"{name}.dense", states, after_gelu)
        return self.layer_norm(f"{name}.LayerNorm", self.node("Add", dense, skipped))

    def _dense(self, name: str, states: str, after_gelu: bool = False) -> str:
        product = self.product(states, self.tensor(f"{name}.weight"), after_gelu)
        return self.node("Add", product, self.weight(f"{name}.bias"))

    def _scale_and_shift(self, name: str) -> list[str]:
        """The first BERT checkpoints call them gamma and beta."""
        parts = ("gamma", "beta") if f"{name}.gamma" in self.tensors else ("weight", "bias")
        return [self.weight(f"{name}.{part}") for part in parts]
