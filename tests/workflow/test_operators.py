"""`kernels` from the config to the rows and the figures, with real workers."""

import sys

import pytest

from onnxbench.errors import Refused
from onnxbench.report import provenance
from support.direct import SMALL, measure, plan, resolve

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.slow]
GEMM = {
    "op": "gemm",
    "inputs": [["M", "K"], ["N", "K"]],
    "attributes": {"transB": "1"},
    "constant": ["1"],
    "shapes": [{"M": "4", "K": "32", "N": "16"}],
}


def config(**kernels):
    return {"run": "kernels", "only": "onnxruntime", "benchmarks": {"kernels": kernels}}


def labels(raw):
    expander, _ = plan({**SMALL, **raw})
    kernels = expander.config.benchmarks["kernels"]
    return [tuple(each.label.values())[1:] for each in expander.expand(kernels)]


def test_rows_have_rates_floors_flags_and_an_overview():
    raw = config(ops="SIN", sizes=4096, dtypes="float32,float16", cases=[GEMM | {"dtypes": "fp32"}])
    measured = measure(**raw | {"only": "onnxruntime,numpy,floor"})
    assert measured.failures() == []
    assert not any("unchecked" in row["flags"] for row in measured.rows())
    for row in measured.rows(workload="Sin"):
        moved = 4096 * (4 if row["variant"] == "float16" else 8)
        assert row["more"]["gb_per_s"] == pytest.approx(moved / row["median"] / 1e3)
        assert row["more"]["gflop_per_s"] is None
    for row in measured.rows(workload="Gemm", variant="transB=1,constant=1", size="M=4,K=32,N=16"):
        assert row["more"]["gflop_per_s"] == pytest.approx(4096 / row["median"] / 1e3)
    assert len(measured.rows()) == 9
    cast = [(r["implementation"], r["variant"]) for r in measured.rows() if "casts" in r["flags"]]
    assert cast == [("onnxruntime", "float16")]

    speedups = [1 / row["ratio"] for row in measured.rows(implementation="numpy")]
    whole, *by_type = measured.summary["tables"]["operators"]["rows"]
    assert whole["geometric_mean_speedup"] ** 3 == pytest.approx(
        speedups[0] * speedups[1] * speedups[2]
    )
    assert (whole["worst_speedup"], whole["undecided"]) == (min(speedups), 3)
    assert [(row["dtype"], row["cases"]) for row in by_type] == [("float32", 2), ("float16", 1)]
    assert (
        "evaluator in float64"
        in dict(provenance.sections(measured.source.run)["Inputs and checks"])["Gemm"]
    )
    assert list(measured.summary["figures"]) == ["kernels-overview", "kernels"]
    for name in measured.summary["figures"]:
        figure = measured.figure(name)
        texts = [text.get_text() for axes in figure.axes for text in axes.texts]
        assert any("*" in text for text in texts)


def test_what_a_runtime_lacks_or_folds_away_has_no_figure():
    cases = [{"op": "Shape", "inputs": [[2, 3]]}, {"op": "Tan", "inputs": [[8]], "dtypes": "bf16"}]
    measured = measure(**config(cases=cases))
    assert [row["status"] for row in measured.rows()] == ["unsupported"] * 2
    assert "folded" in measured.row(workload="Shape")["reason"]


def test_a_models_cases_come_with_their_counts():
    measured = measure(**config(from_model="Gemm-Chain"))
    row = measured.row(status="ok", workload="Gemm")
    assert (row["size"], row["more"]["count"]) == ("1x128,128x128", 8)


def test_cases_that_look_alike_are_told_apart_and_the_resolved_config_gives_them_again():
    ranged = {"op": "Exp", "inputs": [{"shape": [8], "range": [-90, -80]}]}
    clip = {"op": "Clip", "inputs": [[8], None, {"values": "6"}]}
    raw = config(cases=[{"op": "Exp", "inputs": [[8]]}, ranged, clip, clip])
    found = labels(raw)
    assert len(set(found)) == len(found) == 3
    assert labels(resolve({**SMALL, **raw}).as_file()) == found


def test_the_usual_operators_need_no_other_process(monkeypatch):
    monkeypatch.setattr("onnxbench.benchmarks.kernels.resolver.resolve", sys.exit)
    assert labels(config(sizes=8)) == [("Exp", "", "8"), ("Log", "", "8")]


@pytest.mark.parametrize(
    ("kernels", "words"),
    [
        ({"cases": [GEMM | {"attributes": {}}]}, "kernels.cases: Gemm at M=4,K=32,N=16: "),
        ({"cases": [{"op": "Abs", "inputs": [2, 3]}]}, "a shape in brackets"),
        ({"ops": "Exp", "sizes": 2**31}, "the limit is 4 GiB"),
        ({"suite": "transformers"}, "did you mean 'transformer'"),
        ({"from_model": "absent"}, "unknown model 'absent'"),
    ],
)
def test_a_mistake_is_refused_when_the_run_is_planned(kernels, words):
    with pytest.raises(Refused, match=words):
        plan({**SMALL, **config(**kernels)})


def test_a_cast_of_a_size_is_not_a_cast_of_the_type():
    """tract converts the number of elements, to divide by it."""
    raw = config(ops="ReduceMean", sizes=64, dtypes="float32,float16")
    measured = measure(**raw | {"only": "tract"})
    assert all("Cast" in record["effective"]["executed"] for record in measured.records)
    assert [(r["status"], "casts" in r["flags"]) for r in measured.rows()] == [("ok", False)] * 2


def test_bfloat16_goes_in_and_comes_out():
    turned = {"op": "Transpose", "inputs": [[8, 4]], "dtypes": "bfloat16"}
    cast = {"op": "Cast", "inputs": [[32]], "attributes": {"to": "bfloat16"}}
    measured = measure(**config(cases=[turned, cast]) | {"only": "onnxruntime,numpy"})
    for row in measured.rows(implementation="onnxruntime"):
        assert (row["status"], {"unchecked", "casts"} & set(row["flags"])) == ("ok", set())
    assert measured.row(implementation="onnxruntime", workload="Transpose")["max_error"] == 0
    assert {row["status"] for row in measured.rows(implementation="numpy")} == {"unsupported"}


def test_four_bits_are_timed_where_a_runtime_has_them_and_convict_nobody():
    widen = {"op": "DequantizeLinear", "inputs": [[8, 8], []], "dtypes": "int4"}
    narrow = {"op": "Cast", "inputs": [[64]], "attributes": {"to": "int4"}}
    measured = measure(**config(cases=[widen, narrow]) | {"only": "onnxruntime,tract,numpy"})
    row = measured.row(implementation="onnxruntime", workload="DequantizeLinear")
    assert (row["status"], row["variant"]) == ("ok", "int4,constant=0")
    assert "unchecked" not in row["flags"]
    assert {row["status"] for row in measured.rows()} == {"ok", "unsupported"}
