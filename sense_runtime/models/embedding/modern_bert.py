"""Writes the ONNX graph of a ModernBERT encoder (Warner et al. 2024) from its safetensors."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sense_runtime.models.embedding.checkpoint import Checkpoint, as_float32
from sense_runtime.models.embedding.graph import FUSED, GraphBuilder, Tensors

# Attention takes memory by the square of the length: 200 MB at this one, and 50 GB at the longest that models allow.
_MAX_TOKENS = 2048
_OUT_OF_REACH = np.float32(-1e9)


class ModernBert:
    def __init__(self, file: Path, config: dict[str, Any]) -> None:
        self._file, self._config = file, config
        self._words = Checkpoint(file).stored("embeddings.tok_embeddings.weight")
        self._reach = config["local_attention"] // 2
        self.max_tokens = _MAX_TOKENS

    def inputs(self, ids: NDArray[np.int64], mask: NDArray[np.int64]) -> Tensors:
        positions = np.arange(ids.shape[1])
        return {
            "embeddings": as_float32(self._words[ids]),
            "lengths": mask.sum(axis=1, dtype=np.int32),
            "local_bias": (abs(positions - positions[:, None]) > self._reach)[None, None] * _OUT_OF_REACH,
        }

    def graph(self, first_token_only: bool, int8: bool) -> bytes:
        graph = _Graph(Checkpoint(self._file), self._config, int8)
        states = graph.layer_norm("embeddings.norm", graph.embeddings)
        layers = self._config["num_hidden_layers"]
        for number in range(layers):
            states = graph.node("Add", states, graph.attention(number, states))
            states = graph.first_token(states) if first_token_only and number == layers - 1 else states
            states = graph.node("Add", states, graph.feed_forward(number, states))
        return graph.serialize(graph.layer_norm("final_norm", states))


class _Graph(GraphBuilder):
    def __init__(self, tensors: Checkpoint, config: dict[str, Any], int8: bool) -> None:
        super().__init__(tensors, int8)
        self._config, self._heads = config, config["num_attention_heads"]
        self._epsilon = float(config.get("norm_eps", 1e-5))
        self._local_bias = self.input("local_bias", [1, 1, "tokens", "tokens"])
        self._rotations = {kind: self._rotation(config[f"{kind}_rope_theta"]) for kind in ("global", "local")}

    def layer_norm(self, name: str, states: str) -> str:
        return self.node("LayerNormalization", states, self.weight(f"{name}.weight"), epsilon=self._epsilon)

    def attention(self, number: int, states: str) -> str:
        """Most layers attend only to nearby tokens. The first takes the embeddings, which are normalized already."""
        name, is_local = f"layers.{number}.attn", number % self._config["global_attn_every_n_layers"]
        states = self.layer_norm(f"{name}_norm", states) if number else states
        query, key, value = (self.product(states, part) for part in np.split(self.tensor(f"{name}.Wqkv.weight"), 3))
        rotation = self._rotations["local" if is_local else "global"]
        query, key = (self.node("RotaryEmbedding", part, *rotation, domain=FUSED) for part in (query, key))
        masks = self.lengths, self._local_bias if is_local else ""
        attended = self.node("MultiHeadAttention", query, key, value, "", *masks, domain=FUSED, num_heads=self._heads)
        return self.product(attended, self.tensor(f"{name}.Wo.weight"))

    def feed_forward(self, number: int, states: str) -> str:
        """A gated linear unit."""
        name = f"layers.{number}.mlp"
        states = self.layer_norm(f"{name}_norm", states)
        signal, gate = (self.product(states, part) for part in np.split(self.tensor(f"{name}.Wi.weight"), 2))
        if self._config["hidden_activation"] == "silu":  # QuickGelu is x * sigmoid(alpha * x).
            signal = self.node("QuickGelu", signal, domain=FUSED, alpha=1.0)
        else:
            signal = self.node("Gelu", signal)
        return self.product(self.node("Mul", signal, gate), self.tensor(f"{name}.Wo.weight"))

    def _rotation(self, theta: float) -> list[str]:
        """The first position, and the cosines and sines of the rotary position embedding."""
        width = self._config["hidden_size"] // self._heads
        angles = np.outer(np.arange(_MAX_TOKENS), theta ** -(np.arange(0, width, 2) / width))
        tables = np.zeros(1, np.int64), np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)
        return list(map(self.constant, tables))
