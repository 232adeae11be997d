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


def test_kernels_are_looked_up_and_one_that_hands_over_has_no_figure(double, here):
    def cast(to):
        return {"op": "Cast", "name": to, "inputs": [[64]], "attributes": {"to": to}}

    def nonzero(dtype):
        return {"op": "NonZero", "inputs": [{"shape": [64], "dtype": dtype, "density": 0.5}]}

    cases = [
        {"op": "Gelu", "name": "contrib", "domain": "com.microsoft", "inputs": [[64]]},
        {"op": "Gelu", "name": "standard", "inputs": [[64]]},
        {"op": "BiasGelu", "inputs": [[4, 8], [8]], "constant": [1]},
        *(cast("float16"), cast("int4"), nonzero("bool"), nonzero("float32")),
    ]
    kernels = {"kernels": {"cases": cases}}
    measured = measure(only="onnx_light_cpu", run="kernels", benchmarks=kernels)
    assert {
        (record["workload"], record["variant"]): record["reason"] or record["effective"]["kernels"]
        for record in measured.records
    } == {
        ("Gelu", "contrib"): ["onnx_light_cpu::MicrosoftGelu"],
        ("Gelu", "standard"): "onnx-light-cpu has no kernel for Gelu of ai.onnx",
        ("BiasGelu", "constant=1"): ["onnx_light_cpu::BiasGelu"],
        ("Cast", "float16"): ["onnx_light_cpu::Cast"],
        ("Cast", "int4"): "onnx_light_cpu::Cast did not run, or handed over to the built-in one",
        ("NonZero", "bool,density=0.5"): ["onnx_light_cpu::NonZero"],
        ("NonZero", "density=0.5"): "onnx_light_cpu::NonZero accelerates only BOOL",
    }
