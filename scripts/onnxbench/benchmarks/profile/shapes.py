"""The size of a node's work, in words and as a number, from the shapes of its tensors."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from onnxbench.benchmarks.profile.graph import PRODUCTS

if TYPE_CHECKING:
    from onnxbench.benchmarks.profile.graph import StagedNode


def _words(dims: Sequence[int]) -> str:
    return " x ".join(map(str, dims)) or "1"


def _without_leading_ones(dims: Sequence[int]) -> list[int]:
    return list(dims[next((i for i, size in enumerate(dims) if size != 1), len(dims)) :])


def describe(
    node: StagedNode, shapes: Mapping[str, Sequence[int]], weights: set[str]
) -> tuple[str, int]:
    """A product is `M x K x N`, a convolution `FILTERS on OUTPUT`, and others a tensor's shape."""
    operator, inputs = node["operator"], [shapes.get(name) for name in node["inputs"]]
    result = shapes.get(node["outputs"][0]) if node["outputs"] else None
    if operator in PRODUCTS and operator != "Einsum" and len(inputs) > 1:
        position = 3 if operator.startswith("QLinear") and len(inputs) > 3 else 1
        first, second = inputs[0], inputs[position]
        if "Conv" in operator and second and result:
            places = [*_without_leading_ones(result[:1]), *result[2:]]
            return f"{_words(second)} on {_words(places)}", math.prod([*second, *places])
        if first and result:
            transposable = "Gemm" in operator and result[0]
            inner = math.prod(first) // result[0] if transposable else first[-1]
            dims = [*_without_leading_ones(result[:-2]), *result[-2:-1], inner, result[-1]]
            return _words(dims), math.prod(dims)
        if second:  # in a subgraph, only the weights are known
            return _words(second), math.prod(second)
    computed = [name for name in (*node["outputs"], *node["inputs"]) if name not in weights]
    known = [shapes[name] for name in computed if name in shapes]
    if result is None:
        return "", 0
    largest = max(known, key=math.prod, default=result)
    return _words(_without_leading_ones(largest)), math.prod(largest)
