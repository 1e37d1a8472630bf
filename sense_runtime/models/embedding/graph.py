"""What the encoders that are written as ONNX graphs share: their interface, and a builder of nodes."""

from pathlib import Path
from typing import Any, Protocol, cast

import ml_dtypes  # noqa: F401 (it gives NumPy the bfloat16 type)
import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper
from safetensors import safe_open

from sense_runtime.models.embedding.int8 import quantize_weights

# The domain of ONNX Runtime's fused operators.
FUSED = "com.microsoft"
Tensors = dict[str, NDArray[Any]]
_GELU_MINIMUM = 0.17


class Encoder(Protocol):
    """Its graph starts after the embedding tables, which are most of the weights and so are kept once, as stored."""

    max_tokens: int

    def inputs(self, ids: NDArray[np.int64], mask: NDArray[np.int64]) -> Tensors:
        """The graph's inputs for a batch that is padded on the right."""

    def graph(self, first_token_only: bool, int8: bool) -> bytes:
        """Maps `inputs` to the last hidden states. With `first_token_only`, the last layer computes no others.

        An `int8` graph takes no padding, since rounding would magnify the tiny differences that padding makes.
        """


class Checkpoint:
    """A safetensors file, whose tensors are read when they are asked for."""

    def __init__(self, file: Path) -> None:
        self._file = cast(Any, safe_open(file, "numpy"))
        names = self._file.keys()
        # A model that was saved with a task's head has its encoder under a prefix.
        self._names = {
            name.removeprefix("bert.").removeprefix("roberta.").removeprefix("model."): name for name in names
        }

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> NDArray[Any]:
        tensor: NDArray[Any] = self._file.get_tensor(self._names[name])
        return tensor


class GraphBuilder:
    """Each method adds to the graph, and returns the name of its result."""

    def __init__(self, tensors: Checkpoint, int8: bool) -> None:
        self.tensors, self._int8 = tensors, int8
        self._quantized: dict[str, tuple[str, str, str]] = {}
        self._inputs: list[ValueInfoProto] = []
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self.embeddings = self.input("embeddings", ["texts", "tokens", "width"])
        self.lengths = "" if int8 else self.input("lengths", ["texts"], TensorProto.INT32)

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

    def product(self, states: str, weights: NDArray[np.float32], after_gelu: bool = False) -> str:
        """A linear layer without its bias. `weights` has a row for each output, as PyTorch stores them."""
        if not self._int8:
            return self.node("MatMul", states, self.constant(weights.T))
        if states not in self._quantized:
            self._quantized[states] = self._quantize(states, weights.shape[1], after_gelu)
        codes, token_scales, zero = self._quantized[states]
        integers, scales = quantize_weights(weights)
        operands = codes, self.constant(integers.T), self._number(1), self.constant(scales), zero
        return self.node("Mul", self.node("MatMulIntegerToFloat", *operands, domain=FUSED), token_scales)

    def _quantize(self, states: str, width: int, after_gelu: bool) -> tuple[str, str, str]:
        """The states as bytes, the scale of each token, and the byte that stands for zero.

        A few tokens have huge values, so one scale for a whole text would round the others away. GELU's results are
        hardly ever negative, so they give most of the bytes to the positive side.
        """
        zero = 32 if after_gelu else 128
        magnitudes = states if after_gelu else self.node("Abs", states)
        largest = self.node("ReduceMax", magnitudes, self.constant(np.array([-1], np.int64)))
        least_scale = _GELU_MINIMUM / zero if after_gelu else 1e-12
        scales = self.node("Max", self.node("Mul", largest, self._number(1 / (255 - zero))), self._number(least_scale))
        filling = numpy_helper.from_array(np.array([zero], np.uint8))
        zeros = self.node("ConstantOfShape", self.node("Shape", scales), value=filling)
        codes = self.node("QuantizeLinear", states, scales, zeros, axis=2, block_size=width)
        return codes, scales, self.constant(np.array(zero, np.uint8))

    def _number(self, value: float) -> str:
        return self.constant(np.array(value, np.float32))

    def first_token(self, states: str) -> str:
        return self.node("Gather", states, self.constant(np.array([0], np.int64)), axis=1)

    def serialize(self, output: str) -> bytes:
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "encoder", self._inputs, outputs, self._constants)
        operators = [helper.make_opsetid("", 21), helper.make_opsetid(FUSED, 1)]
        return bytes(helper.make_model(graph, opset_imports=operators, ir_version=10).SerializeToString())
