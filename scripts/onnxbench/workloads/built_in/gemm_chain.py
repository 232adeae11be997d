"""A row of Gemm nodes, each with its own square weight, in any of the three layouts."""

from __future__ import annotations

import os

import numpy as np
from onnx import TensorProto, helper

from onnxbench.contracts.model import Recipe
from onnxbench.workloads.storage import store_externally


def build(path: str, recipe: Recipe) -> None:
    layers, dim, layout = recipe["layers"], recipe["dim"], recipe["layout"]
    names = ["X", *(f"H{index}" for index in range(1, layers)), "Y"]
    nodes = [
        helper.make_node("Gemm", [names[i], f"W{i}"], [names[i + 1]], f"gemm{i}", transB=1)
        for i in range(layers)
    ]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["N", dim]) for name in "XY")
    model = helper.make_model(
        helper.make_graph(nodes, "gemm_chain", [x], [y]),
        opset_imports=[helper.make_opsetid("", 18)],
        ir_version=9,
    )
    random = np.random.default_rng(recipe["seed"])
    per_file = max(layers // 3, 1) if layout == "multi-file" else layers
    for index in range(layers):
        # Unscaled, the output is NaN from layer 24.
        weight = random.standard_normal((dim, dim), np.float32) * np.float32(dim**-0.5)
        tensor = model.graph.initializer.add(
            name=f"W{index}", data_type=TensorProto.FLOAT, dims=[dim, dim]
        )
        if layout == "single-file":
            tensor.raw_data = weight.tobytes()
        else:
            location = f"model.onnx.data{index // per_file}"
            store_externally(tensor, [weight.tobytes()], os.path.dirname(path), location)
    with open(path, "wb") as file:
        file.write(model.SerializeToString())
