"""The benchmark `profile`, with real workers."""

import csv
import itertools
import shlex
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from onnx import helper

from onnxbench.engine import reporting
from onnxbench.store import layout
from support import awkward_models as make
from support import figures, misleading_answers
from support.direct import measure
from support.project import ROOT

pytestmark = pytest.mark.usefixtures("here")

CLOCKED = str(ROOT / "tests/support/clocked_profile.py")


def explain(model, implementations, samples=1, external=False, **more):
    onnx.save(model, "m.onnx", save_as_external_data=external, location="weights.bin")
    measured = measure(
        models={"m": {"path": "m.onnx"}},
        implementations=implementations,
        only=list(implementations),
        baseline=next(iter(implementations)),
        run="profile",
        samples=samples,
        **more,
    )
    return measured, measured.summary["tables"]["profile"]["rows"]


def layers(*operators, width=64):
    """A chain of unnamed nodes."""
    nodes, weights, last = [], [], "x"
    for index, operator in enumerate(operators):
        own = [make.weight(f"w{index}", width, width)] if operator == "MatMul" else []
        nodes.append(helper.make_node(operator, [last, *(w.name for w in own)], [f"t{index}"]))
        weights, last = weights + own, f"t{index}"
    return make.model(nodes, [make.value("x", [8, width])], [make.value(last, [8, width])], weights)


def test_a_planted_cause_is_named_and_cut_out():
    """By clocks of their own, one rival takes 1 ms more for each Tanh. MatMul takes longest."""
    rivals = {
        "before": {"adapter": CLOCKED},
        "after": {"adapter": CLOCKED, "options": {"slow": "tanh"}},
    }
    model = layers("MatMul", "Tanh", "MatMul", "Tanh")
    measured, rows = explain(model, rivals, samples=6, external=True)
    (said,) = measured.summary["decisions"]
    assert said.startswith(
        "m: MatMul takes the most time: 86% in before and 67% in after. "
        "after takes 2.00 ms (95% confidence interval: 2.00 to 2.00 ms) longer than before, at "
        "9.00 against 7.00 ms a call. "
        "It loses the most in Tanh: 2.00 ms (2.00 to 2.00 ms), in 2 Tanh regions of shape "
        "8 x 64."
    )
    gaps = {r["region"]: r["difference_ms"] for r in rows if r["implementation"] == "after"}
    assert gaps == {"t0": 0, "t1": 1, "t2": 0, "t3": 1, "unattributed": 0}
    assert {row["verdict"] for row in measured.rows()} == {None}

    times, differences = map(figures.bars, measured.figure("profile").axes)
    assert (sorted(times), sorted(differences)) == ([0, 0, 1, 3, 6, 6], [0, 0, 2])

    reporting.everything(measured.typed, Path("results"))
    with open("results/profile.csv", encoding="utf-8-sig") as file:
        assert {row["shape"] for row in csv.DictReader(file)} == {"8 x 64 x 64", "8 x 64", ""}
    assert Path("results/figures/profile.png").stat().st_size
    folder = Path("results/regions/m")
    assert [node.op_type for node in onnx.load(folder / "model.onnx").graph.node] == ["Tanh"]
    command = shlex.split((folder / "README.txt").read_text().splitlines()[-1])
    assert command[command.index("--implementations") + 1] == "before,after"
    assert "slow: tanh" in (folder / command[-1]).read_text()


def test_a_cause_in_what_onnxruntime_really_executes_is_named():
    """Without optimizations, the powers of some constants are computed anew in each call."""
    model = layers("MatMul", "Tanh")
    planted = [
        helper.make_node("Pow", ["table", "table"], ["powers"]),
        helper.make_node("Gather", ["powers", "index"], ["one"]),
        helper.make_node("Add", ["t1", "one"], ["y"]),
    ]
    model.graph.node.extend(planted)
    model.graph.output[0].name = "y"
    table = onnx.numpy_helper.from_array(np.full(4096, 0.3, np.float32), "table")
    model.graph.initializer.extend([table, onnx.numpy_helper.from_array(np.array(0), "index")])
    rivals = {
        "plain": {"adapter": CLOCKED, "options": {"graph_optimization": "disabled"}},
        "folding": {"adapter": CLOCKED},
    }
    (said,) = explain(model, rivals)[0].summary["decisions"]
    assert ". plain takes 5.50 ms longer" in said
    assert "in 1 Pow region of shape 4096" in said.partition("Next")[0]


def test_an_operator_type_leads_even_if_it_is_spread_over_many_shapes():
    widths = [64, 32, 16, 8, 4]
    weights = [make.weight(f"w{n}", *pair) for n, pair in enumerate(itertools.pairwise(widths))]
    nodes = [helper.make_node("MatMul", [f"t{n}", f"w{n}"], [f"t{n + 1}"]) for n in range(4)]
    model = make.model(nodes, [make.value("t0", [8, 64])], [make.value("t4", [8, 4])], weights)
    (finding,) = explain(model, {"only": {"adapter": CLOCKED}})[0].typed.decisions
    assert finding.text == "m: MatMul takes the most time: 100% in only."
    assert finding.table[1] == ["MatMul", "12.0 ms (100%)"]


