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
    return between_runs.compare(*runs, margin).tests[0].state.name


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"slowdown": 1.0}, "CLEAR"),
        ({"slowdown": 1.2}, "REGRESSION"),
        ({"slowdown": 0.5}, "CLEAR"),
        ({"slowdown": 1.0, "machine": 1.5}, "OPEN"),
        ({"slowdown": 2.0, "machine": 1.5}, "REGRESSION"),
        ({"slowdown": 1.2, "others": 0}, "CLEAR"),
        ({"slowdown": 1.6, "others": 0}, "REGRESSION"),
        ({"slowdown": 1.2, "margin": 1.3}, "CLEAR"),
        ({"slowdown": 1.08, "margin": 1.03}, "REGRESSION"),
        ({"slowdown": 3.0, "rounds": 2}, "OPEN"),
        ({"slowdown": 3.0, "rounds": 2, "margin": 1.5}, "REGRESSION"),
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
    found = {t.series.implementation: t.state.name for t in between_runs.compare(*runs, None).tests}
    assert found == {"gone": "REGRESSION", "broken": "REGRESSION", "other_model": "BLIND"}
    assert "model net: m -> changed" in between_runs.differences(*runs)
