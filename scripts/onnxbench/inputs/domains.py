"""The values on which an operator is defined, and on which its result can be checked."""

from __future__ import annotations

import math
import re

import ml_dtypes
import numpy as np

from onnxbench.graph.flat import COMPARISONS, FlatNode
from onnxbench.graph.folding import Evaluator
from onnxbench.graph.signature import Array, Value

Bounds = tuple[float, float]

_SUMS = ("ReduceSum", "ReduceSumSquare", "ReduceL1", "ReduceL2", "ReduceLogSum", "CumSum")
_PRODUCTS = ("ReduceProd", "CumProd")
_EQUALITIES = COMPARISONS - {"Less", "Greater"}
_DIVISIONS = ("Div", "Mod")
_QUANTIZED = re.compile("quant|qlinear|nbits", re.IGNORECASE)
_DOMAINS: dict[tuple[str, int], Bounds] = {
    **dict.fromkeys([("Log", 0), ("Log1p", 0), ("Sqrt", 0), ("Reciprocal", 0)], (0.01, 10.0)),
    **dict.fromkeys([("Acos", 0), ("Asin", 0), ("Atanh", 0)], (-0.95, 0.95)),
    **dict.fromkeys([("Div", 1), ("Mod", 1), ("Pow", 0)], (0.5, 4.0)),
    **dict.fromkeys([("Pow", 1), ("BitShift", 1)], (0.0, 3.0)),
    **dict.fromkeys([("NonMaxSuppression", 1), ("Dropout", 1)], (0.0, 1.0)),
    ("Acosh", 0): (1.05, 10.0),
    ("Tan", 0): (-1.4, 1.4),
    ("Clip", 1): (-2.0, -1.0),
    ("Clip", 2): (1.0, 2.0),
    # A sum of both signs can cancel, and then no tolerance fits it.
    **{(op, 0): (0.1, 2.0) for op in ("ReduceSum", "ReduceMean", "ReduceLogSum", "CumSum")},
    **{(op, 0): (0.8, 1.25) for op in _PRODUCTS},
}
_LARGEST_INTEGER = 1000
"""The largest integer drawn. float16 holds each up to it, and float32 the product of any two."""
_TERMS = 16
"""How many terms of a long product, or of a long sum in a narrow type, are not neutral."""


def _float_bounds(node: FlatNode, name: str) -> Bounds:
    is_quantized = bool(_QUANTIZED.search(node.op))
    if re.search("scale|var$", name, re.IGNORECASE):
        return (0.01, 0.02) if is_quantized else (0.5, 1.5)
    return (-1.0, 1.0) if node.is_layer or is_quantized else (-4.0, 4.0)


def _integer_bounds(node: FlatNode, position: int, dtype: str) -> Bounds:
    held = ml_dtypes.iinfo(dtype)  # type: ignore[no-untyped-call]
    largest = min(held.max, _LARGEST_INTEGER)
    if node.op in _DIVISIONS and position == 1:
        return 1, math.isqrt(largest)
    if (node.op, position) in _DOMAINS:
        return _DOMAINS[node.op, position]
    if held.bits <= 8 and (node.is_layer or _QUANTIZED.search(node.op)):
        # Products of bytes saturate on processors without VNNI unless one side has seven bits.
        return (-64, 63) if dtype == "int8" else (held.min, held.max)
    if node.op in _EQUALITIES or node.op in _SUMS or node.op == "ReduceLogSumExp":
        largest = 4
    elif node.op in ("Add", "Sub", "Mul", "PRelu"):
        largest = min(largest, math.isqrt(held.max))  # so that nothing overflows
    elif node.op.startswith("Cast"):
        largest = min(largest, 127)
    elif node.op in ("TopK", "ArgMax", "ArgMin"):
        largest = min(held.max, 2**23)  # with few ties, as among scores
    return max(-largest, held.min), largest


def bounds(node: FlatNode, position: int, value: Value) -> Bounds:
    """Return the lowest and the highest value for this input of a node."""
    if value.dtype == "bool":
        return 0, 1
    if value.is_integer:
        return _integer_bounds(node, position, value.dtype)
    return _DOMAINS.get((node.op, position)) or _float_bounds(node, value.name)


def is_strict(node: FlatNode, position: int, value: Value) -> bool:
    """Whether the operator is undefined on some values between 0 and 1, which other data gets."""
    return node.op == "Acosh" or (node.op in _DIVISIONS and position == 1 and value.is_integer)


def _share_of_terms(evaluator: Evaluator, node: FlatNode, drawn: Array) -> float:
    results = [] if node.op.startswith("Cum") else evaluator.shape(node.outputs[0]) or []
    return _TERMS * math.prod(results) / max(drawn.size, 1)


def made_checkable(
    evaluator: Evaluator, node: FlatNode, value: Value, drawn: Array, random: np.random.Generator
) -> Array:
    """Adjust drawn values with which the result would overflow, or be the same everywhere."""
    is_narrow = np.dtype(value.dtype).itemsize < 4
    if node.op in _PRODUCTS or (node.op in _SUMS and is_narrow):
        counted = random.random(drawn.shape) < _share_of_terms(evaluator, node, drawn)
        return np.where(counted, drawn, node.op in _PRODUCTS)
    if node.op in ("IsNaN", "IsInf"):
        odd = random.choice([np.nan, np.inf, -np.inf], drawn.shape)
        return np.where(random.random(drawn.shape) < 0.1, odd, drawn)
    if node.op in _EQUALITIES and value.is_float:
        return np.asarray(np.rint(drawn))
    return drawn
