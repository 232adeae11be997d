import numpy as np
import pytest

from onnxbench.analysis import find_steps
from onnxbench.analysis.steps import find_drift


def noise(seed, runs=200):
    random = np.random.default_rng(seed)
    outliers = np.where(random.random(runs) < 0.02, random.uniform(1.2, 2, runs), 1)
    return np.exp(0.03 * random.standard_t(4, runs)) * outliers


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([], []),
        ([8] * 50, []),
        ([8] * 3 + [20] * 3, [(3, 2.5)]),
        ([8] * 9 + [20] * 2, []),
        ([8] * 9 + [20, 8, 20], []),
        ([8] * 9 + [20, 20, 8], []),
        ([100] * 20 + [101] * 20, []),
        ([8] * 499 + [12] * 4 + [8] * 500, [(499, 1.5), (503, 1 / 1.5)]),
        ([1] * 10 + [2] * 10 + [4] * 10 + [2] * 10, [(10, 2), (20, 2), (30, 0.5)]),
    ],
)
def test_a_step_needs_three_runs_and_two_percent(values, expected):
    found = [(step.index, step.ratio) for step in find_steps(values)]
    assert found == [(index, pytest.approx(ratio)) for index, ratio in expected]


def test_noise_and_outliers_are_no_change():
    series = [noise(seed) for seed in range(40)]
    assert not any(find_steps(values) or find_drift(values, []) for values in series)


def test_a_step_in_noise_is_placed_and_sized():
    found = [find_steps(noise(seed) * np.repeat([1, 1.1], 100)) for seed in range(40)]
    assert all(len(steps) == 1 for steps in found)
    assert sum(abs(step.index - 100) <= 3 for (step,) in found) >= 39
    assert sum(step.low < 1.1 < step.high for (step,) in found) >= 36
    assert sum(step.earliest <= 100 <= step.latest for (step,) in found) >= 38


def test_a_drift_is_no_staircase_and_does_not_inflate_a_step():
    values = noise(0) * np.geomspace(1, 1.4, 200)
    assert find_steps(values) == []
    assert find_drift(values, []).ratio == pytest.approx(1.4, rel=0.03)
    values[120:] *= 1.3
    (step,) = find_steps(values)
    assert (step.index, step.ratio) == (120, pytest.approx(1.3, rel=0.03))
    assert find_drift(values, [step]).ratio == pytest.approx(1.4, rel=0.05)


@pytest.mark.parametrize("bad", [0, -1, float("nan"), float("inf")])
def test_values_must_be_positive(bad):
    with pytest.raises(ValueError, match="positive"):
        find_steps([1, bad, 1])
