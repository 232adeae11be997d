"""How much a call moves and computes: what GB/s, GFLOP/s and the floor are made from."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from onnxbench.benchmarks.kernels.case import Node
from onnxbench.contracts.reference import InputsSummary

_PICKS = ("Gather", "GatherElements", "GatherND", "Slice")
_MATMULS = ("MatMul", "MatMulInteger", "QLinearMatMul", "MatMulNBits", "FusedMatMul")
_MATMULS_FUSED = ("MatMulIntegerToFloat", "DynamicQuantizeMatMul")
_GEMMS = ("Gemm", "FusedGemm", "QGemm")
_CONV_WEIGHTS = {"Conv": 1, "FusedConv": 1, "ConvInteger": 1, "QLinearConv": 3}


class Work(InputsSummary, total=False):
    """What each record keeps of a case's inputs, and of what a call does with them."""

    moved_bytes: int
    flop: int
    product: list[int]
    """The fields of `work.Product`, or none."""


class Product(NamedTuple):
    """`batch` products of a `rows` x `inner` matrix with an `inner` x `columns` one."""

    batch: int
    rows: int
    inner: int
    columns: int

    @property
    def flop(self) -> int:
        """Count a multiplication and an addition for each term. A bias is not counted."""
        return 2 * math.prod(self)


def moved_bytes(node: Node, elements: int, output_bytes: int) -> int:
    """Count each input and output once. For a Gather, count only the selected elements."""
    read = [operand.nbytes(elements) for operand in node.named_inputs().values()]
    if node.op in _PICKS:
        read[0] = min(read[0], output_bytes)
    steering = (o.values is not None for o in node.named_inputs().values())
    return sum(n for n, steers in zip(read, steering, strict=True) if not steers) + output_bytes


def _matmul(node: Node, inputs: list[list[int]], output: Sequence[int]) -> Product:
    first, second = inputs[0], inputs[3 if node.op == "QLinearMatMul" else 1]
    inner = first[-2] if node.attributes.get("transA") and len(first) > 1 else first[-1]
    columns = output[-1] if len(second) > 1 else 1
    all_rows = math.prod(output) // columns
    if len(second) < 3 or node.op == "MatMulNBits":
        return Product(1, all_rows, inner, columns)
    rows = output[-2] if len(first) > 1 else 1
    return Product(all_rows // rows, rows, inner, columns)


def _einsum(equation: str, inputs: list[list[int]]) -> Product | None:
    """Return the product of an Einsum with two operands, an explicit result and no ellipsis."""
    terms, arrow, result = equation.replace(" ", "").partition("->")
    if len(inputs) != 2 or not arrow or "." in equation:
        return None
    left, right = terms.split(",")
    sizes: dict[str, int] = {}
    for letter, size in zip(left + right, inputs[0] + inputs[1], strict=True):
        sizes[letter] = max(size, sizes.get(letter, 1))
    first, second, kept = set(left), set(right), set(result)
    groups = (first & second & kept, first - second, first & second - kept, second - first)
    if not groups[2] or (first ^ second) - kept:
        return None
    return Product(*(math.prod(sizes[letter] for letter in group) for group in groups))


def product(node: Node, output: Sequence[int]) -> Product | None:
    """Return the matrix products that do a node's arithmetic, or None if it has none."""
    inputs = [operand.sized(0) if operand else [] for operand in node.inputs]
    groups = node.attributes.get("group", 1)
    if not math.prod(output) or not isinstance(groups, int):
        return None
    if node.op in (*_MATMULS, *_MATMULS_FUSED):
        return _matmul(node, inputs, output)
    if node.op in _GEMMS:
        return Product(1, output[0], math.prod(inputs[0]) // output[0], output[1])
    if node.op in _CONV_WEIGHTS:
        filters, *window = inputs[_CONV_WEIGHTS[node.op]]
        return Product(groups, filters // groups, math.prod(window), math.prod(output) // filters)
    if node.op == "ConvTranspose":
        channels, *window = inputs[1]
        places = math.prod(inputs[0]) // channels
        return Product(groups, math.prod(window), channels // groups, places)
    return _einsum(str(node.attributes["equation"]), inputs) if node.op == "Einsum" else None
