"""What the encoders that are written as ONNX graphs share: their interface, and a builder of nodes."""

from pathlib import Path
from typing import Any, Protocol

import ml_dtypes  # noqa: F401 (it gives NumPy the bfloat16 type)
import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper
from safetensors.numpy import load_file

# The domain of ONNX Runtime's fused operators.
FUSED = "com.microsoft"
Tensors = dict[str, NDArray[Any]]


class Encoder(Protocol):
    """Its graph starts after the embedding tables, which are most of the weights and so are kept once, as stored."""

    max_tokens: int

    def inputs(self, ids: NDArray[np.int64], mask: NDArray[np.int64]) -> Tensors:
        """The graph's inputs for a batch that is padded on the right."""

    def graph(self, first_token_only: bool) -> bytes:
        """Maps `inputs` to the last hidden states. With `first_token_only`, the last layer computes no others."""


def read_tensors(file: Path) -> Tensors:
    """A model that was saved with a task's head has its encoder under a prefix, which is removed."""
    tensors = load_file(file).items()
    return {name.removeprefix("bert.").removeprefix("roberta.").removeprefix("model."): each for name, each in tensors}


class GraphBuilder:
    """Each method adds to the graph, and returns the name of its result."""

    def __init__(self, tensors: Tensors) -> None:
        self.tensors = tensors
        self._inputs: list[ValueInfoProto] = []
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self.embeddings = self.input("embeddings", ["texts", "tokens", "width"])
        self.lengths = self.input("lengths", ["texts"], TensorProto.INT32)

    def input(self, name: str, shape: list[str | int], kind: int = TensorProto.FLOAT) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        self._nodes.append(helper.make_node(operator, inputs, [name := f"value{len(self._nodes)}"], **attributes))
        return name

    def constant(self, value: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(value, name := f"constant{len(self._constants)}"))
        return name

    def tensor(self, name: str) -> NDArray[np.float32]:
        return self.tensors[name].astype(np.float32)

    def weight(self, name: str) -> str:
        return self.constant(self.tensor(name))

    def product(self, states: str, weights: NDArray[np.float32]) -> str:
        """A linear layer without its bias. `weights` has a row for each output, as PyTorch stores them."""
        return self.node("MatMul", states, self.constant(weights.T))

    def first_token(self, states: str) -> str:
        return self.node("Gather", states, self.constant(np.array([0], np.int64)), axis=1)

    def serialize(self, output: str) -> bytes:
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "encoder", self._inputs, outputs, self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        return bytes(helper.make_model(graph, opset_imports=operators, ir_version=8).SerializeToString())
