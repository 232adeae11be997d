"""One Exp or Log node on a float32 vector of free length."""

from __future__ import annotations

import numpy as np
from onnx import TensorProto, helper

from onnxbench.contracts.model import Recipe
from onnxbench.contracts.reference import Reference, Tolerance
from onnxbench.worker import values

_FUNCTIONS = {"Exp": (np.exp, -4.0, 4.0), "Log": (np.log, 0.01, 10.0)}


def build(path: str, recipe: Recipe) -> None:
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["N"]) for name in "XY")
    node = helper.make_node(recipe["operator"], ["X"], ["Y"], "unary")
    model = helper.make_model(
        helper.make_graph([node], "unary", [x], [y]),
        opset_imports=[helper.make_opsetid("", 20)],
        ir_version=9,
    )
    with open(path, "wb") as file:
        file.write(model.SerializeToString())


def make(spec: Recipe) -> Reference:
    function, low, high = _FUNCTIONS[spec["operator"]]
    x = np.random.default_rng(spec["seed"]).uniform(low, high, (spec["size"],)).astype(np.float32)
    values.save(f"{spec['folder']}/inputs", {"feeds": {"X": x}, "steps": []})
    values.save(f"{spec['folder']}/outputs", [function(x.astype(np.float64))])
    tolerance, by = Tolerance(rtol=2e-5, atol=2e-6), "NumPy in float64"
    return {
        "folder": spec["folder"],
        "signature": {
            "inputs": [{"name": "X", "dtype": "float32", "declared": ["N"], "shape": [x.size]}],
            "outputs": [{"name": "Y", "dtype": "float32"}],
        },
        "by": by,
        "tolerance": tolerance,
        "random_outputs": [],
        "missing": {},
        "summary": {
            "shapes": {"X": [x.size]},
            "guessed": {},
            "integers": "usual",
            "built_in": True,
            "reference": by,
            "tolerance": tolerance,
        },
    }
