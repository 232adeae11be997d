"""A node's one-operator model."""

from __future__ import annotations

import os
from collections.abc import Mapping

import numpy as np
import onnx
from onnx import helper, numpy_helper

from onnxbench.benchmarks.kernels.case import FOUR_BITS, USUAL_OPSET, Node, Operand, onnx_name
from onnxbench.graph.signature import Array


def element_type(dtype: str) -> int:
    return int(onnx.TensorProto.DataType.Value(onnx_name(dtype).upper()))


def _declared(name: str, operand: Operand) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, element_type(operand.dtype), operand.shape)


def literals(node: Node) -> dict[str, Array]:
    """Return the constants whose elements the case spells out."""
    return {
        name: np.array(operand.values, operand.dtype).reshape(operand.sized(0))
        for name, operand in node.named_inputs().items()
        if operand.values is not None
    }


def proto(node: Node, constants: Mapping[str, Array], typed: bool = True) -> onnx.ModelProto:
    """Build the model.

    Inputs that are not among `constants` are fed. Unless `typed`, the outputs' types are left open.
    """
    fed = [_declared(name, o) for name, o in node.named_inputs().items() if name not in constants]
    outputs = [
        _declared(name, operand) if typed else helper.make_empty_tensor_value_info(name)
        for name, operand in zip(node.output_names(), node.outputs, strict=True)
    ]
    only = helper.make_node(
        node.op, node.input_names(), node.output_names(), node.op, domain=node.domain
    )
    only.attribute.extend(helper.make_attribute(*pair) for pair in sorted(node.attributes.items()))
    weights = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    standard = helper.make_opsetid("", USUAL_OPSET if node.domain else node.opset)
    # A contrib operator's opset does not say which version of the format has its types.
    has_four_bits = any(o.dtype in FOUR_BITS for o in node.named_inputs().values())
    least = onnx.IR_VERSION_2024_3_25 if has_four_bits else 4
    return helper.make_model(
        helper.make_graph([only], node.op, fed, outputs, weights),
        opset_imports=[standard, *[helper.make_opsetid(node.domain, 1)] * bool(node.domain)],
        ir_version=max(helper.find_min_ir_version_for([standard]), least),
    )


def write(node: Node, constants: Mapping[str, Array], path: str) -> None:
    """Write the model, and beside it `operator.npz` for a library that cannot read ONNX."""
    onnx.save(proto(node, constants), path)
    stored = {f"attribute.{name}": np.array(value) for name, value in node.attributes.items()}
    stored |= {"inputs": np.array(node.input_names()), **constants}
    np.savez(os.path.join(os.path.dirname(path), "operator.npz"), allow_pickle=False, **stored)
