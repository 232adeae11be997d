"""One Exp or Log node on a float32 vector of free length."""

from __future__ import annotations

from typing import Any

from onnx import TensorProto, helper


def build(path: str, recipe: dict[str, Any]) -> None:
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["N"]) for name in "XY")
    node = helper.make_node(recipe["operator"], ["X"], ["Y"], "unary")
    model = helper.make_model(
        helper.make_graph([node], "unary", [x], [y]),
        opset_imports=[helper.make_opsetid("", 20)],
        ir_version=9,
    )
    with open(path, "wb") as file:
        file.write(model.SerializeToString())
