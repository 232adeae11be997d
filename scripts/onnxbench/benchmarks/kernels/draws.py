"""Seeded values for a node's inputs, inside the operator's domain."""

from __future__ import annotations

import math
import re
import zlib
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from onnxbench.benchmarks.kernels import named
from onnxbench.benchmarks.kernels.case import BYTES, Node, Operand

Array = NDArray[Any]

_SUMS = ("ReduceSum", "ReduceSumSquare", "ReduceL1", "ReduceL2", "ReduceLogSum", "CumSum")
_PRODUCTS = ("ReduceProd", "CumProd")
_COMPARISONS = ("Equal", "GreaterOrEqual", "LessOrEqual")
_INDEXED = ("Gather", "GatherElements", "ScatterElements")
_TERMS = 16
"""How many terms of a long product, or of a long sum in a narrow type, are not neutral."""


def numpy_type(dtype: str) -> np.dtype[Any]:
    return np.dtype(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype)


def _bounds(node: Node, index: int, operand: Operand) -> tuple[float, float]:
    if operand.bounds:
        return operand.bounds[0], operand.bounds[1]
    if node.op in _INDEXED and index == 1 and node.inputs[0]:
        axis = node.attributes.get("axis", 0)
        assert isinstance(axis, int)
        return 0, node.inputs[0].sized(0)[axis] - 1
    if re.search("scale|var$", operand.role, re.IGNORECASE):
        return (0.01, 0.02) if re.search("Quant|QLinear|NBits", node.op) else (0.5, 1.5)
    if node.op in named.BY_NAME or "int" not in operand.dtype:
        return named.domain(node.op, index)
    if BYTES[operand.dtype] > 1:
        return 0, 1
    # Products of bytes saturate on processors without VNNI unless one side keeps to seven bits.
    return (0, 255) if operand.dtype == "uint8" else (-64, 63)


def _terms(node: Node, shape: list[int], elements: int) -> int:
    """How many elements at most go into one element of the result."""
    results = 1 if node.op.startswith("Cum") else math.prod(node.outputs[0].sized(elements))
    return max(math.prod(shape) // max(results, 1), 1)


def _draw(node: Node, name: str, seed: int, elements: int) -> Array:
    operand, index = node.named_inputs()[name], node.input_names().index(name)
    shape, dtype = operand.sized(elements), numpy_type(operand.dtype)
    if operand.values is not None:
        return np.array(operand.values, dtype).reshape(shape)
    random = np.random.default_rng([seed, zlib.crc32(name.encode()), 0])
    if operand.dtype == "bool":
        return np.asarray(random.random(shape) < 0.5)
    low, high = _bounds(node, index, operand)
    drawn: Array
    if "int" in operand.dtype:
        low = max(math.ceil(low), np.iinfo(dtype).min)
        drawn = np.asarray(random.integers(low, math.floor(high), shape, dtype, endpoint=True))
    else:
        drawn = np.asarray(random.uniform(low, high, shape))
    if index == 0 and not operand.bounds:
        is_narrow = BYTES[operand.dtype] < 4
        if node.op in _PRODUCTS or (node.op in _SUMS and is_narrow):
            # Otherwise the result overflows, and nothing could be checked.
            counted = random.random(shape) < _TERMS / _terms(node, shape, elements)
            drawn = np.where(counted, drawn, node.op in _PRODUCTS)
        elif node.op in ("IsNaN", "IsInf"):
            odd = random.choice([np.nan, np.inf, -np.inf], shape)
            drawn = np.where(random.random(shape) < 0.1, odd, drawn)
    if node.op in _COMPARISONS and not operand.bounds and "float" in operand.dtype:
        drawn = np.asarray(np.rint(drawn))  # so that some are equal
    return drawn.astype(dtype)


def constants(node: Node, seed: int) -> dict[str, Array]:
    return {n: _draw(node, n, seed, 0) for n, o in node.named_inputs().items() if o.constant}


def literals(node: Node) -> dict[str, Array]:
    """The constants whose values were given, which shape inference needs."""
    given = (n for n, o in node.named_inputs().items() if o.constant and o.values is not None)
    return {name: _draw(node, name, 0, 0) for name in given}


def feeds(node: Node, seed: int, elements: int) -> dict[str, Array]:
    fed = (name for name, operand in node.named_inputs().items() if not operand.constant)
    return {name: _draw(node, name, seed, elements) for name in fed}
