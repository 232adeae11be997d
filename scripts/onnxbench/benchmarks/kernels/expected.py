"""The outputs that rivals are held against, in higher precision, and how near they must come."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping

import numpy as np

from onnxbench.benchmarks.kernels import model, named, trial, work
from onnxbench.benchmarks.kernels.case import Node, Operand
from onnxbench.benchmarks.kernels.draws import Array
from onnxbench.contracts.reference import Tolerance

_NOT_BY_EVALUATOR = (
    *("MaxPool", "AveragePool", "LpPool", "ConvTranspose", "Resize"),  # it loops in Python
    *("LRN", "LSTM", "GRU", "RNN"),  # it departs from the definition, or ignores attributes
)
# It does not follow the older definitions of these, which held before this opset.
_BY_EVALUATOR_FROM = {"BatchNormalization": 14, "Softmax": 13, "LogSoftmax": 13, "Hardmax": 13}
_ROUNDING = ("QuantizeLinear", "DynamicQuantizeLinear", "QLinearMatMul", "QLinearConv")
# For each type, from the coarsest: one operation on each element, and many that accumulate.
_TOLERANCES: dict[str, tuple[Tolerance, Tolerance]] = {
    "bfloat16": ({"rtol": 4e-2, "atol_scale": 4e-2}, {"relative_l2": 0.05}),
    "float16": ({"rtol": 1e-2, "atol_scale": 1e-2}, {"rtol": 2e-2, "atol_scale": 5e-2}),
    "float32": ({"rtol": 1e-4, "atol_scale": 1e-4}, {"rtol": 1e-3, "atol_scale": 1e-3}),
    "float64": ({"rtol": 1e-6, "atol_scale": 1e-6}, {"rtol": 1e-6, "atol_scale": 1e-6}),
}


class NoReference(Exception):
    """Nothing here can compute the operator."""


def tolerance(node: Node) -> Tolerance:
    dtypes = {operand.dtype for operand in (*node.named_inputs().values(), *node.outputs)}
    coarsest = next((dtype for dtype in _TOLERANCES if dtype in dtypes), "float32")
    if node.op in ("Exp", "Log") and coarsest == "float32":
        return {"rtol": 2e-5, "atol": 2e-6}
    if node.op in _ROUNDING:
        return {"rtol": 1e-3, "atol_scale": 2e-2}  # a value near a half may go to either step
    if node.attributes.get("accuracy_level") in (2, 3, 4):
        return {"relative_l2": 0.05}  # it asks for the activations to be rounded
    if coarsest == "float16" and work.product(node, node.outputs[0].sized(0)):
        return {"relative_l2": 0.03}  # thousands of terms may be summed in float16 itself
    return _TOLERANCES[coarsest][node.op not in named.ELEMENTWISE]


def widened(node: Node, arrays: Mapping[str, Array], wide: str) -> tuple[Node, dict[str, Array]]:
    def widen(operand: Operand) -> Operand:
        return dataclasses.replace(operand, dtype=wide) if "float" in operand.dtype else operand

    inputs = [operand and widen(operand) for operand in node.inputs]
    if node.op == "Resize":
        inputs[1:] = node.inputs[1:]  # its scales are float32 whatever it resizes
    wider = dataclasses.replace(node, inputs=inputs)
    return wider, {n: arrays[n].astype(o.dtype) for n, o in wider.named_inputs().items()}


def _matmul_nbits(node: Node, arrays: Mapping[str, Array]) -> list[Array]:
    """Weights are unsigned, packed from the low bits up, in blocks that share a scale."""
    columns, inner, block, bits = (
        int(str(node.attributes.get(name, 4))) for name in ("N", "K", "block_size", "bits")
    )
    blocks = math.ceil(inner / block)

    def unpacked(packed: Array) -> Array:
        shifts = np.arange(0, 8, bits, dtype=np.uint8)
        return np.reshape((packed.reshape(columns, -1, 1) >> shifts) & (2**bits - 1), (columns, -1))

    zeros = arrays.get("X3", np.full((columns, blocks), 2.0 ** (bits - 1)))
    zeros = unpacked(zeros)[:, :blocks] if zeros.dtype == np.uint8 else zeros
    weights = unpacked(arrays["X1"]).reshape(columns, blocks, block).astype(np.float64)
    weights = (weights - zeros.reshape(columns, blocks, 1)) * arrays["X2"].reshape(columns, -1, 1)
    return [arrays["X"] @ weights.reshape(columns, -1)[:, :inner].T + arrays.get("X5", 0)]


def _by_evaluator(node: Node, arrays: Mapping[str, Array]) -> list[Array]:
    from onnx.reference import ReferenceEvaluator

    outputs = ReferenceEvaluator(model.proto(node, {}, typed=False)).run(None, dict(arrays))
    return [np.asarray(output) for output in outputs]


def can_evaluate(node: Node, arrays: Mapping[str, Array]) -> bool:
    try:
        with np.errstate(all="ignore"):
            _by_evaluator(*widened(node, arrays, "float64"))
    except Exception:
        return False
    return True


def _computed(node: Node, arrays: Mapping[str, Array]) -> tuple[list[Array], str]:
    exact = widened(node, arrays, "float64")
    if node.op in ("Exp", "Log"):  # the evaluator would do the same, after a second of imports
        return [getattr(np, node.op.lower())(exact[1]["X"])], "NumPy in float64"
    if node.op == "MatMulNBits" and "X4" not in arrays:
        return _matmul_nbits(*exact), "NumPy in float64"
    is_known = not node.domain and node.opset >= _BY_EVALUATOR_FROM.get(node.op, 1)
    if is_known and node.op not in _NOT_BY_EVALUATOR:
        try:
            return _by_evaluator(*exact), "onnx's evaluator in float64"
        except Exception:  # it lacks operators and attributes, and says so in many ways
            pass
    has_floats = any("float" in operand.dtype for operand in node.named_inputs().values())
    for wide in ("float64", "float32"):
        by = "onnxruntime, unoptimized" + f", in {wide}" * has_floats
        try:
            return trial.run(*widened(node, arrays, wide)), by
        except trial.Declined as error:
            reason = str(error)
    raise NoReference(f"neither onnx's evaluator nor onnxruntime could run it: {reason}")


def outputs(node: Node, arrays: Mapping[str, Array]) -> tuple[list[Array], str]:
    """The outputs for these inputs and constants, and who computed them."""
    with np.errstate(all="ignore"):
        computed, by = _computed(node, arrays)
    # Floats, and only floats, are compared with a tolerance.
    return [
        np.asarray(array, np.float64 if "float" in o.dtype or node.op in _ROUNDING else o.dtype)
        for array, o in zip(computed, node.outputs, strict=True)
    ], by
