"""Writes the ONNX graph of a BERT, RoBERTa or XLM-R encoder from its safetensors. The three are one architecture."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sense_runtime.models.embedding.graph import FUSED, GraphBuilder, Tensors, read_tensors


class Bert:
    def __init__(self, file: Path, config: dict[str, Any]) -> None:
        self._file, self._config = file, config
        tensors = read_tensors(file)
        self._words = tensors["embeddings.word_embeddings.weight"]
        first_type = tensors["embeddings.token_type_embeddings.weight"][0].astype(np.float32)
        self._positions = tensors["embeddings.position_embeddings.weight"].astype(np.float32) + first_type
        # RoBERTa and XLM-R number their positions from after the padding token's id.
        self._padding = None if config["model_type"] == "bert" else config.get("pad_token_id", 1)
        self.max_tokens: int = len(self._positions) - (0 if self._padding is None else self._padding + 1)

    def inputs(self, ids: NDArray[np.int64], mask: NDArray[np.int64]) -> Tensors:
        positions = np.arange(ids.shape[1])
        if self._padding is not None:
            counted = ids != self._padding
            positions = counted.cumsum(axis=1) * counted + self._padding
        embeddings = self._words[ids].astype(np.float32) + self._positions[positions]
        return {"embeddings": embeddings, "lengths": mask.sum(axis=1, dtype=np.int32)}

    def graph(self, first_token_only: bool) -> bytes:
        graph = _Graph(read_tensors(self._file), self._config)
        states = graph.layer_norm("embeddings.LayerNorm", graph.embeddings)
        layers = self._config["num_hidden_layers"]
        for number in range(layers):
            states = graph.layer(f"encoder.layer.{number}", states, first_token_only and number == layers - 1)
        return graph.serialize(states)


class _Graph(GraphBuilder):
    def __init__(self, tensors: Tensors, config: dict[str, Any]) -> None:
        super().__init__(tensors)
        self._heads = config["num_attention_heads"]
        self._epsilon = float(config.get("layer_norm_eps", 1e-12))

    def layer(self, name: str, states: str, first_token_only: bool) -> str:
        kept = self.first_token(states) if first_token_only else states
        parts = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        bias = self.constant(np.concatenate([self.tensor(f"{part}.bias") for part in parts]))
        projected = map(self._dense, parts, (kept, states, states))
        attended = self.node("MultiHeadAttention", *projected, bias, self.lengths, domain=FUSED, num_heads=self._heads)
        states = self._residual(f"{name}.attention.output", attended, kept)
        dense = f"{name}.intermediate.dense"
        widened = self.node("BiasGelu", self._dense(dense, states), self.weight(f"{dense}.bias"), domain=FUSED)
        return self._residual(f"{name}.output", widened, states)

    def layer_norm(self, name: str, states: str) -> str:
        return self.node("LayerNormalization", states, *self._scale_and_shift(name), epsilon=self._epsilon)

    def _residual(self, name: str, states: str, skipped: str) -> str:
        """LayerNorm(dense(states) + skipped)."""
        product, bias = self._dense(f"{name}.dense", states), self.weight(f"{name}.dense.bias")
        norm = self._scale_and_shift(f"{name}.LayerNorm")
        return self.node("SkipLayerNormalization", product, skipped, *norm, bias, domain=FUSED, epsilon=self._epsilon)

    def _dense(self, name: str, states: str) -> str:
        return self.product(states, self.tensor(f"{name}.weight"))

    def _scale_and_shift(self, name: str) -> list[str]:
        """The first BERT checkpoints call them gamma and beta."""
        parts = ("gamma", "beta") if f"{name}.gamma" in self.tensors else ("weight", "bias")
        return [self.weight(f"{name}.{part}") for part in parts]
