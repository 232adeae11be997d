import pytest

from support import direct


@pytest.mark.parametrize(
    "name", ["onnxruntime", "tract", "onnx_light-double", "onnx_light_cpu-double"], indirect=True
)
def test_libraries_serve_several_clients(name):
    models = ["gemm_chain", "qwen3_float32"] if name == "onnxruntime" else ["gemm_chain"]
    settings = {"models": models, "concurrency": 3, "max_measure_s": 0.1}
    measured = direct.measure(only=[name], run=["throughput"], benchmarks={"throughput": settings})
    assert len(measured.rows(status="ok")) == 6 * len(models), measured.failures()
    assert not any("unchecked" in row["flags"] for row in measured.rows())