def test_a_profiler_that_disturbs_the_call_is_not_trusted():
    rivals = {"heavy": {"adapter": CLOCKED, "options": {"overhead_ms": 3}}}
    measured, rows = explain(layers("MatMul"), rivals)
    assert {(r["region"], r["share"], r["profiler_slowdown"], r["trusted"]) for r in rows} == {
        ("t0", 0.5, 2, False),
        ("unattributed", 0.5, 2, False),
    }
    assert "Do not trust" in measured.summary["decisions"][0]


def test_fused_and_unfused_graphs_are_lined_up_and_the_region_has_real_values():
    nodes = [
        helper.make_node("Neg", ["x"], ["n"]),
        helper.make_node("MatMul", ["n", "w"], ["p"], "same"),
        helper.make_node("Add", ["p", "b"], ["s"], "same"),
        helper.make_node("Relu", ["s"], ["y"]),
    ]
    nodes[2].name = "bias"
    weights = [make.weight("w", 512, 512), make.weight("b", 512)]
    model = make.model(nodes, [make.value("x", [64, 512])], [make.value("y", [64, 512])], weights)
    x = np.random.default_rng(0).standard_normal((64, 512), np.float32)
    np.savez("given.npz", x=x)
    rivals = {
        "fused": {"adapter": "onnxruntime"},
        "plain": {"adapter": "onnxruntime", "options": {"graph_optimization": "disabled"}},
    }
    measured, rows = explain(model, rivals, external=True, inputs="given.npz")
    kernels = {r["implementation"]: r["kernels"] for r in rows if r["nodes"] == "same;bias;y"}
    assert kernels == {"fused": "FusedGemm", "plain": "MatMul;Add;Relu"}
    for name in rivals:
        assert sum(r["share"] for r in rows if r["implementation"] == name) == pytest.approx(1)

    from onnxbench.benchmarks.profile import cutting
    from onnxbench.records import read_json

    key = measured.records[0]["tables"]["survey"][0]["key"]
    Path("cut").mkdir()
    cutting.save(read_json(layout.reference_path(key)), [1, 2, 3], Path("cut"))
    (got,) = onnxruntime.InferenceSession("cut/model.onnx").run(
        None, dict(np.load("cut/inputs.npz"))
    )
    np.testing.assert_allclose(got, onnxruntime.InferenceSession("m.onnx").run(None, {"x": x})[0])


def test_tract_is_lined_up_with_onnxruntime_through_a_subgraph():
    def branch(operator):
        node = helper.make_node(operator, ["t0"], [operator])
        return helper.make_graph([node], operator, [], [make.value(operator, [8, 64])])

    model = layers("MatMul")
    model.graph.node.append(
        helper.make_node(
            "If", ["flag"], ["y"], then_branch=branch("Sin"), else_branch=branch("Cos")
        )
    )
    model.graph.input.append(helper.make_tensor_value_info("flag", onnx.TensorProto.BOOL, []))
    model.graph.output[0].name = "y"
    measured, rows = explain(model, {"onnxruntime": {}, "tract": {}})
    assert measured.failures() == []
    for name in ("onnxruntime", "tract"):
        own = {r["region"]: r for r in rows if r["implementation"] == name}
        assert set(own) == {"t0", "y", "unattributed"}
        assert sorted(own["y"]["operators"].split(";")) == ["Cos", "If", "Sin"]
        assert min(row["median_ms"] for row in own.values()) > 0
        assert sum(row["share"] for row in own.values()) == pytest.approx(1)


def test_a_file_that_cannot_be_opened_as_it_is_gets_no_figure(here):
    misleading_answers.two_nodes_of_one_name(here)
    measured = measure(models={"m": "model.onnx"}, only="onnxruntime,tract", run="profile")
    assert {(row["status"], row["median"]) for row in measured.rows()} == {("unsupported", None)}
    assert all("dense" in row["reason"] for row in measured.rows())
    assert measured.summary["tables"]["profile"]["rows"] == []


def test_a_functions_kernels_go_to_its_calls():
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 18, "own": 1]>
        g (float[8, 8] x) => (float[8, 8] y) { a = own.F(x) b = Sin(a) y = own.F(b) }
        <domain: "own", opset_import: ["": 18]> F (p) => (q) { m = MatMul(p, p) q = Tanh(m) }""")
    kernels = {row["region"]: row["kernels"] for row in explain(model, {"onnxruntime": {}})[1]}
    assert kernels == {"a": "MatMul;Tanh", "b": "Sin", "y": "MatMul;Tanh", "unattributed": ""}


def test_a_decoders_prefill_and_step_are_apart_and_others_are_unsupported(monkeypatch):
    double = str(Path(__file__).parents[1] / "adapters" / "double")
    monkeypatch.syspath_prepend(double)
    monkeypatch.setenv("PYTHONPATH", double)
    example = Path(__file__).parents[2] / "docs" / "examples" / "evaluator.py"
    measured = measure(
        implementations={"evaluator": {"adapter": str(example)}},
        only="onnxruntime,onnx_light,evaluator",
        run="profile",
        benchmarks={"profile": {"models": "qwen3_float32"}},
    )
    assert {(r["implementation"], r["status"]) for r in measured.rows()} == {
        ("onnxruntime", "ok"),
        ("onnx_light", "ok"),
        ("evaluator", "unsupported"),
    }
    rows = measured.summary["tables"]["profile"]["rows"]
    tokens = {
        (row["size"], row["shape"].split(" x ")[0])
        for row in rows
        if "MatMul" in row["operators"] and row["shape"].count("x") == 2
    }
    assert tokens == {("prefill", "8"), ("step", "1")}
