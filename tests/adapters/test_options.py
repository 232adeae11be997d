"""Options take effect, are recorded as they did, and never put a CPU figure under a GPU's name."""

import onnxruntime
import pytest

from onnxbench.errors import Refused
from support import awkward_models as make
from support.direct import measure, plan
from support.project import ROOT, kernels

pytestmark = pytest.mark.usefixtures("here")


def one(adapter, run="session_init", **options):
    return {
        "implementations": {"mine": {"adapter": adapter, "options": options}},
        "only": "mine",
        "run": run,
        "benchmarks": {run: {"models": "gemm_chain"}},
    }


def test_onnxruntime_records_what_took_effect():
    entries = {"session.disable_prepacking": True}
    (record,) = measure(
        **one("onnxruntime", graph_optimization="Basic", session_entries=entries, cpu_arena=False)
    ).records
    assert record["effective"]["graph_optimization"] == "basic"
    assert record["effective"]["session_entries"]["session.disable_prepacking"] == "1"
    assert record["effective"]["providers"] == ["CPUExecutionProvider"]
    assert record["effective"]["cpu_arena"] is False
    assert record["lazy"]


@pytest.mark.parametrize("name", ["openvino"], indirect=True)
def test_openvino_records_what_took_effect(name):
    (record,) = measure(**one(name, hint="throughput", device="cpu")).records
    wanted = {"hint": "throughput", "precision": "f32", "devices": ["CPU"]}
    assert wanted.items() <= record["effective"].items()
    assert {row["status"] for row in measure(**one(name, device="NPU.7")).rows()} == {"unavailable"}


@pytest.mark.parametrize(
    ("config", "said"),
    [
        (one("onnxruntime", graph_optimisation="all"), "did you mean 'graph_optimization'"),
        (one("onnxruntime", graph_optimization="disable"), "did you mean 'disabled'"),
        (one("onnxruntime", providers="CudaExecutionProvder"), "unknown provider"),
        (
            one("onnxruntime", session_entries={"session.disable_prepaking": 1}),
            "session.disable_prepacking",
        ),
        (one("onnxruntime", provider_options={"device_id": 1}), "first of `providers`"),
        (one("onnxruntime", custom_ops="missing.so"), "missing.so"),
        (one("tract", pulse=0), "1 or more"),
        (one("tract", runtime="gpu"), "cpu"),
        (one("tract", pulse=8, fixed_shapes=True), "needs a free dimension"),
    ],
)
def test_a_misspelt_option_is_refused(config, said):
    with pytest.raises(Refused, match=f"test.yaml: implementations.mine.options.*{said}"):
        plan(config)


@pytest.mark.parametrize(
    "config",
    [
        one("onnxruntime", "cold_start", providers="CUDAExecutionProvider"),
        one("tract", "cold_start", runtime="metal"),
        one("tract", "cold_start", runtime="cuda"),
    ],
)
def test_a_missing_device_gives_no_figure(config):
    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("this machine may have the device")
    assert {(row["status"], row["median"]) for row in measure(**config).rows()} == {
        ("unavailable", None)
    }


def convolution(channels, filters):
    return make.model(
        [make.node("Conv", ["x", "k"], ["y"], kernel_shape=[3])],
        [make.value("x", [1, channels, "S"])],
        [make.value("y", [1, filters, None])],
        [make.weight("k", filters, channels, 3)],
    )


def test_tract_streams_a_convolution(here):
    net = convolution(channels=2, filters=4)
    models = {"conv": {"path": str(make.write(here / "conv.onnx", net)), "dims": {"S": 32}}}
    measured = measure(**{**one("tract", "inference", pulse=8), "benchmarks": {}}, models=models)
    assert "unchecked" not in measured.row(metric="latency", status="ok")["flags"]
    assert measured.records[0]["effective"]["delay"] == [2]


def test_a_stream_keeps_its_state_between_turns(here):
    import numpy as np

    from onnxbench.adapters import Request, tract

    net = convolution(channels=1, filters=1)
    described = {"name": "x", "dtype": "float32", "declared": [1, 1, "S"], "shape": [1, 1, 8]}
    session = tract.Adapter({"pulse": 8}).open(
        str(make.write(here / "c.onnx", net)), Request(signature={"inputs": [described]})
    )
    feeds = {"x": np.ones((1, 1, 8), np.float32)}
    session.run(feeds)
    (second,) = session.run(feeds)
    assert not hasattr(session, "reset")
    np.testing.assert_allclose(second, second[0, 0, -1], rtol=1e-6)


def test_the_documented_adapter_runs():
    path = ROOT / "docs" / "examples" / "evaluator.py"
    assert path.read_text() in (ROOT / "docs" / "adapters.md").read_text()
    measured = measure(**one(str(path), "inference", check_shapes=True))
    assert measured.row(metric="latency")["max_error"] < 1e-4


CHECKING_ADAPTER = """
import os
from onnxbench.adapters import numpy

class Adapter(numpy.Adapter):
    options = {"speed": int}

    @staticmethod
    def check_options(options):
        if os.path.exists("trigger"):
            raise OSError("the driver is busy")
        raise ValueError("too fast")
"""


def test_a_check_of_options_that_fails_passes_nothing_and_is_tried_again(here):
    (here / "mine.py").write_text(CHECKING_ADAPTER)
    (here / "trigger").touch()
    config = kernels("m", implementations={"m": {"adapter": "mine.py", "options": {"speed": 9}}})
    row = measure(**config).row()
    assert (row["status"], "the driver is busy" in row["reason"]) == ("unavailable", True)
    (here / "trigger").unlink()
    with pytest.raises(Refused, match="too fast"):
        plan(config)
