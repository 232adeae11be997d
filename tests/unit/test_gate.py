"""What a gate says, from made-up records whose right values are known."""

import pytest

from support.fabricate import Run, around


def outcome(run, margin=None, metrics=None, tests=1):
    gate = {"candidates": ["new"], "tests": tests, "margin": margin, "metrics": metrics}
    run.manifest["gate"] = gate
    return run.summary()["gate"]


def pair(new, metric="latency"):
    run = Run()
    return run, run.add("base", **{metric: [10] * len(new)}), run.add("new", **{metric: new})


def fail(records, status):
    for record in records:
        for entry in record["metrics"].values():
            entry.update(status=status, reason="it broke")


@pytest.mark.parametrize(
    ("new", "margin", "status", "said"),
    [
        (around(10.2), 5, 0, "passed: new is not more than 5% worse than base"),
        (around(10.8), 5, 1, "FAILED: new is more than 5% worse than base"),
        (around(10.8), 10, 0, "not more than 10% worse"),
        ([7, 14] * 4, 5, 4, "could not tell whether new is more than 5% worse"),
        ([7, 14] * 4, None, 0, "The largest slowdown that is not ruled out is 40.0%"),
    ],
)
def test_it_passes_only_what_it_can_rule_out(new, margin, status, said):
    found = outcome(pair(new)[0], margin)
    assert (found["status"], said in found["outcome"]) == (status, True), found["outcome"]


@pytest.mark.parametrize(("rate", "status"), [(9, 1), (12, 0)])
def test_a_lower_rate_is_a_slowdown(rate, status):
    assert outcome(pair(around(rate), "decode_rate")[0], 5)["status"] == status


@pytest.mark.parametrize(
    ("base", "new", "status"),
    [
        ("crashed", "wrong_output", 1),
        ("crashed", "ok", 4),
        ("timed_out", "ok", 4),
        ("crashed", "crashed", 4),
        ("ok", "unsupported", 1),
        ("unsupported", "ok", 0),
    ],
)
def test_a_failure_beside_a_sound_comparison(base, new, status):
    run = pair(around(10))[0]
    for name, state in (("base", base), ("new", new)):
        records = run.add(name, threads=2, latency=around(10))
        if state != "ok":
            fail(records, state)
    assert outcome(run, tests=2)["status"] == status


@pytest.mark.parametrize(
    ("check", "status"),
    [({"unchecked": ["no reference"]}, 4), ({"max_error": None, "unchecked": ["random"]}, 4)],
)
def test_a_check_that_only_the_baseline_passed_is_no_pass(check, status):
    run, _, records = pair(around(10))
    for record in records:
        record["metrics"]["latency"]["checked"], record["checks"] = False, {"outputs": check}
    assert outcome(run)["status"] == status


def test_only_the_chosen_metrics_are_gated():
    run = Run()
    run.add("base", latency=around(10), peak_rss=around(10))
    run.add("new", latency=around(10), peak_rss=around(20))
    assert [outcome(run, metrics=m)["status"] for m in (None, ["latency"])] == [1, 0]


@pytest.mark.parametrize(("calls", "verdict", "status"), [(58, None, 1), (59, "worse", 1)])
def test_a_tail_of_too_few_calls_is_flagged_and_still_fails_a_gate(calls, verdict, status):
    run = Run()
    run.add("base", latency=around(10), latency_p95=around(10))
    for record in run.add("new", latency=around(10), latency_p95=around(30)):
        record["metrics"]["latency_p95"]["single_calls"] = calls
    row = run.row("new", "latency_p95")
    assert (row["verdict"], "few_calls" in row["flags"]) == (verdict, verdict is None)
    assert outcome(run, tests=2)["status"] == status


def test_outside_a_gate_a_missing_baseline_is_explained():
    run, records, _ = pair(around(10))
    fail(records, "crashed")
    assert "because the baseline, base, crashed there" in run.summary()["warnings"][0]
