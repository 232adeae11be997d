"""The gate on a change to the model, and the explanation of such a change."""

import copy

import onnx
import pytest

from onnxbench.benchmarks.profile import changes
from onnxbench.benchmarks.profile.regions import Rival
from onnxbench.errors import Refused
from support import direct, fabricate
from support.fabricate import around
from support.judged import net
from support.misleading_models import drawn

FLOAT32 = {"rtol": 1e-3, "atol_scale": 1e-3}
NONE = {"relative_l2": 1e-7, "cosine": 1.0, "top1_agreement": 1.0, "finite": True}


def judged(files, tolerance=FLOAT32, own=NONE, **config):
    """`files` has the latencies, the memory and the error of each file after `old`."""
    whole = fabricate.Run()
    whole.manifest["comparisons"] = []
    for index, (name, (ms, mib, error)) in enumerate(
        {"old": ([10] * 12, 50, own), **files}.items()
    ):
        part = fabricate.Run(workload=name)
        for record in part.add("base", latency=ms, peak_rss=[mib] * len(ms)):
            record["started_at"] += 2 * index
            record["ended_at"] += 2 * index
            record |= {"model_sha256": name, "inputs": {"tolerance": tolerance}}
            record |= {"settings": {"original": "old"}, "tables": {"error": [error]}}
        whole.records |= {name + path: record for path, record in part.records.items()}
        part.cases[0]["records"] = [name + path for path in part.records]
        whole.manifest["comparisons"] += part.manifest["comparisons"]
        whole.manifest["implementations"] = part.manifest["implementations"]
    whole.manifest["config"] = config
    whole.manifest["gate"] = {"candidates": [], "tests": 2 * len(files), "margin": 5}
    whole.manifest["gate"] |= {"original": "old", "variants": list(files)}
    return whole.typed().gate


@pytest.mark.parametrize(
    ("ms", "mib", "error", "settings", "status"),
    [
        (around(10.1, 12), 50, {}, {}, 0),
        (around(11, 12), 50, {}, {}, 1),
        (around(10, 12), 56, {}, {}, 1),
        ([7, 14] * 6, 50, {}, {}, 4),
        (around(5, 12), 30, {"relative_l2": 0.01}, {}, 1),
        (around(5, 12), 30, {"relative_l2": 0.01}, {"max_error": 0.02}, 0),
        (around(5, 12), 30, {"relative_l2": 0.2}, {"tolerance": {"relative_l2": 0.25}}, 0),
        (around(10, 12), 50, {"top1_agreement": 0.99}, {}, 1),
        (around(10, 12), 50, {"top1_agreement": 0.99}, {"min_agreement": 0.95}, 0),
        (around(10, 12), 50, {"relative_l2": 0.01}, {"own": NONE | {"relative_l2": 0.01}}, 0),
        (around(10, 12), 50, {"worst_relative_l2": 0.1, "worst_request": "row 3"}, {}, 1),
        (around(10, 12), 50, {"problem": "Its output 'y' is missing."}, {"max_error": 9}, 1),
        (around(10, 12), 50, {"unknown": "It is random."}, {}, 4),
        (around(10, 12), 50, {"unknown": "It is random."}, {"metrics": ["latency"]}, 0),
    ],
)
def test_a_later_file_is_held_to_the_first_on_time_memory_and_error(
    ms, mib, error, settings, status
):
    assert judged({"new": (ms, mib, NONE | error)}, **settings).status == status


def test_each_later_file_is_judged_even_if_it_settled_before_the_others():
    files = {"quick": (around(10, 8), 50, NONE), "late": (around(10, 12), 50, NONE)}
    outcome = judged(files)
    assert outcome.status == 0
    assert "at most 0.002 (--max-error)" in outcome.tests[0].reason
    outcome = judged(files | {"late": (around(12, 12), 50, NONE)})
    (failed,) = (test for test in outcome.tests if test.state.name == "REGRESSION")
    assert (failed.name, failed.baseline_name, failed.series.metric) == ("late", "old", "latency")


def files(body):
    for name, text in {"old": "y = MatMul(x, w)", "new": body}.items():
        made = net("(float[256, 64] x) => (float[256, 64] y)", text, w=drawn("w", 64, 64))
        onnx.save(made, f"{name}.onnx")
    return {"models": {"old": "old.onnx", "new": "new.onnx"}, "variants": True}


def test_the_plan_measures_only_what_is_gated_and_interleaves_the_files(here):
    config = files("y = MatMul(x, w)") | {"margin": 5}
    made = direct.plan(config)[1]
    gate = made.ledger.draft["gate"]
    assert (gate["original"], gate["variants"], gate["tests"]) == ("old", ["new"], 3)
    assert [c.implementation for each in made.comparisons for c in each.cases] == [
        "onnxruntime"
    ] * 2
    made = direct.plan(config | {"run": ["inference", "session_init"], "only": "tract"})[1]
    assert all(len(contest.entrants) == 2 for contest in made.ledger.terms.contests)
    with pytest.raises(Refused, match="must measure the error of old"):
        direct.plan(config | {"run": ["session_init"]})


def test_a_file_that_computes_something_else_fails_the_gate(here):
    config = files("h = MatMul(x, w) y = Relu(h)") | {"margin": 5, "samples": "auto"}
    outcome = direct.measure(**config, time_budget=0.001).typed.gate
    assert outcome.status == 1
    assert outcome.tests[0].is_error and "above the limit of 0.002" in outcome.tests[0].reason


def test_explain_names_the_operator_type_that_a_file_gained(here):
    config = files("h = MatMul(x, w) y = Sin(h)")
    measured = direct.measure(**config, run=["profile"], only="onnxruntime")
    source = copy.deepcopy(measured.source)
    for record in source.run.records.values():
        for row in record["tables"]["profile"]:
            row["duration_ms"] = {"MatMul": 1.0, "Sin": 0.25}[row["operator"]]
    (said,) = direct.Measured(source).summary["decisions"]
    assert "gained time: Sin, 0.250 ms more, in 1 place where there were 0" in said


def test_the_machine_s_drift_is_not_taken_for_a_change_in_an_operator_type():
    def profiled(products, paces):
        def table(pace):
            works = [("MatMul", 1.0)] * products + [("Softmax", 0.5)]
            return [
                {"node": i, "group": i, "name": "", "operator": op, "shape": "", "work": 0}
                | {"duration_ms": ms * pace, "kernels": op}
                for i, (op, ms) in enumerate(works)
            ]

        calls = {round_: (products + 0.5) * pace for round_, pace in enumerate(paces)}
        return Rival("base", 1, calls, calls, dict(enumerate(map(table, paces))))

    found = changes.changes(profiled(10, [1] * 6), profiled(11, [0.8, 1.3, 1.2, 0.9, 1.3, 1.1]))
    assert [each.operator_type for each in found] == ["MatMul", "Softmax"]
    assert found[0].ms == pytest.approx((1, 1, 1)) and found[1].ms.value == pytest.approx(0)
