"""What every adapter must do, in real workers, on real models."""

import pytest

from onnxbench.adapters import adapter_class
from support.direct import measure

LOADERS = ["onnx", "onnx_ir", "onnx_light", "onnx_light-double"]
SESSIONS = ["onnxruntime", "tract", "openvino", "opencv", "onnx_light", "onnx_light-double"]
RUNTIMES = [*SESSIONS, "onnx_light_cpu", "onnx_light_cpu-double"]


def assert_all_checked(measured):
    assert measured.failures() == []
    assert measured.rows()
    for row in measured.rows():
        assert row["median"] > 0
        assert row["version"]
        assert not {"unchecked", "threads_differ"} & set(row["flags"]), row


@pytest.mark.parametrize("name", LOADERS, indirect=True)
def test_loads_and_saves_every_layout(name):
    measured = measure(only=name, run="load_save", threads=2, repeats=1)
    assert_all_checked(measured)
    files = {r["variant"]: r["saved"]["data_files"] for r in measured.records if "saved" in r}
    assert files == {"single-file": 0, "2-file": 1, "multi-file": 4}


@pytest.mark.parametrize("name", sorted({*LOADERS, *SESSIONS}), indirect=True)
def test_starts_cold_from_external_data(name):
    measured = measure(
        only=name, run="cold_start", benchmarks={"cold_start": {"layouts": "multi-file"}}
    )
    assert_all_checked(measured)
    assert adapter_class(name).modules[0] in measured.records[0]["module_path"]


@pytest.mark.parametrize("name", SESSIONS, indirect=True)
def test_times_init_and_first_run_apart(name):
    measured = measure(
        only=name, run="session_init", benchmarks={"session_init": {"models": "qwen3_float32"}}
    )
    assert_all_checked(measured)
    init, run, total = (
        measured.row(metric=m, implementation=name)["median"]
        for m in ("init", "first_run", "first_result")
    )
    assert total == pytest.approx(init + run)


@pytest.mark.parametrize("name", RUNTIMES, indirect=True)
def test_runs_a_model_and_a_decoder(name):
    measured = measure(only=name, run="inference")
    assert_all_checked(measured)
    assert measured.row(metric="decode_rate")["workload"] == "qwen3_float32"


@pytest.mark.parametrize("name", [*RUNTIMES, "numpy"], indirect=True)
def test_computes_exp(name):
    measured = measure(
        only=name, run="kernels", benchmarks={"kernels": {"ops": "Exp", "sizes": 4096}}
    )
    assert_all_checked(measured)
    assert measured.row()["max_error"] < 1e-3
