"""Assembles an ONNX graph from a checkpoint's weights, without torch.

A graph takes one text at a time. That needs no padding or mask, and a text's vector never depends on
what was embedded beside it.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

Array = NDArray[Any]

RUNTIME = "com.microsoft"
"""The domain of ONNX Runtime's fused operators."""
LARGEST_WEIGHT = 64
"""With larger weights, sums of byte products overflow on x86 processors that lack VNNI."""


class GraphBuilder:
    """Each method that adds a node returns the name of its output."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._weights = weights
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def weight(self, name: str) -> Array:
        return self._weights[name].astype(np.float32)

    def word_vectors(self, name: str, largest: int) -> tuple[str, Array]:
        """Look up each token. The table is an input of the graph, so that it can be memory-mapped."""
        table, scales = quantised(self.weight(name), axis=1, largest=largest)
        rows = self.node("Cast", self.node("Gather", "vocabulary", "input_ids"), to=TensorProto.FLOAT)
        return self.node("Mul", rows, self.node("Gather", scales[:, None], "input_ids")), table

    def node(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        return self.node_with_outputs(1, operator, *inputs, **attributes)[0]

    def node_with_outputs(
        self, count: int, operator: str, *inputs: str | Array, **attributes: Any
    ) -> list[str]:
        names = [given if isinstance(given, str) else self.constant(given) for given in inputs]
        outputs = [f"value{len(self._nodes)}.{number}" for number in range(count)]
        self._nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs

    def constant(self, value: Array) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        return name

    def model(self, output: str) -> ModelProto:
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [
                helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"]),
                helper.make_tensor_value_info("vocabulary", TensorProto.INT8, ["words", "width"]),
            ],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, "tokens", None])],
            self._constants,
        )
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8)


def quantised(matrix: Array, axis: int, largest: int) -> tuple[Array, Array]:
    """Signed bytes up to `largest`, and one scale for each line along `axis`."""
    scales = np.maximum(np.abs(matrix).max(axis=axis, keepdims=True), 1e-12) / largest
    return np.rint(matrix / scales).astype(np.int8, order="C"), scales.ravel().astype(np.float32)
