"""What the encoders that are written as ONNX graphs share: their interface, and a builder of nodes."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from sense_runtime.models.embedding.checkpoint import Checkpoint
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


class GraphBuilder:
    """Each method adds to the graph, and returns the name of its result."""

    def __init__(self, tensors: Checkpoint, int8: bool) -> None:
        self.tensors, self._int8 = tensors, int8
        self._quantized: dict[str, tuple[str, str, str]] = {}
        self._inputs: list[tuple[str, type, list[str | int]]] = []
        self._nodes: list[tuple[str, tuple[str, ...], str, dict[str, Any]]] = []
        self._constants: Tensors = {}
        self.embeddings = self.input("embeddings", ["texts", "tokens", "width"])
        self.lengths = "" if int8 else self.input("lengths", ["texts"], np.int32)

    def input(self, name: str, shape: list[str | int], kind: type = np.float32) -> str:
        self._inputs.append((name, kind, shape))
        return name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        self._nodes.append((operator, inputs, name := f"value{len(self._nodes)}", attributes))
        return name

    def constant(self, value: NDArray[Any]) -> str:
        self._constants[name := f"constant{len(self._constants)}"] = value
        return name

    def tensor(self, name: str) -> NDArray[np.float32]:
        return self.tensors[name]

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
        zeros = self.node("ConstantOfShape", self.node("Shape", scales), value=np.array([zero], np.uint8))
        codes = self.node("QuantizeLinear", states, scales, zeros, axis=2, block_size=width)
        return codes, scales, self.constant(np.array(zero, np.uint8))

    def _number(self, value: float) -> str:
        return self.constant(np.array(value, np.float32))

    def first_token(self, states: str) -> str:
        return self.node("Gather", states, self.constant(np.array([0], np.int64)), axis=1)

    def serialize(self, output: str) -> bytes:
        from onnx import helper, numpy_helper  # It is slow to import, and a graph that is cached does not need it.

        def declared(name: str, kind: type, shape: list[str | int] | None) -> Any:
            return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), shape)

        def attribute(value: Any) -> Any:
            return numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value

        nodes = [
            helper.make_node(operator, inputs, [name], **{key: attribute(value) for key, value in attributes.items()})
            for operator, inputs, name, attributes in self._nodes
        ]
        constants = [numpy_helper.from_array(self._constants.pop(name), name) for name in list(self._constants)]
        inputs, outputs = [declared(*each) for each in self._inputs], [declared(output, np.float32, None)]
        graph = helper.make_graph(nodes, "encoder", inputs, outputs, constants)
        operators = [helper.make_opsetid("", 21), helper.make_opsetid(FUSED, 1)]
        return bytes(helper.make_model(graph, opset_imports=operators, ir_version=10).SerializeToString())
