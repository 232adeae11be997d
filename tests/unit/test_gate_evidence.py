"""A gate passes only on evidence: with made-up records, and with adapters that misbehave."""

import random

import onnx.parser
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onnxbench.analysis import between_runs, gate
from onnxbench.errors import Refused
from support.direct import measure, plan
from support.fabricate import Run, around
from support.project import ROOT, kernels

METRICS = {"latency": 10, "latency_mean": 11, "latency_p95": 12, "peak_rss": 100}


def made_up(slow_metric=None, factor=1.0, margin=5, rounds=12):
    run = Run()
    for name in ("base", "new"):
        scale = {m: factor if (name, m) == ("new", slow_metric) else 1 for m in METRICS}
        run.add(name, **{m: around(value * scale[m], rounds) for m, value in METRICS.items()})
    run.manifest["gate"] = {"candidates": ["new"], "tests": 4, "margin": margin, "metrics": None}
    return run


def records_of(run, name):
    return [record for record in run.records.values() if record["implementation"] == name]


def failing(status):
    def put(record, metric):
        record["metrics"][metric].update(status=status, reason="it broke")

    return put


def with_field(**fields):
    return lambda record, metric: record.update(fields)


def with_entry(**fields):
    return lambda record, metric: record["metrics"][metric].update(fields)


FAULTS = {
    **{s: failing(s) for s in ("unsupported", "unavailable", "crashed", "timed_out")},
    "wrong_output": failing("wrong_output"),
    "few_calls": with_entry(single_calls=3),
    "unchecked": with_entry(checked=False),
    "zero": with_entry(value=0),
    "skipped": with_field(skipped=True),
    "lazy": with_field(lazy=True),
    "fallback": with_field(fallback={"options": {"fixed": True}, "reason": "declined"}),
    "other_model": with_field(model_sha256="another"),
    "other_run": with_field(run_id="another"),
    "other_hardware": lambda record, _: record["host"]["hardware"].update(processor="Another"),
}


@settings(max_examples=400)
@given(
    st.sampled_from(list(METRICS)),
    st.sampled_from([1.15, 2, 10]),
    st.sampled_from([5, None]),
    st.lists(st.sampled_from(list(FAULTS)), min_size=1, max_size=3),
    st.integers(0, 2**20),
)
def test_no_fault_turns_a_failing_gate_into_a_pass(metric, factor, margin, faults, seed):
    run, draw = made_up(metric, factor, margin), random.Random(seed)
    assert run.typed().gate.status == gate.FAILED
    for fault in faults:
        own = records_of(run, draw.choice(["base", "new"]))
        hit = draw.choice([metric, draw.choice(list(METRICS))])
        for record in draw.sample(own, draw.choice([1, 2, 6, len(own)])):
            FAULTS[fault](record, hit)
    declined = all(r["metrics"][metric]["status"] == "unsupported" for r in records_of(run, "base"))
    assert declined or run.typed().gate.status != gate.PASSED


def test_equal_builds_pass_but_not_with_a_row_or_a_round_missing():
    assert made_up().typed().gate.status == gate.PASSED
    for side in (0, 1):
        run = made_up()
        run.cases[side]["metrics"].remove("peak_rss")
        assert run.typed().gate.status == gate.COULD_NOT_TELL
        run = made_up()
        run.cases[side]["records"].pop()
        assert run.typed().gate.status == gate.COULD_NOT_TELL


def check(**fields):
    return {"outputs": {"max_error": 0.0, "unchecked": [], "relative_l2": 0.0, **fields}}


FLIPS = ["'labels' is discrete, and low precision can flip it"]


@pytest.mark.parametrize(
    ("base", "new", "status"),
    [
        ({}, {"flipped": 49, "flipped_share": 0.49, "unchecked": FLIPS}, 1),
        ({}, {"flipped": 1, "flipped_share": 0.01, "unchecked": FLIPS}, 4),
        ({"flipped": 2, "unchecked": FLIPS}, {"flipped": 3, "unchecked": FLIPS}, 0),
        ({"relative_l2": 0.01}, {"relative_l2": 0.2}, 1),
        ({"relative_l2": 0.12}, {"relative_l2": 0.2}, 0),
        ({"relative_l2": 1e-8}, {"relative_l2": 1e-5}, 0),
    ],
)
def test_a_candidate_is_held_to_its_baseline_s_checks(base, new, status):
    run = made_up()
    for name, fields in (("base", base), ("new", new)):
        for record in records_of(run, name):
            record["checks"] = check(**fields)
            for entry in record["metrics"].values():
                entry["checked"] = not fields.get("unchecked")
    assert run.typed().gate.status == status


