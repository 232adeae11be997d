"""`from_model` times each node on the values that it sees in the model, and publishes none."""

import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from onnxbench.benchmarks.kernels import from_model
from onnxbench.store import layout
from onnxbench.worker import values
from support import misleading_answers
from support.direct import SMALL, measure, missing, plan
from support.misleading_answers import constant, node, save, value
from support.operator_case import Prepared

pytestmark = pytest.mark.usefixtures("here")


@pytest.fixture(autouse=True)
def every_node(monkeypatch):
    """In this process. Which nodes are the costliest depends on the machine."""
    monkeypatch.setattr(from_model, "COVERED", 1 - 1e-9)


def config(**entry):
    kernels = {"benchmarks": {"kernels": {"from_model": "m"}}, "run": "kernels"}
    return {**kernels, "only": "onnxruntime", "models": {"m": {"path": "model.onnx", **entry}}}


def prepared(feeds):
    """Each case of model.onnx, once onnxruntime agrees with its reference."""
    found = []
    for index, case in enumerate(from_model.cases("model.onnx", feeds, ".")):
        os.mkdir(f"case{index}")
        made = Prepared(case, f"case{index}")
        made.check(made.by_onnxruntime())
        found.append((case, made))
    return found


def test_rare_hits_stay_rare():
    misleading_answers.rare_hits_from_a_model(Path())
    assert measure(**config()).row(workload="NonZero")["status"] == "ok"
    stored = {
        path.parent.name.partition("-")[0]: values.load(str(path.with_suffix("")))["feeds"]
        for path in Path(layout.REFERENCES).glob("*/inputs.json")
    }
    np.testing.assert_equal(stored["NonZero"]["X"], stored["m"]["heat"] > np.float32(0.999))


def test_values_are_in_the_fingerprint_and_in_no_label_or_manifest():
    nodes = [node("Mul", ["ids", "factor"], ["y"])]
    ends = [value("ids", [1], TensorProto.INT64)], [value("y", [1], TensorProto.INT64)]
    save(Path("model.onnx"), nodes, *ends, [constant("factor", [918273645], np.int64)])
    np.savez("real.npz", ids=[546372819])
    measured = measure(**config(inputs="real.npz"))
    assert (measured.row()["status"], measured.row()["size"]) == ("ok", "1,1")
    files = [Path(layout.MANIFEST), *Path(layout.RAW).rglob("*.json")]
    published = "".join(path.read_text() for path in files) + str(measured.summary)
    assert "918273645" not in published and "546372819" not in published
    (kept,) = Path(layout.MODELS).rglob("node0.npz")
    assert [array.item() for array in np.load(kept).values()] == [546372819, 918273645]

    assert not missing(plan({**SMALL, **config(inputs="real.npz")})[1])
    np.savez("real.npz", ids=[7])
    assert missing(plan({**SMALL, **config(inputs="real.npz")})[1])


def test_nodes_of_one_shape_are_apart_only_if_their_values_steer_the_work():
    pairs = (("short", "x"), ("full", "x"), ("full", "y"))
    nodes = [node("ReverseSequence", [x, n], [f"{x}_{n}"]) for n, x in pairs]
    inputs = [value(name, [50, 2]) for name in "xy"]
    inputs += [value(name, [2], TensorProto.INT64) for name in ("short", "full")]
    save(Path("model.onnx"), nodes, inputs, [value(n.output[0], [50, 2]) for n in nodes], [])
    feeds = {name: misleading_answers.drawn(name, 50, 2) for name in "xy"}
    cases = prepared(feeds | {"short": np.array([2, 3]), "full": np.array([50, 50])})
    assert {(*made.feeds["X1"], case.count) for case, made in cases} == {(2, 3, 1), (50, 50, 2)}


def test_weights_of_four_and_eight_bits_are_the_models_own():
    random = np.random.default_rng(0)
    table, wide = random.integers(-8, 8, (50, 64)), random.integers(-127, 128, (64, 32))
    weights = [constant("table", table, "int4"), constant("wide", wide, np.int8)]
    weights.append(constant("scales", np.full((50, 2), 0.1)))
    look_up = ["table", "ids", "scales"], ["x"]
    nodes = [
        node("GatherBlockQuantized", *look_up, domain="com.microsoft", block_size=32),
        node("DynamicQuantizeLinear", ["x"], ["bytes", "step", "zero"]),
        node("MatMulInteger", ["bytes", "wide", "zero"], ["y"]),
    ]
    ends = [value("ids", [20], TensorProto.INT64)], [value("y", [20, 32], TensorProto.INT32)]
    save(Path("model.onnx"), nodes, *ends, weights)
    model = onnx.load("model.onnx")
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    onnx.save(model, "model.onnx")
    paths = {case.node.op: made.path for case, made in prepared({"ids": np.arange(20)})}
    for op, meant in (("GatherBlockQuantized", table), ("MatMulInteger", wide)):
        stored = onnx.numpy_helper.to_array(onnx.load(paths[op]).graph.initializer[0])
        np.testing.assert_equal(stored.astype(int), meant)
