"""Compute reference outputs in higher precision, and say how near a runtime must come."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping

import numpy as np

from onnxbench.benchmarks.kernels import model, named, schemas, trial, work
from onnxbench.benchmarks.kernels.case import FOUR_BITS, Node, Operand
from onnxbench.contracts.reference import Tolerance
from onnxbench.graph.signature import Array
from onnxbench.workloads import tolerances

_NOT_BY_EVALUATOR = (
    *("MaxPool", "AveragePool", "LpPool", "ConvTranspose", "Resize"),  # it loops in Python
    *("GridSample", "NonMaxSuppression"),  # and here too
    *("LRN", "LSTM", "GRU", "RNN"),  # it departs from the definition, or ignores attributes
)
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


def _may_saturate(node: Node, arrays: Mapping[str, Array]) -> bool:
    """Say whether an int8 product may saturate.

    Without VNNI, runtimes add products of bytes in 16 bits, which a real weight can overflow.
    """
    signed = (array for array in arrays.values() if array.dtype == np.int8 and array.ndim > 1)
    is_wide = any(array.max(initial=0) > 64 or array.min(initial=0) < -64 for array in signed)
    return is_wide and work.product(node, node.outputs[0].sized(0)) is not None


def tolerance(node: Node, arrays: Mapping[str, Array]) -> Tolerance:
    if _may_saturate(node, arrays):
        return {"relative_l2": tolerances.TOLERANCES["quantized"]["relative_l2"]}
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
        is_widened = "float" in operand.dtype and operand.dtype not in FOUR_BITS
        return dataclasses.replace(operand, dtype=wide) if is_widened else operand

    inputs = [operand and widen(operand) for operand in node.inputs]
    if node.op == "Resize":
        inputs[1:] = node.inputs[1:]  # its scales are float32 whatever it resizes
    wider = dataclasses.replace(node, inputs=inputs)
    return wider, {n: arrays[n].astype(o.dtype) for n, o in wider.named_inputs().items()}


def _matmul_nbits(node: Node, arrays: Mapping[str, Array]) -> list[Array]:
    """Compute MatMulNBits.

    Its weights are unsigned, packed from the low bits up, in blocks that share a scale.
    """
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


def _by_onnxruntime(node: Node, arrays: Mapping[str, Array]) -> tuple[list[Array], str]:
    has_floats = any("float" in operand.dtype for operand in node.named_inputs().values())
    for wide in ("float64", "float32"):
        by = f"onnxruntime, unoptimized, in {wide}" if has_floats else "onnxruntime, unoptimized"
        try:
            return trial.run(*widened(node, arrays, wide)), by
        except trial.Declined as error:
            reason = str(error)
    raise NoReference(
        f"onnx's evaluator cannot be the reference, and onnxruntime could not run it: {reason}"
    )


def _evaluated(node: Node, arrays: Mapping[str, Array]) -> tuple[list[Array], str] | None:
    if node.domain or node.op in _NOT_BY_EVALUATOR:
        return None
    try:
        return _by_evaluator(*widened(node, arrays, "float64")), "onnx's evaluator in float64"
    except Exception:  # it lacks operators and attributes, and says so in many ways
        return None


def _has_older_code(node: Node) -> bool:
    """Say whether the evaluator has separate code for this opset's definition of the operator."""
    from onnx.defs import onnx_opset_version
    from onnx.reference.ops import load_op

    try:
        return load_op("", node.op, node.opset) is not load_op("", node.op, onnx_opset_version())
    except Exception:  # it has no code of its own for the operator
        return False


def _computed(node: Node, arrays: Mapping[str, Array]) -> tuple[list[Array], str]:
    if node.op in ("Exp", "Log"):  # the evaluator would do the same, after a second of imports
        return [getattr(np, node.op.lower())(arrays["X"].astype(np.float64))], "NumPy in float64"
    if node.op == "MatMulNBits" and "X4" not in arrays:
        return _matmul_nbits(*widened(node, arrays, "float64")), "NumPy in float64"
    if node.domain or not schemas.was_redefined(node.op, node.opset):
        return _evaluated(node, arrays) or _by_onnxruntime(node, arrays)
    # The evaluator mostly applies an operator's newest definition, whatever the opset.
    try:
        return _by_onnxruntime(node, arrays)
    except NoReference:
        if _has_older_code(node) and (evaluated := _evaluated(node, arrays)):
            return evaluated
        raise


def outputs(node: Node, arrays: Mapping[str, Array]) -> tuple[list[Array], str]:
    """Return the outputs for these inputs and constants, and the library that computed them."""
    with np.errstate(all="ignore"):
        computed, by = _computed(node, arrays)
    # Floats, and only floats, are compared with a tolerance.
    is_inexact = node.op in _ROUNDING or _may_saturate(node, arrays)
    return [
        np.asarray(array, np.float64 if "float" in o.dtype or is_inexact else o.dtype)
        for array, o in zip(computed, node.outputs, strict=True)
    ], by