def test_no_gate_passes_on_a_guessed_loop_count():
    run = made_up()
    for record in run.records.values():
        record["inputs"] = {"guessed_values": {"trips": "8"}}
    outcome = run.summary()["gate"]
    assert outcome["status"] == 4
    assert "--value trips=VALUE" in outcome["unjudged"][0]


def test_a_candidate_that_lost_its_threads_is_held_against_each_count():
    run = Run()
    run.add("base", latency=around(10))
    run.add("base", threads=4, latency=around(3))
    run.add("new", latency=around(10))
    run.manifest["gate"] = {"candidates": ["new"], "tests": 2, "margin": 5, "metrics": None}
    assert run.typed().gate.status == gate.FAILED


def stored(values, run_id, hardware=None):
    run = Run()
    for record in run.add("base", latency=values):
        record["run_id"] = run_id
    run.manifest["config"]["hardware"] = hardware
    return run.loaded()


def test_compare_passes_only_on_evidence_too():
    def status(base, new):
        return gate.status(between_runs.compare(base, new, None).tests)

    base = stored(around(10), "monday")
    assert status(base, stored(around(10.1), "tuesday")) == gate.PASSED
    assert status(base, stored([47, 48, 46, 47, 11, 10, 49, 47], "tuesday")) == gate.COULD_NOT_TELL
    assert status(base, stored(around(10), "monday")) == gate.NOTHING_JUDGED
    labelled = (stored(around(10), "monday", label) for label in ("small", "large"))
    assert between_runs.hardware(next(labelled)) != between_runs.hardware(next(labelled))


def sly(**options):
    return {"adapter": str(ROOT / "tests/support/sly.py"), "options": options}


def gated(base, new, **more):
    config = kernels(samples="auto", margin=20, baseline="base", only=["base", "new"], **more)
    del config["benchmarks"]["kernels"]["implementations"]
    return {**config, "implementations": {"base": base, "new": new}}


@pytest.mark.parametrize(
    ("fault", "said"),
    [("stall", "mean operator latency, 1 thread: new is 3.0x"), ("fallback", "needs fixed shapes")],
)
def test_what_the_median_hides_fails_a_gate(here, fault, said):
    outcome = measure(**gated(sly(), sly(fault=fault), metrics=None)).summary["gate"]
    assert outcome["status"] == 1
    assert said in outcome["regressions"][0]


def test_an_error_in_one_sample_is_a_crash_that_is_tried_again(here):
    config = gated(sly(fault="raises_once"), sly(cost_us=1000), metrics="latency")
    first = measure(**config)
    assert first.row(implementation="base", metric="latency")["status"] == "crashed"
    assert first.summary["gate"]["status"] == 4
    assert measure(**config).summary["gate"]["status"] == 1


def test_the_memory_of_child_processes_counts(here):
    faults = ("none", "child", "orphan", "ended_child")
    text = '<ir_version: 8, opset_import: ["": 18]> g (float[4] X) => (float[4] Y) { Y = Exp(X) }'
    onnx.save(onnx.parser.parse_model(text), "exp.onnx")
    builds = {fault: sly(fault=fault) for fault in faults}
    measured = measure(
        run="inference", models={"exp": "exp.onnx"}, only=list(faults), implementations=builds
    )
    mib = {f: measured.row(implementation=f, metric="peak_rss")["median"] for f in faults}
    assert all(120 < mib[fault] - mib["none"] < 190 for fault in faults[1:]), mib


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({"baseline": None}, "must be told which side is the baseline"),
        (
            {"baseline": None, "implementations": {"onnxruntime": sly(), "new": sly()}},
            "must be told which side is the baseline",
        ),
        ({"metrics": "latency,peak_rss", "run": "kernels"}, "unknown metric"),
    ],
)
def test_a_gate_whose_sides_or_metrics_are_unclear_is_refused(here, config, said):
    whole = {**gated(sly(), sly()), **config}
    with pytest.raises(Refused, match=said):
        plan({**whole, "only": list(whole["implementations"])})


def test_a_build_under_a_built_in_name_is_gated(here):
    builds = {"base": sly(), "numpy": sly(cost_us=290)}
    _, made = plan({**gated(None, None), "implementations": builds, "only": list(builds)})
    assert made.ledger.draft["gate"]["candidates"] == ["numpy"]
