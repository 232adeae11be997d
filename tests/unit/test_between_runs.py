import pytest

from onnxbench.analysis import between_runs
from support.fabricate import Run, around


def verdict(slowdown, machine=1.0, others=4, margin=None, rounds=8):
    """Of one rebuilt implementation, beside unchanged ones, on a machine whose speed changed."""
    runs = []
    for name, own, all_ in (("base", 1, 1), ("new", slowdown, machine)):
        made = Run()
        for record in made.add("mine", latency=around(10 * own * all_, rounds)):
            record["fingerprint"] = name
        for index in range(others):
            made.add(f"other{index}", latency=around(5 * all_, rounds))
        for record in made.records.values():
            record["run_id"] = name
        runs.append(made.loaded())
    return between_runs.compare(*runs, margin).changes[0].result.verdict


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"slowdown": 1.0}, "equivalent"),
        ({"slowdown": 1.2}, "worse"),
        ({"slowdown": 0.5}, "better"),
        ({"slowdown": 1.0, "machine": 1.5}, "inconclusive"),
        ({"slowdown": 2.0, "machine": 1.5}, "worse"),
        ({"slowdown": 1.2, "others": 0}, "equivalent"),
        ({"slowdown": 1.6, "others": 0}, "worse"),
        ({"slowdown": 1.2, "margin": 1.3}, "equivalent"),
        ({"slowdown": 1.08, "margin": 1.03}, "worse"),
        ({"slowdown": 3.0, "rounds": 2}, None),
        ({"slowdown": 3.0, "rounds": 2, "margin": 1.5}, "worse"),
    ],
)
def test_a_change_must_exceed_the_drift_or_the_margin(arguments, expected):
    assert verdict(**arguments) == expected


def test_cases_that_vanished_fail_or_changed_their_model():
    base, new = Run(), Run()
    for name in ("gone", "broken", "other_model"):
        base.add(name, latency=around(1))
    new.add("broken", latency=around(1))[0]["metrics"]["latency"].update(
        status="crashed", reason="x"
    )
    for record in new.add("other_model", latency=around(9)):
        record["model_sha256"] = "changed"
    runs = base.loaded(), new.loaded()
    outcome = between_runs.compare(*runs, None)
    found = [
        [s.implementation for s in kind]
        for kind in (outcome.vanished, outcome.failing, outcome.unlike)
    ]
    assert (found, outcome.changes) == ([["gone"], ["broken"], ["other_model"]], [])
    assert "model net: m -> changed" in between_runs.differences(*runs)
