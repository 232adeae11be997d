"""Compute the small values of a graph, such as lengths and limits, without running the model."""

from __future__ import annotations

import bisect
import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import onnx

from onnxbench.graph import shapes
from onnxbench.graph.flat import COMPARISONS, HAND_OVER, MERGERS, MOVERS, FlatNode, Graph
from onnxbench.graph.shapes import FedShapes, Shapes
from onnxbench.graph.signature import Array, Value

_FOLDED = (MOVERS | MERGERS | COMPARISONS) - {"Pad", "DequantizeLinear"} | {
    *("Add", "Sub", "Mul", "Div", "Mod", "Neg", "Abs", "Min", "Max", "Clip", "Relu", "Not", "And"),
    *("Or", "Floor", "Ceil", "Round", "ReduceMax", "ReduceMin", "ReduceSum", "ReduceProd"),
    *("CumSum", "Range", "ConstantOfShape", "Sum", "Pow", "Sqrt", "Reciprocal"),
}
_MOST_ELEMENTS = 2**22
_MOST_DEPTH = 200


def _elements(node: FlatNode, given: list[Array]) -> float:
    """Return an upper bound on the number of values that a node makes."""
    if node.op == "Range":
        return float(abs((given[1].item() - given[0].item()) / given[2].item()))
    if node.op in ("Expand", "Tile", "ConstantOfShape"):
        return float(math.prod(given[-1].tolist()) * (given[0].size if node.op == "Tile" else 1))
    return 0


class Evaluator:
    """Evaluates a graph for inputs of the shapes `fed`. `known` has the settled inputs' values."""

    def __init__(self, graph: Graph, fed: FedShapes, known: dict[str, Array]) -> None:
        self.graph, self.fed, self.known = graph, fed, known
        self.opsets = {entry.domain: entry.version for entry in graph.model.opset_import}

    @cached_property
    def shapes(self) -> Shapes:
        return shapes.infer(self.graph, self.fed)

    def size(self, name: str, axis: int) -> int | None:
        return shapes.size_at(self.fed if name in self.fed else self.shapes, name, axis)

    def shape(self, name: str) -> list[int] | None:
        shape = self.fed[name] if name in self.fed else self.shapes.get(name, [None])
        sizes = [size for size in shape if isinstance(size, int)]
        return sizes if len(sizes) == len(shape) else None

    def value(self, name: str, assumed: dict[str, Array] | None = None) -> Array | None:
        """Compute a value, or return None if it depends on data or on too costly an operator."""
        try:
            with np.errstate(all="ignore"):
                return self._fold(name, {**self.known, **(assumed or {})}, 0)
        except Exception:  # onnx's evaluator has no common error for operands that do not fit
            return None

    def _fold(self, name: str, held: dict[str, Array], depth: int) -> Array:
        if name not in held and name in self.graph.constants:
            held[name] = onnx.numpy_helper.to_array(self.graph.constants[name])
        elif name not in held and depth < _MOST_DEPTH:
            node = self.graph.producers[name]
            held.update(zip(node.outputs, self._run(node, held, depth + 1), strict=False))
        return held[name]

    def _run(self, node: FlatNode, held: dict[str, Array], depth: int) -> list[Array]:
        from onnx.reference import ReferenceEvaluator

        if node.op == "Shape":
            shape = self.shape(node.input(0))
            whole = self._fold(node.input(0), held, depth).shape if shape is None else shape
            return [np.array(whole, np.int64)[node.attribute("start", 0) : node.attribute("end")]]
        if node.op not in _FOLDED or node.op == HAND_OVER or node.domain:
            return []
        given = {name: self._fold(name, held, depth) for name in node.inputs if name}
        if _elements(node, [given[name] for name in node.inputs if name]) > _MOST_ELEMENTS:
            return []
        evaluator = ReferenceEvaluator(node.proto, opsets=self.opsets)
        return [np.asarray(result) for result in evaluator.run(None, given)]

    def given(self, name: str, source: Value, number: float) -> Array | None:
        """Compute a value as it would be if the input `source` were filled with `number`."""
        filled = np.full(self.fed[source.name], number).astype(source.dtype)
        return self.value(name, {source.name: filled})

    def solve(self, name: str, target: float, source: Value, likely: Iterable[int]) -> int | None:
        """Find the number in `source` that brings a value to `target`, trying `likely` first."""

        def result(number: int) -> float:
            value = self.given(name, source, number)
            return float(value.max()) if value is not None and value.size else math.nan

        for number in (*likely, int(target), 1, 0):
            if result(number) == target:
                return number
        if math.isnan(result(1)):
            return None
        number = bisect.bisect_left(range(_MOST_ELEMENTS), target, key=result)
        return number if result(number) == target else None


def precompute_pads(graph: Graph) -> None:
    """Fold a Pad's amounts, which torch computes with a dozen nodes that defeat shape inference."""
    evaluator = Evaluator(graph, {}, {})
    for name in (node.input(1) for node in graph.nodes if node.op == "Pad"):
        if name in graph.producers and name not in graph.constants and not graph.sources[name]:
            value, producer = evaluator.value(name), graph.producers[name]
            if value is not None and producer.outputs == [name]:
                tensor = onnx.numpy_helper.from_array(value)
                producer.proto.CopyFrom(onnx.helper.make_node("Constant", [], [name], value=tensor))
                graph.constants[name] = tensor
