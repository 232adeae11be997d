"""The scale and the zero point of an output that leaves the model quantized."""

from __future__ import annotations

import math

import numpy as np

from onnxbench.contracts.reference import Grid, Meaning
from onnxbench.graph import origins, signature
from onnxbench.graph.flat import Graph
from onnxbench.graph.folding import Evaluator
from onnxbench.graph.origins import Source
from onnxbench.graph.signature import Array, Value

# Operator -> the position of its result's scale. The zero point follows it.
_SCALE_AT = {
    "QuantizeLinear": 1,
    "QLinearConcat": 0,
    **dict.fromkeys(("QLinearConv", "QLinearMatMul", "QLinearAdd", "QLinearMul"), 6),
    **dict.fromkeys(("QGemm", "QLinearWhere"), 7),
    **dict.fromkeys(("QLinearSigmoid", "QLinearSoftmax", "QLinearLeakyRelu"), 3),
    **dict.fromkeys(("QLinearAveragePool", "QLinearGlobalAveragePool", "QLinearReduceMean"), 3),
}
_MOST_BYTES_A_VALUE = 10


def _constant(evaluator: Evaluator, name: str, path: str) -> Array | None:
    """Return a constant, reading it from the file if it is too large for the graph to hold."""
    held = evaluator.value(name)
    if held is None and name in evaluator.graph.weights:
        nbytes = _MOST_BYTES_A_VALUE * math.prod(evaluator.graph.weights[name])
        held = Evaluator(Graph(signature.read(path, nbytes), path), {}, {}).value(name)
    return held


def _grid(evaluator: Evaluator, source: Source, shape: list[int | None], path: str) -> Grid | None:
    node = source.node
    if node is None or node.op not in _SCALE_AT or node.attribute("block_size"):
        return None
    scale, zero_point = (node.input(_SCALE_AT[node.op] + offset) for offset in (0, 1))
    scales = _constant(evaluator, scale, path)
    zero_points = _constant(evaluator, zero_point, path) if zero_point else np.zeros(1)
    if scales is None or zero_points is None:
        return None
    axis: int | None = 0
    if scales.size > 1:
        axis = source.axis_in_output(node.attribute("axis", 1), scales.size, shape)
        if axis is None or shape[axis] not in (None, scales.size):
            return None
    return {
        "scales": scales.astype(float).reshape(-1).tolist(),
        "zero_points": zero_points.astype(float).reshape(-1).tolist(),
        "axis": axis or 0,
    }


def of(evaluator: Evaluator, output: Value, shape: list[int | None], path: str) -> Meaning:
    """Return the `grid` of an output of the model at `path`, or nothing if it is not quantized."""
    if not output.is_integer:
        return {}
    found = origins.origins(evaluator.graph, output.name, origins.REARRANGERS - {"Cast"})
    if not any(s.op in (*_SCALE_AT, "DynamicQuantizeLinear") for s in found):
        return {}
    first, *others = (_grid(evaluator, source, shape, path) for source in found)
    return {"grid": first if all(other == first for other in others) else None}
