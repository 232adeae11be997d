"""Operator cases in the doubles of onnx-light and onnx-light-cpu."""

from support.direct import measure


def test_the_accelerated_rival_has_a_figure_only_where_its_kernel_ran(double, here):
    product = {"op": "MatMul", "inputs": [[4, 8], [8, 2]], "constant": [1]}
    kernels = {"ops": "Greater", "sizes": 64, "cases": [product]}
    measured = measure(
        only="onnx_light,onnx_light_cpu", run="kernels", benchmarks={"kernels": kernels}
    )
    assert {(r["workload"], r["implementation"]): r["status"] for r in measured.rows()} == {
        ("Greater", "onnx_light"): "ok",
        ("Greater", "onnx_light_cpu"): "unsupported",
        ("MatMul", "onnx_light"): "ok",
        ("MatMul", "onnx_light_cpu"): "ok",
    }
    assert measured.row(workload="MatMul", implementation="onnx_light_cpu")["speedup"]
