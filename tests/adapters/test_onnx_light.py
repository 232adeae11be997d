"""What is particular to onnx-light, against its strict double."""

import pytest

from support.direct import measure

pytestmark = pytest.mark.usefixtures("here", "double")


@pytest.mark.parametrize("interleave", ["rounds", "turns"])
def test_accelerated_kernel_is_proved_and_its_speedup_reported(interleave):
    measured = measure(
        only="onnx_light,onnx_light_cpu",
        run="kernels",
        threads=2,
        interleave=interleave,
        benchmarks={"kernels": {"sizes": 64}},
    )
    assert {record.get("forked", False) for record in measured.records} == {interleave == "turns"}
    fast = measured.row(implementation="onnx_light_cpu", workload="Exp")
    plain = measured.row(implementation="onnx_light", workload="Exp")
    assert (fast["threads"], plain["threads"], fast["speedup_over"]) == (2, 2, "onnx_light")
    if interleave == "rounds":  # turns are compared one by one
        assert fast["speedup"] == pytest.approx(plain["median"] / fast["median"])
    (record,) = (
        r
        for r in measured.records
        if (r["implementation"], r["workload"]) == ("onnx_light_cpu", "Exp")
    )
    assert record["effective"] == {
        "threads": 2,
        "kernels": ["onnx_light_cpu::Exp"],
        "kernel_paths": [],
        "simd_level": "AVX2",
    }
    fallback = measured.row(implementation="onnx_light_cpu", workload="Log")
    assert (fallback["status"], fallback["median"]) == ("unsupported", None)
    assert "has no kernel for Log" in fallback["reason"]


def test_mapped_load_is_an_option():
    mapped = {"mapped": {"adapter": "onnx-light", "options": {"mapped": "yes"}}}
    measured = measure(implementations=mapped, only="mapped", run="load_save", threads=1)
    assert measured.failures() == []
    assert all(record["effective"] == {"mapped": True} for record in measured.records)


def test_its_own_qwen3_case_is_exported_materialized_and_run_by_all():
    settings = {"session_init": {"models": "qwen3_onnx_light"}}
    measured = measure(only="onnx_light,tract", run="session_init", benchmarks=settings)
    assert measured.failures() == []
    assert "lazy" in measured.row(implementation="onnx_light", metric="init")["flags"]
    assert measured.row(implementation="onnx_light", metric="first_result")["flags"] in (
        [],
        ["other_cpu"],
    )
