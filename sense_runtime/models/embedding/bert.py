"""Writes the ONNX graph of a BERT, RoBERTa or XLM-R encoder from its safetensors. The three are one architecture."""

from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 (it gives NumPy the bfloat16 type)
import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from sense_runtime.models.embedding import model_files

_FUSED = "com.microsoft"


class Bert:
    """The graph starts after the embedding tables, which are most of the weights and so are kept once, as stored."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / model_files.WEIGHTS_FILE
        self._config = model_files.read_config(folder / "config.json")
        with model_files.parsing(self._file):
            tensors = self._tensors()
            self._words = tensors["embeddings.word_embeddings.weight"]
            first_type = tensors["embeddings.token_type_embeddings.weight"][0].astype(np.float32)
            self._positions = tensors["embeddings.position_embeddings.weight"].astype(np.float32) + first_type
        # RoBERTa and XLM-R number their positions from after the padding token's id.
        self._padding = None if self._config["model_type"] == "bert" else self._config.get("pad_token_id", 1)
        self.max_tokens: int = len(self._positions) - (0 if self._padding is None else self._padding + 1)

    def inputs(self, ids: NDArray[np.int64], mask: NDArray[np.int64]) -> dict[str, NDArray[Any]]:
        positions = np.arange(ids.shape[1])
        if self._padding is not None:
            counted = ids != self._padding
            positions = counted.cumsum(axis=1) * counted + self._padding
        embeddings = self._words[ids].astype(np.float32) + self._positions[positions]
        return {"embeddings": embeddings, "lengths": mask.sum(axis=1, dtype=np.int32)}

    def graph(self, first_token_only: bool) -> bytes:
        """Maps `inputs` to the last hidden states. With `first_token_only`, the last layer computes no others."""
        with model_files.parsing(self._file):
            graph = _Graph(self._tensors(), self._config)
            states = graph.layer_norm("embeddings.LayerNorm", "embeddings")
            layers = self._config["num_hidden_layers"]
            for number in range(layers):
                states = graph.layer(f"encoder.layer.{number}", states, first_token_only and number == layers - 1)
        return graph.serialize(states)

    def _tensors(self) -> dict[str, NDArray[Any]]:
        # A model that was saved with a task's head has its encoder under a prefix.
        return {
            name.removeprefix("bert.").removeprefix("roberta."): each for name, each in load_file(self._file).items()
        }


class _Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self, tensors: dict[str, NDArray[Any]], config: dict[str, Any]) -> None:
        self._tensors = tensors
        self._heads = config["num_attention_heads"]
        self._epsilon = float(config.get("layer_norm_eps", 1e-12))
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def layer(self, name: str, states: str, first_token_only: bool) -> str:
        kept = self._node("Gather", states, self._constant(np.array([0])), axis=1) if first_token_only else states
        parts = {
            f"{name}.attention.self.{part}": x for part, x in (("query", kept), ("key", states), ("value", states))
        }
        bias = self._constant(np.concatenate([self._tensor(f"{part}.bias") for part in parts]))
        projected = [self._product(part, source) for part, source in parts.items()]
        attended = self._node("MultiHeadAttention", *projected, bias, "lengths", domain=_FUSED, num_heads=self._heads)
        states = self._residual(f"{name}.attention.output", attended, kept)
        dense = f"{name}.intermediate.dense"
        widened = self._node("BiasGelu", self._product(dense, states), self._weight(f"{dense}.bias"), domain=_FUSED)
        return self._residual(f"{name}.output", widened, states)

    def layer_norm(self, name: str, states: str) -> str:
        return self._node("LayerNormalization", states, *self._scale_and_shift(name), epsilon=self._epsilon)

    def serialize(self, output: str) -> bytes:
        inputs = [
            helper.make_tensor_value_info("embeddings", TensorProto.FLOAT, ["texts", "tokens", "width"]),
            helper.make_tensor_value_info("lengths", TensorProto.INT32, ["texts"]),
        ]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "encoder", inputs, outputs, self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        return bytes(helper.make_model(graph, opset_imports=operators, ir_version=8).SerializeToString())

    def _residual(self, name: str, states: str, skipped: str) -> str:
        """LayerNorm(dense(states) + skipped)."""
        product, bias = self._product(f"{name}.dense", states), self._weight(f"{name}.dense.bias")
        norm = self._scale_and_shift(f"{name}.LayerNorm")
        return self._node("SkipLayerNormalization", product, skipped, *norm, bias, domain=_FUSED, epsilon=self._epsilon)

    def _product(self, name: str, states: str) -> str:
        return self._node("MatMul", states, self._constant(self._tensor(f"{name}.weight").T))

    def _scale_and_shift(self, name: str) -> list[str]:
        """The first BERT checkpoints call them gamma and beta."""
        parts = ("gamma", "beta") if f"{name}.gamma" in self._tensors else ("weight", "bias")
        return [self._weight(f"{name}.{part}") for part in parts]

    def _tensor(self, name: str) -> NDArray[np.float32]:
        return self._tensors[name].astype(np.float32)

    def _weight(self, name: str) -> str:
        return self._constant(self._tensor(name))

    def _constant(self, value: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(value, name := f"constant{len(self._constants)}"))
        return name

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        self._nodes.append(helper.make_node(operator, inputs, [name := f"value{len(self._nodes)}"], **attributes))
        return name
