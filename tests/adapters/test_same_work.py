"""No runtime lowers the precision by itself, serves one client at a time, or leaves its core."""

import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx.helper import make_node as node

from onnxbench.adapters import Request
from onnxbench.measure import host
from support import awkward_models as make
from support.direct import measure

OPENVINO = pytest.mark.parametrize("name", ["openvino"], indirect=True)
SEVERAL_CORES = pytest.mark.skipif(host.usable_cores() < 2, reason="it needs two cores")
WATCHED_CALLS = """
import os, threading, numpy
from onnxbench.adapters import Request, adapter_class
from onnxbench.process import descendants

signature = {"inputs": [{"name": "x", "dtype": "float32"}]}
session = adapter_class("openvino")({}).open("m.onnx", Request(1, True, signature))
feeds = {"x": numpy.ones((4096, 256), "float32")}
session.run(feeds)
core, seen = max(os.sched_getaffinity(0)), set()
descendants.pin_threads(os.getpid(), core)

def watch():
    while True:
        seen.update(os.sched_getaffinity(os.getpid()))

threading.Thread(target=watch, daemon=True).start()
for _ in range(20):
    session.run(feeds)
assert seen == {core}, seen
"""


def write_quantized_weight():
    """Return the weight of a float32 product, which the file stores in 8 bits."""
    whole = np.random.default_rng(0).integers(-127, 128, (256, 256), np.int8)
    step = np.full(256, 0.01, np.float32)
    nodes = [node("DequantizeLinear", ["q", "step"], ["w"]), node("MatMul", ["x", "w"], ["y"])]
    weights = [onnx.numpy_helper.from_array(*pair) for pair in ((whole, "q"), (step, "step"))]
    x, y = (make.value(name, ["rows", 256]) for name in "xy")
    onnx.save(make.model(nodes, [x], [y], weights), "m.onnx")
    return whole * step.astype(np.float64)


@pytest.mark.parametrize("name", ["onnxruntime", "openvino"], indirect=True)
def test_activations_that_meet_a_quantized_weight_stay_in_float32(adapter):
    x = np.random.default_rng(1).normal(size=(8, 256)).astype(np.float32)
    expected = x @ write_quantized_weight()
    signature = {"inputs": [{"name": "x", "dtype": "float32"}]}
    (y,) = adapter.open("m.onnx", Request(1, True, signature)).run({"x": x})
    assert np.linalg.norm(y - expected) < 1e-5 * np.linalg.norm(expected)


@OPENVINO
@SEVERAL_CORES
def test_openvino_has_a_stream_for_each_client_and_no_hidden_quantization(name):
    settings = {"throughput": {"models": "gemm_chain", "concurrency": [1, 2], "threads": [1, 2]}}
    measured = measure(only=name, run="throughput", benchmarks=settings)
    assert measured.failures() == []
    wanted = {
        "dynamic_quantization_group_size": 0,
        "key_cache_precision": "f32",
        "value_cache_precision": "f32",
        "enable_cpu_pinning": False,
    }
    for record in measured.records:
        assert record["effective"]["streams"] == record["settings"]["concurrency"]
        assert record["effective"]["threads"] == record["threads"]
        assert wanted.items() <= record["effective"].items()


@OPENVINO
@SEVERAL_CORES
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux pins")
def test_openvino_stays_on_its_core_during_a_call(name):
    write_quantized_weight()
    variables = {key: text for key, text in os.environ.items() if not key.startswith("HWLOC")}
    subprocess.run([sys.executable, "-c", WATCHED_CALLS], env=variables, check=True)
