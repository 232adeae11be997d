"""The optional abilities of runtimes, each against the real library."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import helper

from onnxbench.adapters import Request, Unsupported, adapter_class

LIGHT = ["onnx_light", "onnx_light-double"]


def one_operator(folder, operator, dtype, constant=False):
    """The path of a model of four elements, and the request to open it with."""
    kind = getattr(onnx.TensorProto, {"float32": "FLOAT"}.get(dtype, dtype.upper()))
    x, y = (helper.make_tensor_value_info(name, kind, [4]) for name in "xy")
    weights = [helper.make_tensor("w", kind, [4], [1, 2, 3, 4])] if constant else []
    node = helper.make_node(operator, ["w" if constant else "x"], ["y"])
    graph = helper.make_graph([node], "g", [x], [y], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    onnx.save(model, folder / "m.onnx")
    signature = {
        "inputs": [{"name": "x", "dtype": dtype, "declared": [4], "shape": [4]}],
        "outputs": [{"name": "y", "dtype": dtype}],
    }
    return str(folder / "m.onnx"), Request(signature=signature, operator=operator)


@pytest.mark.parametrize("name", ["onnxruntime", "openvino", *LIGHT], indirect=True)
def test_bfloat16_comes_and_goes_as_words(adapter, here):
    session = adapter.open(*one_operator(here, "Sign", "bfloat16"))
    two, minus_three, one, minus_one = 0x4000, 0xC040, 0x3F80, 0xBF80
    (first,) = session.run({"x": np.array([two, minus_three, 0, two], np.uint16)})
    session.run({"x": np.zeros(4, np.uint16)})
    assert adapter.bfloat16
    assert (first.dtype, first.tolist()) == (np.uint16, [one, minus_one, 0, one])


def test_onnxruntime_is_called_directly_for_other_types(here):
    session = adapter_class("onnxruntime")({}).open(*one_operator(here, "Exp", "float32"))
    assert session.run.func == session.session.run


@pytest.mark.parametrize("name", ["onnxruntime", "tract", "openvino", *LIGHT], indirect=True)
def test_clients_run_side_by_side(adapter, here):
    session = adapter.open(*one_operator(here, "Neg", "float32"))

    def send(client, number):
        feeds = {"x": np.full(4, number, np.float32)}
        return {float(client.run(feeds)[0][0]) for _ in range(200)}

    with ThreadPoolExecutor(3) as pool:
        seen = list(pool.map(send, [session.client() for _ in range(3)], (1, 2, 3)))
    assert seen == [{-1}, {-2}, {-3}]


@pytest.mark.parametrize("name", ["onnxruntime", "tract", "openvino"], indirect=True)
@pytest.mark.parametrize("folded", [False, True])
def test_tells_whether_anything_is_left_to_execute(adapter, here, folded):
    session = adapter.open(*one_operator(here, "Exp", "float32", constant=folded))
    assert len(session.settings({"x": np.ones(4, np.float32)})["executed"]) == (not folded)


def test_onnxruntime_tells_of_the_casts_that_it_adds(here):
    session = adapter_class("onnxruntime")({}).open(*one_operator(here, "Sin", "float16"))
    assert session.settings({"x": np.ones(4, np.float16)})["executed"] == ["Cast", "Sin", "Cast"]


@pytest.mark.parametrize("name", ["onnxruntime", "openvino", *LIGHT], indirect=True)
def test_a_profile_times_the_kernels_within_the_call(adapter, here):
    path, request = one_operator(here, "Exp", "float32")
    profile = adapter.profile(path, request, {"x": np.ones(4, np.float32)}, 0.01)
    (kernel,) = profile["kernels"]
    assert 0 <= kernel["duration_ns"] < profile["call_ns"]


@pytest.mark.parametrize("name", ["tract", "openvino"], indirect=True)
def test_an_input_that_would_keep_its_default_is_declined(adapter, here):
    text = """<ir_version: 9, opset_import: ["": 18]>
        g (float[2] x, float[2] gain, float[2] unread) => (float[2] y)
        <float[2] gain = {1, 1}> { y = Mul(x, gain) }"""
    onnx.save(onnx.parser.parse_model(text), here / "m.onnx")

    def sample(*names):
        inputs = [{"name": n, "dtype": "float32", "declared": [2], "shape": [2]} for n in names]
        session = adapter.open(str(here / "m.onnx"), Request(signature={"inputs": inputs}))
        return session.settings({name: np.ones(2, np.float32) for name in names})

    assert sample("x", "unread")["threads"] == 1
    with pytest.raises(Unsupported, match="cannot set 'gain'"):
        sample("x", "gain", "unread")
